"""Crossed grouping factors: eliminate the one with the most levels, and factor the *rest* as one dense matrix.

Rows of that matrix run over factors, then columns, then levels. It is kept in units of the effects' own standard
deviations, where its inverse gives every trace without a further product.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ancova.core.errors import AncovaError
from ancova.models.mixed.solver.cells import Cells, sums_by
from ancova.models.mixed.solver.elimination import Elimination, applied, inner_products, paired_traces, sandwich
from ancova.models.mixed.solver.spreads import Layout, Spreads
from ancova.numerics.factored import Array, runs_of

MAX_CROSSED_EFFECTS = 5_000
SPARSE_COST = 150  # of a multiplication in a sparse product, beside one in a dense product
SMALL_PRODUCT = 10**7
RUN_NUMBERS = 2**18
# Stands in for a deviation of zero. The rows that it scales keep their relative accuracy, so it divides out again.
TINY = 1e-40


def require_room(effects: int) -> None:
    """`effects` counts those of all factors but the first."""
    if effects > MAX_CROSSED_EFFECTS:
        raise AncovaError(
            f"The grouping factors are crossed, and beside the one with the most levels they have {effects:,} random "
            f"effects. The limit is {MAX_CROSSED_EFFECTS:,}. Drop a random term or slope, or fit fewer levels. "
            "If the factors are nested, write them as (1 | outer/inner), which has no limit."
        )


class CrossedProducts:
    """Z'Z: `blocks` for the first factor, `rest` among the others, and `links` between them, by column and level."""

    def __init__(self, layout: Layout, cells: Cells, counts: Sequence[int]) -> None:
        self.layout, self.count = layout, counts[0]
        self.shapes = [(span.stop - span.start, count) for span, count in zip(layout.factors[1:], counts[1:])]
        ends = [0, *itertools.accumulate(width * count for width, count in self.shapes)]
        self.spans, self.size = [slice(*pair) for pair in itertools.pairwise(ends)], ends[-1]
        require_room(self.size)
        self.width = width = layout.factors[0].stop
        self.blocks = sums_by(cells.codes[0], cells.blocks[:width, :width], self.count)
        own, others = np.arange(width)[:, None] * self.count + cells.codes[0], self.positions(cells.codes)
        self.rest = _assembled(cells.blocks[width:, width:], others, others, (self.size, self.size))
        self.links = _assembled(cells.blocks[:width, width:], own, others, (width * self.count, self.size))
        sparse_work = SPARSE_COST * np.square(np.diff(self.links.indptr), dtype=float).sum()
        if width * self.count * self.size**2 < sparse_work + SMALL_PRODUCT:
            self.links, self.rest = self.links.toarray(), self.rest.toarray()
        self.links_by_rest = self.links.T.tocsr() if sparse.issparse(self.links) else self.links.T

    def positions(self, codes: Sequence[Array]) -> Array:
        """Where each of the other factors' columns stands in the rest, for rows or cells with these levels."""
        parts = zip(self.spans, self.shapes, codes[1:])
        return np.concatenate([span.start + np.arange(width)[:, None] * n + own for span, (width, n), own in parts])

    def factored(self, spreads: Spreads) -> CrossedSolver:
        return CrossedSolver(self, spreads)

    def pushed(self, blocks: Array) -> Array:
        """The sum over levels of B' Q B, where B is a level's links and Q its block."""
        if not sparse.issparse(self.links):
            scaled = np.einsum("abg,bgr->agr", blocks, self.links.reshape(self.width, self.count, -1))
            return self.links_by_rest @ scaled.reshape(-1, self.size)
        own = np.arange(self.width * self.count).reshape(self.width, -1)
        return (self.links_by_rest @ (_assembled(blocks, own, own, (own.size, own.size)) @ self.links)).toarray()

    def links_times(self, matrix: Array) -> Iterator[tuple[slice, list[Array], list[Array]]]:
        """Runs of levels that are small enough to hold dense, with each column's links there, and those @ matrix."""
        for run in runs_of(self.count, max(1, RUN_NUMBERS // self.size)):
            links = [self.links[a * self.count + run.start : a * self.count + run.stop] for a in range(self.width)]
            yield run, links, [part @ matrix for part in links]

    def pulled(self, matrix: Array) -> Array:
        """For each level, B matrix B'."""
        blocks = np.empty(self.blocks.shape)
        for run, links, products in self.links_times(matrix):
            for a, b in itertools.combinations_with_replacement(range(self.width), 2):
                blocks[a, b, run] = blocks[b, a, run] = (links[a] * products[b]).sum(axis=1)
        return blocks

    def split(self, vectors: Array) -> list[Array]:
        """Rows over the rest, as the vectors of each factor."""
        return [vectors[:, span].reshape(-1, *shape) for span, shape in zip(self.spans, self.shapes)]

    def scaled(self, roots: Sequence[Array], vectors: Array) -> Array:
        """Rows over the rest, with each level's part multiplied by its factor's matrix."""
        parts = [(root @ part).reshape(len(vectors), -1) for root, part in zip(roots, self.split(vectors))]
        return np.concatenate(parts, axis=1)

    def rescale(self, roots: Sequence[Array], matrix: Array) -> Array:
        """R matrix R', where R repeats each factor's matrix over its levels. `matrix` is overwritten."""
        if all(len(root) == 1 for root in roots):
            scales = np.repeat([root.item() for root in roots], [count for _, count in self.shapes])
            matrix *= scales
            matrix *= scales[:, None]
            return matrix
        return self.scaled(roots, self.scaled(roots, matrix).T)


def _assembled(blocks: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """The sum of small blocks, each at its own rows and columns."""
    places = [np.broadcast_to(at, blocks.shape).ravel() for at in (rows[:, None], columns)]
    return sparse.csr_array((blocks.ravel(), tuple(places)), shape=shape)


class CrossedSolver:
    """A `Solver`. In the scaled units `inverse` is the rest's covariance given the data, and I less it their K."""

    def __init__(self, products: CrossedProducts, spreads: Spreads) -> None:
        self.products = products
        first, *others = spreads.by_factor
        self.first = Elimination(products.blocks, first)
        self.roots = [spread.axes * np.maximum(spread.deviations, TINY) for spread in others]
        self.inverse_roots = [(spread.axes / np.maximum(spread.deviations, TINY)).T for spread in others]
        self.derivatives = [root @ spread.derivatives @ root.T for root, spread in zip(self.inverse_roots, others)]
        left = products.pushed(-self.first.variance)
        left += products.rest
        self.scaled_products = self._in_scaled_units(left)
        system = self.scaled_products.copy()
        system.flat[:: products.size + 1] += 1
        self.cholesky, failed = lapack.dpotrf(system.T, overwrite_a=True)
        logs = np.nan if failed else 2 * np.log(self.cholesky.diagonal()).sum()
        self.log_determinant = float(self.first.log_determinant + logs)

    def _in_scaled_units(self, matrix: Array) -> Array:
        return self.products.rescale([root.T for root in self.roots], np.ascontiguousarray(matrix))

    @cached_property
    def inverse(self) -> Array:
        upper = lapack.dpotri(self.cholesky)[0]
        whole = np.add(upper, upper.T, order="C")
        np.fill_diagonal(whole, upper.diagonal())
        return whole

    @cached_property
    def _rest_precision(self) -> Array:
        precision = -self.inverse
        # This is 1 less the inverse's diagonal, without the loss of digits where a deviation is small.
        np.fill_diagonal(precision, np.einsum("ij,ij->i", self.inverse, self.scaled_products))
        return precision

    def _rest_variance(self) -> Array:
        return self.products.rescale(self.roots, self.inverse.copy())

    @cached_property
    def _pulled(self) -> Array:
        return self.products.pulled(self._rest_variance())

    @cached_property
    def _explained(self) -> Array:
        return sandwich(self.first.remainder, self._pulled)

    def scores(self, sums: Sequence[Array]) -> list[Array]:
        return self._scores(sums[0], np.concatenate([part.reshape(len(part), -1) for part in sums[1:]], axis=1))

    def scores_of_effects(self, factor: int, effects: Array) -> list[Array]:
        products, flat = self.products, effects.reshape(len(effects), -1)
        if not factor:
            return self._scores(applied(products.blocks, effects), (products.links_by_rest @ flat.T).T)
        whole = np.zeros((products.size, len(effects)))
        whole[products.spans[factor - 1]] = flat.T
        return self._scores(self._linked(whole), (products.rest @ whole).T)

    def _linked(self, rest_effects: Array) -> Array:
        return (self.products.links @ rest_effects).T.reshape(-1, self.products.width, self.products.count)

    def _scores(self, own: Array, rest: Array) -> list[Array]:
        products = self.products
        left = rest - (products.links_by_rest @ applied(self.first.variance, own).reshape(len(own), -1).T).T
        solved = lapack.dpotrs(self.cholesky, products.scaled([root.T for root in self.roots], left).T)[0].T
        own = own - self._linked(products.scaled(self.roots, solved).T)
        others = [root.T @ part for root, part in zip(self.inverse_roots, products.split(solved))]
        return [applied(self.first.remainder, own), *others]

    def _block(self, matrix: Array, first: int, second: int) -> Array:
        """The part between two factors of the rest, as (columns, levels, columns, levels)."""
        spans, shapes = self.products.spans, self.products.shapes
        return matrix[spans[first], spans[second]].reshape(*shapes[first], *shapes[second])

    def precisions(self) -> list[Array]:
        totals = [np.einsum("agbg->ab", self._block(self._rest_precision, f, f)) for f in range(len(self.roots))]
        others = [root.T @ total @ root for root, total in zip(self.inverse_roots, totals)]
        return [(self.first.precision - self._explained).sum(axis=-1), *others]

    def second_traces(self) -> Array:
        products, layout = self.products, self.products.layout
        traces = np.empty((layout.count, layout.count))
        own, *others = layout.parameters
        moved = [self.inverse @ self._in_scaled_units(products.pushed(blocks)) for blocks in self.first.passed_on()]
        traces[own, own] = self.first.own_traces(self._explained)
        traces[own, own] += [[np.einsum("ij,ji->", left, right) for right in moved] for left in moved]
        for span, (width, _), derivatives, theirs in zip(products.spans, products.shapes, self.derivatives, others):
            totals = [left[span].reshape(width, -1) @ self.inverse[span].reshape(width, -1).T for left in moved]
            traces[own, theirs] = inner_products(np.array(totals), derivatives)
            traces[theirs, own] = traces[own, theirs].T
        for f, h in itertools.combinations_with_replacement(range(len(others)), 2):
            blocks = self._block(self._rest_precision, f, h).swapaxes(1, 2)
            blocks = blocks.reshape(*blocks.shape[:2], -1)
            traces[others[f], others[h]] = paired_traces(self.derivatives[f], blocks, self.derivatives[h], blocks)
            traces[others[h], others[f]] = traces[others[f], others[h]].T
        return traces

    def level_variances(self) -> list[Array]:
        variance = self._rest_variance()
        others = [np.einsum("agbg->abg", self._block(variance, f, f)).copy() for f in range(len(self.roots))]
        return [self.first.variance + sandwich(self.first.variance, self._pulled), *others]

    def row_variances(self, codes: Sequence[Array], columns: Array) -> Array:
        products, variance = self.products, self._rest_variance()
        own, others, places = columns[: products.width], columns[products.width :], products.positions(codes)
        shrunk = np.einsum("abn,bn->an", self.first.variance.take(codes[0], axis=-1), own)
        total = np.einsum("an,an->n", shrunk, own)
        total += np.einsum("an,abn,bn->n", shrunk, self._pulled.take(codes[0], axis=-1), shrunk)
        for column, at in zip(others, places):
            total += column * np.einsum("kn,kn->n", variance[at, places], others)
        order = np.argsort(codes[0], kind="stable")
        starts = np.searchsorted(codes[0][order], np.arange(products.count + 1))
        for run, _, linked in products.links_times(variance):
            rows = order[starts[run.start] : starts[run.stop]]
            between = np.array([part[codes[0][rows] - run.start, places[:, rows]] for part in linked])
            total[rows] -= 2 * np.einsum("an,akn,kn->n", shrunk[:, rows], between, others[:, rows])
        return total
