"""Reduction by cross-products, without their loss of digits.

Cholesky's factor serves for the columns that stand well apart: as a rule, nearly all of a large factor's. These are
swept out of the few doubtful columns row by row, and QR takes what is left. In `y ~ site + rater + year + I(year^2)`,
say, that is the one residual column of year^2.
"""

import numpy as np

from ancova.numerics.cholesky import PROBES, trusted_factor
from ancova.numerics.cross_products import CentredColumns
from ancova.numerics.factored import BLOCK_NUMBERS, Array, FactoredMatrix, Group
from ancova.numerics.least_squares import back_substitute
from ancova.numerics.triangles import triangle_of, triangle_of_all

FEW_DOUBTFUL = 16
NOTHING_LEFT = 1e-11  # of a column's length: the rounding error of a probe, and no more than any default `tol`


class SweptColumns:
    """`doubtful` are the columns that `triangle` has to sweep, at a cost that grows with their number squared."""

    def __init__(self, columns: CentredColumns) -> None:
        self.columns, self.products = columns, columns.cross_products()
        self.factor = trusted_factor(self.products, columns.squares)
        pivots = self.factor.diagonal()
        self.trusted = np.flatnonzero(pivots)
        self.doubtful = np.flatnonzero((pivots == 0) & (columns.squares > 0))
        if len(self.doubtful) > FEW_DOUBTFUL:
            self.doubtful = np.setdiff1d(self.doubtful, self._redundant())

    def triangle(self) -> Array:
        if not np.isfinite(self.columns.squares).all():
            return self.products  # the solver refuses numbers too large to square
        if len(self.doubtful):
            self._sweep()
        return self.columns.uncentred(self.factor)

    def _redundant(self) -> Array:
        """The factors' columns that earlier ones span exactly, as in a nested factor. They may be thousands.

        The product of what is left of a column with random numbers is about as large as its length.
        """
        random, loadings = np.random.default_rng(0), self.columns.loadings
        runs = self.columns.sparse_rows(self._run_length(PROBES))
        probed = loadings.T @ sum(rows.T @ random.uniform(-1, 1, (rows.shape[0], PROBES)) for rows in runs)
        root = self.factor[np.ix_(self.trusted, self.trusted)]
        left = probed - self.factor[self.trusted].T @ back_substitute(root, probed[self.trusted], transposed=True)
        is_spanned = np.abs(left).max(axis=1) <= NOTHING_LEFT * np.sqrt(self.columns.squares)
        for part in self.columns.plain:
            is_spanned[part.columns] = False
        return np.flatnonzero(is_spanned)

    def _sweep(self) -> None:
        """Fill in the factor's doubtful columns. One pass corrects their regressions, and one reduces the residuals."""
        trusted, doubtful, factor, loadings = self.trusted, self.doubtful, self.factor, self.columns.loadings
        root, size = np.asfortranarray(factor[np.ix_(trusted, trusted)]), self._run_length(len(doubtful))
        combinations = np.zeros((len(factor), len(doubtful)))
        combinations[doubtful] = np.eye(len(doubtful))

        def without_trusted(products: Array) -> Array:
            combinations[trusted] -= back_substitute(root, back_substitute(root, products[trusted], transposed=True))
            return loadings @ combinations

        is_above = np.arange(len(factor))[:, None] < doubtful  # only the upper half is sure to be filled in
        rough = without_trusted(np.where(is_above, self.products[:, doubtful], self.products[doubtful].T))
        exact = without_trusted(loadings.T @ sum(rows.T @ (rows @ rough) for rows in self.columns.sparse_rows(size)))
        factor[np.ix_(trusted, doubtful)] = -root @ combinations[trusted]
        factor[np.ix_(doubtful, doubtful)] = triangle_of_all(rows @ exact for rows in self.columns.sparse_rows(size))
        factor[doubtful[0] :, doubtful[0] :] = triangle_of(factor[doubtful[0] :, doubtful[0] :])

    def _run_length(self, count: int) -> int:
        return max(BLOCK_NUMBERS // (count + len(self.columns.parts)), 8 * count, len(self.factor))


def with_slopes_apart(matrix: FactoredMatrix, number: int, weights: Array | None) -> tuple[FactoredMatrix, Array]:
    """Z and L with Z @ L = X, where one group has a column for each cell and numeric column, orthogonal in that cell.

    In `id * date`, each subject's dates may lie close together, which would make every slope doubtful.
    """
    group, cells = matrix.groups[number], matrix.cells[number]
    assert cells is not None
    count, used = group.cell_count, np.union1d(group.numeric, [0])
    basis, shares = [np.ones(matrix.n)], np.tile(np.eye(len(used))[:, :, None], count)
    for j, m in enumerate(used[1:], 1):
        rest = matrix.numerics[m - 1]
        for i, earlier in enumerate(basis):
            weighted = earlier if weights is None else earlier * weights
            squares = np.bincount(cells, weighted * earlier, count)
            np.divide(np.bincount(cells, weighted * rest, count), squares, out=shares[i, j], where=squares > 0)
            rest = rest - shares[i, j].take(cells) * earlier
        basis.append(rest)
    others, added = np.setdiff1d(np.arange(matrix.width), group.columns), count * len(used)
    loadings = np.zeros((added + len(others), matrix.width))
    by_cell = shares[:, np.searchsorted(used, group.numeric)] * group.table
    loadings[:added, group.columns] = by_cell.transpose(0, 2, 1).reshape(added, -1)
    loadings[added + np.arange(len(others)), others] = 1
    numerics = np.repeat([0, *range(len(matrix.numerics) + 1, len(matrix.numerics) + len(used))], count)
    groups = [Group(kept.columns + added, kept.numeric, kept.stored) for kept in matrix.select(others).groups]
    groups[number] = Group(np.arange(added), numerics, np.tile(np.eye(count), (len(used), 1)))
    apart = FactoredMatrix(matrix.n, len(loadings), tuple(groups), matrix.cells, (*matrix.numerics, *basis[1:]))
    return apart, loadings
