"""Iteratively reweighted least squares, with R's starting values, step halving and rule for stopping.

R's steps go on past `maxit` for as long as they lower the deviance. They may instead overshoot, and then circle the
maximum or stick far from it. Shorter ones then finish the fit.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.models.glm.distributions import Binomial, Family, Poisson
from ancova.models.glm.response import Response
from ancova.models.glm.sweeps import Sweep, Sweeper
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, least_squares
from ancova.numerics.links import EPSILON

ADVICE = "Give start=, with a value for each coefficient, or try the family's default link."
MOST_DESCENTS, MOST_HALVINGS = 500, 40
ASTRAY = 1e-4  # iterations that end this share above their lowest deviance have lost the maximum


class IrlsControl(NamedTuple):
    """R's glm.control."""

    epsilon: float = 1e-8
    maxit: int = 25
    trace: bool = False

    @property
    def tol(self) -> float:
        """Below this share of its length, a column is aliased."""
        return min(1e-7, self.epsilon / 1000)

    @property
    def is_brief(self) -> bool:
        """Whether so few iterations were asked for that the fit is not expected to converge."""
        return self.maxit < IrlsControl().maxit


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


def irls(sweep: Sweeper, response: Response, width: int, control: IrlsControl, start: Array | None = None) -> Iterated:
    beta = start if width else np.empty(0)
    here = sweep(beta, width > 0)
    if not here.is_valid:
        if not width:
            raise AncovaError("The model has no coefficients, and its offset alone gives no valid means.")
        raise AncovaError(f"Cannot find valid starting values: please specify some. {ADVICE}")
    if beta is not None and not width:
        return Iterated(beta, beta, least_squares(np.zeros((1, 1))), here.deviance, 0, True, False)
    best, lowest = beta, math.inf if beta is None else here.deviance
    rule = _Stopping(response.family, control, response.deviance_unit)
    for iteration in range(1, control.maxit + MOST_DESCENTS):
        previous, before = beta, here if here.reduced is not None else sweep(beta, True)
        solved = _solve(before, control)
        beta = solved.spread(solved.solution)
        # Reducing the rows is most of a sweep's work, and is wasted at the final coefficients.
        seems_last = previous is not None and _expected_gain(solved, beta - previous) < rule.enough(before)
        here = sweep(beta, not seems_last)
        if control.trace:
            print(f"Deviance = {here.deviance:.7g} Iterations - {iteration}")
        boundary = not (here.is_valid and math.isfinite(here.deviance))
        if boundary:
            beta, here = _halve(sweep, beta, previous, here, control)
        if here.deviance < lowest:
            best, lowest = beta, here.deviance
        converged = abs(here.deviance - before.deviance) < rule.enough(here)
        is_falling = here.deviance < before.deviance and not boundary
        if converged or (iteration >= control.maxit and (not is_falling or rule.may_stop(here.deviance))):
            break
    assert beta is not None and best is not None
    fit = Iterated(beta, previous, solved, here.deviance, iteration, converged, boundary)
    if rule.has_failed(fit, lowest):
        fit, here = _descend(sweep, best, iteration, rule)
    _warn_of_trouble(fit, here, response.family)
    return fit


class _Stopping(NamedTuple):
    """When the iterations end. `unit` is that of the deviance."""

    family: Family
    control: IrlsControl
    unit: float

    def enough(self, sweep: Sweep) -> float:
        """A change in deviance below this is convergence."""
        return self.control.epsilon * (abs(sweep.deviance) + self.unit / 10)

    def may_stop(self, deviance: float) -> bool:
        """Short of convergence: if few iterations were asked for, or the deviance tends to zero under separation."""
        is_separated = isinstance(self.family.distribution, Binomial | Poisson) and deviance < 1 <= self.unit
        return is_separated or self.control.is_brief

    def has_failed(self, fit: Iterated, lowest: float) -> bool:
        if not fit.converged and self.control.is_brief:
            return False
        has_risen = fit.deviance - lowest > ASTRAY * (abs(lowest) + self.unit / 10)
        is_astray = has_risen and self.family.distribution.minimizes_deviance
        return is_astray or not (fit.converged or self.may_stop(fit.deviance))


def _descend(sweep: Sweeper, beta: Array, done: int, rule: _Stopping) -> tuple[Iterated, Sweep]:
    """Halve each step until it gives a fair part of the fall in deviance that it promises."""
    here = sweep(beta, True)
    for iteration in range(done + 1, done + MOST_DESCENTS):
        solved = _solve(here, rule.control)
        step = solved.spread(solved.solution) - beta
        gain = _expected_gain(solved, step)
        if gain < rule.enough(here):
            boundary = not sweep(beta + step, False).is_valid
            return Iterated(beta, beta, solved, here.deviance, iteration, True, boundary), here
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            trial = sweep(beta + share * step, False)
            if trial.is_valid and trial.deviance <= here.deviance - share * gain / 2:
                break
        else:
            break
        beta = beta + share * step
        here = sweep(beta, True)
    raise AncovaError(f"The fit did not converge: its maximum may lie at the edge of the valid means. {ADVICE}")


def _solve(sweep: Sweep, control: IrlsControl) -> LeastSquares:
    if sweep.reduced is None or not math.isfinite(np.vdot(sweep.reduced, sweep.reduced)):
        raise AncovaError(f"The working weights are not finite. Rescale any huge numbers in the data. {ADVICE}")
    return least_squares(sweep.reduced, control.tol)


def _expected_gain(solved: LeastSquares, step: Array) -> float:
    moved = solved.reduced[:, :-1].dot(step)
    return float(moved.dot(moved))


def _halve(
    sweep: Sweeper, beta: Array, previous: Array | None, here: Sweep, control: IrlsControl
) -> tuple[Array, Sweep]:
    """Go back toward the previous coefficients until the deviance is finite, and then until the means are valid."""
    if previous is None:
        raise AncovaError(f"No valid set of coefficients has been found: please supply starting values. {ADVICE}")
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
