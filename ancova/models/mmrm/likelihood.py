"""The deviance, -2 log L, as a function of the variance parameters, and its exact derivatives.

V is the covariance of the rows, W its inverse and V_i its derivative by parameter i. F F' is the inverse of X'WX,
r the residuals, and U = W X F. P is W - U U' for REML, and W for ML. Then

    gradient_i = trace(P V_i) - r'W V_i W r
    expected_ij = trace(P V_i P V_j)
    observed_ij = 2 r'W V_i (W - U U') V_j W r - expected_ij + the gradient with V_ij in place of V_i
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ancova.models.mmrm.blocks import Block
from ancova.models.mmrm.derivatives import ByEntry, ByParameter, sums_with
from ancova.models.mmrm.products import cross_products, transformed
from ancova.models.mmrm.structures import Covariance
from ancova.numerics.factored import Array


class Derivatives(NamedTuple):
    """Of the deviance. `slopes[i]` is U' V_i U, and `attainable` the diagonal of `expected` were the means known."""

    gradient: Array
    expected: Array
    observed: Array
    attainable: Array
    slopes: Array


class _Part(NamedTuple):
    """A block at some parameters. `own` picks its group's out of them all."""

    block: Block
    own: slice
    covariance: Covariance
    whiteners: Array


def _triangle(parts: list[Array]) -> Array:
    """Cholesky's factor of the rows' cross-products. A second pass wins back the digits that squaring lost."""
    first = np.linalg.cholesky(sum(cross_products(rows, rows) for rows in parts)).T
    nearly_orthonormal = (transformed(rows, np.linalg.inv(first)) for rows in parts)
    return np.linalg.cholesky(sum(cross_products(rows, rows) for rows in nearly_orthonormal)).T @ first


@dataclass(frozen=True, eq=False)
class Likelihood:
    """At `parameters`, which has a row for each group. `triangle` is that of the whitened [X, y].

    `deviance` leaves out constants.
    """

    parameters: Array
    reml: bool
    parts: list[_Part]
    triangle: Array
    deviance: float

    @classmethod
    def at(cls, parameters: Array, blocks: list[Block], reml: bool) -> Likelihood:
        """Raises LinAlgError where a subject's covariance is not positive definite."""
        parts, deviance, count = [], 0.0, parameters.shape[1]
        for block in blocks:
            covariance = block.covariance(parameters)
            whiteners, log_determinant = block.whiteners(covariance.matrices)
            parts.append(_Part(block, slice(block.group * count, (block.group + 1) * count), covariance, whiteners))
            deviance += log_determinant
        whitened = (part.whiteners[part.block.patterns] @ part.block.values for part in parts)
        triangle = _triangle([values.reshape(-1, values.shape[2]) for values in whitened])
        deviance += triangle[-1, -1] ** 2 + (2 * np.log(np.abs(triangle.diagonal()[:-1])).sum() if reml else 0)
        return cls(parameters, reml, parts, triangle, float(deviance))

    @cached_property
    def transform(self) -> Array:
        """The matrix that turns [X, y] into [X F, r]."""
        triangle = self.triangle.copy()
        triangle[-1, -1] = 1
        return np.linalg.inv(triangle)

    def _weighted(self, part: _Part) -> tuple[ByParameter | ByEntry, Array]:
        """The sums for a block, and each of its subjects' [U, W r]."""
        block, inverses = part.block, part.whiteners.transpose(0, 2, 1) @ part.whiteners
        values = inverses[block.patterns] @ transformed(block.values, self.transform)
        return sums_with(block, part.covariance.derivatives, inverses), values

    @cached_property
    def derivatives(self) -> Derivatives:
        count, width = self.parameters.size, len(self.triangle)
        gradient, sandwiches = np.zeros(count), np.zeros((count, width, width))
        traces, curvature = np.zeros((3, count, count)), np.zeros((count, count))
        for part in self.parts:
            block, own, covariance, _ = part
            sums, values = self._weighted(part)
            of_inverses = block.counts[:, None, None] * sums.inverses
            of_columns = block.outer_sums(values[:, :, :-1]) if self.reml else np.zeros_like(of_inverses)
            of_residuals = block.outer_sums(values[:, :, -1:])
            by_entry = of_inverses - of_columns - of_residuals
            gradient[own] += covariance.slope(by_entry)
            curvature[own, own] += covariance.curvature(by_entry)
            traces[:, own, own] += sums.traces(np.array([of_inverses, of_columns, of_residuals]))
            sums.add_sandwiches(values, sandwiches[own])
        slopes, shifts = sandwiches[:, :-1, :-1], sandwiches[:, -1, :-1]
        expected = traces[0]
        if self.reml:
            # The slopes are symmetric, so their upper triangles give trace(slopes[i] slopes[j]).
            diagonals, upper = np.einsum("ijj->ij", slopes), (slopes[:, row, row:] for row in range(width - 1))
            expected = expected - 2 * traces[1] + 2 * sum(row @ row.T for row in upper) - diagonals @ diagonals.T
        observed = 2 * (traces[2] - shifts @ shifts.T) - expected + curvature
        return Derivatives(gradient, expected, observed, traces[0].diagonal(), slopes)

    def second_order(self, weights: Array) -> Array:
        """The sum over i and j of weights[i, j] U' V_i W V_j U, for Kenward and Roger's method."""
        total = np.zeros_like(self.triangle)
        for part in self.parts:
            sums, values = self._weighted(part)
            products = sums.weighted_products(weights[part.own, part.own])[part.block.patterns]
            total += np.tensordot(values, products @ values, ((0, 1), (0, 1)))
        return total[:-1, :-1]
