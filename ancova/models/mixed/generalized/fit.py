"""The generalized linear mixed model."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ancova.core.arguments import check_count
from ancova.core.errors import AncovaError, held_warnings, listing, quietly
from ancova.design.rows import ModelFrame, Rows
from ancova.fit.likelihood import LogLik
from ancova.fit.protocol import MeansTraits, linear_predictor
from ancova.formula.expressions.syntax import Expression
from ancova.models.glm.distributions import Family, Outcome, Totals
from ancova.models.glm.families import FamilyLike, as_family
from ancova.models.glm.response import Response
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.generalized.estimation import estimate, inverse_root
from ancova.models.mixed.generalized.problem import CANONICAL_LINKS, Problem, Working
from ancova.models.mixed.structure import RandomEffects
from ancova.models.mixed.terms import random_terms
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import least_squares
from ancova.numerics.reduction import reduce_rows

MAX_POINTS = 100
MAX_NUMBERS = 10**8
LINKS_OF = {"binomial": ("logit", "probit", "cloglog", "cauchit", "log"), "poisson": ("log", "sqrt", "identity")}
# The variance of a row's error on the scale of the link, where that does not depend on its mean.
LATENT_VARIANCES = {"logit": math.pi**2 / 3, "probit": 1.0, "cloglog": math.pi**2 / 6, "sqrt": 0.25}


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedMixedFit(MixedFit):
    """`basis_root` turns X into the problem's basis, in which the fit has `in_basis` for coefficients.

    `tested_root` is the root of their covariance there.
    """

    rows: ModelFrame
    response: Response
    nAGQ: int
    basis_root: Array
    criterion: float
    in_basis: Array
    tested_root: Array

    own_arguments = ("family", "nAGQ")
    has_sigma = False

    @classmethod
    @quietly
    def of(cls, rows: Rows, family: FamilyLike | None, nAGQ: int) -> Self:
        terms, frame = random_terms(rows.spec.formula), rows.in_memory("glmer()")
        response, points = Response.of(frame, _checked_family(family)), check_count("nAGQ", nAGQ, 0, MAX_POINTS)
        random, outcome = RandomEffects.of(frame, terms), response.outcome_of(frame)
        _require_fittable(frame, response, random, points)
        is_used = None if outcome.weights is None else np.sign(outcome.weights)
        solved = least_squares(reduce_rows(frame.matrix, outcome.values, is_used))
        root = solved.root * math.sqrt(response.survey.nobs)
        problem = Problem(frame, random, response.family, outcome, root)
        point, tested = estimate(problem, random, points, root, frame.design.names)
        modes = point.modes
        information, predicted = modes.fixed_information(modes.expected, modes.rows.weights)
        conditional = inverse_root(information)
        of_fixed = [np.tensordot(conditional.T, own, 1) for own in predicted.effects]
        shared = frame, random, solved, modes.spreads, modes.expected, modes.effects, root @ conditional, of_fixed
        tested = conditional if tested is None else tested
        return cls(*shared, response, points, root, point.criterion, modes.coefficients, tested)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        points = own_arguments.get("nAGQ", self.nAGQ)
        return self.of(rows, own_arguments.get("family", self.family), 1 if points is None else points)

    def problem(self) -> Problem:
        """It is as large as the model matrix, and so is not kept."""
        return Problem(self.rows, self.random, self.family, self.outcome, self.basis_root)

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def link(self) -> str:
        return self.family.link.name

    @cached_property
    def beta(self) -> Array:
        return self.basis_root @ self.in_basis

    @cached_property
    def covariance_root(self) -> Array:
        return self.basis_root @ self.tested_root

    @property
    def nobs(self) -> int:
        return self.response.survey.nobs

    @property
    def df_test(self) -> float:
        return math.inf

    @property
    def called_formula(self) -> Expression:
        return self.expanded_formula

    @property
    def outcome(self) -> Outcome:
        return self.response.outcome_of(self.rows)

    def response_of(self, frame: ModelFrame) -> Array:
        return self.response.outcome_of(frame).values

    def prior_weights_of(self, frame: ModelFrame) -> Array | None:
        return self.response.outcome_of(frame).weights

    @quietly
    def working(self) -> Working:
        """The fitted rows, given their random effects."""
        predictor = linear_predictor(self.rows, self.beta) + self.random.dot(self.rows, self.modes)
        return Working(self.family, self.outcome, predictor)

    @cached_property
    @quietly
    def deviance(self) -> float:
        """As in lme4, that of the rows given their random effects."""
        return self.working().deviance

    @cached_property
    @quietly
    def log_likelihood(self) -> LogLik:
        survey, outcome = self.response.survey, self.outcome
        saturated = 0.0
        if not survey.is_binary:
            outcome = outcome if survey.most_trials > 1 else outcome._replace(trials=None)
            totals = Totals(0.0, self.rows.n, survey.weight)
            saturated = self.family.distribution.minus_twice_log_likelihood(outcome, lambda: outcome.values, totals)
        return LogLik(-(self.criterion + saturated) / 2, self.parameter_count, self.nobs)

    @property
    def means_traits(self) -> MeansTraits:
        return MeansTraits(response_name="prob" if self.family.name == "binomial" else "rate", is_positive=True)

    @cached_property
    def residual_variance(self) -> float:
        """Nakagawa, Johnson and Schielzeth's, as R's package performance has it."""
        if self.link in LATENT_VARIANCES:
            trials = self.outcome.trials
            return LATENT_VARIANCES[self.link] / (1 if trials is None else trials.mean())
        if (self.family.name, self.link) != ("poisson", "log"):
            raise AncovaError(f"The {self.link} link has no residual variance of its own. Use the default link.")
        with held_warnings():
            null = self.updated(self.spec.with_formula(self.formula.with_terms(())))
        parts = zip(null.random.groupings, null.random.layout.factors)
        variance = sum(null.spreads.matrix[span, span].trace() for group, span in parts if group.count < self.rows.n)
        return math.log1p(math.exp(-linear_predictor(null.rows, null.beta).mean() - variance / 2))

    def drawn(self, frame: ModelFrame, predictor: Array, generator: np.random.Generator) -> Array:
        outcome, rows = self.outcome, quietly(Working)(self.family, self.outcome, predictor)
        if not rows.is_valid:
            raise AncovaError(f"A draw gave means outside their range, which the {self.link} link allows.")
        if self.family.name == "poisson":
            return generator.poisson(rows.mean).astype(float)
        if outcome.trials is not None:
            return generator.binomial(np.rint(outcome.trials).astype(int), rows.mean).astype(float)
        trials = np.ones(frame.n) if outcome.weights is None else outcome.weights
        if (trials % 1).any():
            raise AncovaError("A binomial response can be drawn only if its weights are whole numbers of trials.")
        return generator.binomial(trials.astype(int), rows.mean) / np.where(trials > 0, trials, np.nan)


def _checked_family(given: FamilyLike | None) -> Family:
    family = as_family("gaussian" if given is None else given)
    if family.name not in CANONICAL_LINKS:
        advice = "For a normal response, or the log of a positive one, use lmer()."
        if family.is_quasi:
            advice = "To allow for overdispersion, add a random intercept for each row."
        raise AncovaError(f"glmer() needs family=binomial or family=poisson, not {family.name}. {advice}")
    if family.link.name not in LINKS_OF[family.name]:
        raise AncovaError(f"In glmer(), the links of the {family.name} family are {listing(LINKS_OF[family.name])}.")
    return family


def _require_fittable(frame: ModelFrame, response: Response, random: RandomEffects, points: int) -> None:
    if points > 1 and random.layout.size > 1:
        raise AncovaError(
            "nAGQ > 1 is only available for models with a single, scalar random-effects term, such as (1 | g). "
            "Leave nAGQ out for the Laplace approximation."
        )
    if response.survey.fraction and response.family.name == "poisson":
        raise AncovaError("The poisson family has a likelihood only for whole counts. Give any exposure as an offset.")
    width = len(frame.design.names)
    if frame.n * width > MAX_NUMBERS:
        raise AncovaError(
            f"The model has {frame.n:,} rows and {width:,} fixed effects, and the limit of their product is "
            f"{MAX_NUMBERS:,}. Make a fixed factor with many levels a random one, or add up rows that are alike."
        )
