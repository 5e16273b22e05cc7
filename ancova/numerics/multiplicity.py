"""P-values and critical values for a family of tests.

The `*_p` and `*_critical` functions are on the scale of a t statistic. `sides` is 2 for two-sided tests; with 1, pass
t with the sign that makes large values speak against the hypothesis.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ancova.numerics.critical_values import for_each_df, invert_tail
from ancova.numerics.distributions import Values, f_critical, f_tail, t_critical, t_two_tails
from ancova.numerics.sorted_runs import rising_order
from ancova.numerics.studentized_range import StudentizedRange, range_critical, range_tail


def _holm(p: np.ndarray, n: int) -> np.ndarray:
    return np.maximum.accumulate((n - np.arange(len(p))) * p)


def _hochberg(p: np.ndarray, n: int) -> np.ndarray:
    return _least_from_here_on((n - np.arange(len(p))) * p)


def _hommel(p: np.ndarray, n: int) -> np.ndarray:
    """Closed testing by Simes' test. Of the subsets of one size, the hardest to reject holds the largest p-values."""
    padded = np.concatenate([p, np.ones(n - len(p))])
    ranks = np.arange(1.0, n + 1)
    adjusted = p
    for size in range(2, n + 1):
        simes = (padded[-size:] / ranks[:size]).min()
        adjusted = np.maximum(adjusted, size * np.minimum(p, simes))
    return adjusted


def _benjamini_hochberg(p: np.ndarray, n: int) -> np.ndarray:
    return _least_from_here_on(n / np.arange(1, len(p) + 1) * p)


def _benjamini_yekutieli(p: np.ndarray, n: int) -> np.ndarray:
    return _benjamini_hochberg(p, n) * np.sum(1 / np.arange(1, n + 1))


def _least_from_here_on(values: np.ndarray) -> np.ndarray:
    return np.minimum.accumulate(values[::-1])[::-1]


# Each takes the p-values in rising order and the size of the family.
_ADJUSTERS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "holm": _holm,
    "hochberg": _hochberg,
    "hommel": _hommel,
    "bonferroni": lambda p, n: n * p,
    "BH": _benjamini_hochberg,
    "BY": _benjamini_yekutieli,
    "fdr": _benjamini_hochberg,
    "none": lambda p, n: p,
}
P_ADJUST_METHODS = tuple(_ADJUSTERS)


def adjust_p(p: ArrayLike, method: str, n: int | None = None) -> np.ndarray:
    """R's p.adjust, keeping the shape of p. NaN stays NaN and is not counted; `n` is at least the count of the rest."""
    adjusted = np.array(p, dtype=float, order="C")
    flat = adjusted.reshape(-1)
    count = int(np.count_nonzero(flat == flat))
    n = count if n is None else n
    if n > 1:
        rising = slice(None) if method in ("bonferroni", "none") else rising_order(flat)[:count]  # NaN sorts last
        flat[rising] = np.minimum(_ADJUSTERS[method](flat[rising], n), 1.0)
    return adjusted


def bonferroni_critical(alpha: float, tests: float, df: ArrayLike, sides: int = 2) -> Values:
    """The t that each of several tests must pass for Bonferroni's bound to be alpha."""
    return t_critical(alpha / tests / sides, df)


def sidak_p(p: ArrayLike, tests: float) -> Values:
    """The chance that the least of several independent p-values is below the unadjusted `p`."""
    with np.errstate(divide="ignore"):
        return -np.expm1(tests * np.log1p(np.negative(p)))


def sidak_critical(alpha: float, tests: float, df: ArrayLike, sides: int = 2) -> Values:
    """The t that any of several independent tests passes with probability alpha."""
    return t_critical(sidak_p(alpha, 1 / tests) / sides, df)


def scheffe_p(t: ArrayLike, rank: float, df: ArrayLike) -> Values:
    """Two-sided p-values that hold for all linear functions in a space of this rank."""
    return f_tail(np.square(t) / rank, rank, df)


def scheffe_critical(alpha: float, rank: float, df: ArrayLike) -> Values:
    """The |t| at which `scheffe_p` is alpha."""
    return np.sqrt(rank * f_critical(alpha, rank, df))


def tukey_p(t: ArrayLike, means: float, df: ArrayLike) -> Values:
    """Two-sided p-values that hold for all pairwise differences of this many means."""
    return range_tail(math.sqrt(2) * np.abs(t), means, df)


def tukey_critical(alpha: float, means: float, df: ArrayLike) -> Values:
    """The |t| at which `tukey_p` is alpha."""
    return range_critical(alpha, means, df) / math.sqrt(2)


def dunnettx_p(t: ArrayLike, tests: float, df: ArrayLike) -> Values:
    """Two-sided p-values for comparisons with a control: a mixture of Tukey's and Sidak's that is near Dunnett's."""
    return _dunnettx_mixture(tukey_p(t, means_with_pairs(tests), df), t, tests, df)


def dunnettx_critical(alpha: float, tests: float, df: ArrayLike) -> Values:
    """The |t| at which `dunnettx_p` is alpha."""
    ranges = StudentizedRange(means_with_pairs(tests))

    def solve(df: float) -> float:
        def tail(t: np.ndarray) -> np.ndarray:
            return _dunnettx_mixture(ranges.tail(math.sqrt(2) * t, df), t, tests, df)

        return invert_tail(tail, alpha, t_critical(alpha / 2, df), bonferroni_critical(alpha, tests, df))

    return for_each_df(solve, df)


def means_with_pairs(pairs: float) -> float:
    """The number of means, seldom whole, that have this many pairs."""
    return (1 + math.sqrt(1 + 8 * pairs)) / 2


def _dunnettx_mixture(tukey: Values, t: ArrayLike, tests: float, df: ArrayLike) -> Values:
    return ((tests - 1) * tukey + sidak_p(t_two_tails(t, df), tests)) / tests
