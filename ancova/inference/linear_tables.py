"""Analysis of variance for linear models: term by term, and between fits."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ancova.arguments import match_choice, public
from ancova.design.design import INTERCEPT
from ancova.errors import AncovaError, unknown, warn
from ancova.inference.comparison import comparable, deviance_tests, differences, model_lines
from ancova.layout.numbers import UNDEFINED
from ancova.models.linear import LinearFit
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.printers.anova_table import AnovaTable, AovSummary
from ancova.printers.linear import aov_lines

Split = Mapping[str, Mapping[str, int | Sequence[int]]]

BALANCED = np.finfo(float).eps ** 0.5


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
    sums = np.bincount(terms, np.square(fit.solved.effects), len(names)).tolist()
    return [Variation(*row) for row in list(zip(names, counts, sums))[0 if intercept else 1 :] if row[1]]


def f_test_columns(variations: Sequence[Variation], residual: Variation) -> dict[str, Array]:
    """R's five columns, with the residuals in the last row."""
    df = np.array([row.df for row in (*variations, residual)], dtype=float)
    sums = np.array([row.sum_of_squares for row in (*variations, residual)])
    with np.errstate(all="ignore"):
        means = sums / df
        ratios = means / means[-1]
    columns = {"Df": df, "Sum Sq": sums, "Mean Sq": means, "F value": ratios, "Pr(>F)": f_tail(ratios, df, df[-1])}
    columns = {name: np.where(np.isnan(values), UNDEFINED, values) for name, values in columns.items()}
    columns["F value"][-1] = columns["Pr(>F)"][-1] = np.nan
    return columns


@public
def anova(fit: LinearFit, *others: LinearFit, scale: float = 0, test: str | None = "F") -> AnovaTable:
    """The sequential (type I) table of one fit, or the comparison of several nested ones."""
    fits = comparable(fit, others, LinearFit)
    if len(fits) > 1:
        return _compare(fits, scale, test and match_choice("test", test, ("F", "Chisq", "LRT", "Cp")))
    if scale or test != "F":
        raise AncovaError("scale and test apply to a comparison of several fits. The table of one fit has F tests.")
    if fit.solved.is_essentially_perfect:
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    variations = sequential_sums(fit)
    return AnovaTable(
        ["Analysis of Variance Table", "", f"Response: {fit.formula.response_label}"],
        [*(row.name for row in variations), "Residuals"],
        f_test_columns(variations, Variation("Residuals", fit.df_residual, fit.deviance)),
    )


def _compare(fits: list[LinearFit], scale: float, test: str | None) -> AnovaTable:
    df, rss = [fit.df_residual for fit in fits], [fit.deviance for fit in fits]
    columns = {"Res.Df": np.array(df), "RSS": np.array(rss), "Df": differences(df), "Sum of Sq": differences(rss)}
    largest = fits[int(np.argmin(df))]
    variance = scale or largest.sigma**2
    if test == "Cp":
        columns["Cp"] = columns["RSS"] + 2 * variance * (largest.rows.n - columns["Res.Df"])
    elif test:
        columns |= deviance_tests(test, columns["Sum of Sq"], columns["Df"], variance, largest.df_residual)
    heading = ["Analysis of Variance Table", "", *model_lines(fits)]
    return AnovaTable(heading, [str(number) for number in range(1, len(fits) + 1)], columns)


def aov_table(variations: Sequence[Variation], residual: Variation, intercept: bool, n_missing: int = 0) -> AovSummary:
    """Without residual degrees of freedom, R shows neither the residuals' row nor any test."""
    columns, names = f_test_columns(variations, residual), [row.name for row in (*variations, residual)]
    if not residual.df:
        columns, names = {name: columns[name][:-1] for name in ("Df", "Sum Sq", "Mean Sq")}, names[:-1]
    return AovSummary([], names, columns, intercept=intercept, n_missing=n_missing)


@public
def aov_summary(
    fit: LinearFit, intercept: bool = False, split: Split | None = None, expand_split: bool = True
) -> AovSummary:
    """The sequential table. `split` gives rows to some of a factor's contrasts: {"dose": {"linear": 1}}."""
    for name in (split or {}).keys() - set(fit.formula.term_labels):
        raise unknown("term in split", name, fit.formula.term_labels)
    variations = []
    for row in sequential_sums(fit, intercept):
        variations.append(row)
        if split and row.name in fit.formula.term_labels:
            variations += _split_rows(fit, row.name, split, expand_split)
    residual = Variation("Residuals", fit.df_residual, fit.deviance)
    return aov_table(variations, residual, fit.design.has_intercept, fit.rows.n_missing)


def _split_rows(fit: LinearFit, name: str, split: Split, expand: bool) -> list[Variation]:
    term = fit.formula.terms[fit.formula.term_labels.index(name)]
    columns = fit.design.columns_of(term)
    if name in split:
        parts = {label: _positions(name, numbers, len(columns)) for label, numbers in split[name].items()}
    elif expand and not split.keys().isdisjoint(term):
        parts = _inherited_parts(fit, term, split)
    else:
        return []
    squares = fit.solved.spread(np.square(fit.solved.effects))[columns]
    estimated = ~fit.is_aliased[columns]
    return [Variation(f"  {name}: {label}", estimated[at].sum(), squares[at].sum()) for label, at in parts.items()]


def _positions(name: str, numbers: int | Sequence[int], count: int) -> Array:
    positions = np.atleast_1d(numbers)
    if not np.isin(positions, np.arange(1, count + 1)).all():
        raise AncovaError(f"split numbers the contrasts of {name} from 1 to {count}, and got {numbers}.")
    return positions.astype(np.intp) - 1


def _inherited_parts(fit: LinearFit, term: tuple[str, ...], split: Split) -> dict[str, Array]:
    """An interaction is split as its factors are, the first varying fastest."""
    coding, stride = fit.design.codings[term], 1
    parts = {"": np.zeros(1, dtype=np.intp)}
    for label in term:
        count = len(coding[label].names if label in coding else fit.design.shapes[label].suffixes)
        own = {name: _positions(label, at, count) for name, at in split.get(label, {}).items()} or {
            "": np.arange(count)
        }
        parts = {
            ".".join(filter(None, (earlier, name))): np.add.outer(stride * at, before).ravel()
            for name, at in own.items()
            for earlier, before in parts.items()
        }
        stride *= count
    return parts


def is_balanced(factor: Array) -> bool:
    """Whether the estimated columns are orthogonal, as R judges it from their triangular factor."""
    diagonal = np.abs(factor.diagonal()).sum()
    return bool(np.abs(factor).sum() - diagonal <= BALANCED * diagonal)


def aov_fit_lines(fit: LinearFit) -> list[str]:
    variations = sequential_sums(fit)
    return aov_lines(
        fit.call,
        [row.name for row in variations],
        [row.sum_of_squares for row in variations],
        [row.df for row in variations],
        rss=fit.deviance,
        df_residual=fit.df_residual,
        n_effects=len(fit.beta),
        n_aliased=len(fit.beta) - fit.rank,
        balanced=is_balanced(fit.solved.factor),
        n_missing=fit.rows.n_missing,
    )
