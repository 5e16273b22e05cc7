"""The statistic of each term in a type II or III table: from the coefficients, or from fits without the term."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ancova.anova_tables.recoding import Recoding
from ancova.anova_tables.term_columns import term_columns
from ancova.core.errors import AncovaError, warn
from ancova.fit.covariance import covariance_root
from ancova.fit.protocol import Fit, Submodel
from ancova.numerics.factored import Array
from ancova.numerics.wald import wald_chi_square


class TermStatistics(NamedTuple):
    """A value and its degrees of freedom for each term. `recoded` names factors that were given another coding."""

    names: list[str]
    values: Array
    dfs: Array
    recoded: list[str]


def wald_statistics(fit: Fit, type: str, vcov_: Any = None) -> TermStatistics:
    """Chi-squares. Those of type II are what a term adds to the joint test of the terms that contain it."""
    recoding = Recoding.of(fit.rows, type)
    beta, root = fit.beta, covariance_root(fit, vcov_)
    if recoding.factors:
        if fit.has_aliased:
            raise AncovaError("Type III Wald tests need a model without aliased coefficients. Use type II or LR tests.")
        mapping = recoding.coefficient_map()
        beta, root = mapping @ beta, mapping @ root
    if vcov_ is not None:
        warn(f"Coefficient covariances computed by {getattr(vcov_, '__name__', 'the caller')}")
    rows = []
    for term in term_columns(fit.design, type, intercept=type == "III"):
        columns = np.concatenate([term.ignored, term.tested])
        chi_square, df = wald_chi_square(beta[columns], root[columns], given=len(term.ignored))
        estimated = np.count_nonzero(~fit.is_aliased[term.tested])
        if df < estimated:
            raise AncovaError(f"{term.name} cannot be tested: the covariance of the coefficients is singular.")
        if estimated:
            rows.append((term.name, chi_square, df))
    return _gathered(rows, recoding)


def deviance_changes(fit: Fit, type: str) -> TermStatistics:
    """What each term takes off the deviance. One that the others make redundant has no degrees of freedom."""
    recoding = Recoding.of(fit.rows, type)
    fit = recoding.refit(fit) if recoding.factors else fit

    @functools.cache
    def fitted(columns: tuple[int, ...]) -> Submodel:
        is_whole = len(columns) == len(fit.beta)
        return Submodel(fit.deviance, fit.rank) if is_whole else fit.submodel(np.array(columns, dtype=np.intp))

    rows = []
    for term in term_columns(fit.design, type):
        without, with_term = fitted(tuple(term.kept.tolist())), fitted(tuple(sorted([*term.kept, *term.tested])))
        df = with_term.rank - without.rank
        change = without.deviance - with_term.deviance
        # As in R, a type II table shows a loss beyond rounding error, which is the sign of a fit that went astray.
        is_astray = type == "II" and change < -1e-6 * (1 + abs(with_term.deviance))
        rows.append((term.name, (change if is_astray else max(change, 0)) if df else np.nan, df))
    return _gathered(rows, recoding)


def _gathered(rows: list[tuple[str, float, int]], recoding: Recoding) -> TermStatistics:
    if not rows:
        raise AncovaError("The model has no term to test.")
    names, values, dfs = zip(*rows)
    return TermStatistics(list(names), np.array(values), np.array(dfs, dtype=float), recoding.factors)
