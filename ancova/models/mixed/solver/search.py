"""Find the optimum of the likelihood, which may lie on the boundary.

Fisher scoring on the linear parameters comes first: it finds the right size from afar, and on balanced data its one
step is the answer. Newton's method then moves a square root of the spreads, where no step can leave the covariances,
and where a variance of zero or a correlation of one is a stationary point like any other.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from ancova.models.mixed.solver.likelihood import Point
from ancova.models.mixed.solver.newton import FLAT, MAX_STEPS, Slope, minimum
from ancova.models.mixed.solver.spreads import Spreads
from ancova.numerics.factored import Array

ZERO = 1e-7  # of the standard error with which the data give one level's effect
FAR = 0.5  # scoring goes on while it changes the variances by this share
LEAST_SHRINKING = 0.01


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
    counts = [scores.shape[-1] for scores in point.scores]
    return Chart(point.spreads, errors_along(point.spreads, point.precisions, counts))


def optimum(start: Point) -> Point:
    """The minimum of the criterion that lies downhill from a point."""
    return minimum(_scored(start), profiled_slope)


def profiled_slope(point: Point) -> Slope[Point]:
    chart, linear = chart_at(point), point.hessian
    profiled = linear[1:, 1:] - linear[0, 1:, None] * (linear[0, 1:] / linear[0, 0])
    hessian = chart.jacobian.T @ profiled @ chart.jacobian + chart.bending(point.gradient)
    return Slope(point.gradient @ chart.jacobian, hessian, lambda step: point.likelihood.at(chart.moved(step)))


def _scored(point: Point) -> Point:
    """Fisher scoring: one step, and more for as long as they are long strides downhill."""
    layout = point.layout
    levels = np.repeat([scores.shape[-1] for scores in point.scores], [len(own) for own in layout.derivatives])
    for number in range(MAX_STEPS):
        information = point.expected_hessian
        scales = np.sqrt(information.diagonal())
        step = lapack.dposv(information / scales / scales[:, None], -np.append(0, point.gradient) / scales)[1] / scales
        change = step[1:] / max(1 + step[0], LEAST_SHRINKING)
        spreads = Spreads.nearest_to(layout, point.spreads.matrix + layout.matrix_of(change))
        moved = (spreads.matrix - point.spreads.matrix)[layout.rows, layout.columns]
        if number and not (np.abs(moved) * scales[1:] > FAR * np.sqrt(levels)).any():
            break
        trial = point.likelihood.at(spreads)
        if not trial.criterion < point.criterion:
            break
        point = trial
    return point


def parameter_covariance(point: Point) -> Array:
    """Of the linear parameters, from the curvature at the optimum. A variance of zero counts as known."""
    chart = chart_at(point)
    is_free = np.append(True, point.spreads.deviations[point.layout.columns] > 0)
    jacobian, bending = np.eye(len(is_free)), np.zeros((len(is_free),) * 2)
    jacobian[1:, 1:], bending[1:, 1:] = chart.jacobian, chart.bending(point.gradient)
    jacobian = jacobian[:, is_free]
    hessian = jacobian.T @ point.hessian @ jacobian + bending[np.ix_(is_free, is_free)]
    return 2 * jacobian @ np.linalg.solve(hessian, jacobian.T)
