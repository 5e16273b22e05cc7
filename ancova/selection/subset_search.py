"""The subsets of columns that fit a response best, by branch and bound or one column at a time.

A node of the search has columns that are in, and columns still free. No subset below it fits better than all of them
together; and one that lacks j of the free columns does no better than all but the j-th least useful. A node whose
bounds beat the best known subset at no size is dropped. Otherwise it splits on its most useful free column: in or out.

Nodes of one depth have the same shape, so thousands are handled in each array operation. They hold vectors, and not
cross-products, which would lose twice the digits.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute, least_squares, on_columns
from ancova.numerics.triangles import triangle_of

Subset = tuple[int, ...]

ALIASED = 1e-7
NUDGE = 1e-6
TIE = 1e-11
BATCH_NUMBERS = 2**17
PROBES = 48


class Leaders:
    """The `count` best subsets yet seen of each size up to `largest`. `bars` has the RSS to beat, by size."""

    def __init__(self, largest: int, count: int) -> None:
        self.largest, self.count = largest, count
        self.by_size: list[dict[Subset, float]] = [{} for _ in range(largest + 1)]
        self.bars = np.full(largest + 1, np.inf)

    def offer(self, subset: Subset, rss: float) -> None:
        size = len(subset)
        if not 0 < size <= self.largest or not rss < self.bars[size]:
            return
        leaders = self.by_size[size]
        leaders.setdefault(tuple(sorted(subset)), rss)
        if len(leaders) > self.count:
            del leaders[max(reversed(leaders), key=leaders.__getitem__)]
        if len(leaders) == self.count:
            self.bars[size] = max(leaders.values()) * (1 - TIE)

    def subsets(self) -> list[Subset]:
        return [subset for leaders in self.by_size for subset in sorted(leaders, key=leaders.__getitem__)]


class Nodes(NamedTuple):
    """Each array has a row for each node.

    `columns` and `response` are what the columns that are in leave unexplained. `duals[j]` is the direction that only
    free column j supplies, and `floor` the RSS with all free columns.
    """

    chosen: Array
    free: Array
    columns: Array
    response: Array
    duals: Array
    floor: Array

    def take(self, rows: Array | slice) -> Nodes:
        return Nodes(*(part[rows] for part in self))


class SubsetSearch:
    """`reduced` is the triangle of [X, y], after any columns that are in every model have been taken out.

    `norms` are the lengths of the columns before that, against which one counts as aliased.
    """

    def __init__(self, reduced: Array, norms: Array, leaders: Leaders) -> None:
        lengths = np.sqrt(_dot(reduced.T, reduced.T))
        is_spent = np.append(lengths[:-1] <= ALIASED * norms, False)
        scales = np.where(is_spent | (lengths == 0), np.inf, lengths)
        self.reduced, self.leaders, self.width = reduced / scales, leaders, len(norms)
        self.least_squared_lengths = np.maximum(ALIASED * norms / scales[:-1], ALIASED) ** 2
        self.solved = least_squares(self.reduced, ALIASED)
        # The bounds need full rank. A tiny direction of its own for each aliased column moves them by about 1e-12.
        aliased = np.delete(np.arange(self.width), self.solved.kept)
        nudged = triangle_of(np.vstack([self.reduced, NUDGE * np.eye(self.width + 1)[aliased]]))
        self.effects, self.slack = nudged[:-1, -1], TIE if len(aliased) else 0.0
        self.root = Nodes(
            np.zeros((1, self.width), dtype=bool),
            np.arange(self.width)[None],
            np.ascontiguousarray(self.reduced.T[None, :-1]),
            self.reduced.T[None, -1],
            np.ascontiguousarray(back_substitute(nudged[:-1, :-1], np.eye(self.width))[None]),
            nudged[-1:, -1] ** 2,
        )

    def forward(self, widely: bool) -> None:
        """Add the most useful column at each step. Every model that is tried on the way competes.

        `widely` also lets the first few columns compete, as leaps does when it keeps several of a size.
        """
        nodes = self.root
        if widely:
            self._offer_leading(np.arange(self.width))
        for _ in range(self.leaders.largest):
            rss = self._try_each_column(nodes)
            if not np.isfinite(rss).any():
                return
            nodes = self._split(nodes, _first_least(rss[0])).take(slice(1))

    def backward(self, widely: bool) -> None:
        """Remove the least useful column at each step, starting from all that are not aliased."""
        solved = self.solved
        kept, duals, rss = solved.kept, solved.root[solved.kept], solved.rss
        while len(kept):
            if widely:
                self._offer_leading(kept)
            self.leaders.offer(tuple(kept.tolist()), rss)
            losses = (duals @ solved.effects) ** 2 / _dot(duals, duals)
            least = losses.argmin()
            stays, dual = kept != kept[least], duals[least]
            kept, duals, rss = kept[stays], duals[stays], rss + losses[least]
            duals -= (duals @ dual / (dual @ dual))[:, None] * dual

    def _offer_leading(self, columns: Array) -> None:
        solved = on_columns(self.reduced, columns, ALIASED)
        for size in range(1, min(solved.rank, self.leaders.largest) + 1):
            rest = solved.effects[size:]
            self.leaders.offer(tuple(columns[solved.kept[:size]].tolist()), solved.rss + rest @ rest)

    def exhaustive(self) -> None:
        """Depth first, so that memory stays small. It is much quicker once good subsets are known."""
        waiting = [self.root]
        while waiting:
            waiting += self._batches(self._children(waiting.pop()))

    def estimated_work(self, enough: float) -> float:
        """About how many numbers `exhaustive` would handle, from a few random paths. It stops counting at `enough`."""
        generator, nodes, weight, work = np.random.default_rng(0), self.root, 1.0, 0.0
        while len(nodes.free) and work < enough:
            work += weight * (nodes.columns.size + nodes.duals.size)
            nodes = self._children(nodes)
            probes = max(4, min(PROBES, 8 * BATCH_NUMBERS // self.width**2))
            if len(nodes.free) > probes:
                weight *= len(nodes.free) / probes
                nodes = nodes.take(generator.choice(len(nodes.free), probes, replace=False))
        return work

    def _batches(self, nodes: Nodes) -> Iterator[Nodes]:
        count = len(nodes.free)
        parts = min(count, math.ceil(nodes.columns.size / BATCH_NUMBERS))
        return (nodes.take(slice(count * i // parts, count * (i + 1) // parts)) for i in reversed(range(parts)))

    def _try_each_column(self, nodes: Nodes) -> Array:
        """Offer each node's columns with each free one, and return the RSS; infinite if the free one is aliased."""
        lengths, products = _dot(nodes.columns, nodes.columns), _along(nodes.columns, nodes.response)
        is_new = lengths > self.least_squared_lengths[nodes.free]
        gains = np.divide(products**2, lengths, out=np.full_like(lengths, -np.inf), where=is_new)
        rss = np.maximum(_dot(nodes.response, nodes.response)[:, None] - gains, 0)
        sizes, bars = nodes.chosen.sum(axis=1) + 1, self.leaders.bars
        rows, places = np.nonzero(rss < bars[sizes, None])
        if len(rows):
            added, hopeful = nodes.free[rows, places], rss[rows, places]
            order = np.lexsort((added, hopeful.round(12)))
            for row, column, value in zip(rows[order].tolist(), added[order].tolist(), hopeful[order].tolist()):
                if value < bars[sizes[row]]:  # each offer may lower the bar
                    self.leaders.offer((*nodes.chosen[row].nonzero()[0].tolist(), column), value)
        return rss

    def _children(self, nodes: Nodes) -> Nodes:
        is_new = np.isfinite(self._try_each_column(nodes))
        losses = (nodes.duals @ self.effects) ** 2 / _dot(nodes.duals, nodes.duals)
        count = losses.shape[1]
        # Column j bounds the subsets that take j + 2 of the free columns. Those that take one were just tried.
        costs = np.column_stack([np.sort(losses, axis=1)[:, : max(0, count - 2)][:, ::-1], np.zeros(len(losses))])
        sizes = nodes.chosen.sum(axis=1)[:, None] + np.arange(2, count + 1)
        bars = np.append(self.leaders.bars, -np.inf).take(sizes, mode="clip")
        alive = np.flatnonzero((nodes.floor[:, None] + costs - self.slack < bars).any(axis=1))
        pivots = losses[alive].argmax(axis=1)
        children = self._split(nodes.take(alive), pivots)
        is_possible = np.append(is_new[alive, pivots], np.ones(len(alive), dtype=bool))
        return children if is_possible.all() else children.take(is_possible)

    def _split(self, nodes: Nodes, pivots: Array) -> Nodes:
        """The nodes with their pivot in, and then the same with it out."""
        rows = np.arange(len(pivots))
        places = np.arange(nodes.free.shape[1] - 1)
        others = rows[:, None], places + (places >= pivots[:, None])
        column, dual = _unit(nodes.columns[rows, pivots]), _unit(nodes.duals[rows, pivots])
        chosen = nodes.chosen.copy()
        chosen[rows, nodes.free[rows, pivots]] = True
        free, columns, duals = nodes.free[others], nodes.columns[others], nodes.duals[others]
        response = nodes.response - _dot(nodes.response, column)[:, None] * column
        taken = Nodes(chosen, free, _without(columns, column), response, duals, nodes.floor)
        left = Nodes(
            nodes.chosen, free, columns, nodes.response, _without(duals, dual), nodes.floor + (dual @ self.effects) ** 2
        )
        return Nodes(*map(np.concatenate, zip(taken, left)))


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("...i,...i->...", first, second)


def _along(vectors: Array, directions: Array) -> Array:
    return np.einsum("nji,ni->nj", vectors, directions)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.sqrt(_dot(vectors, vectors)), 1e-300)[:, None]


def _without(vectors: Array, directions: Array) -> Array:
    parts = np.einsum("nj,ni->nji", _along(vectors, directions), directions)
    return np.subtract(vectors, parts, out=parts)


def _first_least(values: Array) -> Array:
    return np.argmax(values <= values.min() * (1 + TIE), keepdims=True)
