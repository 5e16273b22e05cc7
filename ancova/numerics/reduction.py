"""Reduce the rows of [X, y] to one triangle with the same weighted cross-products, without building X.

The rows of a cell can be replaced by the triangular factor of [1, numeric columns, y]. Only those few rows are coded
into model columns. Triangles stack and reduce again, so blocks of rows and partitions on a cluster work alike.
"""

from collections.abc import Sequence

import numpy as np

from ancova.numerics.cross_products import CrossProducts
from ancova.numerics.factored import Array, FactoredMatrix, Group, runs_of
from ancova.numerics.triangles import NARROW, merge_triangles, triangle_of

FEW_NUMBERS = 2**15  # so small a matrix is quicker to code row by row than to sort into cells
CHEAP_QR, SLOW_QR = 2 * 10**7, 10**10  # rows times columns squared
QR_FOR_A_NUMERIC = 5 * 10**5  # what setting up the cross-products of one numeric column costs
FEW_CELLS = 128
CACHED_NUMBERS = 2**18
TALLEST_NUMBERS = 2**15
MIN_ROWS_A_CELL = 256
TRIANGLES_HELD = 16


def reduce_rows(matrix: FactoredMatrix, response: Array, weights: Array | None = None) -> Array:
    """The upper triangle T, of size width + 1, with T'T = [X, y]' W [X, y]."""
    if matrix.n * matrix.width <= FEW_NUMBERS:
        return _reduce_dense(matrix, response, weights)
    rows_after_cells = sum(group.table.shape[1] for group in matrix.groups) * (len(matrix.numerics) + 2)
    has_few_cells = len(matrix.groups) == 1 and 2 * rows_after_cells < matrix.n
    if (products := _quicker_cross_products(matrix, response, weights, has_few_cells)) is not None:
        triangle = products.triangle(is_last_resort=not has_few_cells and matrix.n * matrix.width**2 > SLOW_QR)
        if triangle is not None:
            return triangle
    if has_few_cells:
        return _reduce_by_cell(matrix, response, weights)
    size = max(8 * matrix.width, CACHED_NUMBERS // matrix.width)
    held: list[Array] = []
    for run in runs_of(matrix.n, size):
        held.append(_reduce_dense(matrix.take(run), response[run], None if weights is None else weights[run]))
        held = held if len(held) < TRIANGLES_HELD else [merge_triangles(*held)]
    return merge_triangles(*held)


def _quicker_cross_products(
    matrix: FactoredMatrix, response: Array, weights: Array | None, has_few_cells: bool
) -> CrossProducts | None:
    numeric_count = len(matrix.numerics) + 2
    if matrix.n * matrix.width**2 < max(CHEAP_QR, QR_FOR_A_NUMERIC * numeric_count) or matrix.n < 2 * matrix.width:
        return None
    if has_few_cells and numeric_count <= NARROW and matrix.groups[0].table.shape[1] <= FEW_CELLS:
        return None
    products = CrossProducts(matrix, response, weights)
    return None if has_few_cells and len(products.pairs) > 4 * numeric_count else products


def _reduce_dense(matrix: FactoredMatrix, response: Array, weights: Array | None) -> Array:
    rows = matrix.dense(spare_columns=1)
    rows[:, -1] = response
    if weights is not None:
        rows *= np.sqrt(weights)[:, None]
    return triangle_of(rows)


def _reduce_by_cell(matrix: FactoredMatrix, response: Array, weights: Array | None) -> Array:
    group, cells, columns = matrix.groups[0], matrix.cells[0], (*matrix.numerics, response)
    cell_count, width = group.table.shape[1], len(columns) + 1
    size = TALLEST_NUMBERS // width if cells is None else CACHED_NUMBERS // width
    by_cell: list[list[Array]] = [[] for _ in range(cell_count)]
    for run in runs_of(matrix.n, max(size, cell_count * max(MIN_ROWS_A_CELL, 8 * width))):
        order, counts = _sort_by_cell(None if cells is None else cells[run], run.stop - run.start, cell_count)
        block = _gather([column[run] for column in columns], None if weights is None else weights[run], order)
        stop = 0
        for triangles, count in zip(by_cell, counts):
            start, stop = stop, stop + count
            if count:
                triangles.append(_triangle_of_cell(block[:, start:stop]))
                if len(triangles) > 16 * TRIANGLES_HELD:
                    triangles[:] = [merge_triangles(*triangles)]
    present = [cell for cell, triangles in enumerate(by_cell) if triangles]
    return _code(group, present, np.array([merge_triangles(*by_cell[cell]) for cell in present]))


def _triangle_of_cell(block: Array) -> Array:
    """The cell's mean response is taken from numpy's pairwise sum, as the running sums of BLAS would cost a digit."""
    total = (block[0] * block[-1]).sum()
    triangle = triangle_of(block.T)
    if triangle[0, 0]:
        triangle[0, -1] = total / triangle[0, 0]
    return triangle


def _sort_by_cell(cells: Array | None, n: int, cell_count: int) -> tuple[Array | None, list[int]]:
    if cells is None:
        return None, [n]
    order = np.argsort(cells, kind="stable")  # a radix sort, for these small integers
    return order, np.diff(np.searchsorted(cells.take(order), np.arange(cell_count + 1))).tolist()


def _gather(columns: Sequence[Array], weights: Array | None, order: Array | None) -> Array:
    """[1, columns], weighted and transposed, in the given order."""
    block = np.empty((len(columns) + 1, len(columns[0])))
    block[0] = 1 if weights is None else np.sqrt(weights if order is None else weights.take(order))
    for row, column in zip(block[1:], columns):
        if order is None:
            row[:] = column
        else:
            column.take(order, out=row, mode="wrap")  # the default mode would write through a buffer
    if weights is not None:
        block[1:] *= block[0]
    return block


def _code(group: Group, cells: list[int], triangles: Array) -> Array:
    """Code each cell's triangle into model columns, and reduce them together."""
    table = np.vstack([group.table[:, cells], np.ones(len(cells))]).T
    numeric = np.append(group.numeric, triangles.shape[1] - 1)
    first_rows = table * triangles[:, 0, numeric]
    # Only a triangle's first row touches the constant, so the other rows reduce first, on the few columns they fill.
    filled = np.flatnonzero(numeric)
    later_rows = table[:, None, filled] * triangles[:, 1:, numeric[filled]]
    reduced = np.zeros((len(filled), len(numeric)))
    reduced[:, filled] = triangle_of(later_rows.reshape(-1, len(filled)))
    return merge_triangles(first_rows, reduced)
