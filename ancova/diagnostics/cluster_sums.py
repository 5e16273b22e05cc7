"""Sums of scores within clusters of rows, and their small-sample correction."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ancova.numerics.factored import Array, FactoredMatrix, times

MAX_SUMS = 2**21
SINGULAR = 1e-10


def joint_codes(columns: Sequence[Array], n: int) -> tuple[Array, int]:
    """Number the combinations of values that occur, and count them. Without columns, each row is one."""
    codes, count = np.arange(n), n
    for position, column in enumerate(columns):
        own, values = pd.factorize(column)
        codes, values = pd.factorize(codes * len(values) + own) if position else (own, values)
        count = len(values)
    return codes, count


def cluster_sums(matrix: FactoredMatrix, values: Array | None, codes: Array, count: int) -> Iterator[Array]:
    """For each cluster, the sum of its rows of X times any values; a bounded block of clusters at a time."""
    size = max(1, MAX_SUMS // max(matrix.width, *(group.cell_count for group in matrix.groups)))
    if count <= size:
        yield _sums(matrix, values, codes, count)
        return
    blocks = codes // size
    order = np.argsort(blocks.astype(np.min_scalar_type(count // size)), kind="stable")  # a radix sort
    for start, rows in zip(range(0, count, size), np.split(order, np.bincount(blocks).cumsum())):
        own = None if values is None else values[rows]
        yield _sums(matrix.take(rows), own, codes[rows] - start, min(size, count - start))


def _sums(matrix: FactoredMatrix, values: Array | None, codes: Array, count: int) -> Array:
    sums = np.zeros((matrix.width, count))
    for group, cells in zip(matrix.groups, matrix.cells):
        size = group.cell_count
        joint = codes if cells is None else np.multiply(cells, count, dtype=np.intp) + codes
        for m, rows in group.by_numeric:
            by_cell = np.bincount(joint, times(values, matrix.numerics[m - 1]) if m else values, size * count)
            sums[group.columns[rows]] = group.stored[rows] @ by_cell.reshape(size, count)
    return sums.T


def corrected_scores(
    matrix: FactoredMatrix, root: Array, weights: Array | None, scores: Array, codes: Array, power: float
) -> Array:
    """Bell and McCaffrey's (I - H) ** power times the scores, for each cluster's block H of the hat matrix.

    It is NaN where I - H is singular. Clusters of one size are worked on together.
    """
    scales = np.ones(matrix.n) if weights is None else np.sqrt(weights)
    sizes, corrected = np.bincount(codes)[codes], np.empty(matrix.n)
    order = np.lexsort((codes, sizes))
    for alike in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        size = int(sizes[alike[0]])
        step = size * max(1, MAX_SUMS // (size * matrix.width))
        for rows in np.split(alike, range(step, len(alike), step)):
            basis = (matrix.take(rows).dense() @ root * scales[rows, None]).reshape(-1, size, root.shape[1])
            values = (scores[rows] * scales[rows]).reshape(-1, size, 1)
            corrected[rows] = _power_times(basis, values, power).ravel() / scales[rows]
    return corrected


def _power_times(basis: Array, values: Array, power: float) -> Array:
    """(I - UU') ** power @ values for a stack of U, through the smaller of UU' and U'U."""
    is_tall = basis.shape[1] > basis.shape[2]
    transposed = basis.swapaxes(1, 2)
    leverages, directions = np.linalg.eigh(transposed @ basis if is_tall else basis @ transposed)
    leverages = np.where(leverages > 1 - SINGULAR, np.nan, np.maximum(leverages, np.finfo(float).tiny))[..., None]
    gains = np.expm1(power * np.log1p(-leverages))
    if is_tall:
        return values + basis @ (directions @ (gains / leverages * (directions.swapaxes(1, 2) @ (transposed @ values))))
    return values + directions @ (gains * (directions.swapaxes(1, 2) @ values))
