"""Base R's tests of several responses: term by term, between fits, and of sphericity."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, NumberTable
from ancova.design.design import INTERCEPT
from ancova.fit.comparison import comparable, model_lines
from ancova.fit.protocol import Fit, refusal, require_kind
from ancova.formula.formula import FormulaLike
from ancova.models.multivariate.contrasts import Transformation
from ancova.models.multivariate.fit import MultivariateFit
from ancova.models.multivariate.hypotheses import (
    STATISTICS,
    ErrorTerm,
    Hypothesis,
    Variation,
    approximation_columns,
    corrected_p,
)
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable
from ancova.text.htest import HTest
from ancova.text.numbers import format_numbers

NESTED = 1e-8  # of the smaller model's residual variances: how far below zero rounding may take a difference
TIDY_NAMES = {
    "Pillai": "pillai", "Wilks": "wilks", "Hotelling-Lawley": "hl", "Roy": "roy", "approx.F": "statistic",
    "num.Df": "num.df", "den.Df": "den.df",
}  # fmt: skip


class ManovaTable(AnovaTable):
    """A table of multivariate tests."""

    @public
    def tidy(self) -> pd.DataFrame:
        """The table with broom's column names."""
        return super().tidy().rename(columns=TIDY_NAMES)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ManovaSummary(ManovaTable):
    """The summary of a manova."""

    responses: Sequence[str]
    sources: Sequence[Variation]

    @property
    def SS(self) -> dict[str, pd.DataFrame]:
        """The sums of squares and products of each term, and of the residuals."""
        names, sources = list(self.responses), zip(self.row_names, self.sources)
        return {row: pd.DataFrame(each.products, names, names, copy=True) for row, each in sources}

    @property
    def stats(self) -> pd.DataFrame:
        """The table, under R's name for it."""
        return self.to_frame()


def require_multivariate(function: str, object: object) -> MultivariateFit:
    return require_kind(function, object, MultivariateFit, 'several responses, as from lm("cbind(y1, y2) ~ x")')


def sequential_hypotheses(fit: MultivariateFit, intercept: bool) -> list[Hypothesis]:
    """What each term adds to those before it. A wholly aliased term has none."""
    kept, effects = fit.factored.kept, fit.regression.effects
    names = list(enumerate([INTERCEPT, *fit.formula.term_labels]))[0 if intercept else 1 :]
    roots = {name: effects[fit.design.assign[kept] == number] for number, name in names}
    return [Hypothesis(root, len(root), name, fit.error) for name, root in roots.items() if len(root)]


@public
def summary_manova(object: Fit, test: str = "Pillai", intercept: bool = False) -> ManovaSummary:
    """The multivariate test of each term after those before it, also of an `lm` fit with several responses.

    Parameters
    ----------
    object : Fit
        A fit of `manova`, or of `lm` with several responses.
    test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy"}
        The statistic. Roy's F is an upper bound, so its p-value is a lower one.
    intercept : bool
        Give the intercept a row too.

    Returns
    -------
    ManovaSummary
        Index it by column.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("cbind(Sepal.Length, Petal.Length) ~ Species", load_dataset("iris"))
    >>> summary_manova(fit, "Wilks")["Wilks"].round(4).to_dict()
    {'Species': 0.0399, 'Residuals': nan}
    """
    fit = require_multivariate("summary_manova", object)
    hypotheses = sequential_hypotheses(fit, intercept)
    columns = _test_columns(hypotheses, fit.error, match_choice("test", test, STATISTICS))
    names, columns = [*(each.name for each in hypotheses), "Residuals"], _with_residuals(hypotheses, fit.error, columns)
    return ManovaSummary([], names, columns, responses=fit.responses, sources=[*hypotheses, fit.error])


@public
def anova(
    fit: MultivariateFit,
    *others: MultivariateFit,
    test: str = "Pillai",
    Sigma: NumberTable | None = None,
    T: NumberTable | None = None,
    M: FormulaLike | NumberTable | None = None,
    X: FormulaLike | NumberTable | None = None,
    idata: Data | None = None,
) -> AnovaTable:
    """The sequential table of one fit, or the comparison of several nested ones.

    Parameters
    ----------
    *others : fit
        Further fits to the same rows, each compared with the one before.
    test : {"Pillai", "Wilks", "Hotelling-Lawley", "Roy", "Spherical"}
        "Spherical" gives univariate F tests, with Greenhouse-Geisser and Huynh-Feldt corrections.
    Sigma, T, M, X, idata : optional
        The contrasts among the responses that are tested, as in `mauchly_test`.

    Returns
    -------
    AnovaTable
        A row for each term, or for each fit.
    """
    fits, test = comparable(fit, others, MultivariateFit), match_choice("test", test, (*STATISTICS, "Spherical"))
    if Sigma is not None and test != "Spherical":
        raise AncovaError('Sigma applies only to test="Spherical".')
    change = Transformation.of(len(fit.responses), Sigma=Sigma, T=T, M=M, X=X, idata=idata)
    largest = min(fits, key=lambda each: each.df_residual)
    largest.require_testable()
    error = largest.error.transformed(change.whitened)
    hypotheses = _between(fits, largest.error) if others else sequential_hypotheses(fit, intercept=True)
    columns = _test_columns([each.transformed(change.whitened) for each in hypotheses], error, test)
    heading = ["Analysis of Variance Table", "", *(model_lines(fits) if others else [])]
    heading += [line for paragraph in change.paragraphs for line in ("", *paragraph)]
    if test == "Spherical":
        gg, hf = format_numbers([error.greenhouse_geisser, error.huynh_feldt], 4)
        heading += [f"Greenhouse-Geisser epsilon: {gg}", f"Huynh-Feldt epsilon:        {hf}", ""]
    if not others:
        names = [*(each.name for each in hypotheses), "Residuals"]
        return AnovaTable(heading, names, _with_residuals(hypotheses, error, columns))
    df = np.array([each.df_residual for each in fits])
    variances = np.array([each.error.transformed(change.columns).generalized_variance for each in fits])
    columns = {name: np.append(np.nan, values) for name, values in columns.items()}
    columns = {"Res.Df": df, "Df": np.diff(df, prepend=np.nan), "Gen.var.": variances} | columns
    return AnovaTable(heading, [str(number) for number in range(1, len(fits) + 1)], columns)


def _between(fits: Sequence[MultivariateFit], error: ErrorTerm) -> list[Hypothesis]:
    hypotheses = []
    for pair in itertools.pairwise(fits):
        larger, smaller = sorted((each.error for each in pair), key=lambda each: each.df)
        scales = np.where(smaller.sums_of_squares > 0, np.sqrt(smaller.sums_of_squares), 1)
        values, vectors = np.linalg.eigh((smaller.products - larger.products) / np.outer(scales, scales))
        if values[0] < -NESTED:
            raise AncovaError("The models are not nested. Compare each with one that has the terms of both.")
        root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * scales
        hypotheses.append(Hypothesis(root, smaller.df - larger.df, "", error))
    return hypotheses


def _test_columns(hypotheses: Sequence[Hypothesis], error: ErrorTerm, test: str) -> dict[str, Array]:
    if test != "Spherical":
        error.require_full_rank()
        return approximation_columns([each.approximation(test) for each in hypotheses], test)
    if not error.rank:
        error.require_full_rank()
    _, f, df, df2 = np.array([each.spherical() for each in hypotheses], dtype=float).reshape(-1, 4).T
    epsilons = {"Pr(>F)": 1, "G-G Pr": error.greenhouse_geisser, "H-F Pr": error.huynh_feldt}
    return {"F": f, "num Df": df, "den Df": df2} | {name: corrected_p(f, df, df2, e) for name, e in epsilons.items()}


def _with_residuals(hypotheses: Sequence[Hypothesis], error: ErrorTerm, columns: dict[str, Array]) -> dict[str, Array]:
    df = np.array([*(each.df for each in hypotheses), error.df], dtype=float)
    return {"Df": df} | {name: np.append(values, np.nan) for name, values in columns.items()}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MauchlyTest(HTest):
    """Mauchly's test. `contrasts` has the lines that say which contrasts were tested."""

    contrasts: Sequence[str]

    def lines(self) -> list[str]:
        blank, title, *rest = super().lines()
        return [blank, title, *(line and "\t" + " ".join(line.split()) for line in self.contrasts), *rest]


@public
def mauchly_test(
    object: Fit,
    Sigma: NumberTable | None = None,
    T: NumberTable | None = None,
    M: FormulaLike | NumberTable | None = None,
    X: FormulaLike | NumberTable | None = None,
    idata: Data | None = None,
) -> MauchlyTest:
    """Test that contrasts among the responses are independent and of one variance. For repeated measures, X="~ 1".

    Parameters
    ----------
    object : Fit
        A fit of `lm` with several responses, or of `manova`.
    Sigma : matrix, optional
        What the responses' covariance is tested to be proportional to; by default the identity.
    T : matrix, optional
        The contrasts, one in each row. Give this, or `M` and `X`.
    M, X : str or matrix, optional
        The contrasts are those that `M` spans and that are orthogonal to `X`. Each is a formula on `idata`, or a
        matrix with a row for each response. By default `M` spans all, and `X` nothing.
    idata : DataFrame, optional
        A row for each response, such as its occasion. By default it has one column, `index`.

    Returns
    -------
    MauchlyTest
        With `statistic` and `p_value`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("cbind(pre.1, post.1, fup.1) ~ treatment", load_dataset("OBrienKaiser"))
    >>> round(mauchly_test(fit, X="~ 1").p_value, 4)
    0.1643
    """
    fit = require_multivariate("mauchly_test", object)
    if "mauchly_test" in fit.instead:
        raise refusal("mauchly_test", fit, "responses that have no design of their own")
    change = Transformation.of(len(fit.responses), Sigma=Sigma, T=T, M=M, X=X, idata=idata)
    error = fit.error.transformed(change.whitened)
    error.require_full_rank()
    w, p_value = error.mauchly(len(fit.responses))
    source = " ".join(f"SSD matrix from {line}" for line in fit.call.split("\n"))
    contrasts = [line for paragraph in change.paragraphs for line in paragraph]
    return MauchlyTest("Mauchly's test of sphericity", source, "W", w, p_value, contrasts=contrasts)
