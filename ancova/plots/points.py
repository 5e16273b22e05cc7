"""Scatter plots that stay quick and small with millions of points, and hide no outlier."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ancova.numerics.factored import Array
from ancova.plots.style import Look

MAX_DRAWN = 4_000
FINE_CELLS = 160  # along each axis: a cell is smaller than the mark that stands for it
COARSE_CELLS = 32
FEW = 3
SHADES = 4


def scatter(panel: Any, x: Array, y: Array, looks: Sequence[Look], groups: Array | None = None) -> None:
    """Of many points, one is drawn for each small cell of the panel that holds any, darker where it holds more."""
    codes = np.zeros(len(x), dtype=np.int8) if groups is None or len(set(looks)) == 1 else groups
    is_finite = np.isfinite(x) & np.isfinite(y)
    if not is_finite.all():
        x, y, codes = x[is_finite], y[is_finite], codes[is_finite]
    if len(x) <= MAX_DRAWN:
        size, opacity = (5.0, 0.75) if len(x) <= 300 else (3.2, 0.45)
        _draw(panel, x, y, codes, looks, size, alpha=opacity)
        return
    kept, counts, lonely = _thinned(x, y, codes)
    shades = np.ceil((SHADES - 1) * np.log(counts) / np.log(counts.max(initial=2))).astype(int)
    for shade in range(SHADES):
        rows = kept[shades == shade]
        _draw(panel, x[rows], y[rows], codes[rows], looks, 2.6, alpha=0.4 + 0.13 * shade, rasterized=True)
    _draw(panel, x[lonely], y[lonely], codes[lonely], looks, 3.2, alpha=0.75)


def evenly_chosen(count: int, most: int = MAX_DRAWN) -> Array:
    """No more positions than a panel can show, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _draw(panel: Any, x: Array, y: Array, codes: Array, looks: Sequence[Look], size: float, **style: Any) -> None:
    for code in np.unique(codes):
        own = codes == code
        panel.plot(x[own], y[own], gid="points", **looks[code].points(size), **style)


def _thinned(x: Array, y: Array, codes: Array) -> tuple[Array, Array, Array]:
    """A row for each cell, how many points each stands for, and the lonely rows.

    A point with hardly any of its own group near it is lonely. It must show, even inside another group's cloud.
    """
    across, up = _bins(x), _bins(y)
    cells = across * FINE_CELLS + up
    counts = np.bincount(cells)
    # Whichever row is written last stands for its cell. Sorted data would always give the same group the last word.
    stride = 97
    order = np.concatenate([np.arange(start, len(x), stride) for start in range(stride)])
    last = np.zeros(len(counts), dtype=np.intp)
    last[cells[order]] = order
    kept, sizes = last[counts > 0], counts[counts > 0]
    ratio = FINE_CELLS // COARSE_CELLS
    coarse = (codes.astype(np.int32) * COARSE_CELLS + across // ratio) * COARSE_CELLS + up // ratio
    is_lonely = (np.bincount(coarse) <= FEW)[coarse]
    return kept[~is_lonely[kept]], sizes[~is_lonely[kept]], np.flatnonzero(is_lonely)


def _bins(values: Array) -> Array:
    low, span = values.min(), np.ptp(values)
    return ((values - low) * ((FINE_CELLS - 1e-6) / span if span > 0 else 0.0)).astype(np.int32)
