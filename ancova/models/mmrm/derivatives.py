"""Sums over subjects of products with D_i, the derivative of the covariance by parameter i. W is its inverse.

With two parameters it is quickest to multiply by each D_i. With more, all subjects have the same slots, so the sums
are taken entry by entry first, and the D_i come in once, at the end.
"""

from dataclasses import dataclass

import numpy as np

from ancova.models.mmrm.blocks import Block
from ancova.models.mmrm.products import cross_products
from ancova.numerics.factored import Array


@dataclass(frozen=True, eq=False)
class ByParameter:
    """`derivatives` is parameters x patterns x slots x slots, and `inverses` has each pattern's W."""

    derivatives: Array
    inverses: Array
    patterns: Array

    def sandwiches(self, values: Array) -> Array:
        """For each i, the sum of U' D_i U over the subjects' matrices U."""
        flat = values.reshape(-1, values.shape[2])
        return np.array([flat.T @ (each[self.patterns] @ values).reshape(flat.shape) for each in self.derivatives])

    def traces(self, stacks: Array) -> Array:
        """For each stack, i and j, the sum of trace(D_i W D_j B) over the patterns' matrices B."""
        return np.einsum("ikab,sjkba->sij", self.derivatives @ self.inverses, self.derivatives @ stacks[:, None])

    def weighted_products(self, weights: Array) -> Array:
        """For each pattern, the sum over i and j of weights[i, j] D_i W D_j."""
        return (self.derivatives @ self.inverses @ np.tensordot(weights, self.derivatives, 1)).sum(axis=0)


@dataclass(frozen=True, eq=False)
class ByEntry:
    """The same, where `derivatives` is parameters x slots x slots. Going a row at a time keeps the arrays small."""

    derivatives: Array
    inverses: Array

    def sandwiches(self, values: Array) -> Array:
        by_slot, width = values.swapaxes(0, 1), values.shape[2]
        total = np.zeros((len(self.derivatives), width, width))
        for row, own in enumerate(by_slot):
            products = cross_products(by_slot[row:], own)
            products[0] /= 2  # the diagonal, which the transpose below would count again
            total += np.tensordot(self.derivatives[:, row, row:], products, 1)
        return total + total.transpose(0, 2, 1)

    def traces(self, stacks: Array) -> Array:
        total = np.zeros((len(stacks), len(self.derivatives), len(self.derivatives)))
        for row in range(self.inverses.shape[1]):
            products = np.tensordot(stacks[:, :, row], self.inverses, (1, 0))
            total += self.derivatives[:, row] @ np.tensordot(products, self.derivatives, ((1, 3), (1, 2)))
        return total

    def weighted_products(self, weights: Array) -> Array:
        weighted = np.tensordot(weights, self.derivatives, 1)
        rows = (np.tensordot(row, weighted, (0, 0)) for row in self.derivatives.transpose(1, 0, 2))
        return np.stack([np.tensordot(self.inverses, products, 2) for products in rows], axis=1)


def sums_with(block: Block, derivatives: Array, inverses: Array) -> ByParameter | ByEntry:
    if block.structure.is_by_distance:
        return ByParameter(derivatives, inverses, block.patterns)
    return ByEntry(derivatives[:, 0], inverses)
