"""P-values and critical values for a family of tests.

The `*_p` and `*_critical` functions are on the scale of a t statistic. `sides` is 2 for two-sided tests; with 1, pass
t with the sign that makes large values speak against the hypothesis.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ancova.numerics.adjusted_p import adjust_p
from ancova.numerics.critical_values import for_each_df, invert_tail
from ancova.numerics.distributions import Values, f_critical, f_tail, t_critical, t_sided_tail, t_two_tails
from ancova.numerics.factored import Array
from ancova.numerics.studentized_range import StudentizedRange, range_critical, range_tail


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


def family_p(method: str, t: Array, df: ArrayLike, sides: int = 2, size: float | None = None) -> Array:
    """The p-values of one family, by any method that needs no correlations.

    `size` counts its tests, if these are not all here; for Scheffe's method it is their rank.
    """
    size = len(t) if size is None else size
    if method == "scheffe":
        return scheffe_p(t, size, df)
    if method == "tukey" and size > 1:
        return tukey_p(t, means_with_pairs(size), df)
    if method == "dunnettx" and size > 1:
        return dunnettx_p(t, size, df)
    single = t_sided_tail(t, df, sides)
    return single if method in ("tukey", "dunnettx") else adjusted_alone(method, single, size)


def adjusted_alone(method: str, p: Array, size: float) -> Array:
    """By a method that needs no more than the unadjusted p-values."""
    return sidak_p(p, size) if method == "sidak" else adjust_p(p, method)


def family_critical(method: str, alpha: float, df: ArrayLike, size: float, sides: int = 2) -> Values:
    """The t that matches `family_p`. A stepwise method has none of its own, and takes Bonferroni's."""
    if method == "scheffe":
        return scheffe_critical(alpha, size, df)
    if method == "none" or size == 1:
        return t_critical(alpha / sides, df)
    if method == "tukey":
        return tukey_critical(alpha, means_with_pairs(size), df)
    if method == "dunnettx":
        return dunnettx_critical(alpha, size, df)
    return (sidak_critical if method == "sidak" else bonferroni_critical)(alpha, size, df, sides)


def means_with_pairs(pairs: float) -> float:
    """The number of means, seldom whole, that have this many pairs."""
    return (1 + math.sqrt(1 + 8 * pairs)) / 2


def _dunnettx_mixture(tukey: Values, t: ArrayLike, tests: float, df: ArrayLike) -> Values:
    return ((tests - 1) * tukey + sidak_p(t_two_tails(t, df), tests)) / tests
