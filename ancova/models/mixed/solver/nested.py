"""One grouping factor, or several that are nested, solved level by level at any size.

A pupil's effects meet only those of that pupil's class and school. So each level carries a small matrix of
cross-products over its *path*: its own columns, then those of the levels above it. Eliminating its own columns leaves a
matrix over its parent's path, and these add up over the children of each parent.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ancova.models.mixed.solver.cells import Cells, sums_by
from ancova.models.mixed.solver.elimination import (
    Elimination,
    Solution,
    applied,
    inner_products,
    product,
    sandwich,
    transposed,
)
from ancova.models.mixed.solver.spreads import Layout, Spread, Spreads
from ancova.numerics.factored import Array


def parents_of(codes: Sequence[Array], counts: Sequence[int]) -> list[Array] | None:
    """For each factor but the last, the level of the next factor that holds each of its levels. None if they cross."""
    parents = []
    for inner, outer, count in zip(codes, codes[1:], counts):
        parents.append(np.zeros(count, dtype=np.intp))
        parents[-1][inner] = outer
        if not np.array_equal(parents[-1][inner], outer):
            return None
    return parents


class NestedProducts:
    """Z'Z for nested factors, the innermost first. Its levels are the cells."""

    def __init__(self, layout: Layout, cells: Cells, counts: Sequence[int], parents: Sequence[Array]) -> None:
        self.layout, self.counts, self.parents = layout, counts, parents
        order = np.argsort(cells.codes[0]) if parents else slice(None)
        self.codes = [codes[order] for codes in cells.codes]
        self.blocks = np.ascontiguousarray(cells.blocks[..., order])

    def factored(self, spreads: Spreads) -> NestedSolver:
        return NestedSolver(self, spreads.by_factor)


class NestedSolver:
    """A `Solver`."""

    def __init__(self, products: NestedProducts, spreads: Sequence[Spread]) -> None:
        self.products = products
        self.tiers = [_tier(products.blocks, spreads, products.parents, products.counts[1:])]
        while isinstance(tier := self.tiers[-1], _InnerTier):
            self.tiers.append(tier.outer)
        self.log_determinant = sum(tier.log_determinant for tier in self.tiers)

    def solve(self, sums: Sequence[Array]) -> Solution:
        parts = list(zip(self.tiers, self.tiers[0].adjusted(sums, None)))
        scores = [applied(tier.remainder, own) for tier, own in parts]
        return Solution(scores, [applied(tier.variance, own) for tier, own in parts])

    def scores_of_effects(self, factor: int, effects: Array) -> list[Array]:
        products = self.products
        in_cells = effects.take(products.codes[factor], axis=-1) if factor else effects
        adjusted = self.tiers[0].adjusted((), applied(products.blocks[:, products.layout.factors[factor]], in_cells))
        return [applied(tier.remainder, own) for tier, own in zip(self.tiers, adjusted)]

    def precisions(self) -> list[Array]:
        return [tier.total_precision() for tier in self.tiers]

    def second_traces(self) -> Array:
        return self.tiers[0].second_traces(None)

    def level_variances(self) -> list[Array]:
        return [tier.path_variance[: tier.width, : tier.width] for tier in self.tiers]

    def row_variances(self, codes: Sequence[Array], columns: Array) -> Array:
        return self.variances_of([[(own, columns[span])] for own, span in zip(codes, self.products.layout.factors)])

    def variances_of(self, parts: Sequence[Sequence[tuple[Array, Array]]]) -> Array:
        """Of sums of effects. For each factor, `parts` has some pairs of each row's level and its columns there.

        A level's effects are their response to those above, plus an independent error with the tier's `variance`.
        """
        total = np.zeros(len(parts[0][0][0]))
        paths: list[tuple[Array, Array]] = []
        for tier, own_parts in zip(self.tiers, parts):
            for levels, columns in own_parts:
                if not (paths and np.array_equal(paths[-1][0], levels)):  # as they are, unless new data mixes levels
                    paths.append((levels, np.zeros((tier.path_width, len(total)))))
                paths[-1][1][: tier.width] += columns
            for (levels, first), (others, second) in itertools.product(paths, paths):
                for column, row in zip(first * (levels == others), tier.variance):
                    total += column * np.einsum("in,in->n", row.take(levels, axis=-1), second[: tier.width])
            if isinstance(tier, _InnerTier):
                paths = [tier.handed_up(*path) for path in paths]
        return total


def _tier(paths: Array, spreads: Sequence[Spread], parents: Sequence[Array], counts: Sequence[int]) -> _Tier:
    return _InnerTier(paths, spreads, parents, counts) if parents else _Tier(paths, spreads[0])


class _Tier(Elimination):
    """The outermost factor. `carried` and `incoming` are what the factors inside it hand on, over its path."""

    def __init__(self, blocks: Array, spread: Spread) -> None:
        super().__init__(blocks, spread)
        self.width = self.path_width = len(blocks)

    @cached_property
    def path_variance(self) -> Array:
        """The covariance, given the data, of the effects along each level's path."""
        return self.variance

    def adjusted(self, sums: Sequence[Array], carried: Array | None) -> list[Array]:
        """The sums of this factor and those above it, each less what the other factors account for."""
        return [self._own_sums(sums, carried)]

    def path_effects(self, adjusted: Sequence[Array]) -> Array:
        return applied(self.variance, adjusted[0])

    def total_precision(self) -> Array:
        return self.precision.sum(axis=-1)

    def second_traces(self, incoming: Array | None) -> Array:
        """Among the inner factors' parameters and this one's. `incoming` is Z' H^-1 H_i H^-1 Z for the former."""
        own = self.own_traces(None)
        return own if incoming is None else _joined(*self._traces_with_inner(incoming), own)

    def _own_sums(self, sums: Sequence[Array], carried: Array | None) -> Array:
        if carried is None:
            return sums[0]
        return carried[:, : self.width] + sums[0] if sums else carried[:, : self.width]

    def _traces_with_inner(self, incoming: Array) -> tuple[Array, Array]:
        own = incoming[:, : self.width, : self.width]
        shrunk = product(self.variance, own)
        across = inner_products(sandwich(self.remainder, own).sum(axis=-1), self.derivatives)
        return inner_products(shrunk, transposed(shrunk)), across


class _InnerTier(_Tier):
    """`links` are a level's cross-products with the columns above it, and `slopes` its effects' response to theirs."""

    def __init__(
        self, paths: Array, spreads: Sequence[Spread], parents: Sequence[Array], counts: Sequence[int]
    ) -> None:
        width = len(spreads[0].axes)
        super().__init__(paths[:width, :width], spreads[0])
        self.parents, self.parent_count, self.links = parents[0], counts[0], paths[:width, width:]
        self.slopes, self.remaining_links = product(self.variance, self.links), product(self.remainder, self.links)
        self.path_width = len(paths)
        left = paths[width:, width:] - product(transposed(self.links), self.slopes)
        self.outer = _tier(self._summed(left), spreads[1:], parents[1:], counts[1:])

    def _summed(self, values: Array) -> Array:
        return sums_by(self.parents, values, self.parent_count)

    def _inherited(self, values: Array) -> Array:
        return values.take(self.parents, axis=-1)

    def handed_up(self, levels: Array, columns: Array) -> tuple[Array, Array]:
        """For rows with these levels and columns along their paths: the parents, and the weights of their effects."""
        response = np.einsum("abn,an->bn", self.slopes.take(levels, axis=-1), columns[: self.width])
        return self.parents[levels], columns[self.width :] - response

    @cached_property
    def _variance_above(self) -> Array:
        return self._inherited(self.outer.path_variance)

    @cached_property
    def _explained(self) -> Array:
        return sandwich(self.remaining_links, self._variance_above)

    @cached_property
    def _response(self) -> Array:
        """How the effects along the whole path move with those above."""
        above = self.links.shape[1]
        identity = np.broadcast_to(np.eye(above)[..., None], (above, above, len(self.parents)))
        return np.concatenate([-self.slopes, identity])

    @cached_property
    def path_variance(self) -> Array:
        variance = sandwich(self._response, self._variance_above)
        variance[: self.width, : self.width] += self.variance
        return variance

    def adjusted(self, sums: Sequence[Array], carried: Array | None) -> list[Array]:
        own = self._own_sums(sums, carried)
        left = (0 if carried is None else carried[:, self.width :]) - applied(transposed(self.slopes), own)
        outer = self.outer.adjusted(sums[1:], self._summed(left))
        above = self._inherited(self.outer.path_effects(outer))
        return [own - applied(self.links, above), *outer]

    def path_effects(self, adjusted: Sequence[Array]) -> Array:
        above = self._inherited(self.outer.path_effects(adjusted[1:]))
        return np.concatenate([applied(self.variance, adjusted[0]), above], axis=1)

    def total_precision(self) -> Array:
        return (self.precision - self._explained).sum(axis=-1)

    def second_traces(self, incoming: Array | None) -> Array:
        traces = self.own_traces(self._explained)
        outgoing = sandwich(transposed(self.links), self.passed_on())
        if incoming is not None:
            among, across = self._traces_with_inner(incoming)
            moved = product(incoming, self._response)
            own = moved[:, : self.width]
            weighted = product(own, self._variance_above)
            among += 2 * inner_products(weighted, product(self.variance, own))
            shared = product(product(self.remainder, weighted), transposed(self.remaining_links)).sum(axis=-1)
            traces = _joined(among, across - 2 * inner_products(shared, self.derivatives), traces)
            outgoing = np.concatenate([product(transposed(self._response), moved), outgoing])
        whole = self.outer.second_traces(self._summed(outgoing))
        whole[: len(traces), : len(traces)] += traces
        return whole


def _joined(among: Array, across: Array, own: Array) -> Array:
    return np.concatenate([np.concatenate([among, across], axis=1), np.concatenate([across.T, own], axis=1)])
