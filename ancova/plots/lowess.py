"""Cleveland's (1979) robust local regression, for the trend line of a diagnostic plot."""

import numpy as np

from ancova.numerics.factored import Array

MAX_POINTS = 4_000
ANCHORS = 50
SPAN = 2 / 3


def lowess(x: Array, y: Array, iterations: int = 3, span: float = SPAN) -> tuple[Array, Array]:
    """The trend at some of the x, rising. A line at each is fitted to the nearest `span` of the points.

    Of very many points, a fixed sample is used: a window holds thousands of them even so.
    """
    if len(x) > MAX_POINTS:
        chosen = np.random.default_rng(0).integers(len(x), size=MAX_POINTS)
        chosen[:2] = x.argmin(), x.argmax()
        x, y = x[chosen], y[chosen]
    anchors = np.unique(x)
    if len(anchors) > ANCHORS:
        anchors = np.unique(anchors[np.searchsorted(anchors, np.linspace(anchors[0], anchors[-1], ANCHORS))])
    gaps = x - anchors[:, None]
    neighbours = min(len(x), max(2, int(span * len(x) + 1e-7)))
    reach = np.partition(np.abs(gaps), neighbours - 1, axis=1)[:, neighbours - 1, None]
    with np.errstate(all="ignore"):
        scaled = np.where(gaps == 0, 0, np.minimum(np.abs(gaps) / reach, 1))
        nearness = 1 - scaled * scaled * scaled
        nearness *= nearness * nearness
        trend = _local_lines(nearness, gaps, y, np.ptp(x))
        for _ in range(iterations):
            misses = np.abs(y - np.interp(x, anchors, trend))
            limit = 6 * np.median(misses)
            if not limit > 1e-7 * misses.mean():
                break
            trust = np.square(1 - np.square(np.minimum(misses / limit, 1)))
            refitted = _local_lines(nearness * trust, gaps, y, np.ptp(x))
            trend = np.where(np.isnan(refitted), trend, refitted)
    return anchors, trend


def _local_lines(weights: Array, gaps: Array, y: Array, width: float) -> Array:
    """Each weighted line's height at its anchor; the weighted mean where the x have hardly any spread."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    centre = np.einsum("ij,ij->i", weights, gaps)
    deviations = gaps - centre[:, None]
    moments = weights * deviations
    variance = np.einsum("ij,ij->i", moments, deviations)
    return weights @ y - np.where(variance > (0.001 * width) ** 2, centre * (moments @ y) / variance, 0)
