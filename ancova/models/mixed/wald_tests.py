"""The tests of fixed terms that all mixed models have, which take the variances as known."""

from __future__ import annotations

import numpy as np

from ancova.anova_tables.hypothesis_table import HypothesisTest
from ancova.anova_tables.linear_hypothesis import wald_test
from ancova.anova_tables.requests import HypothesisRequest, TermRequest
from ancova.anova_tables.term_statistics import wald_statistics
from ancova.anova_tables.term_tables import TermTests, deviance_heading, term_table
from ancova.core.arguments import match_choice
from ancova.models.mixed.base import MixedFit
from ancova.numerics.distributions import chisq_tail
from ancova.text.anova_table import AnovaTable


def chi_square_tests(fit: MixedFit, request: TermRequest) -> TermTests:
    """car's Anova."""
    request.choose_statistic("Chisq")
    terms = wald_statistics(fit, request.type, request.vcov_)
    columns = {"Chisq": terms.values, "Df": terms.dfs, "Pr(>Chisq)": chisq_tail(terms.values, terms.dfs)}
    return term_table(deviance_heading(fit, request.type, "Wald chisquare tests"), terms, columns, request.type)


def sequential_ratios(fit: MixedFit) -> AnovaTable:
    """lme4's own anova of one fit."""
    effects = np.linalg.solve(fit.unscaled_root[fit.kept], fit.beta[fit.kept])
    terms, size = fit.assign[fit.kept], len(fit.formula.terms) + 1
    counts, sums = np.bincount(terms, minlength=size)[1:], np.bincount(terms, np.square(effects), size)[1:]
    names = [label for label, count in zip(fit.formula.term_labels, counts) if count]
    counts, sums = counts[counts > 0], sums[counts > 0]
    columns = {"npar": counts, "Sum Sq": sums, "Mean Sq": sums / counts, "F value": sums / counts / fit.sigma**2}
    return AnovaTable(["Analysis of Variance Table"], names, columns)


def hypothesis_chi_square(fit: MixedFit, request: HypothesisRequest) -> HypothesisTest:
    """car's linearHypothesis."""
    match_choice("test", request.statistic or "Chisq", ("Chisq",))
    return wald_test(fit, request).without_residual_df()
