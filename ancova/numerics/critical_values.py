"""Invert a tail probability that is cheap to evaluate at many points at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

POINTS = 32
ROUNDS = 3


def invert_tail(tail: Callable[[np.ndarray], np.ndarray], alpha: float, low: float, high: float) -> float:
    """Find where a decreasing `tail` equals alpha, given that this is between `low` and `high`.

    The search runs on the asinh scale, where even the wide brackets of heavy tails are short. Each round keeps one
    cell of a grid, and the last cell is so narrow that the log tail is straight in it to ten digits.
    """
    ends = np.arcsinh([low, high])
    for _ in range(ROUNDS):
        grid = np.linspace(ends[0], ends[1], POINTS)
        tails = tail(np.sinh(grid))
        cell = min(max(int(np.count_nonzero(tails > alpha)), 1), POINTS - 1)
        ends, end_tails = grid[cell - 1 : cell + 1], tails[cell - 1 : cell + 1]
    return float(np.sinh(np.interp(-np.log(alpha), -np.log(end_tails), ends)))


def for_each_df(solve: Callable[[float], float], df: ArrayLike) -> Any:
    """Solve once for each distinct df. NaN for one below 1."""
    df = np.asarray(df, dtype=float)
    critical = np.full(df.shape, np.nan)
    for each in set(df[df >= 1].tolist()):
        critical[df == each] = solve(each)
    return critical[()]
