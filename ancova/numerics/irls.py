"""Iteratively reweighted least squares, with R's starting values, step halving and rule for stopping.

One sweep over the rows gives the deviance at some coefficients, and the reduced rows of the weighted regression that
leads to the next ones. A sweep needs nothing but those coefficients, and sweeps of partitions merge.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ancova.errors import AncovaError, warn
from ancova.numerics.factored import Array, FactoredMatrix
from ancova.numerics.families import Family, Outcome, quietly
from ancova.numerics.least_squares import LeastSquares, least_squares
from ancova.numerics.links import EPSILON
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles, triangle_of

RUN = 2**14  # the arrays of so many rows stay in the processor's cache
FEW_NUMBERS = 2**15
ADVICE = "Give start=, with a value for each coefficient, or try the family's default link."


class Control(NamedTuple):
    """R's glm.control."""

    epsilon: float = 1e-8
    maxit: int = 25
    trace: bool = False

    @property
    def tol(self) -> float:
        """Below this share of its length, a column is aliased."""
        return min(1e-7, self.epsilon / 1000)


class Sweep(NamedTuple):
    """`lowest` and `highest` are the extreme means. `reduced` is None if not asked for, or if a mean is not valid."""

    deviance: float
    is_valid: bool
    lowest: float
    highest: float
    reduced: Array | None

    def merge(self, other: Sweep) -> Sweep:
        return Sweep(
            self.deviance + other.deviance,
            self.is_valid and other.is_valid,
            min(self.lowest, other.lowest),
            max(self.highest, other.highest),
            None if self.reduced is None or other.reduced is None else merge_triangles(self.reduced, other.reduced),
        )


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows of one partition. `first_predictor` replaces the family's own starting values."""

    family: Family
    matrix: FactoredMatrix
    outcome: Outcome
    offset: Array | None
    first_predictor: Array | None = None

    @cached_property
    def _dense(self) -> Array | None:
        """A small matrix is quicker to code once than at each iteration. The last column is for the response."""
        return self.matrix.dense(spare_columns=1) if self.matrix.n * (self.matrix.width + 1) <= FEW_NUMBERS else None

    def predictor(self, beta: Array | None) -> Array:
        """A new array with the linear predictor. No coefficients stand for the starting values."""
        if beta is None:
            first = self.first_predictor
            return np.array(self.family.starting_predictor(self.outcome) if first is None else first)
        predictor = self.matrix.dot(beta) if self._dense is None else self._dense[:, :-1] @ beta
        if self.offset is not None:
            predictor += self.offset
        return predictor

    def reduce(self, response: Array, weights: Array) -> Array:
        if self._dense is None:
            return reduce_rows(self.matrix, response, weights)
        self._dense[:, -1] = response
        return triangle_of(self._dense * np.sqrt(weights)[:, None])

    @quietly
    def sweep(self, beta: Array | None, reduces: bool) -> Sweep:
        family, link, distribution, n = self.family, self.family.link, self.family.distribution, self.matrix.n
        response, weights = self.predictor(beta), np.empty(n)
        deviance, is_valid, lowest, highest = 0.0, True, math.inf, -math.inf
        for start in range(0, n, RUN):
            run = slice(start, start + RUN)
            predictor, outcome = response[run], self.outcome if n <= RUN else self.outcome.take(run)
            mean, slope = link.mean_and_slope(predictor)
            low, high = float(mean.min()), float(mean.max())
            lowest, highest = min(lowest, low), max(highest, high)
            is_valid = is_valid and distribution.lowest < low and high < distribution.highest and link.admits(predictor)
            deviance += distribution.deviance(outcome, mean)
            if reduces and is_valid:
                weights[run] = family.working_weights(outcome, mean, slope)
                residuals = outcome.values - mean
                residuals /= slope
                if self.offset is not None:
                    predictor -= self.offset[run]
                predictor += residuals  # it has become the working response
        reduced = self.reduce(response, weights) if reduces and is_valid else None
        return Sweep(deviance, is_valid, lowest, highest, reduced)

    @quietly
    def working_weights(self, beta: Array | None) -> Array:
        return self.family.working_weights(self.outcome, *self.family.link.mean_and_slope(self.predictor(beta)))

    @quietly
    def working_residuals(self, beta: Array) -> Array:
        mean, slope = self.family.link.mean_and_slope(self.predictor(beta))
        return (self.outcome.values - mean) / slope


Sweeper = Callable[[Array | None, bool], Sweep]
"""`Observations.sweep`, merged over all partitions."""


@dataclass(frozen=True, eq=False)
class Iterated:
    """As in R, `solved` and the working weights belong to the last iteration, which began at `weighted_at`."""

    beta: Array
    weighted_at: Array | None
    solved: LeastSquares
    deviance: float
    iterations: int
    converged: bool
    boundary: bool


def irls(sweep: Sweeper, family: Family, width: int, control: Control, start: Array | None = None) -> Iterated:
    beta = start if width else np.empty(0)
    here = sweep(beta, True)
    if not here.is_valid:
        if not width:
            raise AncovaError("The model has no coefficients, and its offset alone gives no valid means.")
        raise AncovaError(f"Cannot find valid starting values for the link {family.link.name}. {ADVICE}")
    if beta is not None and not width:
        return Iterated(beta, beta, _solve(here, control), here.deviance, 0, True, False)
    boundary = False
    for iteration in range(1, control.maxit + 1):
        previous, before = beta, here if here.reduced is not None else sweep(beta, True)
        solved = _solve(before, control)
        beta = solved.spread(solved.solution)
        # Reducing the rows is most of a sweep's work, and is wasted at the final coefficients.
        seems_last = previous is not None and _expected_gain(solved, beta - previous) < _enough(before, control)
        here = sweep(beta, not seems_last)
        if control.trace:
            print(f"Deviance = {here.deviance:.7g} Iterations - {iteration}")
        if not (here.is_valid and math.isfinite(here.deviance)):
            boundary = True
            beta, here = _halve(sweep, beta, previous, here, control)
        converged = abs(here.deviance - before.deviance) < _enough(here, control)
        if converged:
            break
    fit = Iterated(beta, previous, solved, here.deviance, iteration, converged, boundary)
    _warn_of_trouble(fit, here, family)
    return fit


def _solve(sweep: Sweep, control: Control) -> LeastSquares:
    if sweep.reduced is None or not math.isfinite(np.vdot(sweep.reduced, sweep.reduced)):
        raise AncovaError(f"The iterations diverged: the working weights are not finite. Rescale the data. {ADVICE}")
    return least_squares(sweep.reduced, control.tol)


def _enough(sweep: Sweep, control: Control) -> float:
    """A change in deviance below this ends the iterations."""
    return control.epsilon * (abs(sweep.deviance) + 0.1)


def _expected_gain(solved: LeastSquares, step: Array) -> float:
    moved = solved.reduced[:, :-1] @ step
    return float(np.vdot(moved, moved))


def _halve(sweep: Sweeper, beta: Array, previous: Array | None, here: Sweep, control: Control) -> tuple[Array, Sweep]:
    """Go back toward the previous coefficients until the deviance is finite, and then until the means are valid."""
    if previous is None:
        raise AncovaError(f"Please supply starting values: no valid set of coefficients has been found. {ADVICE}")
    conditions: dict[str, Callable[[Sweep], bool]] = {
        "step size truncated due to divergence": lambda trial: math.isfinite(trial.deviance),
        "step size truncated: out of bounds": lambda trial: trial.is_valid,
    }
    for message, holds in conditions.items():
        if holds(here):
            continue
        warn(message)
        for _ in range(control.maxit):
            beta = (beta + previous) / 2
            here = sweep(beta, False)
            if holds(here):
                break
        else:
            raise AncovaError(f"The iterations left the valid means, and cannot correct step size. {ADVICE}")
        if control.trace:
            print(f"Step halved: new deviance = {here.deviance:.7g}")
    return beta, here


def _warn_of_trouble(fit: Iterated, last: Sweep, family: Family) -> None:
    if not fit.converged:
        warn("glm.fit: algorithm did not converge")
    if fit.boundary:
        warn("glm.fit: algorithm stopped at boundary value")
    if family.name == "binomial" and (last.lowest < 10 * EPSILON or last.highest > 1 - 10 * EPSILON):
        warn("glm.fit: fitted probabilities numerically 0 or 1 occurred")
    if family.name == "poisson" and last.lowest < 10 * EPSILON:
        warn("glm.fit: fitted rates numerically 0 occurred")
