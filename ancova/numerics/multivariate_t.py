"""The largest of several correlated t statistics, for single-step p-values and simultaneous intervals.

Write the statistics as T = r L u, where L L' is their correlation, u is a direction that is uniform on a sphere of the
rank's dimension, and r^2 / rank has an F distribution. Along one direction max T = r max(L u), whose tail is an F tail.
So a single sample of directions answers every threshold, and a singular correlation only makes the sphere smaller.
On a circle, quadrature takes the place of the sample and is exact. On larger spheres, far tails come from too few
directions, so they are sampled directly: see `LargestT._overlap`.
"""

import math
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ancova.numerics.critical_values import invert_tail
from ancova.numerics.distributions import Values, f_tail, t_critical, t_tail

SEED = 20_240_229
TARGET_ERROR = 4e-5  # standard error of a probability
DIRECTIONS = 2**13
BATCHES = (8, 512)  # least and most turns of the set of directions
MAX_WORK = 2e8  # statistics computed in all, after which the error is left above the target
ARC_NODES = 48
FINE_BINS = 2**12
BINS = 2**7
FAR_TAIL = 2e-3
FAR_DRAWS = 2**12
FAR_THRESHOLDS = 8


def max_t_tail(t: ArrayLike, correlation: np.ndarray, df: float, sides: int = 2) -> Values:
    """P(max |T| > |t|) if `sides` is 2, else P(max T > t). `df` may be infinite."""
    return LargestT(correlation, df, sides).tail(t)


def max_t_critical(alpha: float, correlation: np.ndarray, df: float, sides: int = 2) -> float:
    """The t at which `max_t_tail` is alpha."""
    return LargestT(correlation, df, sides).critical(alpha)


class LargestT:
    """The distribution of max |T| (two sides) or max T (one). Equal arguments always give equal answers."""

    def __init__(self, correlation: np.ndarray, df: float, sides: int = 2, error: float = TARGET_ERROR) -> None:
        self.df, self.sides, self.error = df, sides, error
        self._loadings = unit_loadings(correlation)
        self._count, self._rank = self._loadings.shape

    def tail(self, t: ArrayLike) -> Values:
        """The chance that the largest statistic exceeds t: the adjusted p-value of each t."""
        shape = np.shape(t)
        t = np.ravel(np.abs(t) if self.sides == 2 else t).astype(float)
        single = self.sides * t_tail(t, self.df)
        tails = single.copy()
        if self._count > 1:
            far = (single > 0) & (single * self._count < FAR_TAIL) & (self._rank > 2)
            near = (single > 0) & ~far
            if near.any():
                tails[near] = self._tail_by_directions(t[near], *self._reaches)
            if far.any():
                tails[far] *= self._count * self._overlap(t[far])
        return np.clip(tails, single, np.minimum(single * self._count, 1.0)).reshape(shape)[()]

    def critical(self, alpha: float) -> float:
        """The t whose tail is alpha, which lies between the unadjusted one and Bonferroni's."""
        low, high = t_critical([alpha / self.sides, alpha / self.sides / self._count], self.df)
        return invert_tail(self.tail, alpha, low, high) if high > low else float(low)

    @cached_property
    def _reaches(self) -> tuple[np.ndarray, np.ndarray]:
        """The distribution of max(L u) over directions u: values and their shares."""
        if self._rank > 2:
            return self._sample_reaches()
        signed = np.vstack([self._loadings, -self._loadings]) if self.sides == 2 else self._loadings
        if self._rank == 1:
            return np.array([signed.max(), -signed.min()]), np.array([0.5, 0.5])
        return _reaches_on_circle(signed)

    def _sample_reaches(self) -> tuple[np.ndarray, np.ndarray]:
        """Turn one evenly spread set of directions at random, until the turns agree well enough."""
        random = np.random.default_rng(SEED)
        directions = _even_directions(self._rank)
        centres = (np.arange(FINE_BINS) + 0.5) * (2 / FINE_BINS) - 1
        probes = t_critical(np.minimum(np.array([[0.05], [0.5], [3.0]]) / self._count, 0.45) / self.sides, self.df)
        probed = self._tails_along(probes, centres[8::16])
        most = np.clip(MAX_WORK // (DIRECTIONS * self._count), *BATCHES)
        counts = np.zeros(FINE_BINS)
        estimates: list[np.ndarray] = []
        while len(estimates) < most:
            batch = self._count_reaches(self._loadings @ _random_turn(self._rank, random), directions)
            counts += batch
            estimates.append(probed @ batch.reshape(-1, 16).sum(axis=1) / batch.sum())
            done = len(estimates)
            if done % BATCHES[0] == 0 and np.std(estimates, axis=0, ddof=1).max() < self.error * math.sqrt(done):
                break
        return _merge_bins(centres, counts / counts.sum())

    def _count_reaches(self, loadings: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """A histogram on [-1, 1] of the largest statistic along each direction and along its opposite."""
        statistics = loadings.astype(np.float32) @ directions
        forward, backward = statistics.max(axis=0), -statistics.min(axis=0)
        reaches = np.maximum(forward, backward) if self.sides == 2 else np.concatenate([forward, backward])
        bins = np.clip((reaches + 1) * (FINE_BINS / 2), 0, FINE_BINS - 1).astype(np.intp)
        return np.bincount(bins, minlength=FINE_BINS)

    def _tails_along(self, t: np.ndarray, reaches: np.ndarray) -> np.ndarray:
        """P(r * reach > t) for a column of t and a row of reaches."""
        beyond = np.where(t * reaches >= 0, f_tail((t / reaches) ** 2 / self._rank, self._rank, self.df), 0.0)
        return np.where(t >= 0, beyond * (reaches > 0), 1 - beyond)

    def _tail_by_directions(self, t: np.ndarray, reaches: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return self._tails_along(t[:, None], reaches) @ shares

    def _overlap(self, t: np.ndarray) -> np.ndarray:
        """The tail as a share of Bonferroni's bound: the mean of 1 / (statistics past t), given that one is."""
        random = np.random.default_rng(SEED)
        chosen = self._loadings[np.arange(max(FAR_DRAWS // self._count, 1) * self._count) % self._count]
        normals = random.standard_normal(chosen.shape)
        unexplained = (normals - chosen * np.sum(normals * chosen, axis=1, keepdims=True)) @ self._loadings.T
        slopes = chosen @ self._loadings.T
        depths = (np.arange(len(chosen)) // self._count + 0.5) / (len(chosen) // self._count)
        chi_squares = random.chisquare(self.df + 1, len(chosen)) if self.df < math.inf else None

        def share(threshold: float) -> float:
            tails = np.maximum(depths[:: self._count] * t_tail(threshold, self.df), 1e-300)
            given = np.repeat(t_critical(tails, self.df), self._count)
            spread = 1.0 if chi_squares is None else np.hypot(math.sqrt(self.df), given) / np.sqrt(chi_squares)
            statistics = slopes.T * given + unexplained.T * spread
            past = (np.abs(statistics) if self.sides == 2 else statistics) >= min(threshold, given.min() * (1 - 1e-9))
            return float(np.mean(1 / np.maximum(past.sum(axis=0), 1)))

        inverses = np.unique(1 / t)
        if len(inverses) > FAR_THRESHOLDS:
            inverses = np.linspace(inverses[0], inverses[-1], FAR_THRESHOLDS)
        return np.interp(1 / t, inverses, [share(1 / inverse) for inverse in inverses])


def unit_loadings(correlation: np.ndarray) -> np.ndarray:
    """An L of full column rank with L L' = correlation, unchanged by rounding noise in it.

    Statistics without a correlation (their variance is zero or unknown) take no part.
    """
    usable = np.flatnonzero(np.diag(correlation) > 0)
    if not len(usable):
        return np.ones((1, 1))
    rest = np.array(correlation[np.ix_(usable, usable)], dtype=float)
    left, columns = np.diag(rest).copy(), np.empty((len(usable), 0))
    while left.max() > 1e-10:
        pivot = np.argmax(left > left.max() * (1 - 1e-6))
        column = (rest[:, pivot] - columns @ columns[pivot]) / math.sqrt(left[pivot])
        left -= column**2
        columns = np.column_stack([columns, column])
    return columns / np.linalg.norm(columns, axis=1, keepdims=True)


def _reaches_on_circle(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reach is the cosine of the angle to the nearest row: integrate from each row half way to its neighbours."""
    angles = np.sort(np.arctan2(loadings[:, 1], loadings[:, 0]))
    half_gaps = np.diff(angles, append=angles[0] + 2 * math.pi) / 2
    # The integrand has a corner where the reach changes sign.
    lengths = np.concatenate([np.minimum(half_gaps, math.pi / 2), half_gaps - math.pi / 2])
    starts = np.repeat([0, math.pi / 2], len(angles))[lengths > 0, None]
    lengths = lengths[lengths > 0, None]
    nodes, weights = special.roots_legendre(ARC_NODES)
    return np.cos(starts + lengths * (nodes + 1) / 2).ravel(), (lengths * weights).ravel() / (2 * math.pi)


@lru_cache(maxsize=8)
def _even_directions(rank: int) -> np.ndarray:
    """Unit columns that cover a half sphere more evenly than random ones: a Kronecker sequence in normal scores."""
    steps = np.arange(DIRECTIONS) + 0.5
    points = np.vstack([0.5 + steps / (2 * DIRECTIONS), np.outer(np.sqrt(_primes(rank - 1)), steps + 0.5) % 1])
    normals = special.ndtri(points)
    return (normals / np.linalg.norm(normals, axis=0)).astype(np.float32)


def _primes(count: int) -> list[int]:
    primes: list[int] = []
    candidate = 2
    while len(primes) < count:
        if all(candidate % prime for prime in primes):
            primes.append(candidate)
        candidate += 1
    return primes


def _random_turn(rank: int, random: np.random.Generator) -> np.ndarray:
    """An orthogonal matrix, uniformly distributed."""
    orthogonal, triangle = np.linalg.qr(random.standard_normal((rank, rank)))
    return orthogonal * np.sign(np.diag(triangle))


def _merge_bins(centres: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pool the occupied stretch of a histogram into a few bins, each placed at its own mean."""
    used = np.flatnonzero(shares)
    groups = (used - used[0]) * BINS // (used[-1] - used[0] + 1)
    pooled, moments = np.bincount(groups, shares[used]), np.bincount(groups, shares[used] * centres[used])
    return moments[pooled > 0] / pooled[pooled > 0], pooled[pooled > 0]
