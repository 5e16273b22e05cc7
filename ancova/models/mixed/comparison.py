"""Tests that all mixed models have: likelihood ratios between fits, and Wald tests of the fixed terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ancova.anova_tables.hypothesis_table import HypothesisTest
from ancova.anova_tables.linear_hypothesis import wald_test
from ancova.anova_tables.requests import HypothesisRequest, TermRequest
from ancova.anova_tables.term_statistics import wald_statistics
from ancova.anova_tables.term_tables import TermTests, deviance_heading, term_table
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError, held_warnings, warn
from ancova.fit.comparison import require_same_rows
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.likelihood import LikelihoodFit, Submodel
from ancova.fit.neighbours import Columns, Score, Scoring, tested
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Formula, Term
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.fit import REFITTING, LinearMixedFit
from ancova.numerics.distributions import chisq_tail
from ancova.selection.refitted import RefittedCandidate
from ancova.text.anova_table import AnovaTable


def compare(given: Sequence[Fit], refit: bool) -> AnovaTable:
    """The first is a mixed model. Rows are in order of the count of parameters, each tested against the last."""
    names = [name_of(fit) or deparse(fit.spec.call.as_typed) for fit in given]
    fits = _with_comparable_likelihoods([_comparable(given[0], fit) for fit in given], refit)
    order = sorted(range(len(fits)), key=lambda k: fits[k].log_likelihood.df)
    likelihoods = [fits[k].log_likelihood for k in order]
    counts, deviances = np.array([value.df for value in likelihoods], dtype=float), -2 * np.array(likelihoods)
    dfs, statistics = np.append(np.nan, np.diff(counts)), np.append(np.nan, np.maximum(-np.diff(deviances), 0))
    columns = {
        "npar": counts,
        "AIC": deviances + 2 * counts,
        "BIC": deviances + np.log(likelihoods[0].nobs) * counts,
        "logLik": -deviances / 2,
        "-2*log(L)": deviances,
        "Chisq": statistics,
        "Df": dfs,
        "Pr(>Chisq)": chisq_tail(statistics, tested(dfs)),
    }
    arguments = given[0].spec.call.arguments
    heading = [f"{name.title()}: {deparse(node)}" for name in ("data", "subset") if (node := arguments.get(name))]
    heading += ["Models:", *(f"{names[k]}: {fits[k].formula.text}" for k in order)]
    return AnovaTable(heading, [names[k] for k in order], columns)


def _comparable(first: Fit, other: object) -> LikelihoodFit:
    is_linear = isinstance(other, LinearMixedFit | LeastSquaresFit)
    if not isinstance(other, LikelihoodFit) or is_linear != isinstance(first, LinearMixedFit):
        raise AncovaError(f"A {type(first).__name__} fit cannot be compared with a {type(other).__name__}.")
    if other.formula.response != first.formula.response:
        responses = f"{first.formula.response_label} and {other.formula.response_label}"
        raise AncovaError(f"Models of different responses cannot be compared: {responses}.")
    require_same_rows(first, other)
    return other


def _with_comparable_likelihoods(fits: list[LikelihoodFit], refit: bool) -> list[LikelihoodFit]:
    restricted = [fit for fit in fits if isinstance(fit, LinearMixedFit) and fit.is_restricted]
    if not restricted or (not refit and all(map(restricted[0].has_fixed_part_of, fits))):
        return fits
    if not refit:
        raise AncovaError(
            "REML likelihoods can be compared only between REML fits with the same fixed effects. Leave out "
            "refit=False, and the models are refitted by maximum likelihood."
        )
    warn(REFITTING)
    return [fit.by_maximum_likelihood() if isinstance(fit, MixedFit) else fit for fit in fits]


@dataclass(frozen=True, eq=False)
class MixedCandidate(RefittedCandidate):
    """Neighbours have other fixed terms, and so are compared by maximum likelihood."""

    fit: MixedFit

    can_step: ClassVar[bool] = False

    @cached_property
    def own(self) -> Submodel:
        return Submodel(-2 * self.fit.by_maximum_likelihood().log_likelihood, self.fit.parameter_count)

    def score(self, scoring: Scoring) -> Score:
        return Score(self.own.rank, self.own.deviance + scoring.k * self.own.rank)

    def moved(self, formula: Formula) -> Self:
        with held_warnings():  # about models that the user does not see
            return super().moved(formula)

    def table(self, title: str, terms: Sequence[Term], columns: Columns, scoring: Scoring) -> AnovaTable:
        table = super().table(title, terms, columns, scoring)
        headings = {"Df": "npar", "Pr(>Chi)": "Pr(Chi)"}
        return replace(table, columns={headings.get(name, name): values for name, values in columns.items()})


def chi_square_tests(fit: MixedFit, request: TermRequest) -> TermTests:
    """car's Anova."""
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
    variance = (fit.residual_sd or 1) ** 2
    columns = {"npar": counts, "Sum Sq": sums, "Mean Sq": sums / counts, "F value": sums / counts / variance}
    return AnovaTable(["Analysis of Variance Table"], names, columns)


def hypothesis_chi_square(fit: MixedFit, request: HypothesisRequest) -> HypothesisTest:
    """car's linearHypothesis."""
    return wald_test(fit, request).without_residual_df()
