"""Reduction of a model with a large factor, in time and memory that grow with its levels and not with their square.

The factor's columns are indicators of rows that they do not share. Put first, their block of the triangle is diagonal:

    levels      the other columns
    sqrt(n)     sqrt(n) * each level's means
    0           the triangle of what is left within levels
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ancova.core.errors import quietly
from ancova.numerics.cholesky import less_squares
from ancova.numerics.cross_products import CentredColumns, Part
from ancova.numerics.factored import Array, FactoredMatrix, Group, runs_of
from ancova.numerics.sweeping import SweptColumns
from ancova.numerics.triangles import WIDE, merge_triangles, with_rows

MANY_SLOPES = 256  # these may all be doubtful, which `with_slopes_apart` mends


class LargeFactor(NamedTuple):
    """Consecutive `columns`, each the indicator of one of the `cells` of a group."""

    group: int
    columns: Array
    cells: Array

    @classmethod
    def among(cls, groups: Sequence[Group]) -> LargeFactor | None:
        """The one that saves most work. Only a large factor's table is stored sparse."""
        found = []
        for number, group in enumerate(groups):
            if not isinstance(group.stored, np.ndarray) and len(rows := np.flatnonzero(~group.is_flat)):
                table, columns = sparse.csr_array(group.stored[rows]), group.columns[rows]
                are_indicators = (table.data == 1).all() and table.nnz == len(set(table.indices)) == len(rows)
                if are_indicators and not group.numeric[rows].any() and columns[-1] - columns[0] < len(rows):
                    found.append(cls(number, columns, table.indices))
        if not found or sum(np.count_nonzero(group.numeric[~group.is_flat]) for group in groups) > MANY_SLOPES:
            return None
        return max(found, key=lambda factor: len(factor.columns) - factor.columns[0])


class LevelRows(NamedTuple):
    """`roots` are those of each cell's weight. `means`, times those, and `within` cover the other columns of [X, Y]."""

    factor: LargeFactor
    roots: Array
    means: Array
    within: Array

    @classmethod
    @quietly
    def of(cls, matrix: FactoredMatrix, responses: Sequence[Array], weights: Array | None) -> LevelRows:
        factor = LargeFactor.among(matrix.groups)
        assert factor is not None
        others = matrix.select(np.delete(np.arange(matrix.width), factor.columns)).beside(responses)
        columns = _WithinLevels(others, weights, factor.group)
        within = SweptColumns(columns).triangle()
        return cls(factor, columns.roots, columns.uncentred(columns.means), within)

    def merge(self, other: LevelRows) -> LevelRows:
        """A rotation pools each level's two rows of means, and leaves their difference within the level."""
        roots = np.hypot(self.roots, other.roots)
        ours, theirs = (_divided(part.roots, roots)[:, None] for part in (self, other))
        within = with_rows(merge_triangles(self.within, other.within), theirs * self.means - ours * other.means)
        return LevelRows(self.factor, roots, ours * self.means + theirs * other.means, within)

    @property
    def others(self) -> Array:
        """Where the other columns stand in [X, Y]."""
        return np.delete(np.arange(len(self.within) + len(self.factor.columns)), self.factor.columns)

    def beside_levels(self) -> Array:
        """The triangle of the other columns, once the factor's own are swept out. The reference level has none."""
        return with_rows(self.within, np.delete(self.means, self.factor.cells, axis=0))

    def triangle(self) -> Array:
        """In the columns' own order. From the last level up, the rows of earlier columns take in the means."""
        (_, columns, cells), others = self.factor, self.others
        first, size = columns[0], len(columns) + len(others)
        triangle = np.zeros((size, size))
        triangle[np.ix_(others, others)] = self.beside_levels()
        triangle[np.ix_(columns, others)], triangle[columns, columns] = self.means[cells], self.roots[cells]
        for run in reversed(list(runs_of(len(columns), max(first, WIDE)))):
            block = np.ix_(np.r_[:first, columns[run]], np.r_[:first, columns[run.start] : size])
            triangle[block] = linalg.qr(triangle[block], mode="r", check_finite=False)[0]
        return triangle


class _WithinLevels(CentredColumns):
    """The columns less their means in each cell of a group. `cross_products` settles `roots` and `means`."""

    def __init__(self, matrix: FactoredMatrix, weights: Array | None, group: int) -> None:
        super().__init__(matrix, weights)
        count = matrix.groups[group].cell_count
        self.levels = Part(group, 0, matrix.width + np.arange(count), sparse.eye_array(count, format="csr"))
        self.parts.append(self.levels)
        self.further_pairs = [(self.levels, part) for part in self.parts]

    def cross_products(self) -> Array:
        products = super().cross_products()
        self.roots = np.sqrt(self.sums(self.levels, self.levels))
        self.means = np.empty((len(self.roots), len(products)))
        for part in self.parts[:-1]:
            self.means[:, part.columns] = self.block(self.levels, part)
        self.means *= _divided(np.ones(len(self.roots)), self.roots)[:, None]
        products = less_squares(products, self.means)
        for part in self.plain:
            if not part.numeric:  # nothing at all is left of an intercept, so it need not be swept
                self.squares[part.columns] = products[part.columns] = products[:, part.columns] = 0
        return products

    @cached_property
    def loadings(self) -> sparse.csr_array:
        means = sparse.csr_array(_divided(self.means, self.roots[:, None]))
        return super().loadings @ sparse.vstack([sparse.eye_array(self.matrix.width), -means], format="csr")


def _divided(values: Array, roots: Array) -> Array:
    """Zero for a level without weight."""
    return np.divide(values, roots, out=np.zeros(values.shape), where=roots > 0)
