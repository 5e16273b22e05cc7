"""Interpolation by R's default rules, which decide the last digits of profile-likelihood intervals."""

import numpy as np

from ancova.numerics.factored import Array


def cubic_spline(x: Array, y: Array, at: Array) -> Array:
    """The spline of Forsythe, Malcolm and Moler through a few points, with `x` increasing.

    At each end, its third derivative is that of the cubic through the four nearest points.
    """
    if len(x) < 3:
        return np.interp(at, x, y)
    gaps = np.diff(x)
    slopes = np.diff(y) / gaps
    second = np.diff(slopes) / (x[2:] - x[:-2])
    third = np.diff(second) / (x[3:] - x[:-3]) if len(x) > 3 else np.zeros(1)
    # The unknowns are the second derivatives at the points, over 6.
    system = np.diag(np.r_[-gaps[0], 2 * (gaps[:-1] + gaps[1:]), -gaps[-1]]) + np.diag(gaps, 1) + np.diag(gaps, -1)
    bends = np.linalg.solve(system, np.r_[gaps[0] ** 2 * third[0], np.diff(slopes), -(gaps[-1] ** 2) * third[-1]])
    i = np.clip(np.searchsorted(x, at) - 1, 0, len(gaps) - 1)
    past, short = at - x[i], x[i + 1] - at
    curve = (bends[i] * (short + gaps[i]) + bends[i + 1] * (past + gaps[i])) * past * short / gaps[i]
    return y[i] + slopes[i] * past - curve


def broken_line(x: Array, y: Array, at: Array) -> Array:
    """R's approx(): `x` may be in any order, the `y` of tied points are averaged, and outside them is NaN."""
    distinct, positions = np.unique(x, return_inverse=True)
    return np.interp(at, distinct, np.bincount(positions, y) / np.bincount(positions), left=np.nan, right=np.nan)
