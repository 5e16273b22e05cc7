"""The statistic of each term in a type II or III table: from the coefficients, or from fits without the term."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ancova.anova_tables.recoding import Recoding
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Covariance
from ancova.design.design import INTERCEPT
from ancova.diagnostics.covariance import covariance_root
from ancova.fit.likelihood import LikelihoodFit, Submodel
from ancova.fit.protocol import Fit
from ancova.formula.formula import Formula
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute
from ancova.numerics.triangles import triangle_of
from ancova.numerics.wald import wald_chi_square


class TermStatistics(NamedTuple):
    """A value and its degrees of freedom for each term. `recoded` names factors that were given another coding."""

    names: list[str]
    values: Array
    dfs: Array
    recoded: list[str]


class TermColumns(NamedTuple):
    """A test of the `tested` coefficients beside the `kept` ones, in a model without the `ignored` ones."""

    name: str
    tested: Array
    kept: Array
    ignored: Array


def term_columns(formula: Formula, assign: Array, type: str, *, intercept: bool = False) -> Iterator[TermColumns]:
    """Type II leaves out the terms that contain the tested one; type III leaves out nothing."""
    terms = [frozenset(), *map(frozenset, formula.terms)]
    for number, name in list(enumerate([INTERCEPT, *formula.term_labels]))[0 if intercept else 1 :]:
        is_tested = assign == number
        # The last entry is for the coefficients of no term.
        is_ignored = np.array([*(type == "II" and terms[number] < other for other in terms), False])[assign]
        if is_tested.any():
            yield TermColumns(name, *(each.nonzero()[0] for each in (is_tested, ~(is_tested | is_ignored), is_ignored)))


def wald_statistics(fit: Fit, type: str, vcov_: Covariance | None = None) -> TermStatistics:
    """Chi-squares. Those of type II are what a term adds to the joint test of the terms that contain it."""
    recoding = Recoding.of(fit.rows, type)
    beta, root = fit.beta, covariance_root(fit, vcov_)
    if recoding.factors:
        mapping = recoding.coefficient_map(fit)
        beta, root = mapping @ beta, mapping @ root
    if vcov_ is not None:
        warn(f"Coefficient covariances computed by {getattr(vcov_, '__name__', 'the caller')}")
    rows = []
    for term in _estimated_terms(fit, type):
        # Most roots are upper triangular. Taken backwards, their zeros come last, where LAPACK skips them.
        columns = np.concatenate([term.ignored[::-1], term.tested[::-1]])
        chi_square, df = wald_chi_square(beta[columns], root[columns, ::-1], given=len(term.ignored))
        if df < len(term.tested):
            raise AncovaError(f"{term.name} cannot be tested: the covariance of the coefficients is singular.")
        rows.append((term.name, chi_square, df))
    return _gathered(rows, recoding)


def joint_tests_of_terms(fit: Fit, type: str) -> tuple[TermStatistics, Array]:
    """The F ratios of `Fit.joint_test`, and the denominator df of each."""
    recoding = Recoding.of(fit.rows, type)
    mapping = recoding.coefficient_map(fit) if recoding.factors else np.eye(len(fit.beta))
    root, tests = covariance_root(fit, None), {}
    for term in _estimated_terms(fit, type):
        functions, given = mapping[term.tested], len(term.ignored)
        if given:  # keep the part of the term that is independent of the terms that contain it
            triangle = triangle_of(root[np.concatenate([term.ignored, term.tested])].T)
            functions[:, term.ignored] = -back_substitute(triangle[:given, :given], triangle[:given, given:]).T
        tests[term.name] = fit.joint_test(functions)
    terms = _gathered([(name, test.f, test.df) for name, test in tests.items()], recoding)
    return terms, np.array([test.denominator_df for test in tests.values()])


def deviance_changes(fit: LikelihoodFit, type: str) -> TermStatistics:
    """What each term takes off the deviance. One that the others make redundant has no degrees of freedom."""
    recoding = Recoding.of(fit.rows, type)
    fit = recoding.refit(fit) if recoding.factors else fit

    @functools.cache
    def fitted(columns: tuple[int, ...]) -> Submodel:
        return fit.submodel(np.array(columns, dtype=np.intp))

    rows = []
    for term in term_columns(fit.formula, fit.design.assign, type):
        without = fitted(tuple(term.kept.tolist()))
        both = tuple(sorted([*term.kept, *term.tested]))
        with_term = fitted(both) if len(term.ignored) else Submodel(fit.deviance, fit.rank)
        df = with_term.rank - without.rank
        change = without.deviance - with_term.deviance
        # As in R, a type II table shows a loss beyond rounding error, which is the sign of a fit that went astray.
        is_astray = type == "II" and change < -1e-6 * (1 + abs(with_term.deviance))
        rows.append((term.name, (change if is_astray else max(change, 0)) if df else np.nan, df))
    return _gathered(rows, recoding)


def _estimated_terms(fit: Fit, type: str) -> Iterator[TermColumns]:
    return term_columns(fit.formula, np.where(fit.is_aliased, -1, fit.assign), type, intercept=type == "III")


def _gathered(rows: list[tuple[str, float, int]], recoding: Recoding) -> TermStatistics:
    if not rows:
        raise AncovaError("The model has no term to test.")
    names, values, dfs = zip(*rows)
    return TermStatistics(list(names), np.array(values), np.array(dfs, dtype=float), recoding.factors)
