"""The power to compare two means, or two proportions."""

import math

import numpy as np

from ancova.core.arguments import check_positive, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Numbers
from ancova.fit.alternatives import check_alternative
from ancova.numerics.distributions import normal_quantile, normal_tail
from ancova.power.calculation import Domain, PowerCalculation, effect_size, solved
from ancova.power.curves import f_power, t_power

EACH_GROUP = "n is number in *each* group"
# The title, the count of samples and the note of each design.
DESIGNS = {
    "two.sample": ("Two-sample t test", 2, EACH_GROUP),
    "one.sample": ("One-sample t test", 1, None),
    "paired": ("Paired t test", 1, "n is number of *pairs*"),
}
SIDES = {"two.sided": 2, "one.sided": 1}
COHENS_D = 0.2, 0.5, 0.8
DIFFERENCE = {"delta": Domain(-math.inf, search=(0, math.inf))}
PROPORTIONS = {"p1": Domain(0, 1, search=("p2", 0), has_ends=True), "p2": Domain(0, 1, search=("p1", 1), has_ends=True)}


def _power_of_t(n: float, d: float, sig_level: float, samples: int, sides: int, *, strict: bool) -> float:
    noncentrality, df = d * math.sqrt(n / samples), samples * (n - 1)
    if sides == 1:
        return float(t_power(noncentrality, df, sig_level))
    if strict:
        return float(f_power(noncentrality**2, 1, df, sig_level))
    return float(t_power(abs(noncentrality), df, sig_level / 2))


@public
def power_t_test(
    n: Numbers | None = None,
    delta: Numbers | None = None,
    sd: Numbers | None = 1,
    sig_level: Numbers | None = 0.05,
    power: Numbers | None = None,
    type: str = "two.sample",
    alternative: str = "two.sided",
    strict: bool = False,
    tol: float = 1e-4,
) -> PowerCalculation:
    """The power of a t test, or the sample size or difference that gives a power.

    The one quantity that is None is solved for. The others may be lists, which give an answer for each entry.

    Parameters
    ----------
    n : float, optional
        The size of each group, or the count of pairs.
    delta : float, optional
        The true difference of the means.
    sd : float or None
        The standard deviation; for pairs, that of their differences.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.
    type : {"two.sample", "one.sample", "paired"}
        The design.
    alternative : {"two.sided", "one.sided"}
        The sides of the test.
    strict : bool
        In a two-sided test, also count rejections in the wrong direction.
    tol : float
        The most that a solution may be off. It is found to 13 digits even where this allows less.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(power_t_test(delta=1, power=0.9).n, 2)
    22.02
    """
    type, alternative = match_choice("type", type, DESIGNS), match_choice("alternative", alternative, SIDES)
    (title, samples, note), sides = DESIGNS[type], SIDES[alternative]
    check_positive("tol", tol)

    def power_of(n: float, delta: float, sd: float, sig_level: float) -> float:
        return _power_of_t(n, delta / sd, sig_level, samples, sides, strict=strict)

    values = solved(power_of, DIFFERENCE, n=n, delta=delta, sd=sd, sig_level=sig_level, power=power)
    if sides == 2:
        values["delta"] = abs(values["delta"])
    if type == "paired":
        note = f"{note}, sd is std.dev. of *differences* within pairs"
    return PowerCalculation(title, values | {"alternative": alternative}, note)


@public
def pwr_t_test(
    n: Numbers | None = None,
    d: Numbers | str | None = None,
    sig_level: Numbers | None = 0.05,
    power: Numbers | None = None,
    type: str = "two.sample",
    alternative: str = "two.sided",
) -> PowerCalculation:
    """The power of a t test in terms of Cohen's d, as in R's pwr package.

    The one quantity that is None is solved for. The others may be lists, which give an answer for each entry.

    Parameters
    ----------
    n : float, optional
        The size of each group, or the count of pairs.
    d : float or {"small", "medium", "large"}, optional
        The difference of the means over the standard deviation. The words stand for 0.2, 0.5 and 0.8.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.
    type : {"two.sample", "one.sample", "paired"}
        The design.
    alternative : {"two.sided", "less", "greater"}
        The direction of the test. "less" has power against a negative d.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(pwr_t_test(n=40, d=0.5).power, 3)
    0.598
    """
    title, samples, note = DESIGNS[match_choice("type", type, DESIGNS)]
    alternative = check_alternative(alternative)
    sides, sign = 2 if alternative == "two.sided" else 1, -1 if alternative == "less" else 1

    def power_of(n: float, d: float, sig_level: float) -> float:
        return _power_of_t(n, sign * d, sig_level, samples, sides, strict=True)

    directed = {"d": Domain(-math.inf, search=(0, sign * math.inf))}
    values = solved(power_of, directed, n=n, d=effect_size(d, COHENS_D), sig_level=sig_level, power=power)
    if sides == 2:
        values["d"] = abs(values["d"])
    return PowerCalculation(title, values | {"alternative": alternative}, note)


@public
def power_prop_test(
    n: Numbers | None = None,
    p1: Numbers | None = None,
    p2: Numbers | None = None,
    sig_level: Numbers | None = 0.05,
    power: Numbers | None = None,
    alternative: str = "two.sided",
    strict: bool = False,
    tol: float = 1e-4,
) -> PowerCalculation:
    """The power to compare two proportions, by the normal approximation.

    The one quantity that is None is solved for. The others may be lists, which give an answer for each entry.

    Parameters
    ----------
    n : float, optional
        The size of each group.
    p1, p2 : float, optional
        The true proportions. If one is solved for, `p1` is the lower.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.
    alternative : {"two.sided", "one.sided"}
        The sides of the test.
    strict : bool
        In a two-sided test, also count rejections in the wrong direction.
    tol : float
        The most that a solution may be off. It is found to 13 digits even where this allows less.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(power_prop_test(p1=0.5, p2=0.75, power=0.9).n, 1)
    76.7
    """
    alternative = match_choice("alternative", alternative, SIDES)
    sides = SIDES[alternative]

    def power_of(n: float, p1: float, p2: float, sig_level: float) -> float:
        if p1 in (0, 1) and p2 in (0, 1):
            raise AncovaError("With both proportions at 0 or 1 nothing varies, so the test has no power to find.")
        mean, shift = (p1 + p2) / 2, math.sqrt(n) * abs(p1 - p2)
        bound = -normal_quantile(sig_level / sides) * math.sqrt(2 * mean * (1 - mean))
        gaps = [bound - shift, bound + shift] if strict and sides == 2 else [bound - shift]
        return float(np.sum(normal_tail(np.array(gaps) / math.sqrt(p1 * (1 - p1) + p2 * (1 - p2)))))

    check_positive("tol", tol)
    values = solved(power_of, PROPORTIONS | {"n": Domain(0)}, n=n, p1=p1, p2=p2, sig_level=sig_level, power=power)
    return PowerCalculation("Two-sample comparison of proportions", values | {"alternative": alternative}, EACH_GROUP)
