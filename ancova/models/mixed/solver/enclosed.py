"""Factors that cross only within the levels of an outer one, as in (1 | id) + (1 | id:a) + (1 | id:b).

The few levels of id:b in one id become further columns of id, which share their parameters. What is left is nested.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from ancova.models.mixed.solver.cells import Cells
from ancova.models.mixed.solver.elimination import Solution
from ancova.models.mixed.solver.nested import NestedProducts, NestedSolver, parents_of
from ancova.models.mixed.solver.spreads import Layout, Spread, Spreads, layout_of
from ancova.numerics.factored import Array

MAX_WIDTH = 24
MAX_NUMBERS = 5 * 10**7


class Enclosure:
    """Where the factors after the first go. For each, `parents` has its levels' outer ones, `repeats` the most that
    share one, and `places` their columns in the widened outer factor, by column and level.
    """

    def __init__(self, layout: Layout, parents: Sequence[Array]) -> None:
        self.first_parents, *self.parents = parents
        self.places, self.repeats, self.width = [], [], 0
        for span, own in zip(layout.factors[1:], self.parents):
            order, ranks = np.argsort(own, kind="stable"), np.empty(len(own), dtype=np.intp)
            ranks[order] = np.arange(len(own)) - np.searchsorted(own[order], own[order])
            columns, repeats = span.stop - span.start, int(ranks.max()) + 1
            self.places.append(self.width + np.arange(columns)[:, None] * repeats + ranks)
            self.repeats.append(repeats)
            self.width += columns * repeats

    @classmethod
    def of(cls, layout: Layout, codes: Sequence[Array], counts: Sequence[int]) -> Enclosure | None:
        """None unless the last factor holds all the others, and few of their levels in each of its own."""
        found = [parents_of((own, codes[-1]), [count]) for own, count in zip(codes, counts)]
        if not all(found):
            return None
        enclosure = cls(layout, [parents[0] for parents in found if parents])
        numbers = (layout.factors[0].stop + enclosure.width) ** 2 * counts[0]
        return enclosure if enclosure.width <= MAX_WIDTH and numbers <= MAX_NUMBERS else None

    def widened(self, vectors: dict[int, Array]) -> Array:
        """The outer factor's vectors, from those of some factors after the first, by their position among these."""
        wide = np.zeros((len(next(iter(vectors.values()))), self.width, len(self.parents[-1])))
        for position, own in vectors.items():
            wide[:, self.places[position], self.parents[position]] = own
        return wide

    def narrowed(self, vectors: Sequence[Array]) -> list[Array]:
        """Each factor's vectors, from the first's and the widened outer one's."""
        return [vectors[0], *(vectors[1][:, places, own] for places, own in zip(self.places, self.parents))]

    def spread(self, spreads: Sequence[Spread]) -> Spread:
        parts = list(zip(spreads, self.repeats, self.places))
        derivatives = []
        for spread, repeats, places in parts:
            before, after = places.min(), self.width - places.max() - 1
            derivatives += [np.pad(np.kron(own, np.eye(repeats)), (before, after)) for own in spread.derivatives]
        axes = block_diag(*(np.kron(spread.axes, np.eye(repeats)) for spread, repeats, _ in parts))
        deviations = np.concatenate([np.repeat(spread.deviations, repeats) for spread, repeats, _ in parts])
        return Spread(axes, deviations, np.array(derivatives))


class EnclosedProducts:
    """Z'Z, as that of the first factor nested in the widened outer one."""

    def __init__(self, layout: Layout, cells: Cells, counts: Sequence[int], enclosure: Enclosure) -> None:
        self.layout, self.enclosure = layout, enclosure
        first_width, count = layout.factors[0].stop, counts[0]
        # Where each of the layout's columns stands on the first factor's path, in each cell.
        first = np.repeat(np.arange(first_width)[:, None], len(cells.codes[0]), axis=1)
        others = (first_width + places[:, own] for places, own in zip(enclosure.places, cells.codes[1:]))
        size, places = first_width + enclosure.width, np.concatenate([first, *others])
        entries = (places[:, None] * size + places) * count + cells.codes[0]
        blocks = np.bincount(entries.ravel(), cells.blocks.ravel(), size * size * count).reshape(size, size, count)
        wide = Cells((np.arange(count), enclosure.first_parents), blocks)
        wide_layout = layout_of(((first_width,), (1,) * enclosure.width))
        self.nested = NestedProducts(wide_layout, wide, [count, counts[-1]], [enclosure.first_parents])

    def factored(self, spreads: Spreads) -> EnclosedSolver:
        return EnclosedSolver(self, spreads)


class EnclosedSolver:
    """A `Solver`."""

    def __init__(self, products: EnclosedProducts, spreads: Spreads) -> None:
        self.enclosure, (first, *others) = products.enclosure, spreads.by_factor
        self.nested = NestedSolver(products.nested, [first, self.enclosure.spread(others)])
        self.factors, self.log_determinant = products.layout.factors, self.nested.log_determinant

    def solve(self, sums: Sequence[Array]) -> Solution:
        wide = self.nested.solve([sums[0], self.enclosure.widened(dict(enumerate(sums[1:])))])
        return Solution(self.enclosure.narrowed(wide.scores), self.enclosure.narrowed(wide.effects))

    def scores_of_effects(self, factor: int, effects: Array) -> list[Array]:
        wide = self.enclosure.widened({factor - 1: effects}) if factor else effects
        return self.enclosure.narrowed(self.nested.scores_of_effects(min(factor, 1), wide))

    def precisions(self) -> list[Array]:
        first, wide = self.nested.precisions()
        totals = [first]
        for places, repeats in zip(self.enclosure.places, self.enclosure.repeats):
            span = slice(places.min(), places.max() + 1)
            totals.append(np.einsum("akbk->ab", wide[span, span].reshape(len(places), repeats, -1, repeats)))
        return totals

    def second_traces(self) -> Array:
        return self.nested.second_traces()

    def level_variances(self) -> list[Array]:
        first, wide = self.nested.level_variances()
        parts = zip(self.enclosure.places, self.enclosure.parents)
        return [first, *(wide[places[:, None], places, parents] for places, parents in parts)]

    def row_variances(self, codes: Sequence[Array], columns: Array) -> Array:
        enclosure, parts = self.enclosure, []
        for span, own, places, parents in zip(self.factors[1:], codes[1:], enclosure.places, enclosure.parents):
            wide = np.zeros((enclosure.width, len(own)))
            np.put_along_axis(wide, places[:, own], columns[span], axis=0)
            parts.append((parents[own], wide))
        return self.nested.variances_of([[(codes[0], columns[self.factors[0]])], parts])
