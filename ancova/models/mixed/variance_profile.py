"""The profile of a mixed model's likelihood over one standard deviation or correlation.

All variances are quadratic functions of one *root*: a matrix that holds a square root of the random effects'
covariance, and in its last corner any sigma. Fixing a standard deviation or a correlation keeps that root in a flat
subspace, along which Newton's method finds the profile.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import block_diag

from ancova.core.errors import AncovaError
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.solver.search import errors_along
from ancova.numerics.factored import Array
from ancova.numerics.triangles import triangle_of

LEAST_START = 1e-3  # of the standard error of one level's effect, as a correlation has no meaning at zero
EDGE = 1e-3  # of where it started: a search that stalls at so small a standard deviation has run into zero

Settle: TypeAlias = Callable[[Array], Array]
"""Mends a root after a step."""
Least: TypeAlias = Callable[[Array, Array, Settle], tuple[float, Array]]
"""From a root and the directions in which it may move, the least criterion and its root."""


class Parameter(NamedTuple):
    """A standard deviation or a correlation, at its place in the layout. Sigma comes just after the layout's end."""

    row: int
    column: int
    name: str
    estimate: float

    @property
    def is_correlation(self) -> bool:
        return self.row != self.column


class VarianceProfile:
    """The least criterion with a standard deviation or a correlation at a given value.

    `triangle` is a lower triangular root on the user's columns, reordered so that the parameter's own come first.
    """

    def __init__(self, fit: MixedFit, parameter: Parameter, least: Least) -> None:
        self.parameter, self.least, self.is_at_edge = parameter, least, False
        layout, errors = fit.random.layout, errors_along(fit.spreads, fit.solver.precisions(), fit.random.counts)
        corner = np.eye(int(fit.has_sigma))
        order = list(dict.fromkeys([parameter.row, parameter.column, *range(layout.size + len(corner))]))
        self.to_solver = np.linalg.inv(block_diag(fit.random.scaling, corner))[:, order]
        self.back = np.argsort(order)
        self.errors = block_diag(fit.spreads.axes * errors, corner) * fit.sigma
        self.unit = float(np.linalg.norm(np.linalg.solve(self.to_solver, self.errors)[0]))
        start = self.errors * np.append(np.maximum(fit.spreads.deviations / errors, LEAST_START), corner)
        upper = triangle_of(np.linalg.solve(self.to_solver, start).T)
        self.triangle = upper.T * np.sign(upper.diagonal())
        self.is_free = np.tril(block_diag(layout.units.any(axis=0), corner)[np.ix_(order, order)]).astype(bool)

    def __call__(self, value: float) -> float:
        triangle, is_free, turned = self.triangle * self.is_free, self.is_free.copy(), []
        if self.parameter.is_correlation:
            turned = [np.zeros(is_free.shape)]
            turned[0][1, :2] = value, math.sqrt(1 - value**2)
            triangle[1], is_free[1] = turned[0][1] * np.linalg.norm(triangle[1]), False
        else:
            triangle[0, 0], is_free[0, 0] = value, False
        units = np.eye(is_free.size)[is_free.ravel()].reshape(-1, *is_free.shape)
        directions = self._orthonormal(self._root(np.reshape([*units, *turned], (-1, *is_free.shape))))
        try:
            criterion, root = self.least(self._root(triangle), directions, lambda root: self._same_signs(root, value))
        except AncovaError:
            if not self.is_at_edge:
                raise
            return math.inf  # a correlation is profiled only if variances of zero lie beyond the interval's bound
        self.triangle = self._triangle(root)
        return criterion

    def _root(self, triangles: Array) -> Array:
        return self.to_solver @ triangles[..., self.back]

    def _triangle(self, root: Array) -> Array:
        return np.linalg.solve(self.to_solver, root)[:, np.argsort(self.back)]

    def _orthonormal(self, directions: Array) -> Array:
        """The same span, in units of the standard errors."""
        scaled = np.linalg.solve(self.errors, directions).reshape(len(directions), self.errors.size)
        return self.errors @ np.linalg.qr(scaled.T)[0].T.reshape(directions.shape)

    def _same_signs(self, root: Array, value: float) -> Array:
        """A step through a standard deviation of zero would change the correlation's sign, and so is reflected."""
        if not self.parameter.is_correlation:
            return root
        triangle = self._triangle(root)
        direction = np.array([value, math.sqrt(1 - value**2)])
        lengths = np.array([triangle[0, 0], triangle[1, :2] @ direction])
        self.is_at_edge = bool((lengths < EDGE * np.linalg.norm(self.triangle[:2], axis=1)).any())
        triangle[:, 0] *= np.copysign(1, lengths[0])
        triangle[1, :2] = abs(lengths[1]) * direction
        return self._root(triangle)
