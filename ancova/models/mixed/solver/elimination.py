"""Eliminate one grouping factor, whose cross-products are block diagonal, and what a whole solver offers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ancova.models.mixed.solver.spreads import Spread
from ancova.numerics.factored import Array


class Solution(NamedTuple):
    """`scores` are Z' H^-1 v. `effects`, which v predicts, are G times them, found without that product's rounding."""

    scores: list[Array]
    effects: list[Array]


class Solver(Protocol):
    """H, factored at one value of the parameters. H_i is its derivative by parameter i, and K is Z' H^-1 Z."""

    log_determinant: float

    def solve(self, sums: Sequence[Array]) -> Solution:
        """For some vectors v, from `sums`, which are Z' v."""

    def scores_of_effects(self, factor: int, effects: Array) -> list[Array]:
        """K times vectors that are zero outside one factor."""

    def precisions(self) -> list[Array]:
        """For each factor, the sum of K's blocks over its levels. With a derivative of its spread, tr(H^-1 H_i)."""

    def second_traces(self) -> Array:
        """The matrix of tr(H^-1 H_i H^-1 H_j)."""

    def level_variances(self) -> list[Array]:
        """For each factor, the blocks of G - G K G: the covariance of a level's effects given the data."""

    def row_variances(self, codes: Sequence[Array], columns: Array) -> Array:
        """The variance, given the data, of Z b in rows with any mix of levels. `columns` has all factors', by row."""


class Elimination:
    """With A the blocks and P the spread: `remainder` is (I + A P)^-1, `variance` is P times it, and `precision` is it
    times A. They are the blocks of G - G K G and of K that this factor would have, were it the last.
    """

    def __init__(self, blocks: Array, spread: Spread) -> None:
        self.derivatives, variances = spread.derivatives, np.square(spread.deviations)[:, None]
        # On the principal axes I + A P is a rescaled positive definite matrix, which needs no pivoting.
        system = _turned(spread.axes.T, blocks) * variances
        self.log_determinant = _invert_plus_identity(system)
        self.remainder = _turned(spread.axes, system)
        self.variance = _turned(spread.axes, system * variances[:, None])
        self.precision = product(self.remainder, blocks)

    def own_traces(self, explained: Array | None) -> Array:
        """This factor's part of its own second traces. `explained` is what later factors take from K's blocks."""
        other = self.precision if explained is None else self.precision - 2 * explained
        traces = paired_traces(self.derivatives, moments(self.precision, other), self.derivatives)
        return (traces + traces.T) / 2

    def passed_on(self) -> Array:
        """For each parameter, the blocks Q such that later factors see Z' H^-1 H_i H^-1 Z as the sum of B' Q B.

        B is a level's cross-products with their columns.
        """
        return product(transposed(self.remainder), np.einsum("iab,bcg->iacg", self.derivatives, self.remainder))


def product(left: Array, right: Array) -> Array:
    """The matrix product of blocks, level by level."""
    return np.einsum("...ikg,...kjg->...ijg", left, right)


def applied(blocks: Array, vectors: Array) -> Array:
    return np.einsum("ikg,ckg->cig", blocks, vectors)


def transposed(blocks: Array) -> Array:
    return blocks.swapaxes(-2, -3)


def sandwich(outer: Array, inner: Array) -> Array:
    """outer @ inner @ outer.T, level by level."""
    return product(product(outer, inner), transposed(outer))


def inner_products(first: Array, second: Array) -> Array:
    """Of each entry of one stack of arrays with each of another's."""
    return first.reshape(len(first), -1) @ second.reshape(len(second), -1).T


def moments(first: Array, second: Array) -> Array:
    """The sum over levels of first[i, a] * second[j, b]."""
    count = first.shape[-1]
    return (first.reshape(-1, count) @ second.reshape(-1, count).T).reshape(*first.shape[:2], *second.shape[:2])


def paired_traces(first_units: Array, sums: Array, second_units: Array) -> Array:
    """The sum over levels of tr(first_units[i] @ A @ second_units[j] @ B.T), from the `moments` of A and B."""
    sums = sums.transpose(0, 2, 1, 3).reshape(len(sums) ** 2, -1)
    return first_units.reshape(len(first_units), -1) @ sums @ second_units.reshape(len(second_units), -1).T


def _turned(axes: Array, blocks: Array) -> Array:
    """axes @ blocks @ axes.T, for orthogonal axes."""
    if len(axes) == 1:
        return blocks
    return axes @ (axes @ blocks.reshape(len(axes), -1)).reshape(blocks.shape)


def _invert_plus_identity(blocks: Array) -> float:
    """Replace each block A by the inverse of I + A, by Gauss and Jordan's method. Return the log determinants' sum."""
    log_determinant = 0.0
    for k, row in enumerate(blocks):
        log_determinant += np.log1p(row[k]).sum()
        inverse = 1 / (1 + row[k])
        row[k] = 1
        row *= inverse
        for other in (*blocks[:k], *blocks[k + 1 :]):
            multiple = other[k].copy()
            other[k] = 0
            other -= multiple * row
    return float(log_determinant)
