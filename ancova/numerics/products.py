"""Products of a factored model matrix for robust covariances and influence, cell by cell where that pays."""

import itertools

import numpy as np
from scipy import sparse

from ancova.numerics.factored import CHEAP_PRODUCT, Array, FactoredMatrix, Piece, paired, times
from ancova.numerics.reduction import reduce_rows

MAX_JOINT_CELLS = 2**24
MANY_CODES = 8


def product(matrix: FactoredMatrix, right: Array, scales: Array) -> Array:
    """The transpose of X @ right, with each row of X times its scale."""
    result = np.empty((right.shape[1], matrix.n))
    if matrix.n * matrix.width**2 < CHEAP_PRODUCT or matrix.width < 40 * matrix.piece_count():
        for rows, block in matrix.blocks():
            np.multiply(right.T @ block.T, scales[rows], out=result[:, rows])
    else:
        for values, column in zip(result, right.T):
            np.multiply(matrix.dot(column), scales, out=values)
    return result


def weighted_triangle(matrix: FactoredMatrix, weights: Array) -> Array:
    """T with T'T = X' diag(weights) X."""
    return reduce_rows(matrix, np.zeros(matrix.n), weights)[:-1, :-1]


def lagged_products(matrix: FactoredMatrix, root: Array, lags: tuple[int, ...]) -> list[Array]:
    """For each lag, the sum of u[i]' u[i + lag] over the rows u of X @ root."""
    n, totals = matrix.n, [np.zeros((root.shape[1],) * 2) for _ in lags]
    pieces = _pieces_if_quicker(matrix, root)
    if pieces is None:
        for run in matrix.block_slices():
            block = root.T @ matrix.take(slice(run.start, run.stop + max(lags))).dense().T
            for total, lag in zip(totals, lags):
                later = block[:, lag : lag + run.stop - run.start]
                total += block[:, : later.shape[1]] @ later.T
        return totals
    for (total, lag), first, second in itertools.product(zip(totals, lags), pieces, pieces):
        if lag < n:
            cells, values = paired(_part(first, slice(n - lag)), _part(second, slice(lag, None)))
            shape = (len(first.loadings), len(second.loadings))
            table = np.bincount(np.zeros(n - lag, np.intp) if cells is None else cells, values, shape[0] * shape[1])
            total += first.loadings.T @ table.reshape(shape) @ second.loadings
    return totals


def summed_products(matrix: FactoredMatrix, right: Array, scales: Array, codes: Array, count: int) -> Array | None:
    """S'S, where S sums the rows of X @ right, each times its scale, by code. None if a dense S would be quicker.

    With many codes, each meets few cells, so its sums of the pieces are sparse.
    """
    is_sparse = count > MANY_CODES * matrix.width and count * matrix.width**2 > MANY_CODES * CHEAP_PRODUCT
    pieces = _pieces_if_quicker(matrix, right) if is_sparse else None
    if pieces is None:
        return None
    places = ((codes, np.zeros_like(codes) if piece.cells is None else piece.cells) for piece in pieces)
    sums = sparse.hstack(
        [
            sparse.csr_array((times(scales, piece.values), at), (count, len(piece.loadings)))
            for piece, at in zip(pieces, places)
        ],
        format="csr",
    )
    loadings = np.vstack([piece.loadings for piece in pieces])
    return loadings.T @ ((sums.T @ sums).toarray() @ loadings)


def _pieces_if_quicker(matrix: FactoredMatrix, root: Array) -> list[Piece] | None:
    """All of X @ root as pieces, unless taking them pair by pair would cost more than its rows."""
    most_cells = max(group.cell_count for group in matrix.groups)
    dense_cost = matrix.width * (root.shape[1] + 20)
    most_pieces = (dense_cost / 80) ** 0.5
    if matrix.n * dense_cost < CHEAP_PRODUCT or matrix.piece_count() > most_pieces or most_cells**2 > MAX_JOINT_CELLS:
        return None
    pieces, left_out = matrix.pieces_times(root)
    if len(pieces) + len(left_out) > most_pieces:
        return None
    return pieces + [Piece(None, matrix.dot(root[:, j]), np.eye(1, root.shape[1], j)) for j in left_out]


def _part(piece: Piece, rows: slice) -> Piece:
    cells, values = (None if column is None else column[rows] for column in (piece.cells, piece.values))
    return Piece(cells, values, piece.loadings)
