"""Triangular factors: a few rows with the same cross-products as many."""

import functools
from collections.abc import Iterable

import numpy as np
from scipy.linalg import bandwidth, lapack

from ancova.numerics.factored import Array

NARROW = 8
ONE_THREAD = 8192  # up to so many entries, OpenBLAS wakes no threads for the plain routine, which is then the quicker
PANEL = 32
WIDE = 128
TRIANGLES_HELD = 16


@functools.lru_cache(maxsize=16)
def _upper_mask(size: int) -> Array:
    return np.asfortranarray(~np.tri(size, k=-1, dtype=bool))


def triangle_of(rows: Array) -> Array:
    """The square factor R of a QR decomposition, filled up with zero rows. `rows` may be overwritten."""
    count, width = rows.shape
    if count < width:
        rows = np.vstack([rows, np.zeros((width - count, width))])
    if width <= NARROW or rows.size <= ONE_THREAD:
        packed = lapack.dgeqrf(rows, overwrite_a=True)[0]
    else:
        packed = lapack.dgeqrt(min(width, PANEL), rows, overwrite_a=True)[0]
    return packed[:width] * _upper_mask(width)


def merge_triangles(*triangles: Array) -> Array:
    """The factor of all the rows that the given factors stand for."""
    width = triangles[0].shape[1]
    if width > WIDE and all(len(rows) == width and not bandwidth(rows)[0] for rows in triangles):
        # Skipping the zeros saves four fifths of the work.
        return functools.reduce(lambda first, second: lapack.dtpqrt(width, PANEL, first, second)[0], triangles)
    return triangles[0] if len(triangles) == 1 else triangle_of(np.vstack(triangles))


def with_rows(triangle: Array, rows: Array) -> Array:
    """The factor of a triangle and further rows, at a cost in proportion to those."""
    return lapack.dtpqrt(0, min(len(triangle), PANEL), triangle, rows)[0] if len(rows) else triangle


def triangle_of_all(blocks: Iterable[Array]) -> Array:
    """The factor of blocks of rows, of which only one is held at a time. They may be overwritten."""
    held: list[Array] = []
    for block in blocks:
        held.append(triangle_of(block))
        held = held if len(held) < TRIANGLES_HELD else [merge_triangles(*held)]
    return merge_triangles(*held)
