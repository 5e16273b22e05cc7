"""Type II and III tables of a generalized linear model."""

from ancova.anova_tables.requests import TermRequest
from ancova.anova_tables.term_statistics import deviance_changes
from ancova.anova_tables.term_tables import (
    Denominator,
    TermTests,
    chi_square_table,
    deviance_heading,
    error_fit,
    likelihood_ratio_table,
    sum_of_squares_columns,
    term_table,
)
from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError, warn
from ancova.models.glm.fit import GeneralizedFit

ERROR_ESTIMATES = {"pearson": "Pearson residuals", "dispersion": "estimated dispersion", "deviance": "deviance"}


def term_tests(fit: GeneralizedFit, request: TermRequest) -> TermTests:
    statistic = request.choose_statistic("LR", "Wald", "F")
    if statistic == "F":
        return _f_table(fit, request)
    request.refuse(f"{statistic} tests", "error", "error_estimate")
    if statistic == "Wald":
        return chi_square_table(fit, request)
    return likelihood_ratio_table(fit, request, deviance_heading(fit, request.type), fit.dispersion)


def _f_table(fit: GeneralizedFit, request: TermRequest) -> TermTests:
    request.refuse("F tests of a glm", "vcov_")
    error = error_fit(fit, request, GeneralizedFit)
    estimate = match_choice("error_estimate", request.options["error_estimate"] or "pearson", ERROR_ESTIMATES)
    if estimate == "dispersion" and not error.estimates_dispersion:
        warn("dispersion parameter estimated from the Pearson residuals, not taken as 1")
        estimate = "pearson"
    if not error.df_residual:
        raise AncovaError("residual df = 0, so there is no denominator for F tests. Use LR tests.")
    if estimate == "dispersion":
        total = error.dispersion * error.df_residual
    else:
        total = error.deviance if estimate == "deviance" else error.pearson_chi_square
    terms = deviance_changes(fit, request.type)
    columns = sum_of_squares_columns(terms, Denominator(total, error.df_residual), as_drop1=request.type == "III")
    heading = [*deviance_heading(fit, request.type), f"Error estimate based on {ERROR_ESTIMATES[estimate]} ", ""]
    return term_table(heading, terms, columns, request.type)
