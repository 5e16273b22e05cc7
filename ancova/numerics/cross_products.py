"""Reduction by sparse cross-products, for designs with nearly as many cells as rows."""

import itertools

import numpy as np
from scipy.linalg import lapack

from ancova.numerics.factored import Array, FactoredMatrix, Piece, paired, times

# Pivots of the unit-diagonal cross-product matrix: below the first is rounding error, and above the second is safe.
ZERO_PIVOT = 1e-12
SAFE_PIVOT = 1e-7


def rows_from_cross_products(matrix: FactoredMatrix, response: Array, weights: Array | None) -> Array | None:
    """A few rows with the cross-products of [X, y], or None where squaring would cost too many digits."""
    pieces = matrix.pieces()
    centre = response.mean()
    # The response is one more piece, and loads on one more column.
    outcome = [Piece(None, None, np.full((1, 1), centre)), Piece(None, response - centre, np.ones((1, 1)))]
    root = _square_root(_cross_products([*pieces, *outcome], matrix.n, weights))
    if root is None:
        return None
    rows = np.empty((len(root), matrix.width + 1), order="F")
    rows[:, :-1] = root[:, :-2] @ np.vstack([piece.loadings for piece in pieces])
    rows[:, -1] = root[:, -2:] @ [centre, 1]
    return rows


def _cross_products(pieces: list[Piece], n: int, weights: Array | None) -> Array:
    """The upper triangle of the products between all pieces' indicator columns."""
    ends = np.cumsum([len(piece.loadings) for piece in pieces])
    spans = [slice(end - len(piece.loadings), end) for piece, end in zip(pieces, ends)]
    products = np.zeros((ends[-1], ends[-1]), order="F")
    for (first, down), (second, across) in itertools.combinations_with_replacement(zip(pieces, spans), 2):
        cells, values = paired(first, second)
        values = times(values, weights)
        block = products[down, across]
        if cells is None:
            block[:] = n if values is None else values.sum()
        elif first.cells is second.cells:
            np.fill_diagonal(block, np.bincount(cells, values, len(block)))
        else:
            block[:] = np.bincount(cells, values, block.size).reshape(block.shape)
    return products


def _square_root(products: Array) -> Array | None:
    scales = np.sqrt(np.diag(products))
    scales[scales == 0] = 1
    products /= scales
    products /= scales[:, None]
    factor, order, rank, _ = lapack.dpstrf(products, tol=ZERO_PIVOT, overwrite_a=True)
    if not rank or not np.diag(factor)[rank - 1] ** 2 > SAFE_PIVOT:
        return None
    root = np.empty((rank, len(scales)), order="F")
    root[:, order - 1] = np.triu(factor[:rank])
    return root * scales
