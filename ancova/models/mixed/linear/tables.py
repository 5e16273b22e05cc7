"""F tests of the fixed terms of a linear mixed model: anova, drop1, Anova and linearHypothesis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ancova.anova_tables.hypothesis_table import HypothesisTest
from ancova.anova_tables.linear_hypothesis import wald_test
from ancova.anova_tables.requests import HypothesisRequest, TermRequest
from ancova.anova_tables.term_statistics import joint_tests_of_terms
from ancova.anova_tables.term_tables import TermTests, deviance_heading, term_table
from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, look_up, warn
from ancova.fit.comparison import comparable
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.likelihood import LikelihoodFit
from ancova.fit.neighbours import Candidate, Columns, Scoring
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Term, term_label
from ancova.models.mixed.comparison import MixedCandidate, compare
from ancova.models.mixed.linear.fit import KENWARD_ROGER, NO_DF, REFITTING, SATTERTHWAITE, LinearMixedFit
from ancova.models.mixed.linear.hypotheses import own_columns, term_hypotheses
from ancova.models.mixed.wald_tests import chi_square_tests, hypothesis_chi_square, sequential_ratios
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.numerics.wald import wald_chi_square
from ancova.text.anova_table import AnovaTable

NUMERALS = ("I", "II", "III")
TYPES = {name: number for number, numeral in enumerate(NUMERALS, 1) for name in (numeral, str(number))}


@public
def anova(
    fit: LinearMixedFit,
    *others: Fit,
    type: str | int | None = None,
    ddf: str | None = None,
    refit: bool = True,
    test: str | None = None,
) -> AnovaTable:
    """F tests of one fit's fixed terms, or likelihood ratio tests between several fits.

    Parameters
    ----------
    *others : Fit
        Other fits to the same rows, from `lmer` or `lm`.
    type : {3, 2, 1}, optional
        Test each term with equal weights for the cells (3, the default), after the terms that do not contain it (2),
        or after those before it (1). No type depends on the contrasts.
    ddf : {"Satterthwaite", "Kenward-Roger", "lme4"}, optional
        How the tests get their denominator's degrees of freedom. "lme4" gives sequential F ratios without tests.
    refit : bool
        Compare REML fits by maximum likelihood. Only fits with the same fixed effects can be compared without.
    test : {"Chisq", "LRT"}, optional
        Two names of the one test that compares several fits.

    Returns
    -------
    AnovaTable
    """
    if others:
        if type is not None or ddf is not None:
            raise AncovaError("type and ddf apply to the table of one fit. Several are compared by their likelihoods.")
        match_choice("test", test or "Chisq", ("Chisq", "LRT"))
        return compare([fit, *others], _with_comparable_likelihoods(fit, others, refit))
    if not refit or test is not None:
        raise AncovaError("refit and test apply to a comparison of several fits.")
    fit = fit.using(ddf or SATTERTHWAITE)
    number = look_up("type", str(type or (1 if fit.ddf == NO_DF else 3)), TYPES)
    if fit.ddf == NO_DF:
        if number != 1:
            raise AncovaError('ddf="lme4" gives the sequential table alone. Leave out type, or ddf.')
        return sequential_ratios(fit)
    heading = f"Type {NUMERALS[number - 1]} Analysis of Variance Table with {fit.ddf}'s method"
    # As in lmerTest, the terms that are wholly aliased come last.
    hypotheses = dict(sorted(term_hypotheses(fit, number).items(), key=lambda item: not len(item[1])))
    return AnovaTable([heading], list(map(term_label, hypotheses)), _f_tests(fit, list(hypotheses.values())))


def _with_comparable_likelihoods(first: LinearMixedFit, others: Sequence[Fit], refit: bool) -> list[LikelihoodFit]:
    if not all(isinstance(other, LinearMixedFit | LeastSquaresFit) for other in others):
        raise AncovaError("An lmer fit cannot be compared with other fits than those of lmer() or lm().")
    fits = comparable(first, others, LikelihoodFit)
    restricted = [fit for fit in fits if isinstance(fit, LinearMixedFit) and fit.is_restricted]
    if not restricted or (not refit and all(map(restricted[0].has_fixed_part_of, fits))):
        return fits
    if not refit:
        raise AncovaError(
            "REML likelihoods can be compared only between REML fits with the same fixed effects. Leave out "
            "refit=False, and the models are refitted by maximum likelihood."
        )
    warn(REFITTING)
    return [fit.by_maximum_likelihood() if isinstance(fit, LinearMixedFit) else fit for fit in fits]


def _f_tests(fit: LinearMixedFit, hypotheses: Sequence[Array]) -> Columns:
    """The sums of squares are those that would give the Wald ratios, before Kenward and Roger's scaling."""
    tests = [fit.joint_test(rows) for rows in hypotheses]
    ratios, dfs, denominators = np.array(tests, dtype=float).reshape(-1, 3).T
    dfs[dfs == 0] = np.nan
    chi_squares = [wald_chi_square(rows @ fit.beta, rows @ fit.covariance_root)[0] for rows in hypotheses]
    means = np.array(chi_squares) / dfs * fit.sigma**2
    columns = {"Sum Sq": means * dfs, "Mean Sq": means, "NumDF": dfs, "DenDF": denominators}
    return columns | {"F value": ratios, "Pr(>F)": f_tail(ratios, dfs, denominators)}


@dataclass(frozen=True, eq=False)
class LinearMixedCandidate(MixedCandidate):
    """Terms are dropped by F tests, as in lmerTest, unless likelihood ratio tests are asked for."""

    fit: LinearMixedFit

    tests: ClassVar[tuple[str, ...]] = ("none", "Chisq", "F")

    def deletions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        if scoring.test == "Chisq" or self.fit.ddf == NO_DF:
            return super().deletions(terms, scoring)
        if scoring.k != Scoring.k:
            raise AncovaError('k is the penalty of AIC, which F tests do not have. Give test="Chisq" with it.')
        return _f_tests(self.fit, [own_columns(self.fit, term) for term in terms])

    def table(self, title: str, terms: Sequence[Term], columns: Columns, scoring: Scoring) -> AnovaTable:
        if "DenDF" in columns:
            heading = [f"{title} using {self.fit.ddf}'s method:", "", "Model:", deparse(self.fit.expanded_formula)]
            return AnovaTable(heading, [term_label(term) for term in terms], columns)
        if scoring.test == "F":
            raise AncovaError('A mixed model has F tests only in drop1(), with its own ddf. Give test="Chisq".')
        return super().table(title, terms, columns, scoring)


def candidate(fit: LinearMixedFit, ddf: str = SATTERTHWAITE) -> Candidate:
    return LinearMixedCandidate(fit.using(ddf), fit.formula)


def term_tests(fit: LinearMixedFit, request: TermRequest) -> TermTests:
    if request.choose_statistic("Chisq", "F") == "Chisq":
        return chi_square_tests(fit, request)
    request.refuse("Kenward-Roger's F tests", "vcov_")
    terms, dfs = joint_tests_of_terms(fit.using(KENWARD_ROGER), request.type)
    columns = {"F": terms.values, "Df": terms.dfs, "Df.res": dfs, "Pr(>F)": f_tail(terms.values, terms.dfs, dfs)}
    heading = deviance_heading(fit, request.type, "Wald F tests with Kenward-Roger df")
    return term_table(heading, terms, columns, request.type)


def hypothesis_test(fit: LinearMixedFit, request: HypothesisRequest) -> HypothesisTest:
    if match_choice("test", request.statistic or "Chisq", ("Chisq", "F")) == "F":
        request.refuse("Kenward-Roger's F test", "vcov_")
        return wald_test(fit.using(KENWARD_ROGER), request)
    return hypothesis_chi_square(fit, request)
