"""Reduction by cross-products, for designs with many cells or many numeric columns.

Squaring doubles the digits that collinearity costs. So numeric columns are centred first, and the result is given up
if a pivot shows that too many digits went.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from ancova.numerics.factored import Array, FactoredMatrix, runs_of
from ancova.numerics.triangles import triangle_of

# Pivots of the unit-diagonal cross-products: as good as QR, still good, and rounding error.
SAFE_PIVOT, USABLE_PIVOT, ZERO_PIVOT = 1e-3, 1e-7, 1e-12
SAMPLED_ROWS = 1_000
RUN_NUMBERS = 40_000
WIDE = 32  # below this, the general product has a faster kernel than the symmetric one
LARGE_TABLE = 10_000


class _Part(NamedTuple):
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
    def of(cls, first: _Part, second: _Part) -> _Sum:
        groups = dict.fromkeys(part.group for part in (first, second) if part.group is not None)
        return cls(tuple(groups), tuple(sorted((first.numeric, second.numeric))))


class CrossProducts:
    """Of [X, y]. The response counts as the last numeric column."""

    def __init__(self, matrix: FactoredMatrix, response: Array, weights: Array | None) -> None:
        self.matrix, self.weights, self.numerics = matrix, weights, (*matrix.numerics, response)
        self.parts = [_Part(None, len(self.numerics), np.array([matrix.width]), np.ones((1, 1)))]
        for number, group in enumerate(matrix.groups):
            for m, rows in group.by_numeric:
                table, varies = group.table[rows], not group.is_flat[rows].all()
                self.parts.append(_Part(number if varies else None, m, group.columns[rows], _compact(table, varies)))
        self.plain = [part for part in self.parts if part.group is None]
        varying = [part for part in self.parts if part.group is not None]
        self.pairs = [*itertools.product(varying, self.plain), *itertools.combinations_with_replacement(varying, 2)]

    def triangle(self, is_last_resort: bool) -> Array | None:
        """As `reduce_rows` gives it, or None. As a last resort, it accepts a greater loss of digits."""
        twins = self._twins()
        while True:
            centres = self._centres(twins)
            with np.errstate(all="ignore"):
                triangle = _square_root(self._products(centres), is_last_resort)
            if triangle is None:
                return None
            # A column that is tiny or zero where its factor is on would come back as the rounding error of its centre.
            cancelled = [m for m, pairs in twins.items() if not _uncentre(triangle, *pairs, centres[m])]
            if not cancelled:
                return triangle
            twins = {m: pairs for m, pairs in twins.items() if m not in cancelled}

    def _twins(self) -> dict[int, tuple[Array, Array]]:
        """A numeric column can be centred if each of its columns, such as g:x, has an earlier twin without it: g."""
        constants: dict[Any, int] = {}
        found: dict[int, list[tuple[int, int]]] = {len(self.numerics): []}
        for number, group in enumerate(self.matrix.groups):
            for column, m, row in zip(group.columns.tolist(), group.numeric.tolist(), group.table):
                key = (number, row.tobytes()) if row[0] != 1 or (row != 1).any() else "ones"
                if m:
                    found.setdefault(m, []).append((column, constants.get(key, column)))
                else:
                    constants.setdefault(key, column)
        found[len(self.numerics)].append((self.matrix.width, constants.get("ones", self.matrix.width)))
        return {m: tuple(np.array(pairs).T) for m, pairs in found.items() if all(a > b for a, b in pairs)}

    def _centres(self, twins: dict[int, Any]) -> Array:
        """Any value near the mean will do."""
        rows = slice(None, None, max(1, self.matrix.n // SAMPLED_ROWS))
        weights = None if self.weights is None else self.weights[rows]
        centres = np.zeros(len(self.numerics) + 1)
        for m in twins if weights is None or weights.any() else ():
            centres[m] = np.average(self.numerics[m - 1][rows], weights=weights)
        return centres

    def _products(self, centres: Array) -> Array:
        overall, by_cell = self._sums(centres)
        products = np.zeros((self.matrix.width + 1,) * 2, order="F")
        # Columns that are the same in all cells may be hundreds, so they are not taken pair by pair.
        columns = np.concatenate([part.columns for part in self.plain])
        multipliers = np.concatenate([part.table[:, 0] for part in self.plain])
        numerics = [part.numeric for part in self.plain for _ in part.columns]
        products[np.ix_(columns, columns)] = np.outer(multipliers, multipliers) * overall[np.ix_(numerics, numerics)]
        for first, second in self.pairs:
            sums = by_cell[_Sum.of(first, second)]
            if first.group == second.group:
                block = first.table @ (second.table * sums).T
            else:
                block = first.table @ (second.table @ np.reshape(sums, (first.table.shape[1], -1)).T).T
            block = block.toarray() if sparse.issparse(block) else block
            products[_block_at(first.columns, second.columns)] = block
            products[_block_at(second.columns, first.columns)] = block.T
        return products

    def _sums(self, centres: Array) -> tuple[Array, dict[_Sum, Array]]:
        """One pass over the rows, in runs that stay in the processor's cache."""
        matrix, width = self.matrix, len(centres)
        counts = [group.table.shape[1] for group in matrix.groups]
        keys = dict.fromkeys(itertools.starmap(_Sum.of, self.pairs))
        by_cell = {key: np.zeros(np.prod([counts[g] for g in key.groups])) for key in keys}
        overall = np.zeros((width, width), order="F")
        size = min(matrix.n, max([RUN_NUMBERS // width, 1_000, *(4 * len(sums) for sums in by_cell.values())]))
        space = np.empty(width * size)
        for run in runs_of(matrix.n, size):
            block = space[: width * (run.stop - run.start)].reshape(width, -1)
            block[0] = 1 if self.weights is None else np.sqrt(self.weights[run])
            for row, column, centre in zip(block[1:], self.numerics, centres[1:]):
                np.subtract(column[run], centre, out=row)
            if self.weights is not None:
                block[1:] *= block[0]
            overall += blas.dgemm(1.0, block.T, block.T, trans_a=True) if width < WIDE else block @ block.T
            cells = {g: codes[run].astype(np.intp) for g, codes in enumerate(matrix.cells) if codes is not None}
            for (groups, (m, k)), sums in by_cell.items():
                joint = cells[groups[0]]
                if len(groups) > 1:
                    joint = joint * counts[groups[1]] + cells[groups[1]]
                values = block[m] * block[k] if m or self.weights is not None else block[k] if k else None
                sums += np.bincount(joint, values, len(sums))
        return overall, by_cell


def _compact(table: Array, varies: bool) -> Any:
    if not varies:
        return table[:, :1]
    if table.size < LARGE_TABLE:
        return table
    filled = np.flatnonzero(table != 0)
    if 10 * len(filled) > table.size:
        return table
    return sparse.csr_array((table.ravel()[filled], np.divmod(filled, table.shape[1])), table.shape)


def _block_at(rows: Array, columns: Array) -> tuple[Any, ...]:
    """Slices where they will do, as they are far quicker than lists of positions."""
    if all(at[-1] - at[0] + 1 == len(at) for at in (rows, columns)):
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)


def _uncentre(triangle: Array, columns: Array, twins: Array, centre: float) -> bool:
    """Add the centre back, and say whether the columns kept their digits."""
    before = np.square(triangle[:, columns]).sum(axis=0)
    triangle[:, columns] += centre * triangle[:, twins]
    return bool((np.square(triangle[:, columns]).sum(axis=0) >= SAFE_PIVOT * before).all())


def _square_root(products: Array, is_last_resort: bool) -> Array | None:
    squares = products.diagonal().copy()
    if not np.isfinite(squares).all():
        return None
    factor, failed = lapack.dpotrf(products)
    if not failed and (factor.diagonal() ** 2 > (USABLE_PIVOT if is_last_resort else SAFE_PIVOT) * squares).all():
        return factor
    if not is_last_resort:
        return None
    scales = np.sqrt(np.where(squares > 0, squares, 1))
    factor, order, rank, _ = lapack.dpstrf(products / scales / scales[:, None], tol=ZERO_PIVOT, overwrite_a=True)
    if not rank or not factor[rank - 1, rank - 1] ** 2 > USABLE_PIVOT:
        return None
    rows = np.empty((rank, len(scales)), order="F")
    rows[:, order - 1] = np.triu(factor[:rank])
    return triangle_of(rows * scales)
