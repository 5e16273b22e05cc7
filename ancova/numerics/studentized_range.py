"""The studentized range Q = W / S: W is the range of k standard normals, and df * S^2 is chi-square on df.

P(Q > q) is the mean over S of P(W > q S), and P(W > w) is itself an integral. The inner one is done at a few dozen w
and interpolated; the outer one uses one lattice of log w for all q. Both use the trapezoid rule, which converges
geometrically on smooth integrands that die away. Tails are summed as tails, so they keep their relative accuracy.
"""

import functools
import itertools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike
from scipy import special

from ancova.numerics.critical_values import for_each_df, invert_tail
from ancova.numerics.distributions import Values, t_critical

WIDEST = 20.0  # past this range, two pairs of means that both exceed it are too rare to matter
BEND = 5.0  # half of the interpolation nodes lie below about this range
NEGLIGIBLE = 24.0  # a density that has fallen by a factor of e to this power is cut off
NORMAL_DF = 1e15  # from here on S is 1
MAX_AT_ONCE = 2048
STRIDE = 8  # the terms of a series are summed in runs of so many


def range_tail(q: ArrayLike, means: float, df: ArrayLike) -> Values:
    """P(Q > q) for any real number of means from 2 up. NaN for fewer means, or for df below 1."""
    q, df = np.broadcast_arrays(np.asarray(q, dtype=float), np.asarray(df, dtype=float))
    tails = np.full(q.shape, np.nan)
    if 2 <= means < math.inf:
        distribution = _distribution(means)
        for each in np.unique(df[df >= 1]).tolist():
            rows = df == each
            tails[rows] = distribution.tail(q[rows], each)
    return tails[()]


def range_critical(alpha: float, means: float, df: ArrayLike) -> Values:
    """The q with P(Q > q) = alpha."""
    is_defined = 2 <= means < math.inf and 0 < alpha < 1
    return for_each_df(lambda each: _distribution(means).critical(alpha, each) if is_defined else math.nan, df)


class StudentizedRange:
    """The distribution for one number of means and any df.

    What is interpolated is (1 - P(W <= w)^(1 / (k - 1))) / P(one pair differs by more than w). It rises smoothly from
    1 to k / 2, also where k is not whole and where the tail is tiny.
    """

    def __init__(self, means: float) -> None:
        self.means = means
        count = int(32 + 10 * math.log(means))
        angles = (np.arange(count) + 0.5) * (math.pi / count)
        share = (np.cos(angles) + 1) * (WIDEST / (WIDEST + BEND) / 2)
        widths = BEND * share / (1 - share)
        ratios = -np.expm1(_log_range_cdf(widths, means) / (means - 1)) / special.erfc(widths / 2)
        self._series = np.cos(np.outer(np.arange(count), angles)) @ np.log(ratios) * (2 / count)
        self._series[0] /= 2
        self._series = np.append(self._series, np.zeros(-count % STRIDE)).reshape(-1, STRIDE)

    def tail(self, q: np.ndarray, df: float) -> np.ndarray:
        """P(Q > q) for a vector of q."""
        tails = np.where(np.isnan(q), np.nan, q <= 0)
        inside = np.flatnonzero((q > 0) & (q < math.inf))
        for start in range(0, len(inside), MAX_AT_ONCE):
            rows = inside[start : start + MAX_AT_ONCE]
            tails[rows] = self._known_scale_tail(q[rows]) if df >= NORMAL_DF else self._mean_over_scale(q[rows], df)
        return tails

    def critical(self, alpha: float, df: float) -> float:
        """The q with P(Q > q) = alpha, which lies between that of one pair and Bonferroni's for all pairs."""
        low, high = math.sqrt(2) * t_critical([alpha / 2, alpha / (self.means * (self.means - 1))], df)
        return float(low) if self.means == 2 else invert_tail(lambda q: self.tail(q, df), alpha, low, high)

    def _known_scale_tail(self, widths: np.ndarray) -> np.ndarray:
        """P(W > w)."""
        capped = np.minimum(widths, WIDEST)
        position = capped / (capped + BEND) * (2 * (WIDEST + BEND) / WIDEST) - 1
        per_mean = np.exp(_chebyshev_sum(position, self._series)) * special.erfc(widths / 2)
        return -np.expm1((self.means - 1) * _log_complement(per_mean))

    def _mean_over_scale(self, q: np.ndarray, df: float) -> np.ndarray:
        log_means = math.log(self.means)
        step = 1 / math.sqrt(3.5 * df + 30 + 16 * log_means**2)
        reach = (NEGLIGIBLE + 2 * log_means) / df
        below, above = reach + math.sqrt(reach), math.log1p(2 * math.sqrt(reach) + 2 * reach) / 2
        offsets = np.arange(math.ceil((below + above) / step) + 2)

        # A large q is most easily reached through a small S, so each window is centred on the likeliest such S.
        log_q = np.log(q)
        centres = -np.logaddexp(0, 2 * log_q - math.log(2 * df)) / 2
        first = np.floor((log_q + centres - below) / step).astype(np.int64)
        lowest, span = first.min(), first.max() - first.min() + len(offsets)
        if span < len(q) * len(offsets):
            tails = self._known_scale_tail(np.exp((lowest + np.arange(span)) * step))
            tails = sliding_window_view(tails, len(offsets))[first - lowest]
        else:
            tails = self._known_scale_tail(np.exp((first[:, None] + offsets) * step))

        weights = _log_scale_density(first * step - log_q, offsets * step, df)
        total = _log_scale_density(np.array([-below]), offsets * step, df).sum()
        return np.minimum(np.einsum("ij,ij->i", weights, tails) / total, 1.0)


_distribution = functools.lru_cache(maxsize=16)(StudentizedRange)


def _chebyshev_sum(x: np.ndarray, series: np.ndarray) -> np.ndarray:
    """T_n(cos a) is the real part of exp(i a)^n. A run takes one product with the first few powers."""
    cosine = np.clip(x.ravel(), -1, 1)
    turn = cosine + 1j * np.sqrt((1 - cosine) * (1 + cosine))
    *firsts, stride = itertools.accumulate([turn] * STRIDE, np.multiply, initial=np.ones_like(turn))
    return polynomial.polyval(stride, series @ np.array(firsts), tensor=False).real.reshape(x.shape)


def _log_scale_density(starts: np.ndarray, offsets: np.ndarray, df: float) -> np.ndarray:
    """The density of log S at each start plus each offset, up to a constant: exp(df (s - expm1(2 s) / 2))."""
    of_starts = np.array([starts - np.expm1(2 * starts) / 2, np.ones_like(starts), np.exp(2 * starts)])
    of_offsets = np.array([np.ones_like(offsets), offsets, -np.expm1(2 * offsets) / 2])
    return np.exp(of_starts.T @ (df * of_offsets))


def _log_complement(p: np.ndarray) -> np.ndarray:
    return np.log1p(-np.minimum(p, 1 - 2.0**-53))


def _log_range_cdf(widths: np.ndarray, means: float) -> np.ndarray:
    """log P(W <= w), by integrating over the largest of the normals; accurate when P is near 0 and near 1."""
    step = 0.8 / math.sqrt(means + 2)
    largest = widths[:, None] / 2 + np.arange(-7.0, 7.5, step)
    below_largest = special.ndtr(largest)
    log_largest = (means - 1) * np.log(below_largest) - largest**2 / 2 + math.log(step * means / math.sqrt(2 * math.pi))
    log_all_within = (means - 1) * _log_complement(special.ndtr(largest - widths[:, None]) / below_largest)

    upper = -np.einsum("ij,ij->i", np.exp(log_largest), np.expm1(log_all_within))
    log_terms = log_largest + log_all_within
    peak = log_terms.max(axis=1)
    log_lower = peak + np.log(np.exp(log_terms - peak[:, None]).sum(axis=1))
    return np.where(upper > 0.5, log_lower, _log_complement(upper))
