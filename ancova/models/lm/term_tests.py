"""Type II and III tables and linear hypotheses of a linear model, in sums of squares."""

from ancova.anova_tables.hypothesis_table import HypothesisTest
from ancova.anova_tables.linear_hypothesis import wald_test
from ancova.anova_tables.requests import HypothesisRequest, TermRequest
from ancova.anova_tables.term_statistics import deviance_changes, wald_statistics
from ancova.anova_tables.term_tables import (
    Denominator,
    TermTests,
    error_fit,
    sum_of_squares_columns,
    term_table,
    wald_f_table,
)
from ancova.core.errors import AncovaError, warn
from ancova.models.lm.fit import LinearFit


def term_tests(fit: LinearFit, request: TermRequest) -> TermTests:
    request.choose_statistic("F")
    fit.require_testable()
    if request.vcov_ is not None:
        request.refuse("tests with white_adjust or vcov_", "error")
        if fit.has_aliased:
            raise AncovaError("white_adjust and vcov_ need a model without aliased coefficients. Simplify the model.")
        return wald_f_table(fit, request)
    if fit.has_aliased:
        warn("Note: model has aliased coefficients: sums of squares computed by model comparison")
        terms = deviance_changes(fit, request.type)
    else:
        terms = wald_statistics(fit, request.type)
        terms = terms._replace(values=terms.values * fit.sigma**2)
    error = error_fit(fit, request, LinearFit)
    error.require_testable()
    residual = Denominator(error.deviance, error.df_residual)
    columns = sum_of_squares_columns(terms, residual, as_drop1=fit.has_aliased and request.type == "III")
    heading = [f"Anova Table (Type {request.type} tests)", "", f"Response: {fit.formula.response_label}"]
    return term_table(heading, terms, columns, request.type)


def hypothesis_test(fit: LinearFit, request: HypothesisRequest) -> HypothesisTest:
    return wald_test(fit, request, rss=fit.deviance if request.vcov_ is None else None)
