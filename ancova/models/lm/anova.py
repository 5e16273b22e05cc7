"""Analysis of variance for linear models: term by term, and between fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, warn
from ancova.design.design import INTERCEPT
from ancova.fit.comparison import comparable, deviance_tests, differences, model_lines
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable
from ancova.text.numbers import UNDEFINED

TITLE = "Analysis of Variance Table"


class Variation(NamedTuple):
    """A row of a table: one source of variation."""

    name: str
    df: int
    sum_of_squares: float


def sequential_sums(fit: LinearFit, intercept: bool = False) -> list[Variation]:
    """What each term adds to those before it. A wholly aliased term has no row."""
    names = [INTERCEPT, *fit.formula.term_labels]
    terms = fit.design.assign[fit.kept]
    counts = np.bincount(terms, minlength=len(names)).tolist()
    sums = np.bincount(terms, fit.solved.squares, len(names)).tolist()
    return [Variation(*row) for row in list(zip(names, counts, sums))[0 if intercept else 1 :] if row[1]]


def residual_variation(fit: LinearFit) -> Variation:
    return Variation("Residuals", fit.df_residual, fit.deviance)


def f_test_columns(rows: Sequence[Variation]) -> dict[str, Array]:
    """R's five columns. The last row is that of the residuals."""
    df, sums = np.array([(row.df, row.sum_of_squares) for row in rows], dtype=float).T
    with np.errstate(all="ignore"):
        means = sums / df
        ratios = means / means[-1]
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": means, "F value": ratios, "Pr(>F)": f_tail(ratios, df, df[-1])}
    columns = {name: np.where(np.isnan(values), UNDEFINED, values) for name, values in columns.items()}
    columns["F value"][-1] = columns["Pr(>F)"][-1] = np.nan
    return columns


@public
def anova(fit: LinearFit, *others: LinearFit, scale: float = 0, test: str | None = "F") -> AnovaTable:
    """The sequential (type I) table of one fit, or the comparison of several nested ones.

    Parameters
    ----------
    *others : fit
        Further fits to the same rows, each compared with the one before.
    scale : float, default 0
        For a comparison, a known error variance; or 0 for that of the largest model.
    test : str, default "F"
        For a comparison: "F", "Chisq", "Cp", or None for no test.

    Returns
    -------
    AnovaTable
        A row for each term, or for each fit.
    """
    fits = comparable(fit, others, LinearFit)
    if len(fits) > 1:
        return _compare(fits, scale, test and match_choice("test", test, ("F", "Chisq", "LRT", "Cp")))
    if scale or test != "F":
        raise AncovaError("scale and test apply to a comparison of several fits. The table of one fit has F tests.")
    if fit.solved.is_essentially_perfect:
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    rows = [*sequential_sums(fit), residual_variation(fit)]
    heading = [TITLE, "", f"Response: {fit.formula.response_label}"]
    return AnovaTable(heading, [row.name for row in rows], f_test_columns(rows))


def _compare(fits: list[LinearFit], scale: float, test: str | None) -> AnovaTable:
    df, rss = [fit.df_residual for fit in fits], [fit.deviance for fit in fits]
    columns = {"Res.Df": np.array(df), "RSS": np.array(rss), "Df": differences(df), "Sum of Sq": differences(rss)}
    largest = fits[int(np.argmin(df))]
    variance = scale or largest.sigma**2
    if test == "Cp":
        columns["Cp"] = columns["RSS"] + 2 * variance * (largest.nobs - columns["Res.Df"])
    elif test:
        columns |= deviance_tests(test, columns["Sum of Sq"], columns["Df"], variance, largest.df_residual)
    return AnovaTable([TITLE, "", *model_lines(fits)], [str(number) for number in range(1, len(fits) + 1)], columns)
