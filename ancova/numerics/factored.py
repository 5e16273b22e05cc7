"""A model matrix that is never built.

Within one cell (a combination of factor levels), each column is a multiple of 1 or of one numeric column. For
`y ~ sex * income`, with the cells Female and Male:

    column          Female  Male   times
    (Intercept)          1     1   1
    sexMale              0     1   1
    income               1     1   income
    sexMale:income       0     1   income

So this small table, each row's cell and the numeric columns stand for the whole matrix. Where the factors make too
many cells, they are split into several groups, each with its own table and its own share of the columns.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

Array = np.ndarray

BLOCK_NUMBERS = 2**17  # a dense block of this many doubles stays in the processor's cache
MIN_BLOCK_ROWS = 512
CHEAP_PRODUCT = 10**8
UNTHREADED = 2**17  # multiplications that BLAS does on the calling thread
MIN_STEP, DOT_STEP, FEW_FOR_DOTS = 32, 1024, 6
LARGE_TABLE = 10_000
SAMPLED_ROWS = 32
CANCELLING = 1e5  # how much larger the squares of pieces may be than the square of their sum


@dataclass(frozen=True, eq=False)
class Group:
    """`numeric` is what each column multiplies: 0 for 1, m for numeric column m.

    `stored` is the table, columns by cells. That of a large factor is sparse, and only `table` fills it in.
    """

    columns: Array
    numeric: Array
    stored: Array | sparse.csr_array

    @cached_property
    def table(self) -> Array:
        return filled(self.stored)

    @property
    def cell_count(self) -> int:
        return self.stored.shape[1]

    @cached_property
    def by_numeric(self) -> list[tuple[int, Array]]:
        """Each numeric column in use, with the rows of the table that multiply it."""
        return [(m, np.flatnonzero(self.numeric == m)) for m in sorted(set(self.numeric.tolist()))]

    @cached_property
    def is_flat(self) -> Array:
        """Whether each row of the table is the same in all cells."""
        if isinstance(self.stored, np.ndarray):
            return (self.stored == self.stored[:, :1]).all(axis=1)
        return np.ravel(self.stored.min(axis=1).toarray() == self.stored.max(axis=1).toarray())

    @cached_property
    def recipes(self) -> list[tuple[int, int, Any, bool]]:
        """For each column: its place, its numeric column, its row of the table, and whether that is flat."""
        return list(zip(self.columns.tolist(), self.numeric.tolist(), self.table, self.is_flat.tolist()))

    @cached_property
    def compact_tables(self) -> list[Array | sparse.csr_array]:
        """The rows for each of `by_numeric`: one column if all cells are alike, and sparse if mostly zero."""
        return [
            filled(self.stored[rows][:, :1]) if self.is_flat[rows].all() else _compact(self.stored[rows])
            for _, rows in self.by_numeric
        ]


def filled(table: Array | sparse.sparray) -> Array:
    return table if isinstance(table, np.ndarray) else table.toarray()


def _compact(table: Array | sparse.csr_array) -> Array | sparse.csr_array:
    if not isinstance(table, np.ndarray) or table.size < LARGE_TABLE:
        return table
    places = np.flatnonzero(table != 0)
    if 10 * len(places) > table.size:
        return table
    return sparse.csr_array((table.ravel()[places], np.divmod(places, table.shape[1])), table.shape)


class Piece(NamedTuple):
    """One summand of the matrix: row i is `values[i] * loadings[cells[i]]`. None stands for 1, or for a single cell."""

    cells: Array | None
    values: Array | None
    loadings: Array


@dataclass(frozen=True, eq=False)
class FactoredMatrix:
    """`cells` holds each row's cell in each group, or None for a group without factors."""

    n: int
    width: int
    groups: tuple[Group, ...]
    cells: tuple[Array | None, ...]
    numerics: tuple[Array, ...]

    def take(self, rows: Array | slice) -> FactoredMatrix:
        n = len(range(self.n)[rows]) if isinstance(rows, slice) else len(rows)
        if isinstance(rows, slice) and rows == slice(0, self.n):
            return self
        cells = tuple(None if codes is None else codes[rows] for codes in self.cells)
        return FactoredMatrix(n, self.width, self.groups, cells, tuple(column[rows] for column in self.numerics))

    def select(self, columns: Array) -> FactoredMatrix:
        """The matrix of these columns alone, given by position in increasing order."""
        groups = []
        for group in self.groups:
            kept = np.flatnonzero(np.isin(group.columns, columns))
            groups.append(Group(np.searchsorted(columns, group.columns[kept]), group.numeric[kept], group.stored[kept]))
        return FactoredMatrix(self.n, len(columns), tuple(groups), self.cells, self.numerics)

    def beside(self, columns: Sequence[Array]) -> FactoredMatrix:
        """The matrix followed by further numeric columns."""
        added = np.arange(len(columns))
        group = Group(self.width + added, len(self.numerics) + 1 + added, np.ones((len(added), 1)))
        groups, cells = (*self.groups, group), (*self.cells, None)
        return FactoredMatrix(self.n, self.width + len(added), groups, cells, (*self.numerics, *columns))

    def dense(self, spare_columns: int = 0) -> Array:
        """The matrix itself, in column-major order, followed by columns that are left for the caller to fill."""
        transposed = np.empty((self.width + spare_columns, self.n))
        for group, codes in zip(self.groups, self.cells):
            cells = None if codes is None else codes.astype(np.intp, copy=False)
            for place, m, by_cell, is_flat in group.recipes:
                column = transposed[place]
                # No cell is out of range, but take's default mode would write through a buffer.
                factor = by_cell[0] if is_flat else by_cell.take(cells, out=column, mode="clip")
                if m:
                    np.multiply(factor, self.numerics[m - 1], out=column)
                elif is_flat:
                    column[:] = factor
        return transposed.T

    def block_slices(self) -> Iterator[slice]:
        """Runs of rows that are small enough to hold dense."""
        return runs_of(self.n, max(MIN_BLOCK_ROWS, BLOCK_NUMBERS // max(1, self.width)))

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        return ((rows, self.take(rows).dense()) for rows in self.block_slices())

    def dot(self, coefficients: Array) -> Array:
        """X @ coefficients."""
        tables = [
            [(m, coefficients[group.columns[rows]] @ group.stored[rows]) for m, rows in group.by_numeric]
            for group in self.groups
        ]
        result = np.zeros(self.n)
        for rows in runs_of(self.n, BLOCK_NUMBERS // 4):
            total = result[rows]
            for slopes, codes in zip(tables, self.cells):
                cells = None if codes is None else codes[rows].astype(np.intp)
                for m, by_cell in slopes:
                    slope = by_cell[0] if cells is None else by_cell.take(cells)
                    total += slope * self.numerics[m - 1][rows] if m else slope
        return result

    def transposed_dot(self, values: Array) -> Array:
        """X.T @ values."""
        result = np.zeros(self.width)
        for group, cells in zip(self.groups, self.cells):
            for m, rows in group.by_numeric:
                sums = sum_by(cells, values * self.numerics[m - 1] if m else values, group.cell_count)
                result[group.columns[rows]] = group.stored[rows] @ sums
        return result

    def column_sums(self) -> Array:
        return self.transposed_dot(np.ones(self.n))

    def _pieces(self) -> list[Piece]:
        """The matrix as a sum of pieces whose numeric columns are centred, so that their products lose few digits."""
        centres = [column.mean() for column in self.numerics]
        centred = [column - centre for column, centre in zip(self.numerics, centres)]
        pieces = []
        for group, cells in zip(self.groups, self.cells):
            constant = np.zeros((group.cell_count, self.width))
            pieces.append(Piece(cells, None, constant))
            for m, rows in group.by_numeric:
                constant[:, group.columns[rows]] = group.table[rows].T * (centres[m - 1] if m else 1)
                if m:
                    loadings = np.zeros_like(constant)
                    loadings[:, group.columns[rows]] = group.table[rows].T
                    pieces.append(Piece(cells, centred[m - 1], loadings))
        return pieces

    def pieces_times(self, root: Array) -> tuple[list[Piece], Array]:
        """X @ root as pieces, and the columns left out of them. In those they would cancel, as collinear ones do."""
        pieces = [piece._replace(loadings=piece.loadings @ root) for piece in self._pieces()]
        sizes = np.zeros(root.shape[1])
        for _, values, loadings in pieces:
            sizes += np.square(loadings).mean(axis=0) * (1 if values is None else values.var())
        sample = self.take(slice(None, None, max(1, self.n // SAMPLED_ROWS))).dense() @ root
        left_out = np.flatnonzero(sizes > CANCELLING * np.median(np.square(sample).sum(axis=1)))
        for piece in pieces:
            piece.loadings[:, left_out] = 0
        return pieces, left_out

    def piece_count(self) -> int:
        return sum(1 + sum(m > 0 for m, _ in group.by_numeric) for group in self.groups)

    def squared_norms(self, root: Array) -> Array:
        """The squared length of each row of X @ root: leverages, or variances of predictions."""
        result = np.zeros(self.n)
        dense_cost = self.width * (root.shape[1] + 40)
        if self.n * dense_cost < CHEAP_PRODUCT or dense_cost < 60 * self.piece_count() ** 2:
            for rows, block in self.blocks():
                product = root.T @ block.T
                result[rows] = np.einsum("ij,ij->j", product, product)
            return result
        pieces, left_out = self.pieces_times(root)
        for column in left_out:
            result += np.square(self.dot(root[:, column]))
        for first, second in itertools.combinations_with_replacement(pieces, 2):
            left, right, same_cells = first.loadings, second.loadings, first.cells is second.cells
            table = np.einsum("ij,ij->i", left, right) if same_cells else (left @ right.T).ravel()
            cells, values = paired(first, second)
            term = (1 if first is second else 2) * (table[0] if cells is None else table.take(cells))
            result += term if values is None else term * values
        return np.maximum(result, 0)


def inner_products(left: Array, right: Array) -> Array:
    """left @ right.T for a few long rows, in steps too small for BLAS to share out.

    Its threads would gain little here, and waiting for them is a hundred times slower where other processes are busy.
    """
    are_few, length = len(left) <= FEW_FOR_DOTS, left.shape[1]
    step = DOT_STEP if are_few else UNTHREADED // (len(left) * len(right))
    if not MIN_STEP <= step < length:
        return left @ right.T
    end = length - length % step
    first, second = (rows[:, :end].reshape(len(rows), -1, step).swapaxes(0, 1) for rows in (left, right))
    if are_few:  # a dot product for each pair spares BLAS its copies
        steps = (first[:, :, None, None, :] @ second[:, None, :, :, None])[..., 0, 0]
    else:
        steps = first @ second.swapaxes(1, 2)
    return steps.sum(axis=0) + left[:, end:] @ right[:, end:].T


def sum_by(cells: Array | None, values: Array, size: int) -> Array:
    return np.array([values.sum()]) if cells is None else np.bincount(cells, values, size)


def times(first: Array | None, second: Array | None) -> Array | None:
    """A product in which None stands for 1."""
    return second if first is None else first if second is None else first * second


def paired(first: Piece, second: Piece) -> tuple[Array | None, Array | None]:
    """The joint cells of two pieces (their common cells, if they share a group), and the product of their values."""
    if first.cells is None or second.cells is None or first.cells is second.cells:
        cells = second.cells if first.cells is None else first.cells
    else:
        cells = np.multiply(first.cells, len(second.loadings), dtype=np.intp)
        cells += second.cells
    return cells, times(first.values, second.values)


def runs_of(count: int, size: int) -> Iterator[slice]:
    """Consecutive runs of `size` rows, the last one shorter, that cover `count` rows."""
    return (slice(start, min(count, start + size)) for start in range(0, count, size))
