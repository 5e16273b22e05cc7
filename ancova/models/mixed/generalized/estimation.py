"""From the rows of a generalized mixed model to the optimum of its likelihood, or to the reason that it has none."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError
from ancova.models.mixed.base import SINGULAR_TOL
from ancova.models.mixed.generalized.checks import (
    require_fair_approximation,
    require_overlap,
    require_room,
    require_variation,
)
from ancova.models.mixed.generalized.criteria import Laplace, approximation
from ancova.models.mixed.generalized.modes import Modes
from ancova.models.mixed.generalized.problem import Problem
from ancova.models.mixed.generalized.search import NO_MAXIMUM, Place, Search, standard_errors_of_effects
from ancova.models.mixed.identification import require_identified
from ancova.models.mixed.solver.search import ZERO, other_starts
from ancova.models.mixed.solver.spreads import Spreads
from ancova.models.mixed.structure import RandomEffects
from ancova.numerics.factored import Array

STARTING_DEVIATIONS = (1.0, 0.1, 0.01)  # the later ones are for links under which a mean can leave its range
# With small groups, Laplace's approximation has false minima at huge standard deviations, which must not be sought out.
WIDEST = 10.0
GAIN = 1e-7  # by which another minimum must be lower
MANY_ROWS, MANY_PARAMETERS = 10_000, 20


def estimate(
    problem: Problem, random: RandomEffects, points: int, root: Array, names: Sequence[str]
) -> tuple[Laplace, Array | None]:
    """The optimum, and any root of the coefficients' covariance that allows for the variances' being estimated.

    Both are in the problem's basis, from which `root` leads to the coefficients that have these `names`.
    """
    require_variation(problem, random)
    start = _start(problem, points)
    traces = start.modes.expected.second_traces()
    require_identified(traces, traces.diagonal(), random)
    search = Search(Place(start, start.modes.spreads.root))
    require_overlap(search.approach().point.modes, root, names)
    search, point = _lowest(search)
    require_overlap(point.modes, root, names)
    require_room(point)
    require_fair_approximation(point)
    return point, _covariance_root(search) if _uses_hessian(point) else None


def _start(problem: Problem, points: int) -> Laplace:
    """All rows begin near the mean response."""
    outcome, n = problem.outcome, problem.basis.shape[1]
    mean = np.average(outcome.values, weights=outcome.weights)
    level = problem.family.link.predictor(np.array([mean])) - (0 if problem.offset is None else problem.offset.mean())
    coefficients = level * problem.basis.sum(axis=1) / n
    for deviation in STARTING_DEVIATIONS:
        spreads = Spreads.of_root(problem.layout, deviation * np.eye(problem.layout.size))
        modes = Modes.from_zero(problem, coefficients, spreads)
        if math.isfinite((start := approximation(modes, points)).criterion):
            return start
    raise AncovaError(NO_MAXIMUM)


def _lowest(search: Search) -> tuple[Search, Laplace]:
    """Few levels may give the criterion several minima, so then other starts are tried too."""
    best = _on_boundary(search.finish().point)
    modes, points = best.modes, best.points
    for spreads in other_starts(modes.spreads, modes.problem.counts, 1.0):
        with contextlib.suppress(AncovaError):  # a search that gets lost has found nothing better
            start = approximation(Modes.from_zero(modes.problem, modes.coefficients, spreads), points)
            other = Search(Place(start, spreads.root))
            near = other.approach().point
            if near.criterion < best.criterion - best.rounding - GAIN and near.modes.spreads.deviations.max() < WIDEST:
                search, best = other, _on_boundary(other.finish().point)
    return search, best


def _on_boundary(point: Laplace) -> Laplace:
    """Standard deviations that are all but zero become zero."""
    spreads = point.modes.spreads
    is_zero = spreads.deviations < ZERO * standard_errors_of_effects(point)
    if not is_zero.any():
        return point
    return point.moved(point.modes.coefficients, Spreads(spreads.layout, spreads.axes, spreads.deviations * ~is_zero))


def _uses_hessian(point: Laplace) -> bool:
    """lme4's rule for when standard errors allow for the variances' being estimated."""
    modes, (rank, n) = point.modes, point.modes.problem.basis.shape
    is_small = n < MANY_ROWS and rank + modes.spreads.layout.count < MANY_PARAMETERS
    return is_small and point.has_free_coefficients and modes.spreads.deviations.min() >= SINGULAR_TOL


def _covariance_root(search: Search) -> Array:
    """From the curvature at the optimum."""
    directions, count, hessian = search.plane.coefficients, len(search.plane.coefficients), search.hessian / 2
    across = hessian[count:, :count]
    profiled = hessian[:count, :count] - across.T @ np.linalg.solve(hessian[count:, count:], across)
    return directions.T @ inverse_root(profiled)


def inverse_root(information: Array) -> Array:
    """The upper triangle F such that F @ F.T is the inverse."""
    if not len(information):
        return information
    factor, failed = lapack.dpotrf(information)
    if failed:
        raise AncovaError(NO_MAXIMUM)
    return lapack.dtrtri(factor)[0]
