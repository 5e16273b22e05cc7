"""Cholesky's factor, as far as it can be trusted.

Cross-products square the condition number. A column that lies close to those before it would lose its digits, so it is
left out as doubtful: its row of the factor is zero, and later columns are factored as if it were not there.
"""

import functools

import numpy as np
from scipy.linalg import blas, lapack

from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute

SAFE_PIVOT = 1e-3  # the share of its sum of squares that a column must have to itself
SAFE_GROWTH = 1e5  # of squared errors. An intercept beside a factor of k equal levels makes it about k.
UNDERFLOW = 1e-280
PROBES = 4


def trusted_factor(products: Array, squares: Array) -> Array:
    """The factor of the upper half of `products`, with a zero row for each doubtful column.

    `squares` set the size of rounding errors.
    """
    # Pivots that each look safe can compound. Made-up errors in further columns show how much real ones would grow.
    errors = _made_up_errors(len(squares)) * np.sqrt(squares)[:, None]
    return _eliminate(products, errors, np.maximum(SAFE_PIVOT * squares, UNDERFLOW))[0]


@functools.lru_cache(maxsize=16)
def _made_up_errors(width: int) -> Array:
    return np.random.default_rng(0).normal(scale=PROBES**-0.5, size=(width, PROBES))


def less_squares(square: Array, rows: Array) -> Array:
    """The upper half of square - rows.T @ rows.

    numpy and scipy each have their own BLAS, and the threads of one would keep spinning while the other's have work.
    """
    return blas.dsyrk(-1.0, rows.T, 1.0, square) if rows.size else square


def _eliminate(square: Array, beside: Array, floors: Array) -> tuple[Array, Array]:
    """The factor's rows for a square on the diagonal and the columns beside it: at once if safe, else by halves."""
    factor, failed = lapack.dpotrf(square)
    if not failed and (np.square(factor.diagonal()) > floors).all():
        solved = back_substitute(factor, beside, transposed=True)
        if np.square(solved[:, -PROBES:]).sum(axis=1).max() < SAFE_GROWTH:
            return factor, solved
    factor[:] = 0
    if len(square) == 1 or not (square.diagonal() > floors).any():
        return factor, np.zeros(beside.shape)
    middle = np.argmax(square.diagonal() > floors) or len(square) // 2
    top, bottom = slice(middle), slice(middle, None)
    factor[top, top], right = _eliminate(square[top, top], np.hstack([square[top, bottom], beside[top]]), floors[top])
    across, upper = right[:, : -beside.shape[1]], right[:, -beside.shape[1] :]
    rest = less_squares(square[bottom, bottom], across), blas.dgemm(-1.0, across.T, upper, 1.0, beside[bottom])
    factor[top, bottom], (factor[bottom, bottom], lower) = across, _eliminate(*rest, floors[bottom])
    return factor, np.vstack([upper, lower])
