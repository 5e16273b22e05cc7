"""Find the minimum of a criterion, by moving the coefficients and a square root of the spreads.

Cheap steps come first: Fisher scoring from afar, and then secant (BFGS) steps. Newton's method has the last word, with
a Hessian from differences of the exact gradient. It proves the minimum, and gives the coefficients' covariance.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import block_diag

from ancova.core.errors import AncovaError
from ancova.models.mixed.generalized.criteria import Laplace, coefficient_unit
from ancova.models.mixed.solver.newton import Slope, minimum
from ancova.models.mixed.solver.search import errors_along
from ancova.models.mixed.solver.spreads import Spreads
from ancova.numerics.factored import Array

NEAR = 0.1  # after a step this short, secant steps take over
DIFFERENCE = 1e-6
NO_MAXIMUM = (
    "The fit did not converge: the likelihood has no clear maximum. The predictors or the groups may all but separate "
    "the outcomes, or the data cannot tell the variances apart. Simplify the model, or use the family's default link."
)


class Place:
    """A `Position`: the criterion at some parameters, and the root of its spreads that the search is moving."""

    def __init__(self, point: Laplace, root: Array) -> None:
        self.point, self.root, self.criterion, self.rounding = point, root, point.criterion, point.rounding


@dataclass(frozen=True, eq=False)
class Plane:
    """The directions in which the coefficients and the root may move. `settled` mends a root after a step."""

    origin: Place
    coefficients: Array
    roots: Array
    settled: Callable[[Array], Array] = np.asarray

    @property
    def size(self) -> int:
        return len(self.coefficients) + len(self.roots)

    def _moved(self, point: Laplace, root: Array, step: Array) -> tuple[Laplace, Array]:
        modes, (fixed, random) = point.modes, np.split(step, [len(self.coefficients)])
        root = self.settled(root + np.tensordot(random, self.roots, 1))
        spreads = Spreads.of_root(modes.problem.layout, root)
        return point.moved(modes.coefficients + fixed @ self.coefficients, spreads), root

    def _gradient(self, point: Laplace, root: Array) -> Array:
        by_coefficients, by_spreads = point.gradient
        return np.append(self.coefficients @ by_coefficients, 2 * np.tensordot(self.roots, by_spreads @ root))

    def gradient(self, place: Place) -> Array:
        return self._gradient(place.point, place.root)

    def moved(self, place: Place, step: Array) -> Place:
        return Place(*self._moved(place.point, place.root, step))

    def hessian(self) -> Array:
        """The first difference has no step: it gives the gradient at modes that are as exact as the others'."""
        point, root, steps = self.origin.point, self.origin.root, DIFFERENCE * np.eye(self.size + 1, self.size, -1)
        gradients = np.array([self._gradient(*self._moved(point, root, step)) for step in steps])
        differences = (gradients[1:] - gradients[0]) / DIFFERENCE
        return (differences + differences.T) / 2

    def rough_hessian(self) -> Array:
        """That of the linear model at the modes, made positive definite."""
        point, modes, layout = self.origin.point, self.origin.point.modes, self.origin.point.modes.problem.layout
        halves = self.roots @ self.origin.root.T
        jacobian = (halves + halves.swapaxes(1, 2))[:, layout.rows, layout.columns]
        bending = 2 * np.einsum("kij,lij->kl", point.gradient.by_spreads @ self.roots, self.roots)
        curvatures, axes = np.linalg.eigh(jacobian @ modes.expected.second_traces() @ jacobian.T + bending)
        information = modes.fixed_information(modes.expected, modes.rows.weights)[0]
        return block_diag(2 * self.coefficients @ information @ self.coefficients.T, axes * abs(curvatures) @ axes.T)


PlaneAt: TypeAlias = Callable[[Place], Plane]


def standard_errors_of_effects(point: Laplace) -> Array:
    """Along each axis of the spreads, that with which the data give one level's effect."""
    modes = point.modes
    return errors_along(modes.spreads, modes.expected.precisions(), modes.problem.counts)


def whole_plane(place: Place) -> Plane:
    """All parameters are free. The root is a lower triangle on the principal axes, as in lmer's search."""
    point, spreads = place.point, place.point.modes.spreads
    rows, columns = spreads.layout.rows, spreads.layout.columns
    roots = np.zeros(spreads.layout.units.shape)
    roots[range(len(rows)), :, columns] = (spreads.axes * standard_errors_of_effects(point)).T[rows]
    coefficients = coefficient_unit(point.modes) * np.eye(len(point.modes.coefficients))
    return Plane(Place(point, spreads.root), coefficients if point.has_free_coefficients else coefficients[:0], roots)


class Search:
    """`place` is the latest that was reached, also after a failure. `plane` and `hessian` are the latest too."""

    def __init__(self, start: Place, plane_at: PlaneAt = whole_plane) -> None:
        if not np.isfinite(start.criterion):
            raise AncovaError(NO_MAXIMUM)
        self.place, self._plane_at = start, plane_at
        self.plane, self.hessian = plane_at(start), np.empty((0, 0))
        self._step = np.array([np.inf])

    def approach(self) -> Place:
        with contextlib.suppress(AncovaError):  # Newton's method may yet succeed
            minimum(self.place, self._cheap_slope)
        return self.place

    def finish(self) -> Place:
        try:
            return minimum(self.place, self._exact_slope)
        except AncovaError:
            raise AncovaError(NO_MAXIMUM) from None

    def _cheap_slope(self, place: Place) -> Slope[Place]:
        if np.abs(self._step).max() > NEAR:
            self.plane = self._plane_at(place)
            return self._slope(self.plane.origin, self.plane.rough_hessian())
        change, expected = self.plane.gradient(place) - self.plane.gradient(self.place), self.hessian @ self._step
        if not change @ self._step > 0:
            return self._slope(place, self.hessian)
        gained, lost = (np.outer(own, own) / (own @ self._step) for own in (change, expected))
        return self._slope(place, self.hessian + gained - lost)

    def _exact_slope(self, place: Place) -> Slope[Place]:
        self.plane = self._plane_at(place)
        return self._slope(self.plane.origin, self.plane.hessian())

    def _slope(self, place: Place, hessian: Array) -> Slope[Place]:
        self.place, self.hessian = place, hessian

        def moved(step: Array) -> Place:
            self._step = step
            return self.plane.moved(place, step)

        return Slope(self.plane.gradient(place), hessian, moved)
