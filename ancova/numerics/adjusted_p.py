"""R's p.adjust: adjustments that need only the p-values. The steps take them in rising order, and the family's size."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from ancova.numerics.factored import Array


def _holm(p: Array, n: int) -> Array:
    return np.maximum.accumulate((n - np.arange(len(p))) * p)


def _hochberg(p: Array, n: int) -> Array:
    return _least_from_here_on((n - np.arange(len(p))) * p)


def _benjamini_hochberg(p: Array, n: int) -> Array:
    return _least_from_here_on(n / np.arange(1, len(p) + 1) * p)


def _benjamini_yekutieli(p: Array, n: int) -> Array:
    unseen = digamma(n + 1) - digamma(len(p) + 1)  # the rest of the sum of 1/k up to n, which may be huge
    return _benjamini_hochberg(p, n) * (np.sum(1 / np.arange(1, len(p) + 1)) + unseen)


def _least_from_here_on(values: Array) -> Array:
    return np.minimum.accumulate(values[::-1])[::-1]


def _hommel(p: Array, n: int) -> Array:
    """Closed testing by Simes' test. Of the subsets of one size, the hardest to reject holds the largest p-values.

    Joined to those, a p-value gives Simes' p-value size * min(p, slope), and the slope rises as the size falls.
    """
    ranks, heights = np.arange(1.0, len(p) + 1), p
    if n > len(p):  # unseen members count as ones, of which only the last can matter
        ranks, heights = np.append(ranks, n), np.append(p, 1.0)
    left_out = np.arange(len(ranks))
    slopes, sizes = _least_slopes(ranks, heights, left_out), n - left_out
    first_above = np.searchsorted(slopes, p)
    worst_before = np.append(0, np.maximum.accumulate(sizes * slopes))
    return np.maximum(worst_before[first_above], np.append(sizes, 1)[first_above] * p)


def _least_slopes(x: Array, y: Array, starts: Array) -> Array:
    """The least slope from each (start, 0) to a point on its right, which is a tangent to the points' lower hull."""
    hull: list[tuple[float, float]] = []
    for point in zip(x.tolist(), y.tolist()):
        while len(hull) > 1 and _is_above(hull[-2], hull[-1], point):
            hull.pop()
        hull.append(point)
    x, y = np.array(hull).T
    with np.errstate(all="ignore"):
        crossings = np.fmax(x[:-1] - y[:-1] / np.diff(y) * np.diff(x), -np.inf)  # where each edge, extended, meets 0
    touched = np.searchsorted(crossings, starts, side="right")
    return y[touched] / (x[touched] - starts)


def _is_above(left: tuple[float, float], middle: tuple[float, float], right: tuple[float, float]) -> bool:
    return (middle[1] - left[1]) * (right[0] - left[0]) >= (right[1] - left[1]) * (middle[0] - left[0])


_ADJUSTERS: dict[str, Callable[[Array, int], Array]] = {
    "holm": _holm,
    "hochberg": _hochberg,
    "hommel": _hommel,
    "bonferroni": lambda p, n: p * n,
    "BH": _benjamini_hochberg,
    "BY": _benjamini_yekutieli,
    "fdr": _benjamini_hochberg,
    "none": lambda p, n: p,
}
P_ADJUST_METHODS = tuple(_ADJUSTERS)


def adjust_p(p: ArrayLike, method: str, n: int | None = None) -> Array:
    """It keeps the shape of p. NaN stays NaN and is not counted; `n` is at least the count of the rest."""
    adjusted = np.array(p, dtype=float, order="C")
    flat = adjusted.reshape(-1)
    count = int(np.count_nonzero(flat == flat))
    n = count if n is None else n
    if n <= 1 or not count:
        return adjusted
    order = np.argsort(flat)[:count]  # NaN sorts last
    flat[order] = _ADJUSTERS[method](flat[order], n)
    return np.minimum(adjusted, 1.0, out=adjusted)
