"""Sums over subjects of products with D_i, the derivative of the covariance by parameter i. W is its inverse.

With two parameters it is quickest to multiply by each D_i. With more, all subjects have the same slots, so the sums
are taken entry by entry first, and the D_i come in once, at the end.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ancova.models.mmrm.blocks import Block
from ancova.models.mmrm.products import cross_products
from ancova.numerics.factored import Array


@dataclass(frozen=True, eq=False)
class ByParameter:
    """`derivatives` is parameters x patterns x slots x slots, and `inverses` has each pattern's W."""

    derivatives: Array
    inverses: Array
    patterns: Array

    def add_sandwiches(self, values: Array, total: Array) -> None:
        """To `total[i]`, the sum of U' D_i U over the subjects' matrices U. With many visits, a copy would be huge."""
        flat = values.reshape(-1, values.shape[2])
        total += [flat.T @ (each[self.patterns] @ values).reshape(flat.shape) for each in self.derivatives]

    def traces(self, stacks: Array) -> Array:
        """For each stack, i and j, the sum of trace(D_i W D_j B) over the patterns' matrices B."""
        return np.einsum("ikab,sjkba->sij", self.derivatives @ self.inverses, self.derivatives @ stacks[:, None])

    def weighted_products(self, weights: Array) -> Array:
        """For each pattern, the sum over i and j of weights[i, j] D_i W D_j."""
        return (self.derivatives @ self.inverses @ np.tensordot(weights, self.derivatives, 1)).sum(axis=0)


@dataclass(frozen=True, eq=False)
class ByEntry:
    """The same, where `derivatives` is parameters x slots x slots. Going a row at a time keeps the arrays small.

    Of an unstructured covariance's many parameters, each moves one entry, so the zeros of the D_i are passed over.
    """

    derivatives: Array
    inverses: Array

    def add_sandwiches(self, values: Array, total: Array) -> None:
        by_slot = values.swapaxes(0, 1)
        for row, own in enumerate(by_slot):
            products = cross_products(by_slot[row:], own)
            products[0] /= 2  # the diagonal, which the transpose below would count again
            moving = np.flatnonzero(self.derivatives[:, row, row:].any(axis=1))
            for parameter, half in zip(moving, np.tensordot(self.derivatives[moving, row, row:], products, 1)):
                total[parameter] += half + half.T

    def traces(self, stacks: Array) -> Array:
        count, slots, _ = self.derivatives.shape
        entries, total = sparse.csr_array(self.derivatives.reshape(count, -1)), np.zeros((len(stacks), count, count))
        for row in range(slots):
            products = np.tensordot(stacks[:, :, row], self.inverses, (1, 0)).transpose(1, 3, 0, 2)
            by_parameter = (entries @ products.reshape(slots**2, -1)).T.reshape(len(stacks), slots, count)
            moving = self.derivatives[:, row].any(axis=1)
            total[:, moving] += self.derivatives[moving, row] @ by_parameter
        return total

    def weighted_products(self, weights: Array) -> Array:
        weighted = np.tensordot(weights, self.derivatives, 1)
        rows = (np.tensordot(row, weighted, (0, 0)) for row in self.derivatives.transpose(1, 0, 2))
        return np.stack([np.tensordot(self.inverses, products, 2) for products in rows], axis=1)


def sums_with(block: Block, derivatives: Array, inverses: Array) -> ByParameter | ByEntry:
    if block.structure.is_by_distance:
        return ByParameter(derivatives, inverses, block.patterns)
    return ByEntry(derivatives[:, 0], inverses)
