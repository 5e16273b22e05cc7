"""Wilcoxon's tests: of signed ranks for one sample, and of rank sums for two."""

import functools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ancova.classical.brent import brent_point
from ancova.classical.groups import quotient
from ancova.classical.samples import (
    formula_variables,
    read_samples,
)
from ancova.core.arguments import check_count, check_level, check_number, check_positive, public
from ancova.core.errors import AncovaError, quietly, warn
from ancova.core.types import Data, RowValues, Vector
from ancova.fit.alternatives import check_alternative, sided_interval, sided_p, t_p, tail_area
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.numerics.sorted_runs import is_first_of_run
from ancova.text.htest import HTest

EXACT_BELOW = 50  # R's default is the exact test for samples that are smaller
MAX_EXACT_STEPS = 1e9
MAX_EXACT_SIGNED = 1000
TOO_LARGE = "The samples are too large for the exact test. Use the normal approximation: exact=False."
NEAR = 1e-3  # of an interval's scale: how far R's stopping point may lie from the root, to be shown in its place


@public
def wilcox_test(
    x: Vector | FormulaLike | None = None,
    y: Vector | Data | None = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    exact: bool | None = None,
    correct: bool = True,
    conf_int: bool = False,
    conf_level: float = 0.95,
    tol_root: float = 1e-4,
    digits_rank: float = math.inf,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Wilcoxon's signed rank test, or for two samples the rank sum (Mann-Whitney) test: R's wilcox.test.

    Parameters
    ----------
    x : array-like or str, optional
        A sample, or a formula: "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1".
    y : array-like, DataFrame or dict, optional
        A second sample or, after a formula, its data.
    alternative : {"two.sided", "less", "greater"}
        The direction of the test.
    mu : float
        The location, or the shift between the samples, under the null hypothesis.
    paired : bool
        Whether `x` and `y` are measurements of the same units.
    exact : bool, optional
        By default the p-value is exact for samples under 50 without ties, and otherwise from the normal distribution.
    correct : bool
        Whether the normal approximation is corrected for continuity.
    conf_int : bool
        Add Hodges and Lehmann's estimate, with its interval.
    conf_level : float
        The confidence level of the interval.
    tol_root : float
        How closely the limits of an approximate interval are found.
    digits_rank : int
        Round to this many significant digits before ranking, so that rounding errors break no ties.
    formula : str, optional
        The formula, if it is not given first.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default) or "na.fail".

    Returns
    -------
    HTest
        The test.

    Examples
    --------
    >>> round(wilcox_test([1.1, 2.2, 3.3, 4.4], [0.1, 0.2, 1.5]).p_value, 4)
    0.1143
    """
    alternative, mu = check_alternative(alternative), check_number("mu", mu)
    samples = read_samples(x, y, paired, formula_variables(x, y, formula, data, subset, na_action))
    digits = None if digits_rank == math.inf else check_count("digits_rank", digits_rank)
    test = RankTest(samples.x, samples.y, correct, mu, digits).settled(exact)
    is_single, p_value = samples.y is None, test.p_value(alternative)
    letter, name = ("V", "(pseudo)median") if is_single else ("W", "difference in location")
    null = {"location" if is_single and not samples.is_paired else "location shift": mu}
    result = HTest(test.method, samples.data_name, letter, test.ranking.statistic, p_value, {}, alternative, null)
    if not conf_int:
        return result
    level, tol = check_level("conf_level", conf_level), check_positive("tol_root", tol_root)
    estimate, low, high, level = test.location(alternative, level, tol)
    return replace(
        result, conf_int=sided_interval(alternative, low, high), conf_level=level, estimates={name: estimate}
    )


class Ranking(NamedTuple):
    """The statistic with its null mean and variance, how many values were ranked, and whether any of them tie."""

    statistic: float
    mean: float
    variance: float
    size: int
    has_ties: bool

    def score(self, correction: float, alternative: str | None) -> float:
        """In standard deviations from the mean, corrected in the direction that an alternative calls for."""
        gap = self.statistic - self.mean
        direction = {"two.sided": np.sign(gap), "greater": 1, "less": -1, None: 0}[alternative]
        return quotient(gap - correction * direction, math.sqrt(self.variance))


@dataclass(frozen=True, eq=False)
class RankTest:
    """The test that x, less `shift`, is centred on zero, or lies where y does."""

    x: Array
    y: Array | None
    is_corrected: bool
    shift: float = 0
    digits: int | None = None
    is_exact: bool = False

    def settled(self, exact: bool | None) -> Self:
        """The test on sorted samples, whose ranks take a mere merge; exact if that is wanted and possible."""
        sizes = [len(sample) for sample in (self.x, self.y) if sample is not None]
        if not min(sizes):
            raise AncovaError("Not enough observations: a sample is empty.")
        test = replace(self, x=np.sort(self.x), y=None if self.y is None else np.sort(self.y))
        if not (min(test.ranking.size, max(sizes)) < EXACT_BELOW if exact is None else exact):
            return test
        obstacles = {"ties": test.ranking.has_ties, "zeroes": test.ranking.size < sum(sizes)}
        for obstacle in filter(obstacles.get, obstacles):
            warn(f"cannot compute exact p-value with {obstacle}")
        return test if any(obstacles.values()) else replace(test, is_exact=True)

    @cached_property
    def ranking(self) -> Ranking:
        """Signed ranks are those of the positive values among the sizes of the negative ones."""
        x = self.x - self.shift
        x, y = (x[x > 0], -x[x < 0][::-1]) if self.y is None else (x, self.y)
        values = np.append(x, y) if self.digits is None else _significant(np.append(x, y), self.digits)
        order, m, n = np.argsort(values, kind="stable"), len(x), len(values)
        starts = np.flatnonzero(is_first_of_run(values[order]))
        ties = np.diff(starts, append=n)
        rank_sum, tied = float(np.repeat(starts + (ties + 1) / 2, ties) @ (order < m)), ties @ (ties * ties - 1.0)
        if self.y is None:
            return Ranking(rank_sum, n * (n + 1) / 4, n * (n + 1) * (2 * n + 1) / 24 - tied / 48, n, tied > 0)
        variance = m * len(y) / 12 * max(n + 1 - tied / (n * (n - 1)), 0)
        return Ranking(rank_sum - m * (m + 1) / 2, m * len(y) / 2, variance, n, tied > 0)

    @property
    def method(self) -> str:
        kind = "signed rank" if self.y is None else "rank sum"
        ending = "exact test" if self.is_exact else "test with continuity correction" if self.is_corrected else "test"
        return f"Wilcoxon {kind} {ending}"

    @property
    def _lower_tails(self) -> Array:
        m = len(self.x)
        return _signed_rank_tails(m) if self.y is None else _rank_sum_tails(*sorted([m, len(self.y)]))

    def p_value(self, alternative: str) -> float:
        if not self.is_exact:
            return t_p(alternative, self.ranking.score(self.is_corrected / 2, alternative), math.inf)
        tails, statistic = self._lower_tails, round(self.ranking.statistic)
        return sided_p(alternative, tails[statistic], tails[-1 - statistic])

    def location(self, alternative: str, level: float, tol: float) -> tuple[float, float, float, float]:
        """Hodges and Lehmann's estimate, the outermost shifts that the test accepts, and the level that they reach."""
        if self.is_exact:
            return self._exact_location(alternative, level)
        # The test leaves out the values that equal the shift, and so must an interval that agrees with it.
        tested = replace(self, x=self.x[self.x != self.shift]) if self.y is None else self
        return tested._approximate_location(alternative, level, tol)

    def _exact_location(self, alternative: str, level: float) -> tuple[float, float, float, float]:
        x, y, tails = self.x, self.y, self._lower_tails
        shifts = (np.add.outer(x, x) / 2)[np.triu_indices(len(x))] if y is None else np.subtract.outer(x, y).ravel()
        shifts.sort()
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
        ranking_at = functools.cache(lambda shift: replace(self, shift=shift).ranking)

        def score(shift: float, corrected_for: str | None) -> float:
            return ranking_at(shift).score(self.is_corrected / 2, corrected_for)

        def crossing(target: float, corrected_for: str | None, tol: float = 1e-15 * (high - low)) -> float:
            return brent_point(lambda shift: score(shift, corrected_for) - target, low, high, tol)

        signs = {"two.sided": (1, -1), "greater": (1,), "less": (-1,)}[alternative]  # of the score at each limit
        reach = min(sign * score(low if sign > 0 else high, alternative) for sign in signs)
        level = _reached(level, alternative, reach)
        bounds = -normal_quantile(tail_area(alternative, level)) * np.array(signs)
        # The score falls in steps. Where one step is level with zero, any point of it is a root; this is its middle.
        middle = (crossing(1e-12, None) + crossing(-1e-12, None)) / 2
        roots = np.array([middle, *(crossing(bound, alternative) for bound in bounds)])
        stops = np.array([crossing(0, None, tol), *(crossing(bound, alternative, tol) for bound in bounds)])
        is_point = np.ptp(roots) < 1e-12 * (high - low)  # as where most values tie
        is_near = np.abs(stops - roots) <= NEAR * (high - low if is_point else np.ptp(roots))
        is_near[0] |= score(stops[0], None) == 0
        estimate, *limits = np.where(is_near, stops, roots).tolist()
        return estimate, limits[0], limits[-1], level


@quietly
def _significant(values: Array, digits: int) -> Array:
    """Rounded to so many significant digits, unless they are too small to be scaled."""
    decimals = digits - 1 - np.floor(np.log10(np.abs(values)))
    up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    return np.where(up < np.inf, np.rint(values * up / down) * down / up, values)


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


@functools.lru_cache(maxsize=16)
def _signed_rank_tails(n: int) -> Array:
    """P(V <= v) for each v from 0."""
    if n > MAX_EXACT_SIGNED:
        raise AncovaError(TOO_LARGE)
    ways = np.eye(1, n * (n + 1) // 2 + 1)[0]
    for rank in range(1, n + 1):
        ways[rank:] += ways[:-rank]
    return np.cumsum(ways) / 2.0**n


@functools.lru_cache(maxsize=16)
def _rank_sum_tails(m: int, n: int) -> Array:
    """P(W <= w) for each w from 0, by counting the ways in which each number of ranks reaches each sum."""
    least = m * (m + 1) // 2
    if (m + n) * m * (least + m * n) > MAX_EXACT_STEPS:
        raise AncovaError(TOO_LARGE)
    ways = np.zeros((m + 1, least + m * n + 1))
    ways[0, 0] = 1
    for rank in range(1, m + n + 1):
        ways[1:, rank:] += ways[:-1, :-rank]
    return np.cumsum(ways[m, least:]) / ways[m].sum()
