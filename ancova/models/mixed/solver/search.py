"""Find the optimum of the likelihood, which may lie on the boundary.

Fisher scoring on the linear parameters comes first: it finds the right size from afar, and on balanced data its one
step is the answer. Newton's method then moves a square root of the spreads, where no step can leave the covariances,
and where a variance of zero or a correlation of one is a stationary point like any other.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError
from ancova.models.mixed.solver.elimination import inner_products
from ancova.models.mixed.solver.likelihood import Point
from ancova.models.mixed.solver.newton import MAX_STEPS, Slope, minimum
from ancova.models.mixed.solver.spreads import Spreads
from ancova.numerics.factored import Array

ZERO = 1e-7  # of the standard error with which the data give one level's effect
FAR, NEAR = 0.5, 1e-3  # the shares by which a step changes the variances
FEW_LEVELS, SEVERAL_LEVELS = 10, 100
WIDE_STARTS = (1, 8)  # in residual standard deviations
ROUGH = 3e-3  # near enough to a minimum to see whether it is a lower one
BALANCED = 0.01  # the share by which the curvature may be off the expected
LEAST_PIVOT, LEAST_DF = 1e-11, 1e-3  # what the random effects must leave of a column, and of the degrees of freedom
LEAST_SHRINKING = 0.01  # of the residual variance in one step


class Chart:
    """Coordinates round a value of the spreads: their root is axes @ (diag(deviations) + a lower triangle).

    `errors` has, for each axis, the standard error of one level's effect, in which its row of the triangle is measured.
    """

    def __init__(self, spreads: Spreads, errors: Array) -> None:
        self.spreads, self.layout, self.errors = spreads, spreads.layout, errors
        rows, columns = self.layout.rows, self.layout.columns
        self.towards, along = spreads.axes[:, rows] * errors[rows], spreads.root[:, columns]
        # The derivative of the spreads' entries by the coordinates.
        self.jacobian = self.towards[rows] * along[columns] + self.towards[columns] * along[rows]

    def bending(self, gradient: Array) -> Array:
        """What the chart's own curvature adds to the Hessian of a function with this gradient by the entries."""
        columns = self.layout.columns
        return 2 * (columns == columns[:, None]) * (self.towards.T @ self.layout.slope_matrix(gradient) @ self.towards)

    def moved(self, step: Array) -> Spreads:
        layout = self.layout
        triangle = np.diag(self.spreads.deviations)
        triangle[layout.rows, layout.columns] += step * self.errors[layout.rows]
        spreads = Spreads.of_root(layout, self.spreads.axes @ triangle)
        deviations = np.where(spreads.deviations < ZERO * self.errors, 0, spreads.deviations)
        return Spreads(layout, spreads.axes, deviations)


def errors_along(spreads: Spreads, precisions: list[Array], counts: list[int]) -> Array:
    """A `Chart`'s errors, from a solver's precisions and the factors' counts of levels."""
    parts = zip(spreads.by_factor, precisions, counts)
    return np.concatenate([(own.axes.T @ total @ own.axes).diagonal() / count for own, total, count in parts]) ** -0.5


def chart_at(point: Point) -> Chart:
    return Chart(point.spreads, errors_along(point.spreads, point.precisions, point.counts))


def optimum(start: Point) -> Point:
    """The lowest minimum of the criterion. Where few levels may give it several, other starts are tried too."""
    best = _checked(_on_boundary_if_near(minimum(_scored(start), profiled_slope)))
    if _is_balanced(best):
        return best
    for spreads in other_starts(best.spreads, best.counts, best.likelihood.mean_weight):
        with contextlib.suppress(AncovaError):  # a search that gets lost has found nothing better
            other = minimum(start.likelihood.at(spreads), profiled_slope, ROUGH)
            if other.criterion < best.criterion - best.rounding:
                best = minimum(other, profiled_slope)
    return _checked(best)


def _on_boundary_if_near(point: Point) -> Point:
    """Scoring may land on a variance of zero but for rounding, and leave Newton's method nothing to do."""
    deviations, least = point.spreads.deviations, ZERO / point.likelihood.mean_weight**0.5
    if not any(0 < deviation < least for deviation in deviations.tolist()):
        return point
    return point.likelihood.at(replace(point.spreads, deviations=np.where(deviations < least, 0, deviations)))


def _checked(point: Point) -> Point:
    if np.square(point.triangle.diagonal()).min() < LEAST_PIVOT or point.residual_df < LEAST_DF:
        raise AncovaError(
            "The random effects fit the response exactly, or so nearly that the residual variance is lost in rounding. "
            "Is the response constant within the groups, or are there too few rows in each? Drop the finest term."
        )
    return point


def _is_balanced(point: Point) -> bool:
    """In a balanced design the curvature is as expected, and there is one minimum."""
    scales = np.sqrt(point.expected_hessian.diagonal())
    return bool(np.abs((point.average_hessian - point.expected_hessian) / scales / scales[:, None]).max() < BALANCED)


def other_starts(found: Spreads, counts: Sequence[int], mean_weight: float) -> Iterator[Spreads]:
    """Minima come in pairs, one on the boundary and one inside, so start each doubtful factor from both sides."""
    layout, is_zero = found.layout, found.deviations == 0
    is_doubtful = np.zeros(layout.size, dtype=bool)
    for span, count in zip(layout.factors, counts):
        is_doubtful[span] = count < (SEVERAL_LEVELS if is_zero[span].any() else FEW_LEVELS)
        if is_doubtful[span].any() and not is_zero[span].all():
            deviations = found.deviations.copy()
            deviations[span] = 0
            yield Spreads(layout, found.axes, deviations)
    for size in WIDE_STARTS if is_doubtful.any() else ():
        yield Spreads(layout, found.axes, np.where(is_doubtful, size * mean_weight**-0.5, found.deviations))


def profiled_slope(point: Point) -> Slope[Point]:
    chart, linear = chart_at(point), point.hessian
    profiled = linear[1:, 1:] - linear[0, 1:, None] * (linear[0, 1:] / linear[0, 0])
    hessian = chart.jacobian.T @ profiled @ chart.jacobian + chart.bending(point.gradient)
    return Slope(point.gradient @ chart.jacobian, hessian, lambda step: point.likelihood.at(chart.moved(step)))


def _scored(point: Point) -> Point:
    """Steps in the linear parameters: Fisher's while they are long, then finer ones while they stay inside."""
    levels = np.array([count for count, own in zip(point.counts, point.layout.derivatives) for _ in own])
    for number in range(MAX_STEPS):
        step = _linear_step(point, point.expected_hessian)
        units = np.sqrt(point.expected_hessian.diagonal()[1:] / levels)
        if number and np.abs(step * units).max() < NEAR:
            break
        spreads = point.spreads.moved(step)
        if number and np.abs((spreads.entries - point.spreads.entries) * units).max() < FAR:
            spreads = point.spreads.moved(_linear_step(point, _steadied_hessian(point)))
            if not spreads.deviations.all():
                break
        if not (trial := point.likelihood.at(spreads)).criterion < point.criterion - point.rounding:
            break
        point = trial
    return point


def _steadied_hessian(point: Point) -> Array:
    """The Hessian, plus a term that vanishes with the gradient.

    A variance v has a criterion much like log(v) + s / v, whose minimum this reaches in one step.
    """
    layout, hessian = point.layout, point.hessian.copy()
    precision = np.zeros((layout.size, layout.size))
    for span, total, count in zip(layout.factors, point.precisions, point.counts):
        precision[span, span] = total / count
    added = inner_products(layout.slope_matrix(point.gradient) @ layout.units, layout.units @ precision)
    hessian[1:, 1:] += added + added.T
    hessian[0, 1:] = hessian[1:, 0] = hessian[0, 1:] + 2 * point.gradient
    return hessian


def _linear_step(point: Point, hessian: Array) -> Array:
    """In the entries of the spreads. There is none if the Hessian is not positive definite."""
    _, step, failed = lapack.dposv(hessian, np.concatenate([[0], -point.gradient]))
    if failed or not np.isfinite(step).all():
        return np.zeros(point.layout.count)
    return step[1:] / max(1 + step[0], LEAST_SHRINKING)


def parameter_covariance(point: Point) -> Array:
    """Of the linear parameters, from the curvature at the optimum. A variance of zero counts as known."""
    chart = chart_at(point)
    is_free = np.append(True, point.spreads.deviations[point.layout.columns] > 0)
    jacobian, bending = np.eye(len(is_free)), np.zeros((len(is_free),) * 2)
    jacobian[1:, 1:], bending[1:, 1:] = chart.jacobian, chart.bending(point.gradient)
    jacobian = jacobian[:, is_free]
    hessian = jacobian.T @ point.hessian @ jacobian + bending[np.ix_(is_free, is_free)]
    return 2 * jacobian @ np.linalg.solve(hessian, jacobian.T)
