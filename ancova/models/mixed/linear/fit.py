"""The linear mixed model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ancova.core.arguments import check_flag, match_choice
from ancova.core.errors import AncovaError, quietly, warn
from ancova.design.rows import ModelFrame, Rows
from ancova.fit.comparison import unweighted_log_determinant
from ancova.fit.least_squares import count_weighted, numeric_response, reduced_rows
from ancova.fit.likelihood import LogLik
from ancova.fit.protocol import Fit, JointTest, linear_predictor, require_kind
from ancova.fit.simulation import normal_errors
from ancova.fit.small_sample import KenwardRoger, Satterthwaite
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.linear.estimation import estimate, likelihood_of
from ancova.models.mixed.solver.likelihood import Point
from ancova.models.mixed.solver.search import parameter_covariance
from ancova.models.mixed.structure import RandomEffects
from ancova.models.mixed.terms import RandomTerm, random_terms
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, least_squares

SATTERTHWAITE, KENWARD_ROGER, NO_DF = "Satterthwaite", "Kenward-Roger", "lme4"
REFITTING = "refitting model(s) with ML (instead of REML)"


class Conditional(NamedTuple):
    """The fitted values given the random effects. Unlike the fit, it is small enough to send to a cluster's workers."""

    beta: Array
    random: RandomEffects
    modes: Sequence[Array]

    def fitted(self, frame: ModelFrame) -> Array:
        return linear_predictor(frame, self.beta) + self.random.dot(frame, self.modes)

    def residuals(self, frame: ModelFrame) -> Array:
        return numeric_response(frame) - self.fitted(frame)

    def weighted_residuals(self, frame: ModelFrame) -> Array:
        return self.residuals(frame) if frame.weights is None else self.residuals(frame) * np.sqrt(frame.weights)


@dataclass(frozen=True, eq=False, repr=False)
class LinearMixedFit(MixedFit):
    """`ddf` is the method of this fit's tests."""

    point: Point
    ddf: str = SATTERTHWAITE

    own_arguments = ("REML",)
    has_sigma = True

    @classmethod
    @quietly
    def of(cls, rows: Rows, terms: tuple[RandomTerm, ...], is_restricted: bool) -> Self:
        n, solved = count_weighted(rows), least_squares(reduced_rows(rows))
        random = RandomEffects.of(rows, terms)
        # Without fixed effects the two likelihoods are one, which lme4 calls ML.
        likelihood = likelihood_of(rows, random, solved, n, is_restricted and solved.rank > 0)
        return cls._at(estimate(likelihood, random), rows, random, solved)

    @classmethod
    def _at(cls, point: Point, rows: Rows, random: RandomEffects, solved: LeastSquares) -> Self:
        effects, length = point.whitened_effects, math.sqrt(point.squares * solved.rss)
        modes, of_fixed = [own[-1] * length for own in effects], [own[:-1] for own in effects]
        root = solved.root @ point.whitening[:-1, :-1]
        return cls(rows, random, solved, point.spreads, point.solver, modes, root, of_fixed, point)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        is_restricted = check_flag("REML", own_arguments.get("REML", self.is_restricted or not self.rank))
        return replace(self.of(rows, random_terms(rows.spec.formula), is_restricted), ddf=self.ddf)

    @quietly
    def by_maximum_likelihood(self) -> Self:
        if not self.is_restricted:
            return self
        likelihood = replace(self.point.likelihood, is_restricted=False)
        return self._at(estimate(likelihood, self.random), self.rows, self.random, self.solved)

    def using(self, ddf: object) -> Self:
        """The same fit, with the tests of another method."""
        ddf = match_choice("ddf", ddf, (SATTERTHWAITE, KENWARD_ROGER, NO_DF))
        if ddf == KENWARD_ROGER and self.rank and not self.is_restricted:
            raise AncovaError(
                "Kenward-Roger's method is only available for REML model fits. Fit with REML=True, or use "
                "Satterthwaite's method."
            )
        return self if ddf == self.ddf else replace(self, ddf=ddf)

    @property
    def conditional(self) -> Conditional:
        return Conditional(self.beta, self.random, self.modes)

    @property
    def sigma(self) -> float:
        return math.sqrt(self.point.squares * self.solved.rss / self.point.likelihood.df)

    @property
    def residual_variance(self) -> float:
        return self.sigma**2 / self.mean_weight

    @property
    def mean_weight(self) -> float:
        return self.point.likelihood.mean_weight

    @property
    def is_restricted(self) -> bool:
        return self.point.likelihood.is_restricted

    @cached_property
    def beta(self) -> Array:
        shift = self.point.whitening[:-1, -1] * self.point.triangle[-1, -1] * math.sqrt(self.solved.rss)
        return self.solved.spread(self.solved.solution) - self.solved.root @ shift

    @property
    def nobs(self) -> int:
        return self.point.likelihood.n

    def drawn(self, frame: ModelFrame, predictor: Array, generator: np.random.Generator) -> Array:
        return predictor + normal_errors(frame, self.sigma, generator)

    @cached_property
    def _tests(self) -> Satterthwaite:
        point, root = self.point, self.unscaled_root * self.sigma
        if self.ddf != KENWARD_ROGER or not self.rank:
            return Satterthwaite(root, point.fixed_slopes, parameter_covariance(point))
        scales = np.sqrt(np.outer(*[point.expected_hessian.diagonal()] * 2))
        covariance = 2 * np.linalg.inv(point.expected_hessian / scales) / scales
        return KenwardRoger(root, point.fixed_slopes, covariance, point.second_order(covariance))

    @cached_property
    def covariance_root(self) -> Array:
        return self._tests.covariance_root if self.ddf == KENWARD_ROGER else self.unscaled_root * self.sigma

    @property
    def df_test(self) -> float:
        """The most that a test can have. Each has its own, from `df_of`."""
        return np.inf if self.ddf == NO_DF else self.nobs

    def df_of(self, functions: Array) -> Array:
        return super().df_of(functions) if self.ddf == NO_DF else self._tests.df_of(functions)

    def joint_test(self, functions: Array, rhs: Array | float = 0.0) -> JointTest:
        if self.ddf == NO_DF:
            return super().joint_test(functions, rhs)
        return self._tests.joint_test(functions, functions @ self.beta - rhs)

    @property
    def log_likelihood(self) -> LogLik:
        return LogLik(-self.point.criterion / 2, self.parameter_count, self.nobs)

    def has_fixed_part_of(self, other: Fit) -> bool:
        """Whether both are REML fits of the same fixed columns, as their likelihoods need in order to be compared."""
        return other is self or (
            isinstance(other, LinearMixedFit)
            and other.is_restricted
            and {frozenset(name.split(":")) for name in other.kept_names}
            == {frozenset(name.split(":")) for name in self.kept_names}
            and math.isclose(*(unweighted_log_determinant(fit.rows, fit.solved) for fit in (self, other)), abs_tol=1e-6)
        )

    def likelihood_beside(self, fits: Sequence[Fit]) -> LogLik:
        if not self.is_restricted or all(map(self.has_fixed_part_of, fits)):
            return self.log_likelihood
        warn(REFITTING)
        return self.by_maximum_likelihood().log_likelihood


def require_lmer(function: str, object: object) -> LinearMixedFit:
    return require_kind(function, object, LinearMixedFit, "a linear mixed model, as from lmer()")
