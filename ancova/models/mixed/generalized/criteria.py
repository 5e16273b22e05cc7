"""Approximations to minus twice the log-likelihood, less that of the saturated model, with their exact gradients."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from ancova.core.errors import AncovaError
from ancova.models.mixed.generalized.modes import Modes, solved
from ancova.models.mixed.solver.newton import Slope, descent, minimum
from ancova.models.mixed.solver.spreads import Spreads
from ancova.numerics.factored import Array


class Gradient(NamedTuple):
    """A change D of the spreads' matrix changes the criterion by tr(by_spreads @ D)."""

    by_coefficients: Array
    by_spreads: Array


class Partials(NamedTuple):
    """A criterion's derivatives with the modes held still: by each row's fixed part, each effect, and each spread."""

    by_rows: Array
    by_effects: list[Array]
    by_spreads: list[Array]


class Laplace:
    """The integrand is taken as normal, with its own top and its expected curvature there."""

    has_free_coefficients = True

    def __init__(self, modes: Modes, points: int) -> None:
        self.modes, self.points = modes, points

    def moved(self, coefficients: Array, spreads: Spreads) -> Self:
        return type(self)(self.modes.moved(coefficients, spreads), self.points)

    @cached_property
    def criterion(self) -> float:
        return self.modes.criterion + self.modes.expected.log_determinant

    @cached_property
    def rounding(self) -> float:
        """The determinant is not stationary at the modes, and so shares their error."""
        return self.modes.rounding + self.modes.step_length * sum(self.modes.problem.counts)

    @cached_property
    def _determinant_slopes(self) -> Array:
        """By each row's linear predictor."""
        modes, problem = self.modes, self.modes.problem
        return modes.expected.row_variances(problem.codes, problem.dense_columns) * modes.rows.weight_slopes

    def _partials(self) -> Partials:
        modes, slopes = self.modes, self._determinant_slopes
        return Partials(
            slopes - 2 * modes.rows.scores,
            [sums - 2 * left for sums, left in zip(modes.problem.sums(slopes), modes.imbalance)],
            [total - own @ own.T for total, own in zip(modes.expected.precisions(), modes.scores)],
        )

    @cached_property
    def gradient(self) -> Gradient:
        return self._with_moving_modes()

    def _with_moving_modes(self) -> Gradient:
        """One solve gives what the modes' own movement adds, for all parameters at once."""
        modes, partials = self.modes, self._partials()
        pulls = solved(modes.observed, partials.by_effects)
        moved = modes.rows.curvatures * modes.problem.random_part(pulls.effects)
        by_spreads = block_diag(*partials.by_spreads) + self._paired(pulls.scores)
        return Gradient(modes.problem.basis @ (partials.by_rows - moved), by_spreads)

    def _paired(self, pulls: list[Array]) -> Array:
        products = block_diag(*(pull @ own.T for pull, own in zip(pulls, self.modes.scores)))
        return (products + products.T) / 2


class JointLaplace(Laplace):
    """nAGQ = 0: the coefficients are found with the modes, and so take no account of the determinant."""

    has_free_coefficients = False

    def __init__(self, modes: Modes, points: int) -> None:
        if len(modes.coefficients) and math.isfinite(modes.criterion):
            try:
                slope = _penalized_slope(minimum(modes, _penalized_slope))
                modes = slope.moved(descent(slope.gradient, slope.hessian))  # the last digits, which differences need
            except AncovaError:
                modes.is_lost = True
        super().__init__(modes, points)

    @cached_property
    def gradient(self) -> Gradient:
        modes, (by_coefficients, by_spreads) = self.modes, self._with_moving_modes()
        information, solution = modes.fixed_information(modes.observed, modes.rows.curvatures)
        weights = np.linalg.lstsq(information, by_coefficients, rcond=None)[0]
        pulls = [np.tensordot(weights, own, 1) for own in solution.scores]
        return Gradient(by_coefficients, by_spreads - self._paired(pulls))


def _penalized_slope(modes: Modes) -> Slope[Modes]:
    information, solution = modes.fixed_information(modes.observed, modes.rows.curvatures)
    left = sum(map(np.tensordot, solution.effects, modes.imbalance))
    unit = coefficient_unit(modes)
    return Slope(
        2 * unit * (left - modes.problem.basis @ modes.rows.scores),
        2 * unit**2 * information,
        lambda step: modes.moved(modes.coefficients + unit * step, modes.spreads),
    )


def coefficient_unit(modes: Modes) -> float:
    """A long step. It grows with the coefficients, so that a search which has no end soon shows it."""
    return max(1.0, float(np.linalg.norm(modes.coefficients)))


class Quadrature(Laplace):
    """Adaptive Gauss-Hermite quadrature, for one effect in each level: the points lie where Laplace's normal does.

    Arrays are by point and level. `standard` has the effects there, in units of their standard deviation.
    """

    def __init__(self, modes: Modes, points: int) -> None:
        super().__init__(modes, points)
        problem, self.deviation = modes.problem, float(modes.spreads.deviations[0])
        nodes, weights = special.roots_hermitenorm(points)
        self.nodes, (codes,), (count,) = nodes[:, None], problem.codes, problem.counts
        self.information = np.bincount(codes, modes.rows.weights * np.square(problem.dense_columns[0]), count)
        self.shrinkage = (1 + self.deviation**2 * self.information) ** -0.5
        self.standard = self.deviation * modes.scores[0] + self.nodes * self.shrinkage
        self._stride = problem.random_part([self.deviation * self.shrinkage[None]])
        logs = np.log(weights / weights.sum())[:, None] + (np.square(self.nodes) - np.square(self.standard)) / 2
        for own, node in zip(logs, nodes):
            rows = problem.at(modes.rows.predictor + node * self._stride)
            own -= np.bincount(codes, rows.unit_deviances, count) / 2 if rows.is_valid else np.nan
        self.log_totals = special.logsumexp(logs, axis=0)
        self.shares = np.exp(logs - self.log_totals)

    @cached_property
    def criterion(self) -> float:
        return math.nan if self.modes.is_lost else float(-2 * (self.log_totals + np.log(self.shrinkage)).sum())

    def _partials(self) -> Partials:
        if not self.deviation:  # where Laplace's approximation is exact, and so is its gradient
            return super()._partials()
        modes, problem, shares, deviation = self.modes, self.modes.problem, self.shares, self.deviation
        row_scores, level_scores = np.zeros(len(self._stride)), np.empty(shares.shape)
        for k, node in enumerate(self.nodes):
            scores = problem.at(modes.rows.predictor + node * self._stride).scores
            row_scores += shares[k].take(problem.codes[0]) * scores
            level_scores[k] = problem.sums(scores)[0]
        imbalance = shares * (level_scores - self.standard / deviation)
        # How much the integral depends on the points' spacing: 1 for one point, and 0 if the rule is exact.
        reliance = 1 + deviation * self.shrinkage * (imbalance * self.nodes).sum(axis=0)
        slopes = self._determinant_slopes * reliance.take(problem.codes[0])
        widening = shares * (self.shrinkage * level_scores * self.nodes + modes.scores[0] * self.standard)
        by_spread = reliance @ (self.information * np.square(self.shrinkage)) - widening.sum() / deviation
        by_effects = problem.sums(slopes)[0] - 2 * imbalance.sum(axis=0)
        return Partials(slopes - 2 * row_scores, [by_effects], [np.array([[by_spread]])])


def approximation(modes: Modes, points: int) -> Laplace:
    """`points` is nAGQ."""
    return {0: JointLaplace, 1: Laplace}.get(points, Quadrature)(modes, points)
