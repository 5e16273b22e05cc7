"""The rows of a model matrix sorted by cell, for work that passes over them many times.

Within a cell the matrix is a linear map of 1 and the numeric columns. So a run of rows is a small model of its own,
which stays in the processor's cache from the linear predictor to the triangle.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ancova.numerics.cholesky import trusted_factor
from ancova.numerics.factored import Array, FactoredMatrix, inner_products, runs_of
from ancova.numerics.triangles import triangle_of

RUN = 2**15
SORTED_AT_ONCE = 2**15
MIN_ROWS_A_CELL = 3_000


def equal_runs(stop: int, start: int = 0) -> Iterator[slice]:
    """Equal runs that cover these rows."""
    count = -((start - stop) // RUN)
    ends = [start + (stop - start) * i // count for i in range(1, count + 1)]
    return itertools.starmap(slice, itertools.pairwise([start, *ends]))


@dataclass(frozen=True, eq=False)
class Run:
    """Some `rows` of one cell. [1, numerics, response] @ loadings is [X, response]."""

    rows: slice
    numerics: list[Array]
    loadings: Array

    def dot(self, coefficients: Array) -> Array:
        constant, *slopes = (self.loadings[:-1, :-1] @ coefficients).tolist()
        result = np.full(self.rows.stop - self.rows.start, constant)
        for slope, column in zip(slopes, self.numerics):
            result += slope * column
        return result

    def reduce(self, response: Array, weights: Array) -> Array:
        """A few rows with the weighted cross-products of [X, response]."""
        block = np.empty((len(self.loadings), len(weights)))
        block[0] = 1
        for row, column in zip(block[1:], (*self.numerics, response)):
            row[:] = column
        products = inner_products(block * weights, block)
        triangle = trusted_factor(products, products.diagonal())
        if not triangle.diagonal().all():
            triangle = triangle_of((block * np.sqrt(weights)).T)
        return triangle @ self.loadings


@dataclass(frozen=True, eq=False)
class SortedRows:
    """`places` has each row's position after sorting, or is None where no sorting was needed."""

    places: Array | None
    runs: list[Run]

    @classmethod
    def of(cls, matrix: FactoredMatrix) -> SortedRows | None:
        """None where the rows are too few, or the cells too many, for sorting to pay."""
        if 2 * matrix.n <= RUN:
            return None
        groups = [(group, cells) for group, cells in zip(matrix.groups, matrix.cells) if len(group.columns)]
        if len(groups) != 1:
            return None
        group, cells = groups[0]
        if cells is None or group.is_flat.all():
            places, ends = None, [matrix.n]
        elif matrix.n >= MIN_ROWS_A_CELL * group.cell_count:
            places, ends = _places_by_cell(cells, group.cell_count)
        else:
            return None
        result, used = cls(places, []), np.union1d(group.numeric, [0])
        numerics = [result.sort(matrix.numerics[m - 1]) for m in used[1:]]
        for cell, (start, stop) in enumerate(itertools.pairwise([0, *ends])):
            loadings = np.zeros((len(used) + 1, matrix.width + 1))
            loadings[np.searchsorted(used, group.numeric), group.columns] = group.table[:, cell]
            loadings[-1, -1] = 1
            result.runs.extend(Run(rows, [x[rows] for x in numerics], loadings) for rows in equal_runs(stop, start))
        return result

    def sort(self, values: Array) -> Array:
        if self.places is None:
            return values
        ordered = np.empty(len(values))
        ordered[self.places] = values  # reading in order and writing to a few places beats reading all over
        return ordered


def _places_by_cell(cells: Array, count: int) -> tuple[Array, list[int]]:
    """Where a stable sort puts each row, and where each cell ends. It sorts as much at once as the cache holds."""
    parts = list(runs_of(len(cells), SORTED_AT_ONCE))
    sizes = np.array([np.bincount(cells[part], minlength=count) for part in parts])
    ends = np.cumsum(sizes.T).reshape(count, -1).T
    places = np.empty(len(cells), dtype=np.intp)
    for part, own, shift in zip(parts, sizes, ends - np.cumsum(sizes, axis=1)):
        order = np.argsort(cells[part], kind="stable")  # a radix sort, for these small integers
        places[part][order] = np.arange(len(order)) + np.repeat(shift, own)
    return places, ends[-1].tolist()
