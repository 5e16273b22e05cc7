"""The weighted cross-products of a factored matrix, from sums by cell. Numeric columns are centred where possible."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ancova.numerics.cholesky import SAFE_PIVOT
from ancova.numerics.factored import Array, FactoredMatrix, filled, inner_products, runs_of

SAMPLED_ROWS = 1_000
RUN_ROWS, RUN_NUMBERS = 2**14, 2**18


class Part(NamedTuple):
    """The columns that multiply one numeric column in one group. Without a `group`, they are the same in all cells."""

    group: int | None
    numeric: int
    columns: Array
    table: Any


class _Sum(NamedTuple):
    """The sum of the product of two numeric columns, in each joint cell of up to two groups."""

    groups: tuple[int, ...]
    numerics: tuple[int, ...]

    @classmethod
    def of(cls, first: Part, second: Part) -> _Sum:
        groups = dict.fromkeys(part.group for part in (first, second) if part.group is not None)
        return cls(tuple(groups), tuple(sorted((first.numeric, second.numeric))))


class CentredColumns:
    """The columns of a matrix, centred, and with each row times the root of its weight."""

    def __init__(self, matrix: FactoredMatrix, weights: Array | None) -> None:
        self.matrix, self.weights = matrix, weights
        self.parts = [
            Part(number if table.shape[1] > 1 else None, m, group.columns[rows], table)
            for number, group in enumerate(matrix.groups)
            for (m, rows), table in zip(group.by_numeric, group.compact_tables)
        ]
        self.plain = [part for part in self.parts if part.group is None]
        varying = [part for part in self.parts if part.group is not None]
        self.pairs = [*itertools.product(varying, self.plain), *itertools.combinations_with_replacement(varying, 2)]
        self.further_pairs: list[tuple[Part, Part]] = []
        self.twins = _twins(matrix)
        self.centres = np.zeros(len(matrix.numerics) + 1)
        sample = slice(None, None, max(1, matrix.n // SAMPLED_ROWS))  # any value near the mean will do
        shares = None if weights is None else weights[sample]
        for m in self.twins if shares is None or shares.any() else ():
            self.centres[m] = np.average(matrix.numerics[m - 1][sample], weights=shares)

    def cross_products(self) -> Array:
        """This also settles the centres, and the `squares` beside which rounding errors are to be judged."""
        products = self._products()
        # A column that is tiny or zero where its factor is on would come back as the rounding error of its centre.
        squares, cancelled = products.diagonal(), []
        for m, (columns, twins) in self.twins.items():
            shift = self.centres[m] * (2 * products[columns, twins] + self.centres[m] * squares[twins])
            if (squares[columns] + shift < SAFE_PIVOT * squares[columns]).any():
                cancelled.append(m)
        self.centres[cancelled] = 0
        products = self._products() if cancelled else products
        self.squares = products.diagonal().copy()
        return products

    def uncentred(self, triangle: Array) -> Array:
        """Turn a triangle of these columns into the matrix's own, in place."""
        for m, (columns, twins) in self.twins.items():
            triangle[:, columns] += self.centres[m] * triangle[:, twins]
        return triangle

    @cached_property
    def loadings(self) -> sparse.csr_array:
        """Any run of `sparse_rows` times this is that run of the columns."""
        tables = sparse.block_diag([sparse.coo_array(part.table).T for part in self.parts], format="csr")
        return sparse.csr_array(tables)[:, np.argsort(np.concatenate([part.columns for part in self.parts]))]

    def sparse_rows(self, size: int) -> Iterator[sparse.csr_array]:
        """Runs of rows, with a column for each cell of each part."""
        starts = np.cumsum([0, *(part.table.shape[1] for part in self.parts)])
        for block, cells in self._runs(size):
            places = np.tile(starts[:-1], (block.shape[1], 1))
            for column, part in zip(places.T, self.parts):
                if part.group is not None:
                    column += cells[part.group]
            values = block[[part.numeric for part in self.parts]].T
            ends = np.arange(0, places.size + 1, len(self.parts))
            yield sparse.csr_array((values.ravel(), places.ravel(), ends), (len(places), starts[-1]))

    def _runs(self, size: int) -> Iterator[tuple[Array, dict[int, Array]]]:
        """For each run of rows, [1, numeric columns] transposed, and the cells. The next run overwrites the last."""
        matrix, width = self.matrix, len(self.centres)
        space = np.empty(width * min(size, matrix.n))
        for run in runs_of(matrix.n, size):
            block = space[: width * (run.stop - run.start)].reshape(width, -1)
            block[0] = 1 if self.weights is None else np.sqrt(self.weights[run])
            for row, column, centre in zip(block[1:], matrix.numerics, self.centres[1:]):
                np.subtract(column[run], centre, out=row)
            if self.weights is not None:
                block[1:] *= block[0]
            yield block, {g: codes[run].astype(np.intp) for g, codes in enumerate(matrix.cells) if codes is not None}

    def _products(self) -> Array:
        overall, self._by_cell = self._sums()
        products = np.empty((self.matrix.width,) * 2, order="F")
        # Columns that are the same in all cells may be hundreds, so they are not taken pair by pair.
        columns = np.array([column for part in self.plain for column in part.columns], dtype=np.intp)
        multipliers = [value for part in self.plain for value in part.table[:, 0]]
        numerics = [part.numeric for part in self.plain for _ in part.columns]
        products[np.ix_(columns, columns)] = np.outer(multipliers, multipliers) * overall[np.ix_(numerics, numerics)]
        for first, second in self.pairs:
            block = self.block(first, second)
            products[_block_at(first.columns, second.columns)] = block
            products[_block_at(second.columns, first.columns)] = block.T
        return products

    def sums(self, first: Part, second: Part) -> Array:
        """For one of the pairs, by joint cell, from the latest pass."""
        return self._by_cell[_Sum.of(first, second)]

    def block(self, first: Part, second: Part) -> Array:
        """The cross-products of one of the pairs."""
        sums = self.sums(first, second)
        if first.group == second.group:
            return filled(first.table @ (second.table * sums).T)
        return first.table @ (second.table @ np.reshape(sums, (first.table.shape[1], -1)).T).T

    def _sums(self) -> tuple[Array, dict[_Sum, Array]]:
        """One pass over the rows, in runs that stay in the processor's cache if the tables of sums do."""
        width, counts = len(self.centres), [group.cell_count for group in self.matrix.groups]
        keys = dict.fromkeys(itertools.starmap(_Sum.of, self.pairs + self.further_pairs))
        by_cell = {key: np.zeros(np.prod([counts[g] for g in key.groups])) for key in keys}
        overall = np.zeros((width, width))
        size = max([min(RUN_ROWS, RUN_NUMBERS // width), width, *(len(sums) for sums in by_cell.values())])
        for block, cells in self._runs(size):
            overall += inner_products(block, block)
            for (groups, (m, k)), sums in by_cell.items():
                joint = cells[groups[0]]
                if len(groups) > 1:
                    joint = joint * counts[groups[1]] + cells[groups[1]]
                values = block[m] * block[k] if m or self.weights is not None else block[k] if k else None
                sums += np.bincount(joint, values, len(sums))
        return overall, by_cell


def _twins(matrix: FactoredMatrix) -> dict[int, tuple[Array, ...]]:
    """A numeric column can be centred if each of its columns, such as g:x, has an earlier twin without it: g."""
    constants: dict[Any, int] = {}
    found: dict[int, list[tuple[int, int]]] = {}
    for number, group in enumerate(matrix.groups):
        # Rows with a slope's sum are the few that need a closer look.
        is_slope, sums = group.numeric > 0, np.ravel(group.stored.sum(axis=1))
        rows = np.flatnonzero(group.is_flat | np.isin(sums, sums[is_slope & ~group.is_flat]))
        for row, values in zip(rows, filled(group.stored[rows])):
            column, m = group.columns[row], group.numeric[row]
            key = values[0] if group.is_flat[row] else (number, values.tobytes())
            if m:
                found.setdefault(m, []).append((column, constants.get(key, column)))
            else:
                constants.setdefault(key, column)
    return {m: tuple(np.array(pairs).T) for m, pairs in found.items() if all(a > b for a, b in pairs)}


def _block_at(rows: Array, columns: Array) -> tuple[Any, ...]:
    """Slices where they will do, as they are far quicker than lists of positions."""
    if all(at[-1] - at[0] + 1 == len(at) for at in (rows, columns)):
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)
