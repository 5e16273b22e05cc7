"""The arithmetic of Wilcoxon's tests: of signed ranks for one sample, and of rank sums for two."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ancova.classical.brent import brent_point
from ancova.classical.groups import midranks, quotient
from ancova.core.errors import AncovaError, warn
from ancova.fit.alternatives import sided_interval, sided_p, t_p, tail_area
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.text.rounding import signif

EXACT_BELOW = 50  # R's default is the exact test for samples that are smaller
MAX_EXACT_STEPS = 1e9
MAX_EXACT_SIGNED = 1000
NEAR = 1e-3  # of an interval's scale: how far R's stopping point may lie from the root, to be shown in its place


@dataclass(frozen=True, eq=False)
class RankTest:
    """The test that x, less `shift`, is centred on zero, or lies where y does."""

    x: Array
    y: Array | None
    shift: float
    digits: int | None
    is_corrected: bool
    is_exact: bool = False

    @classmethod
    def of(
        cls,
        x: Array,
        y: Array | None,
        *,
        exact: bool | None,
        correct: bool,
        shift: float = 0,
        digits: int | None = None,
    ) -> Self:
        sizes = [len(x)] if y is None else [len(x), len(y)]
        if not min(sizes):
            raise AncovaError("Not enough observations: a sample is empty.")
        test = cls(x, y, shift, digits, correct)
        ranks, ties = test._ranks
        if exact is None:
            exact = (len(ranks) if y is None else max(sizes)) < EXACT_BELOW
        if not exact:
            return test
        obstacles = {"ties": len(ties) < len(ranks), "zeroes": len(ranks) < sum(sizes)}
        for obstacle in filter(obstacles.get, obstacles):
            warn(f"cannot compute exact p-value with {obstacle}")
        return test if any(obstacles.values()) else replace(test, is_exact=True)

    @cached_property
    def _values(self) -> Array:
        shifted = self.x - self.shift
        values = shifted[shifted != 0] if self.y is None else np.concatenate([shifted, self.y])
        return values if self.digits is None else np.array([signif(value, self.digits) for value in values.tolist()])

    @cached_property
    def _ranks(self) -> tuple[Array, Array]:
        return midranks(np.abs(self._values) if self.y is None else self._values)

    @property
    def method(self) -> str:
        kind = "signed rank" if self.y is None else "rank sum"
        ending = "exact test" if self.is_exact else "test with continuity correction" if self.is_corrected else "test"
        return f"Wilcoxon {kind} {ending}"

    @property
    def statistic(self) -> float:
        ranks, m = self._ranks[0], len(self.x)
        return float(ranks[self._values > 0].sum() if self.y is None else ranks[:m].sum() - m * (m + 1) / 2)

    def _score(self, alternative: str | None) -> float:
        """The statistic in standard deviations from its mean, with the correction that an alternative calls for."""
        ranks, ties = self._ranks
        n, tied = len(ranks), float(np.sum(ties**3 - ties))
        if self.y is None:
            gap, variance = self.statistic - n * (n + 1) / 4, n * (n + 1) * (2 * n + 1) / 24 - tied / 48
        else:
            pairs = len(self.x) * len(self.y)
            gap, variance = self.statistic - pairs / 2, pairs / 12 * (n + 1 - tied / (n * (n - 1)))
        direction = {"two.sided": np.sign(gap), "greater": 1, "less": -1, None: 0}[alternative]
        return quotient(gap - self.is_corrected * direction / 2, math.sqrt(variance))

    @property
    def _lower_tails(self) -> Array:
        return (
            _signed_rank_tails(len(self.x)) if self.y is None else _rank_sum_tails(*sorted([len(self.x), len(self.y)]))
        )

    def p_value(self, alternative: str) -> float:
        if not self.is_exact:
            return t_p(alternative, self._score(alternative), math.inf)
        tails, statistic = self._lower_tails, round(self.statistic)
        return sided_p(alternative, tails[statistic], tails[-1 - statistic])

    def location(self, alternative: str, level: float, tol: float) -> tuple[float, tuple[float, float], float]:
        """Hodges and Lehmann's estimate, the shifts that the test does not reject, and the level that they reach."""
        if self.is_exact:
            estimate, low, high, level = self._exact_location(alternative, level)
        else:
            # The test leaves out the values that equal the shift, and so must an interval that agrees with it.
            tested = replace(self, x=self.x[self.x != self.shift]) if self.y is None else self
            estimate, low, high, level = tested._approximate_location(alternative, level, tol)
        return estimate, sided_interval(alternative, low, high), level

    def _exact_location(self, alternative: str, level: float) -> tuple[float, float, float, float]:
        x, y, tails = self.x, self.y, self._lower_tails
        shifts = np.sort(
            (np.add.outer(x, x) / 2)[np.triu_indices(len(x))] if y is None else np.subtract.outer(x, y), None
        )
        area = tail_area(alternative, level)
        rank = max(int(np.searchsorted(tails, area * (1 - 1e-12))), 1)
        if tails[rank - 1] > area * (1 + 1e-12):
            warn("requested conf.level not achievable")
            level = 1 - (1 - level) * tails[0] / area
        return float(np.median(shifts)), shifts[rank - 1], shifts[-rank], level

    def _approximate_location(self, alternative: str, level: float, tol: float) -> tuple[float, float, float, float]:
        x, y = self.x, np.zeros(1) if self.y is None else self.y
        if not len(x) or np.ptp(x) == np.ptp(y) == 0:
            raise AncovaError("The values do not vary, so there is no interval. Leave out conf_int.")
        low, high = float(x.min() - y.max()), float(x.max() - y.min())

        @functools.cache
        def score(shift: float, corrected_for: str | None) -> float:
            return replace(self, shift=shift)._score(corrected_for)

        def crossing(target: float, corrected_for: str | None, tol: float = 1e-15 * (high - low)) -> float:
            return brent_point(lambda shift: score(shift, corrected_for) - target, low, high, tol)

        is_needed = [True, alternative != "less", alternative != "greater"]
        reach = min(itertools.compress((score(low, alternative), -score(high, alternative)), is_needed[1:]))
        level = _reached(level, alternative, reach)
        bound = -float(normal_quantile(tail_area(alternative, level)))
        targets = [(0.0, None), *((side * bound, alternative) for side in (1, -1))]
        # The score falls in steps. Where one step is level with zero, any point of it is a root; this is its middle.
        roots = np.array([(crossing(1e-12, None) + crossing(-1e-12, None)) / 2] * 3)
        stops = roots.copy()
        for position in np.flatnonzero(is_needed):
            stops[position] = crossing(*targets[position], tol)
            if position:
                roots[position] = crossing(*targets[position])
        is_point = np.ptp(roots) < 1e-12 * (high - low)  # as where most values tie
        is_near = np.abs(stops - roots) <= NEAR * (high - low if is_point else np.ptp(roots))
        is_near[0] |= score(stops[0], None) == 0
        estimate, lower, upper = np.where(is_near, stops, roots).tolist()
        return estimate, lower, upper, level


def _reached(wanted: float, alternative: str, reach: float) -> float:
    """The level, with its risk doubled until its quantile lies within the reach of the score."""
    level = wanted
    while not abs(normal_quantile(tail_area(alternative, level))) < reach:
        level = 1 - 2 * (1 - level)
        if level <= 0:
            raise AncovaError("These data are too few, or too tied, for an interval. Leave out conf_int.")
    if level < wanted:
        warn("requested conf.level not achievable")
    return level


def _too_large() -> AncovaError:
    return AncovaError("The samples are too large for the exact test. Use the normal approximation: exact=False.")


@functools.lru_cache(maxsize=16)
def _signed_rank_tails(n: int) -> Array:
    """P(V <= v) for each v from 0."""
    if n > MAX_EXACT_SIGNED:
        raise _too_large()
    ways = np.eye(1, n * (n + 1) // 2 + 1)[0]
    for rank in range(1, n + 1):
        ways[rank:] += ways[:-rank]
    return np.cumsum(ways) / 2.0**n


@functools.lru_cache(maxsize=16)
def _rank_sum_tails(m: int, n: int) -> Array:
    """P(W <= w) for each w from 0, by counting the ways in which each number of ranks reaches each sum."""
    least = m * (m + 1) // 2
    if (m + n) * m * (least + m * n) > MAX_EXACT_STEPS:
        raise _too_large()
    ways = np.zeros((m + 1, least + m * n + 1))
    ways[0, 0] = 1
    for rank in range(1, m + n + 1):
        ways[1:, rank:] += ways[:-1, :-rank]
    return np.cumsum(ways[m, least:]) / ways[m].sum()
