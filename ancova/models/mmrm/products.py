"""Products of tall, narrow matrices, a run of rows at a time.

A run stays in the processor's cache, and is too small to wake BLAS's threads. A search takes hundreds of products of
a fraction of a millisecond, and waiting for threads at each would take several times as long as the arithmetic.
"""

import numpy as np

from ancova.numerics.factored import Array, runs_of

RUN_MULTIPLICATIONS = 200_000
LEAST_RUN = 256  # wider matrices have work enough for threads


def _runs(count: int, cost: int) -> list[slice]:
    return list(runs_of(count, max(LEAST_RUN, RUN_MULTIPLICATIONS // cost)))


def transformed(values: Array, matrix: Array) -> Array:
    """values @ matrix."""
    rows, result = values.reshape(-1, len(matrix)), np.empty((*values.shape[:-1], matrix.shape[1]))
    for run in _runs(len(rows), matrix.size):
        np.matmul(rows[run], matrix, out=result.reshape(len(rows), -1)[run])
    return result


def cross_products(first: Array, second: Array) -> Array:
    """first.T @ second, where `first` may be a stack of matrices."""
    total = np.zeros((*first.shape[:-2], first.shape[-1], second.shape[1]))
    for run in _runs(len(second), first.shape[-1] * second.shape[1]):
        total += first[..., run, :].swapaxes(-1, -2) @ second[run]
    return total
