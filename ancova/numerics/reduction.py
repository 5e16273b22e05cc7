"""Reduce the rows of [X, Y] to one triangle with the same weighted cross-products, without building X.

There are four ways, all as accurate as QR, and the cheapest is taken:
- Code a block of rows at a time into model columns.
- With few cells, replace the rows of each by the triangular factor of [1, numeric columns, Y], and code only those.
- With many rows, start from cross-products (sweeping.py).
- With a large factor, do so within its levels (by_level.py).

Triangles stack and reduce again, so blocks of rows and partitions on a cluster work alike.
"""

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from ancova.core.errors import quietly
from ancova.numerics.by_level import LargeFactor, LevelRows
from ancova.numerics.cross_products import CentredColumns
from ancova.numerics.factored import Array, FactoredMatrix, Group, runs_of
from ancova.numerics.sweeping import FEW_DOUBTFUL, SweptColumns, with_slopes_apart
from ancova.numerics.triangles import TRIANGLES_HELD, merge_triangles, triangle_of, triangle_of_all

FEW_NUMBERS = 2**15  # so small a matrix is quicker to code row by row than to sort into cells
CHEAP_QR = 2 * 10**7  # rows times columns squared
QR_FOR_A_NUMERIC = 5 * 10**5  # what setting up the cross-products of one numeric column costs
FEW_SLOPES = 4  # cross-products take a sum by cell for each pair of a slope and a numeric column
CACHED_NUMBERS = 2**18
TALLEST_NUMBERS = 2**15
MIN_ROWS_A_CELL = 256


def reduce_rows(matrix: FactoredMatrix, response: Array, weights: Array | None = None) -> Array:
    """The square upper triangle T with T'T = [X, Y]' W [X, Y]. `response` is one column, or n rows of several."""
    responses = [response] if response.ndim == 1 else list(response.T)
    return _cheapest_way(matrix, len(responses))(matrix, responses, weights)


def _cheapest_way(matrix: FactoredMatrix, response_count: int) -> Callable[..., Array]:
    if LargeFactor.among(matrix.groups):
        return reduce_by_level
    numeric_count, width = 1 + len(matrix.numerics) + response_count, matrix.width + response_count
    is_qr_cheap = matrix.n * width**2 < max(CHEAP_QR, QR_FOR_A_NUMERIC * numeric_count) or matrix.n < 2 * width
    if matrix.n * width <= FEW_NUMBERS or not _has_few_cells(matrix, numeric_count):
        return reduce_by_block if is_qr_cheap else reduce_by_products
    group = matrix.groups[0]
    has_many_slopes = len(set(group.numeric[~group.is_flat].tolist())) > FEW_SLOPES
    return reduce_by_cell if is_qr_cheap or has_many_slopes else reduce_by_products


def _has_few_cells(matrix: FactoredMatrix, numeric_count: int) -> bool:
    return len(matrix.groups) == 1 and 2 * matrix.groups[0].cell_count * numeric_count < matrix.n


def reduce_by_block(matrix: FactoredMatrix, responses: Sequence[Array], weights: Array | None) -> Array:
    def coded(run: slice) -> Array:
        rows = matrix.take(run).dense(spare_columns=len(responses))
        for place, response in enumerate(responses, matrix.width):
            rows[:, place] = response[run]
        if weights is not None:
            rows *= np.sqrt(weights[run])[:, None]
        return rows

    width = matrix.width + len(responses)
    return triangle_of_all(map(coded, runs_of(max(1, matrix.n), max(8 * width, CACHED_NUMBERS // width))))


def reduce_by_level(matrix: FactoredMatrix, responses: Sequence[Array], weights: Array | None) -> Array:
    return LevelRows.of(matrix, responses, weights).triangle()


@quietly
def reduce_by_products(matrix: FactoredMatrix, responses: Sequence[Array], weights: Array | None) -> Array:
    whole = matrix.beside(responses)
    swept = SweptColumns(CentredColumns(whole, weights))
    if len(swept.doubtful) and _has_few_cells(matrix, 1 + len(whole.numerics)):
        return reduce_by_cell(matrix, responses, weights)  # as quick as a sweep, however many columns are doubtful
    loadings = []
    for number, group in enumerate(matrix.groups):
        slopes = np.isin(group.columns[(group.numeric > 0) & ~group.is_flat], swept.doubtful)
        stays_narrow = group.cell_count * len(group.by_numeric) < 4 * matrix.width
        if slopes.sum() > FEW_DOUBTFUL and stays_narrow:
            whole, step = with_slopes_apart(whole, number, weights)
            loadings.append(sparse.csr_array(step))
    if not loadings:
        return swept.triangle()
    rows = SweptColumns(CentredColumns(whole, weights)).triangle()
    return triangle_of(functools.reduce(operator.matmul, reversed(loadings), rows))


def reduce_by_cell(matrix: FactoredMatrix, responses: Sequence[Array], weights: Array | None) -> Array:
    """For a matrix of one group."""
    group, cells, columns = matrix.groups[0], matrix.cells[0], (*matrix.numerics, *responses)
    cell_count, width = group.cell_count, len(columns) + 1
    size = (TALLEST_NUMBERS if cells is None else CACHED_NUMBERS) // width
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
    return _code(group, len(responses), present, np.array([merge_triangles(*by_cell[cell]) for cell in present]))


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


def _code(group: Group, response_count: int, cells: list[int], triangles: Array) -> Array:
    """Code each cell's triangle into model columns, and reduce them together."""
    table = np.vstack([group.table[:, cells], np.ones((response_count, len(cells)))]).T
    numeric = np.append(group.numeric, np.arange(triangles.shape[1] - response_count, triangles.shape[1]))
    first_rows = table * triangles[:, 0, numeric]
    # Only a triangle's first row touches the constant, so the other rows reduce first, on the few columns they fill.
    filled = np.flatnonzero(numeric)
    later_rows = table[:, None, filled] * triangles[:, 1:, numeric[filled]]
    reduced = np.zeros((len(filled), len(numeric)))
    reduced[:, filled] = triangle_of(later_rows.reshape(-1, len(filled)))
    return merge_triangles(first_rows, reduced)
