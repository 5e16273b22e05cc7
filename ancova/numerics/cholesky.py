"""Cholesky's factor, as far as it can be trusted.

Cross-products square the condition number. A column that lies close to those before it would lose its digits, so it is
left out as doubtful: its row of the factor is zero, and later columns are factored as if it were not there.
"""

import functools

import numpy as np
from scipy.linalg import lapack

from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute

SAFE_PIVOT = 1e-3  # the share of its sum of squares that a column must have to itself
SAFE_GROWTH = 1e5  # of squared errors. An intercept beside a factor of k equal levels makes it about k.
UNDERFLOW = 1e-280
PROBES = 4


def trusted_factor(products: Array) -> Array:
    """The upper triangle, with a zero row for each doubtful column."""
    width, squares = len(products), products.diagonal()
    # Pivots that each look safe can compound. Made-up errors in further columns show how much real ones would grow.
    rows = np.empty((width, width + PROBES), order="F")
    rows[:, :width] = products
    rows[:, width:] = _made_up_errors(width) * np.sqrt(squares)[:, None]
    _eliminate(rows, np.maximum(SAFE_PIVOT * squares, UNDERFLOW))
    return rows[:, :width]


@functools.lru_cache(maxsize=16)
def _made_up_errors(width: int) -> Array:
    return np.random.default_rng(0).normal(scale=PROBES**-0.5, size=(width, PROBES))


def _eliminate(rows: Array, floors: Array) -> None:
    """Turn rows of cross-products, from the diagonal on, into the factor's: at once if that is safe, else by halves."""
    count, half = len(rows), len(rows) // 2
    head, failed = lapack.dpotrf(rows[:, :count])
    if not failed and (np.square(head.diagonal()) > floors).all():
        tail = back_substitute(head, rows[:, count:], transposed=True)
        if np.square(tail[:, -PROBES:]).sum(axis=1).max() < SAFE_GROWTH:
            rows[:, :count], rows[:, count:] = head, tail
            return
    if count == 1 or (rows.diagonal() <= floors).all():
        rows[:] = 0
        return
    _eliminate(rows[:half], floors[:half])
    rows[half:, :half] = 0
    rows[half:, half:] -= (rows[:half, half:].T @ rows[:half, half:count]).T
    _eliminate(rows[half:, half:], floors[half:])
