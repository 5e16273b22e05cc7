"""Roots as R prints them.

R finds the limits of some intervals by Brent's method, and stops within about 1e-4 of the root. Its text shows that
point, and not the root. scipy's `brentq` takes other steps, so the method is written out here as Brent (1973) gives it.
"""

import math
from collections.abc import Callable

from ancova.text.pvalues import EPSILON


def brent_point(function: Callable[[float], float], low: float, high: float, tol: float) -> float:
    """Where the method stops. The function must have opposite signs at the two ends."""
    last, best = (low, function(low)), (high, function(high))
    other = last  # the root lies between this point and the best one
    while True:
        last_step = best[0] - last[0]
        if abs(other[1]) < abs(best[1]):
            last, best, other = best, other, best
        least, half = 2 * EPSILON * abs(best[0]) + tol / 2, (other[0] - best[0]) / 2
        if abs(half) <= least or best[1] == 0:
            return best[0]
        step = half
        if abs(last_step) >= least and abs(last[1]) > abs(best[1]):
            guess = _interpolated(*dict.fromkeys([best, last, other])) - best[0]
            if 0 <= guess / half < 1.5 - least / abs(2 * half) and abs(guess) < abs(last_step / 2):
                step = guess
        place = best[0] + (step if abs(step) >= least else math.copysign(least, half))
        last, best = best, (place, function(place))
        if best[1] * other[1] > 0:
            other = last


def _interpolated(*points: tuple[float, float]) -> float:
    """Where the line or the sideways parabola through the points reaches zero; NaN if two have one height."""
    if len({height for _, height in points}) < len(points):
        return math.nan
    origin = points[0][0]
    return origin + sum(
        (place - origin) * math.prod(h / (h - height) for _, h in points if h != height) for place, height in points
    )
