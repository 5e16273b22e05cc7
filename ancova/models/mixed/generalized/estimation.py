"""From the rows of a generalized mixed model to the optimum of its likelihood, or to the reason that it has none."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError, listing
from ancova.design.design import INTERCEPT
from ancova.models.mixed.base import SINGULAR_TOL
from ancova.models.mixed.estimation import require_identified
from ancova.models.mixed.generalized.criteria import Laplace, approximation
from ancova.models.mixed.generalized.modes import Modes
from ancova.models.mixed.generalized.problem import Problem
from ancova.models.mixed.generalized.search import NO_MAXIMUM, Place, Search, standard_errors_of_effects
from ancova.models.mixed.solver.elimination import Solver
from ancova.models.mixed.solver.search import ZERO, other_starts
from ancova.models.mixed.solver.spreads import Spreads
from ancova.models.mixed.structure import RandomEffects
from ancova.numerics.factored import Array

STARTING_DEVIATIONS = (1.0, 0.1, 0.01)  # the later ones are for links under which a mean can leave its range
CERTAIN = 1e-8  # the distance from its outcome at which a row's mean says nothing more
UNINFORMED = 1e-12  # of the squared length of a combination of columns, in the other rows
INVOLVED = 1e-4
MANY_ROWS, MANY_PARAMETERS = 10_000, 20
# With small groups, Laplace's approximation has false minima at huge standard deviations, which must not be sought out.
WIDEST = 10.0
GAIN = 1e-7  # by which another minimum must be lower


class Optimum(NamedTuple):
    """What a fit keeps. Coefficients are those of the problem's basis.

    `covariance_root` is that of the tests. `conditional_root`, F, takes the variances as known, and
    `effects_of_fixed` is G Z' H^-1 X F.
    """

    criterion: float
    coefficients: Array
    spreads: Spreads
    effects: Sequence[Array]
    solver: Solver
    covariance_root: Array
    conditional_root: Array
    effects_of_fixed: Sequence[Array]


def estimate(problem: Problem, random: RandomEffects, points: int, root: Array, names: Sequence[str]) -> Optimum:
    """`root` leads from the problem's basis to the coefficients that have these `names`."""
    _require_variation(problem, random)
    start = _start(problem, points)
    traces = start.modes.expected.second_traces()
    require_identified(traces, traces.diagonal(), random)
    search = Search(Place(start, start.modes.spreads.root))
    _require_overlap(search.approach().point.modes, root, names)
    search, point = _lowest(search)
    modes = point.modes
    _require_overlap(modes, root, names)
    information, predicted = modes.fixed_information(modes.expected, modes.rows.weights)
    conditional = _inverse_root(information)
    return Optimum(
        point.criterion,
        modes.coefficients,
        modes.spreads,
        modes.effects,
        modes.expected,
        _covariance_root(search) if _uses_hessian(point) else conditional,
        conditional,
        [np.tensordot(conditional.T, own, 1) for own in predicted.effects],
    )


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
    return directions.T @ _inverse_root(profiled)


def _inverse_root(information: Array) -> Array:
    """The upper triangle F such that F @ F.T is the inverse."""
    if not len(information):
        return information
    factor, failed = lapack.dpotrf(information)
    if failed:
        raise AncovaError(NO_MAXIMUM)
    return lapack.dtrtri(factor)[0]


def _require_variation(problem: Problem, random: RandomEffects) -> None:
    outcome, is_binomial = problem.outcome, problem.family.name == "binomial"
    successes, failures = outcome.weighted(outcome.values), outcome.weighted(1 - outcome.values)
    if not successes.any() or (is_binomial and not failures.any()):
        raise AncovaError("The response is constant: all rows have the same outcome, so there is nothing to estimate.")
    for part in random.parts:
        grouping, codes = random.groupings[part.factor], problem.codes[part.factor]
        if (effects := len(part.columns) * grouping.count) > len(codes):
            raise AncovaError(
                f"The number of observations ({len(codes)}) is below the number of random effects ({effects}) for the "
                f"term {part.term.label}, so their variances cannot be estimated. Drop a slope."
            )
        is_checked = is_binomial and INTERCEPT in part.names
        if is_checked and not (np.bincount(codes, successes) * np.bincount(codes, failures)).any():
            raise AncovaError(
                f"No level of {grouping.name} has both outcomes, so the variance of {part.term.label} cannot be "
                "estimated: the groups separate the outcomes completely. Drop the term, and use one row for each level."
            )


def _require_overlap(modes: Modes, root: Array, names: Sequence[str]) -> None:
    """Under separation some rows come to be fitted exactly, and the others leave some coefficients free."""
    rows, basis = modes.rows, modes.problem.basis
    is_certain = (np.abs(rows.outcome.values - rows.mean) < CERTAIN) & (rows.family.variance(rows.mean) < CERTAIN)
    if not is_certain.any():
        return
    others = basis * rows.outcome.weighted(~is_certain).astype(bool)
    lengths, directions = np.linalg.eigh(others @ others.T / basis.shape[1])
    if (is_free := lengths < UNINFORMED).any():
        is_involved = np.linalg.norm(root @ directions[:, is_free], axis=1) > INVOLVED * np.linalg.norm(root, axis=1)
        raise AncovaError(
            f"The likelihood has no maximum, because of separation: {is_certain.sum():,} rows are predicted perfectly "
            f"as the estimates of {listing(np.array(names)[is_involved])} grow without bound. That happens if a level "
            "or a range of a predictor has only one outcome, or only zeros. Merge such levels, or drop the term."
        )
