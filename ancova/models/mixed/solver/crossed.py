"""Crossed grouping factors: eliminate the one with the most levels, and factor the *rest* as one dense matrix.

Rows of that matrix run over factors, then columns, then levels. It is kept in units of the effects' own standard
deviations, where its inverse gives the traces without a further product. Long sums are by einsum, since a matrix
product would wake numpy's threads, which then spin while scipy's factor that matrix.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ancova.core.errors import AncovaError
from ancova.models.mixed.solver.cells import Cells, sums_by
from ancova.models.mixed.solver.elimination import (
    Elimination,
    Solution,
    applied,
    inner_products,
    paired_traces,
    sandwich,
)
from ancova.models.mixed.solver.spreads import Layout, Spreads
from ancova.numerics.factored import Array, runs_of

MAX_EFFECTS = 5_000
MAX_NUMBERS = 10**8  # in one matrix over the rest for each parameter of the first factor
SPARSE_COST = 150  # of a multiplication in a sparse product, beside one in a dense product
SMALL_PRODUCT = 10**7
RUN_COLUMNS = 64  # so few columns of the inverse stay in the processor's cache
# Stands in for a deviation of zero. The rows that it scales keep their relative accuracy, so it divides out again.
TINY = 1e-40

Matrix: TypeAlias = Array | sparse.csr_array


class CrossedProducts:
    """Z'Z: `blocks` for the first factor, `rest` among the others, and `links` between them, by column and level."""

    def __init__(self, layout: Layout, cells: Cells, counts: Sequence[int]) -> None:
        self.layout, self.count = layout, counts[0]
        self.shapes = [(span.stop - span.start, count) for span, count in zip(layout.factors[1:], counts[1:])]
        ends = [0, *itertools.accumulate(width * count for width, count in self.shapes)]
        self.spans, self.size = [slice(*pair) for pair in itertools.pairwise(ends)], ends[-1]
        _require_room(self.size, len(layout.derivatives[0]))
        self.width = width = layout.factors[0].stop
        self.blocks = sums_by(cells.codes[0], cells.blocks[:width, :width], self.count)
        own, others = np.arange(width)[:, None] * self.count + cells.codes[0], self.positions(cells.codes)
        self.rest = _assembled(cells.blocks[width:, width:], others, others, (self.size, self.size))
        self.links = _assembled(cells.blocks[:width, width:], own, others, (width * self.count, self.size))
        sparse_work = SPARSE_COST * np.square(np.diff(self.links.indptr), dtype=float).sum()
        self.is_dense = width * self.count * self.size**2 < sparse_work + SMALL_PRODUCT
        if self.is_dense:
            self.links, self.rest = self.links.toarray(), self.rest.toarray()

    def positions(self, codes: Sequence[Array]) -> Array:
        """Where each of the other factors' columns stands in the rest, for rows or cells with these levels."""
        parts = zip(self.spans, self.shapes, codes[1:])
        return np.concatenate([span.start + np.arange(width)[:, None] * n + own for span, (width, n), own in parts])

    def factored(self, spreads: Spreads) -> CrossedSolver:
        return CrossedSolver(self, spreads)

    def split(self, vectors: Array) -> list[Array]:
        """Rows over the rest, as the vectors of each factor."""
        return [vectors[:, span].reshape(-1, *shape) for span, shape in zip(self.spans, self.shapes)]

    def scaled(self, roots: Sequence[Array], matrix: Matrix) -> Matrix:
        """A matrix whose columns run over the rest, times the matrix that repeats each factor's root."""
        if isinstance(matrix, np.ndarray):
            return _joined([root.T @ part for root, part in zip(roots, self.split(matrix))])
        places = (np.arange(self.size)[span].reshape(shape) for span, shape in zip(self.spans, self.shapes))
        first, *others = (_assembled(root[..., None], own, own, self.rest.shape) for root, own in zip(roots, places))
        return matrix @ sum(others, first)

    def weighted(self, blocks: Array, links: Matrix) -> Matrix:
        """The first factor's blocks, as one matrix, times the links."""
        if isinstance(links, np.ndarray):
            return np.einsum("abg,bgr->agr", blocks, links.reshape(self.width, self.count, -1)).reshape(links.shape)
        own = np.arange(links.shape[0]).reshape(self.width, -1)
        return _assembled(blocks, own, own, (own.size, own.size)) @ links


def _require_room(effects: int, parameters: int) -> None:
    if effects > (limit := min(MAX_EFFECTS, math.isqrt(MAX_NUMBERS // parameters))):
        raise AncovaError(
            f"The grouping factors are crossed, and beside the one with the most levels they have {effects:,} random "
            f"effects. The limit for this model is {limit:,}. Drop a random term or slope, or fit fewer levels. "
            "If the factors are nested, write them as (1 | outer/inner), which has no limit."
        )


def _assembled(blocks: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """The sum of small blocks, each at its own rows and columns."""
    values, *places = (part.ravel() for part in np.broadcast_arrays(blocks, rows[:, None], columns))
    return sparse.csr_array((values, tuple(places)), shape=shape)


def _joined(vectors: Sequence[Array]) -> Array:
    return np.concatenate([part.reshape(len(part), -1) for part in vectors], axis=1)


def _dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _traces_of_products(matrices: Array) -> Array:
    """tr(A B) for each pair. Runs of rows keep the transposed part in the processor's cache."""
    runs = runs_of(matrices.shape[1], RUN_COLUMNS)
    return np.sum([np.einsum("iab,jba->ij", matrices[:, run], matrices[:, :, run]) for run in runs], axis=0)


class _Sweep(NamedTuple):
    """With S the rest's inverse and B a level's links: `pulled` is B S B'. The traces are the rest's part of them."""

    pulled: Array
    own_traces: Array
    across_traces: Array


class CrossedSolver:
    """A `Solver`. In the scaled units `inverse` is the rest's covariance given the data, and I less it their K."""

    def __init__(self, products: CrossedProducts, spreads: Spreads) -> None:
        self.products = products
        first, *others = spreads.by_factor
        self.first = Elimination(products.blocks, first)
        self.roots = [spread.axes * np.maximum(spread.deviations, TINY) for spread in others]
        self.inverse_roots = [(spread.axes / np.maximum(spread.deviations, TINY)).T for spread in others]
        self.derivatives = [root @ spread.derivatives @ root.T for root, spread in zip(self.inverse_roots, others)]
        self.links = products.scaled(self.roots, products.links)
        self.links_by_rest = self.links.T if isinstance(self.links, np.ndarray) else self.links.T.tocsr()
        rest = products.scaled(self.roots, products.scaled(self.roots, products.rest).T)
        system = _dense(rest - self.links_by_rest @ products.weighted(self.first.variance, self.links))
        self.left = system.copy()
        system.flat[:: products.size + 1] += 1
        self.cholesky, failed = lapack.dpotrf(system.T, overwrite_a=True)
        logs = np.nan if failed else 2 * np.log(self.cholesky.diagonal()).sum()
        self.log_determinant = float(self.first.log_determinant + logs)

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
        np.fill_diagonal(precision, np.einsum("ij,ij->i", self.inverse, self.left))
        return precision

    def _links_times_inverse(self) -> Iterator[tuple[slice, Array]]:
        """A run of columns at a time, since the product of sparse links is far larger than they are."""
        size = self.products.size
        for run in runs_of(size, size if self.products.is_dense else RUN_COLUMNS):
            yield run, self.links @ np.ascontiguousarray(self.inverse[:, run])

    def _pulled(self, run: slice, linked: Array) -> Array:
        """The part of B S B' that comes from a run of the columns of B S."""
        width, count = self.products.width, self.products.count
        linked, links = linked.reshape(width, count, -1), self.links_by_rest[run]
        if isinstance(links, np.ndarray):
            return np.einsum("agr,rbg->abg", linked, links.reshape(-1, width, count))
        columns = np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))
        terms = linked[:, links.indices % count, columns] * links.data
        return sums_by(links.indices, terms, width * count).reshape(width, width, count)

    @cached_property
    def _sweep(self) -> _Sweep:
        products = self.products
        # For each of the first factor's parameters, Z' H^-1 H_i H^-1 Z over the rest, times the inverse.
        lefts = [products.weighted(blocks, self.links).T for blocks in self.first.passed_on()]
        pulled, moved = np.zeros(products.blocks.shape), np.empty((len(lefts), products.size, products.size))
        for run, linked in self._links_times_inverse():
            pulled += self._pulled(run, linked)
            for whole, left in zip(moved, lefts):
                whole[:, run] = left @ linked
        across = []
        for span, (width, count), derivatives in zip(products.spans, products.shapes, self.derivatives):
            parts = moved[:, :, span].reshape(len(moved), -1, width, count), self.inverse[:, span]
            totals = np.einsum("ikag,kbg->iab", parts[0], parts[1].reshape(-1, width, count))
            across.append(inner_products(totals, derivatives))
        return _Sweep(pulled, _traces_of_products(moved), np.concatenate(across, axis=1))

    @cached_property
    def _explained(self) -> Array:
        return sandwich(self.first.remainder, self._sweep.pulled)

    def solve(self, sums: Sequence[Array]) -> Solution:
        return self._solution(sums[0], _joined(sums[1:]))

    def scores_of_effects(self, factor: int, effects: Array) -> list[Array]:
        products, flat = self.products, effects.reshape(len(effects), -1)
        if not factor:
            return self._solution(applied(products.blocks, effects), flat @ products.links).scores
        whole = np.zeros((products.size, len(effects)))
        whole[products.spans[factor - 1]] = flat.T
        own = (products.links @ whole).T.reshape(-1, products.width, products.count)
        return self._solution(own, (products.rest @ whole).T).scores

    def _solution(self, own: Array, rest: Array) -> Solution:
        explained = self.links_by_rest @ applied(self.first.variance, own).reshape(len(own), -1).T
        solved = lapack.dpotrs(self.cholesky, self.products.scaled(self.roots, rest).T - explained)[0]
        own, others = own - (self.links @ solved).T.reshape(own.shape), self.products.split(solved.T)
        return Solution(
            [applied(self.first.remainder, own), *(root.T @ part for root, part in zip(self.inverse_roots, others))],
            [applied(self.first.variance, own), *(root @ part for root, part in zip(self.roots, others))],
        )

    def _block(self, matrix: Array, first: int, second: int) -> Array:
        """The part between two factors of the rest, as (columns, levels, columns, levels)."""
        spans, shapes = self.products.spans, self.products.shapes
        return matrix[spans[first], spans[second]].reshape(*shapes[first], *shapes[second])

    def precisions(self) -> list[Array]:
        precision = self._rest_precision
        totals = [np.einsum("agbg->ab", self._block(precision, f, f)) for f in range(len(self.roots))]
        others = [root.T @ total @ root for root, total in zip(self.inverse_roots, totals)]
        return [(self.first.precision - self._explained).sum(axis=-1), *others]

    def second_traces(self) -> Array:
        layout, precision = self.products.layout, self._rest_precision
        traces = np.empty((layout.count, layout.count))
        own, *others = layout.parameters
        traces[own, own] = self.first.own_traces(self._explained) + self._sweep.own_traces
        traces[own, own.stop :], traces[own.stop :, own] = self._sweep.across_traces, self._sweep.across_traces.T
        for f, h in itertools.combinations_with_replacement(range(len(others)), 2):
            sums = np.einsum("agbh,cgdh->abcd", *[self._block(precision, f, h)] * 2)
            traces[others[f], others[h]] = paired_traces(self.derivatives[f], sums, self.derivatives[h])
            traces[others[h], others[f]] = traces[others[f], others[h]].T
        return traces

    def level_variances(self) -> list[Array]:
        scaled = [np.einsum("agbg->abg", self._block(self.inverse, f, f)) for f in range(len(self.roots))]
        others = [np.einsum("ia,abg,jb->ijg", root, blocks, root) for root, blocks in zip(self.roots, scaled)]
        return [self.first.variance + sandwich(self.first.variance, self._sweep.pulled), *others]

    def row_variances(self, codes: Sequence[Array], columns: Array) -> Array:
        products, levels = self.products, codes[0]
        own, places = columns[: products.width], products.positions(codes)
        others = np.concatenate([root.T @ columns[span] for root, span in zip(self.roots, products.layout.factors[1:])])
        shrunk = np.einsum("abn,bn->an", self.first.variance.take(levels, axis=-1), own)
        total = np.einsum("an,an->n", shrunk, own)
        total += np.einsum("an,abn,bn->n", shrunk, self._sweep.pulled.take(levels, axis=-1), shrunk)
        for column, at in zip(others, places):
            total += column * np.einsum("kn,kn->n", self.inverse[at, places], others)
        for run, linked in self._links_times_inverse():
            for column, at in zip(others, places):
                rows = np.flatnonzero((run.start <= at) & (at < run.stop))
                between = linked.reshape(products.width, products.count, -1)[:, levels[rows], at[rows] - run.start]
                total[rows] -= 2 * column[rows] * np.einsum("an,an->n", shrunk[:, rows], between)
        return total
