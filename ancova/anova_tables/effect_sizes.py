"""Shares of variance, with intervals from the noncentral F distribution, as R's effectsize package defines them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ancova.anova_tables.effect_size_table import EffectSizes
from ancova.anova_tables.equations import as_texts
from ancova.anova_tables.noncentral_f import noncentrality_at
from ancova.anova_tables.requests import SplitsVariance
from ancova.anova_tables.term_tables import TermTests
from ancova.core.arguments import check_level, public
from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, look_up, warn
from ancova.design.design import INTERCEPT
from ancova.fit.alternatives import check_alternative, tail_area
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Chain, Name
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable, StrataSummary

NOT_TERMS = (INTERCEPT, "Residuals")


@dataclass(frozen=True)
class Variance:
    """The sums of squares of the terms, each beside those of the error that it is tested against.

    `error_sums` and `error_dfs` have one entry for each stratum, and `strata` says which each term is in. The first
    stratum is that of the subjects. `groups` names each term's stratum, unless the model has no `Error()`.
    """

    terms: list[str]
    sums: np.ndarray
    dfs: np.ndarray
    strata: np.ndarray
    error_sums: np.ndarray
    error_dfs: np.ndarray
    anova_type: str
    groups: list[str] | None

    @property
    def total(self) -> float:
        return float(np.nansum(self.sums) + self.error_sums.sum())


@public
def eta_squared(
    model: Fit | AnovaTable | StrataSummary,
    partial: bool = True,
    generalized: bool | str | Sequence[str] = False,
    ci: float | None = 0.95,
    alternative: str = "greater",
    verbose: bool = True,
) -> EffectSizes:
    """The share of variance that each term explains, for an lm or aov fit or for its anova or Anova table.

    Parameters
    ----------
    model : Fit or table
        An lm, aov or aov_ez fit, or the table of `anova` or `Anova`. An lm or aov fit is split by its sequential
        table, so pass `Anova(fit)` for type II.
    partial : bool
        Leave the other terms out of the total.
    generalized : bool, str or list of str
        True for generalized eta squared, or the variables that were observed and not assigned.
    ci : float or None
        The confidence level of the intervals, or None for none.
    alternative : {"greater", "less", "two.sided"}
        "greater" gives a lower bound alone.
    verbose : bool
        Say when a partial share is the plain one, as it is with one term.

    Returns
    -------
    EffectSizes
        A row for each term.

    Examples
    --------
    >>> from ancova import Anova, lm, load_dataset
    >>> eta_squared(Anova(lm("strength ~ diameter + machine", load_dataset("fiber"))))
    # Effect Size for ANOVA (Type II)
    <BLANKLINE>
    Parameter | Eta2 (partial) |       95% CI
    -----------------------------------------
    diameter  |           0.86 | [0.69, 1.00]
    machine   |           0.32 | [0.00, 1.00]
    <BLANKLINE>
    - One-sided CIs: upper bound fixed at [1.00].
    """
    variance = _variance_of(model)
    observed = _observed_variables(generalized)
    variant = "generalized" if observed is not None else "partial" if partial else ""
    if observed is not None:
        is_observed = _involves(variance.terms, observed)
        totals = variance.sums * ~is_observed + np.nansum(variance.sums[is_observed]) + variance.error_sums.sum()
    else:
        totals = variance.sums + variance.error_sums[variance.strata] if partial else np.array(variance.total)
    sizes = _effect_sizes("Eta2", variance.sums / totals, variance, ci, alternative)
    return replace(_of_variant(sizes, variant, variance, verbose), observed=observed)


@public
def omega_squared(
    model: Fit | AnovaTable | StrataSummary,
    partial: bool = True,
    ci: float | None = 0.95,
    alternative: str = "greater",
    verbose: bool = True,
) -> EffectSizes:
    """Like `eta_squared`, but less the share that a term would explain by chance. Negative estimates become 0.

    Parameters
    ----------
    model : Fit or table
        An lm, aov or aov_ez fit, or the table of `anova` or `Anova`. An lm or aov fit is split by its sequential
        table, so pass `Anova(fit)` for type II.
    partial : bool
        Leave the other terms out of the total.
    ci : float or None
        The confidence level of the intervals, or None for none.
    alternative : {"greater", "less", "two.sided"}
        "greater" gives a lower bound alone.
    verbose : bool
        Say when a partial share is the plain one, as it is with one term.

    Returns
    -------
    EffectSizes
        A row for each term.

    Examples
    --------
    >>> from ancova import aov, load_dataset
    >>> omega_squared(aov("breaks ~ wool * tension", load_dataset("warpbreaks")), ci=None)
    # Effect Size for ANOVA (Type I)
    <BLANKLINE>
    Parameter    | Omega2 (partial)
    -------------------------------
    wool         |             0.05
    tension      |             0.22
    wool:tension |             0.11
    """
    variance = _variance_of(model)
    error_means = variance.error_sums / np.maximum(variance.error_dfs, 1)
    if not partial:
        totals = np.array(variance.total + error_means[0])
    elif variance.groups is None:
        count = variance.dfs.sum() + variance.error_dfs[0] + 1
        totals = variance.sums + (count - variance.dfs) * error_means[0]
    else:
        own_error = np.where(variance.strata > 0, variance.error_sums[variance.strata], 0)
        totals = variance.sums + own_error + variance.error_sums[0] + error_means[0]
    shares = np.maximum((variance.sums - variance.dfs * error_means[variance.strata]) / totals, 0)
    sizes = _effect_sizes("Omega2", shares, variance, ci, alternative)
    return _of_variant(sizes, "partial" if partial else "", variance, verbose)


def _effect_sizes(measure: str, shares: Array, variance: Variance, ci: float | None, alternative: str) -> EffectSizes:
    level, alternative = None if ci is None else check_level("ci", ci), check_alternative(alternative)
    lower, upper = np.zeros(len(shares)), np.ones(len(shares))
    if level is not None:
        tail = tail_area(alternative, level)
        lower = lower if alternative == "less" else _limits(1 - tail, shares, variance)
        upper = upper if alternative == "greater" else _limits(tail, shares, variance)
    terms = [term.replace("`", "") for term in variance.terms]
    groups = variance.groups if variance.anova_type == "I" else None  # effectsize names aov's Error() strata alone
    return EffectSizes(measure, terms, shares, level, lower, upper, alternative, variance.anova_type, groups)


def _of_variant(sizes: EffectSizes, variant: str, variance: Variance, verbose: bool) -> EffectSizes:
    """Under the name of the "partial" or "generalized" measure, which for one term is the plain one."""
    if variant and variance.groups is None and len(variance.terms) == 1:
        name = f"{sizes.measure.removesuffix('2').lower()} squared"
        if verbose:
            warn(f"For one-way between subjects designs, {variant} {name} is equivalent to {name}. Returning {name}.")
        sizes, variant = replace(sizes, anova_type=None), "" if variant == "partial" else variant
    return replace(sizes, measure=f"{sizes.measure}_{variant}") if variant else sizes


def _limits(probability: float, shares: np.ndarray, variance: Variance) -> np.ndarray:
    """Treat each share as a partial eta squared, and find the share under which its F has this lower tail."""

    def limit(share: float, df: float, error_df: float) -> float:
        if not (share < 1 and df > 0 and error_df > 0):
            return 1.0 if share == 1 and error_df > 0 else np.nan
        noncentrality = noncentrality_at(probability, share / (1 - share) * error_df / df, df, error_df)
        return noncentrality / (noncentrality + error_df)

    return np.array(list(map(limit, shares, variance.dfs, variance.error_dfs[variance.strata])))


def _variance_of(model: Any) -> Variance:
    if isinstance(model, SplitsVariance) and isinstance(model, Fit) and model.df_residual:
        model.require_testable()
    result = model.variance_table() if isinstance(model, SplitsVariance) else model
    tables = dict(result.strata) if isinstance(result, StrataSummary) else {"": result}
    if not all(isinstance(table, AnovaTable) and {"Sum Sq", "Df"} <= set(table.columns) for table in tables.values()):
        raise AncovaError(
            f"{called_function()}() needs sums of squares: give an lm or aov fit, or its anova() or Anova() table."
        )
    # Indented rows split a term into contrasts.
    rows = [
        (stratum, name.rstrip(), total, df)
        for stratum, table in enumerate(tables.values())
        for name, total, df in zip(table.row_names, table.columns["Sum Sq"], table.columns["Df"])
        if not name.startswith(" ")
    ]
    errors = np.zeros((2, len(tables)))
    for stratum, name, *numbers in rows:
        errors[:, stratum] += numbers if name == "Residuals" else 0
    tested = [row for row in rows if row[1] not in NOT_TERMS]
    if not tested or not errors[0].any():
        raise AncovaError("Effect sizes need at least one term, and residuals to compare it with.")
    strata, terms, sums, dfs = zip(*tested)
    groups = [list(tables)[stratum] for stratum in strata] if isinstance(result, StrataSummary) else None
    anova_type = next((table.type for table in tables.values() if isinstance(table, TermTests)), "I")
    return Variance(
        list(terms), np.array(sums), np.array(dfs), np.array(strata), errors[0], errors[1], anova_type, groups
    )


def _observed_variables(generalized: object) -> list[str] | None:
    if isinstance(generalized, bool | np.bool_):
        return [] if generalized else None
    names = as_texts(generalized)
    if names is None:
        raise AncovaError(f"generalized must be True, False or names of variables, not {generalized!r}.")
    return names


def _involves(terms: list[str], observed: list[str]) -> np.ndarray:
    """For each term, whether one of its variables is among the observed."""
    variables = [_variables_of(term) for term in terms]
    known = dict.fromkeys(name for each in variables for name in each)
    for name in observed:
        look_up("variable", name, known)
    return np.array([not set(each).isdisjoint(observed) for each in variables])


def _variables_of(term: str) -> list[str]:
    tree = parse_expression(term)
    parts = tree.operands if isinstance(tree, Chain) and tree.operators[0] == ":" else [tree]
    return [part.name if isinstance(part, Name) else deparse(part) for part in parts]
