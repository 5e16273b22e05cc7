"""Type II and III tests of terms, as SAS defines them and R's mmrm follows.

A hypothesis depends on the design alone, and not on the covariance. Its basis matters too, since Satterthwaite's
denominator pools the t tests along the hypothesis's principal axes.
"""

from collections.abc import Mapping

import numpy as np

from ancova.anova_tables.hypothesis_table import HypothesisTest
from ancova.anova_tables.linear_hypothesis import wald_test
from ancova.anova_tables.recoding import Recoding
from ancova.anova_tables.requests import HypothesisRequest, Request, TermRequest
from ancova.anova_tables.term_statistics import term_columns
from ancova.anova_tables.term_tables import TermTests
from ancova.core.errors import AncovaError, warn
from ancova.models.mmrm.fit import MmrmFit
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import solve
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.wald import wald_chi_square


def term_tests(self: MmrmFit, request: TermRequest) -> TermTests:
    """The table of `Anova`."""
    _refuse_other_covariance(request)
    statistic = request.choose_statistic("F", "Chisq")
    hypotheses = _type_two(self) if request.type == "II" else _type_three(self)
    f, df, denominator_df = f_tests(self, hypotheses)
    if statistic == "F":
        columns = {"Df": df, "Res.Df": denominator_df, "F": f, "Pr(>F)": f_tail(f, df, denominator_df)}
    else:
        chi_squares = np.array([_chi_square(self, rows) for rows in hypotheses.values()])
        columns = {"Df": df, "Chisq": chi_squares, "Pr(>Chisq)": chisq_tail(chi_squares, df)}
    heading = [f"Analysis of Fixed Effect Table (Type {request.type} {statistic} tests)"]
    return TermTests(heading, list(hypotheses), columns, type=request.type)


def hypothesis_test(self: MmrmFit, request: HypothesisRequest) -> HypothesisTest:
    """The result of `linearHypothesis`. An F test has the fit's own degrees of freedom."""
    _refuse_other_covariance(request)
    test = wald_test(self, request)
    return test if "F" in test.columns else test.without_residual_df()


def _refuse_other_covariance(request: Request) -> None:
    if request.vcov_ is not None:
        raise AncovaError('An mmrm fit has its own covariance. For a robust one, give mmrm() vcov="Empirical".')


def _chi_square(fit: MmrmFit, functions: Array) -> float:
    return wald_chi_square(functions @ fit.beta, functions @ fit.covariance_root)[0] if len(functions) else np.nan


def f_tests(fit: MmrmFit, hypotheses: Mapping[str, Array]) -> Array:
    """The F ratios, their df and their denominators' df. A term whose columns are all aliased has none."""
    if not hypotheses:
        raise AncovaError("The model has no term to test.")
    tests = {name: fit.joint_test(rows) for name, rows in hypotheses.items()}
    for name, test in tests.items():
        if test.df < len(hypotheses[name]):
            raise AncovaError(f"{name} cannot be tested: the empirical covariance is singular, with so few subjects.")
    return np.array(list(tests.values())).T


def _type_two(fit: MmrmFit) -> dict[str, Array]:
    """A term's coefficients, as least squares would estimate them without the terms that contain it.

    One term contains another if it has the same covariates, and more factors.
    """
    design, terms, assign = fit.design, [frozenset(), *map(frozenset, fit.formula.terms)], fit.assign[fit.kept]
    factors = {label for label, shape in design.shapes.items() if shape.levels is not None}
    matrix = fit.rows.matrix.take(fit.estimated.used)
    triangle = reduce_rows(matrix, np.zeros(matrix.n))[:, fit.kept]
    absorbing = None if design.has_intercept else next((term for term in terms[1:] if term <= factors), None)
    hypotheses = {}
    for number, (name, term) in enumerate(zip(fit.formula.term_labels, terms[1:]), 1):
        is_containing = np.array([term < other and other - term <= factors for other in terms])[assign]
        is_own = assign == number
        rows = np.eye(len(fit.beta))[fit.kept[is_own]]
        if is_containing.any() and is_own.any():
            shares = solve(triangle[:, ~is_containing], triangle[:, is_containing])
            rows[:, fit.kept[is_containing]] = shares[is_own[~is_containing]]
        # Without an intercept, the first factor has a mean for each level, and the test is that they are equal.
        hypotheses[name] = rows[:-1] - rows[-1:] if term == absorbing else rows
    return hypotheses


def _type_three(fit: MmrmFit) -> dict[str, Array]:
    if not fit.design.has_intercept:
        warn("the model has no intercept, so the type III test of its first factor is that all of its means are zero")
    return coefficients_by_term(fit, is_recoded=not fit.has_aliased or bool(Recoding.of(fit.rows, "III").factors))


def coefficients_by_term(fit: MmrmFit, is_recoded: bool, intercept: bool = False) -> dict[str, Array]:
    """The functions that give each term's coefficients: the fit's own, or those under contr.sum.

    A factor with fewer contrasts than usual keeps its own, centred.
    """
    mapping = np.eye(len(fit.beta))
    if is_recoded:
        centred = Recoding.of(fit.rows, "III")
        codings = [coding for term in fit.design.codings.values() for coding in term.items()]
        whole = {label: "contr.sum" for label, coding in codings if len(coding.names) == len(coding.values) - 1}
        mapping = centred._replace(after=centred.after.recoded(contrasts=whole)).coefficient_map(fit)
    terms = term_columns(fit.formula, fit.assign, "III", intercept=intercept)
    return {term.name: mapping[term.tested[~fit.is_aliased[term.tested]]] for term in terms}
