"""Tests of proportions: the exact binomial test, and the chi-square test of one or several."""

import math
from dataclasses import replace

import numpy as np
from scipy import special, stats

from ancova.classical.chi_square import gaps_between, pearson_statistic
from ancova.classical.counts import counts_of, warn_if_sparse
from ancova.classical.groups import chi_square_test
from ancova.classical.samples import aligned, vector_names
from ancova.core.arguments import check_level, check_number, finite_numbers, public
from ancova.core.errors import AncovaError
from ancova.core.types import Numbers, NumberTable
from ancova.fit.alternatives import check_alternative, t_p, tail_area
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.text.htest import HTest
from ancova.text.numbers import format_number


def _successes_and_trials(x: Numbers | NumberTable, n: Numbers | None) -> tuple[Array, Array]:
    counts = counts_of("x", x)
    if n is None:
        if counts.ndim > 2 or counts.shape[-1] != 2:
            raise AncovaError("Give the successes x and the trials n, or two columns of successes and failures.")
        successes, trials = np.atleast_2d(counts)[:, 0], np.atleast_2d(counts).sum(axis=1)
    else:
        successes, trials = counts, counts_of("n", aligned(x, n))
    if successes.ndim > 1 or successes.shape != trials.shape:
        raise AncovaError("x and n must be vectors of the same length.")
    if not trials.all() or (successes > trials).any():
        raise AncovaError("Each count of trials must be positive, and at least that of the successes.")
    return successes, trials


def _within(alternative: str, low: float, high: float, floor: float) -> tuple[float, float]:
    return floor if alternative == "less" else max(low, floor), 1.0 if alternative == "greater" else min(high, 1.0)


@public
def binom_test(
    x: Numbers, n: int | None = None, p: float = 0.5, alternative: str = "two.sided", conf_level: float = 0.95
) -> HTest:
    """The exact test of a probability of success: R's binom.test.

    Parameters
    ----------
    x : int or pair of int
        The count of successes, or those of successes and failures.
    n : int, optional
        The count of trials.
    p : float
        The probability under the null hypothesis.
    alternative : {"two.sided", "less", "greater"}
        The direction of the test.
    conf_level : float
        The confidence level of the interval.

    Returns
    -------
    HTest
        The test, with Clopper and Pearson's interval.

    Examples
    --------
    >>> round(binom_test(682, 925, p=0.75).p_value, 4)
    0.3825
    """
    alternative, level = check_alternative(alternative), check_level("conf_level", conf_level)
    counts, totals = _successes_and_trials(x, n)
    if len(counts) > 1 or not 0 <= check_number("p", p) <= 1:
        raise AncovaError("The binomial test takes one count of successes, and a probability p from 0 to 1.")
    k, trials, area = int(counts[0]), int(totals[0]), tail_area(alternative, level)
    # scipy's own interval is found by a search, which loses the digits of a very small limit.
    low = float(special.betaincinv(k, trials - k + 1, area)) if k else 0.0
    high = float(special.betainccinv(k + 1, trials - k, area)) if k < trials else 1.0
    size = {"number of trials": trials}
    p_value = float(stats.binomtest(k, trials, p, alternative.replace(".", "-")).pvalue)
    tested, interval = "probability of success", _within(alternative, low, high, 0.0)
    test = HTest("Exact binomial test", vector_names(x=x, n=n), "number of successes", k, p_value, size, alternative)
    return replace(test, null_values={tested: p}, conf_int=interval, conf_level=level, estimates={tested: k / trials})


@public
def prop_test(
    x: Numbers | NumberTable,
    n: Numbers | None = None,
    p: Numbers | None = None,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
    correct: bool = True,
) -> HTest:
    """Test that proportions are equal, or have given values: R's prop.test.

    Parameters
    ----------
    x : int, array-like or matrix
        The successes of each group, or a table with columns of successes and failures.
    n : int or array-like, optional
        The trials of each group.
    p : float or array-like, optional
        Each group's probability under the null hypothesis. For one group the default is 0.5.
    alternative : {"two.sided", "less", "greater"}
        The direction, for one proportion or the difference of two.
    conf_level : float
        The confidence level of the interval.
    correct : bool
        Apply Yates' correction, where there are at most two groups.

    Returns
    -------
    HTest
        The test, with Wilson's interval for one proportion or Wald's for the difference of two.

    Examples
    --------
    >>> round(prop_test([15, 25], [50, 50]).p_value, 5)
    0.06619
    """
    alternative, level = check_alternative(alternative), check_level("conf_level", conf_level)
    successes, trials = _successes_and_trials(x, n)
    k, shares, name = len(trials), successes / trials, vector_names(x=x, n=n).replace(" and ", " out of ", 1)
    p = 0.5 if p is None and k == 1 else p
    null = np.full(k, successes.sum() / trials.sum()) if p is None else finite_numbers(aligned(x, p))
    if null is None or null.shape != (k,) or not ((null > 0) & (null < 1)).all():
        cause = f"p must hold {k} probabilities" if p is not None else "The overall proportion must be"
        raise AncovaError(f"{cause} between 0 and 1, and at neither end.")
    has_direction = k == 1 or (k == 2 and p is None)
    if alternative != "two.sided" and not has_direction:
        raise AncovaError("A one-sided test needs one proportion, or two without p.")
    expected = trials * np.array([null, 1 - null])
    gaps = gaps_between(np.array([successes, trials - successes]), expected)
    correction = min(0.5, abs(gaps[0, 0]) if has_direction else 0.5) if correct and k <= 2 else 0.0
    warn_if_sparse(expected)
    statistic, df = pearson_statistic(gaps, expected, correction), k - (p is None)
    names = ["p"] if k == 1 else [f"prop {number + 1}" for number in range(k)]
    if p is not None:
        shown = format_number(null[0]) if k == 1 else vector_names(p=p)
        name += f", null {'probability' if k == 1 else 'probabilities'} {shown}"
    kind = "proportions test" if k == 1 else f"test for {'equality of' if p is None else 'given'} proportions"
    method = f"{k}-sample {kind} {'with' if correction else 'without'} continuity correction"
    nulls, estimates = {} if p is None else dict(zip(names, null.tolist())), dict(zip(names, shares.tolist()))
    test = chi_square_test(method, name, "X-squared", statistic, df)
    test = replace(test, alternative=alternative, null_values=nulls, estimates=estimates)
    if not has_direction:
        return test
    z, shift = -float(normal_quantile(tail_area(alternative, level))), correction * np.sum(1 / trials)
    if k == 1:
        low, high = (_wilson_limit(shares[0] + side * shift, trials[0], side * z) for side in (-1, 1))
    else:
        margin = z * math.sqrt(np.sum(shares * (1 - shares) / trials)) + shift
        low, high = shares[0] - shares[1] - margin, shares[0] - shares[1] + margin
    p_value = t_p(alternative, math.copysign(math.sqrt(statistic), gaps[0, 0]), math.inf)
    return replace(test, p_value=p_value, conf_int=_within(alternative, low, high, 1.0 - k), conf_level=level)


def _wilson_limit(share: float, n: float, z: float) -> float:
    if (z < 0 and share <= 0) or (z > 0 and share >= 1):
        return float(z > 0)
    return (share + z**2 / (2 * n) + z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)) / (1 + z**2 / n)
