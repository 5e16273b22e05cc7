"""Arithmetic at about twice double precision, on pairs (high, low) of doubles. It needs no wider hardware type."""

import numpy as np

from ancova.numerics.factored import Array, sum_by

Pair = tuple[Array, Array]

SPLITTER = 2.0**27 + 1


def exact_sum(a: Array, b: Array) -> Pair:
    """The rounded sum and its rounding error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def exact_product(a: Array, b: Array) -> Pair:
    """The rounded product and its rounding error (Dekker)."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(a: Array) -> Pair:
    scaled = SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high


def add(a: Pair, b: Pair) -> Pair:
    high, error = exact_sum(a[0], b[0])
    return high, error + a[1] + b[1]


def multiply(a: Pair, b: Array) -> Pair:
    high, error = exact_product(a[0], b)
    return high, error + a[1] * b


def _on_grid(values: Pair, bound: Array) -> Pair:
    """Move the high parts onto a grid so coarse that sums up to `bound` are exact, and the rest into the low parts."""
    anchor = np.ldexp(1.0, np.frexp(bound)[1] + 1)
    high = (values[0] + anchor) - anchor
    return high, (values[0] - high) + values[1]


def layers(values: Array, splits: int) -> list[Array]:
    """Ever smaller arrays that add up to `values`. In all but the last, any sum down a column is exact."""
    found = []
    for _ in range(splits):
        high, values = _on_grid((values, np.zeros(())), np.abs(values).sum(axis=0))
        found.append(high)
    return [*found, values]


def sum_rows(values: Pair) -> Pair:
    """The sum down each column."""
    high, low = _on_grid(values, np.abs(values[0]).sum(axis=0))
    return high.sum(axis=0), low.sum(axis=0)


def sum_cells(cells: Array | None, values: Pair, size: int) -> Pair:
    high, low = _on_grid(values, np.abs(values[0]).sum())
    return sum_by(cells, high, size), sum_by(cells, low, size)
