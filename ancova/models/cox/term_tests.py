"""Type II and III tables of a Cox model."""

from ancova.anova_tables.requests import TermRequest
from ancova.anova_tables.term_tables import chi_square_table, deviance_heading, likelihood_ratio_table
from ancova.core.errors import warn
from ancova.design.functions.survival import strata_terms
from ancova.models.cox.anova import anova
from ancova.models.cox.fit import CoxFit
from ancova.text.anova_table import AnovaTable


def term_tests(fit: CoxFit, request: TermRequest) -> AnovaTable:
    if request.choose_statistic("LR", "Wald") == "Wald" or _needs_wald(fit):
        return chi_square_table(fit, request)
    if len(fit.formula.terms) == 1 and request.vcov_ is None:
        return anova(fit)
    return likelihood_ratio_table(fit, request, deviance_heading(fit, request.type)[:1])


def _needs_wald(fit: CoxFit) -> bool:
    """Where R gives Wald tests in place of likelihood ratio tests."""
    if fit.is_robust:
        warn("LR tests unavailable with robust variances: Wald tests substituted")
    elif strata_terms(fit.formula):
        warn("LR tests not supported for models with clusters or strata: Wald tests substituted")
    return fit.is_robust or bool(strata_terms(fit.formula))
