"""The power of F tests: in the analysis of variance, in regression, and in the analysis of covariance."""

from typing import Any

import numpy as np
from scipy import special

from ancova.core.arguments import check_count, finite_numbers, public
from ancova.core.errors import AncovaError
from ancova.core.types import Numbers, Vector
from ancova.power.calculation import Domain, PowerCalculation, effect_size, solved
from ancova.power.curves import f_power

ONE_WAY = "Balanced one-way analysis of variance"
EACH_GROUP = "n is number in each group"
COHENS_F = 0.1, 0.25, 0.4
COHENS_F2 = 0.02, 0.15, 0.35
QUADRATURE_POINTS = 150


@public
def power_anova_test(
    groups: Numbers | None = None,
    n: Numbers | None = None,
    between_var: Numbers | None = None,
    within_var: Numbers | None = None,
    sig_level: Numbers | None = 0.05,
    power: Numbers | None = None,
) -> PowerCalculation:
    """The power of a balanced one-way analysis of variance.

    The one quantity that is None is solved for. The others may be lists, which give an answer for each entry.

    Parameters
    ----------
    groups : float, optional
        The count of groups.
    n : float, optional
        The size of each.
    between_var : float, optional
        The variance of the groups' true means, with `groups - 1` as its divisor.
    within_var : float, optional
        The variance within a group.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(power_anova_test(groups=4, n=5, between_var=1, within_var=3).power, 4)
    0.3536
    """

    def power_of(groups: float, n: float, between_var: float, within_var: float, sig_level: float) -> float:
        return float(f_power((groups - 1) * n * between_var / within_var, groups - 1, groups * (n - 1), sig_level))

    design: dict[str, Any] = {"groups": groups, "n": n, "between_var": between_var, "within_var": within_var}
    return PowerCalculation(ONE_WAY, solved(power_of, **design, sig_level=sig_level, power=power), EACH_GROUP)


@public
def pwr_anova_test(
    k: Numbers | None = None,
    n: Numbers | None = None,
    f: Numbers | str | None = None,
    sig_level: Numbers | None = 0.05,
    power: Numbers | None = None,
) -> PowerCalculation:
    """The power of a balanced one-way analysis of variance in terms of Cohen's f, as in R's pwr package.

    The one quantity that is None is solved for. The others may be lists, which give an answer for each entry.

    Parameters
    ----------
    k : float, optional
        The count of groups.
    n : float, optional
        The size of each.
    f : float or {"small", "medium", "large"}, optional
        The standard deviation of the true means over that within a group. The words stand for 0.1, 0.25 and 0.4.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(pwr_anova_test(k=3, n=25, f=0.3).power, 3)
    0.619
    """

    def power_of(k: float, n: float, f: float, sig_level: float) -> float:
        return float(f_power(k * n * f**2, k - 1, k * (n - 1), sig_level))

    values = solved(power_of, k=k, n=n, f=effect_size(f, COHENS_F), sig_level=sig_level, power=power)
    return PowerCalculation(ONE_WAY, values, EACH_GROUP)


@public
def pwr_f2_test(
    u: Numbers | None = None,
    v: Numbers | None = None,
    f2: Numbers | str | None = None,
    sig_level: Numbers | None = 0.05,
    power: Numbers | None = None,
) -> PowerCalculation:
    """The power of an F test in a regression, as in R's pwr package.

    The one quantity that is None is solved for. The others may be lists, which give an answer for each entry.

    Parameters
    ----------
    u, v : float, optional
        The degrees of freedom of the numerator and of the denominator.
    f2 : float or {"small", "medium", "large"}, optional
        The variance that the tested terms explain, over what is left. The words stand for 0.02, 0.15 and 0.35.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(pwr_f2_test(u=2, v=57, f2=0.15).power, 3)
    0.747
    """

    def power_of(u: float, v: float, f2: float, sig_level: float) -> float:
        return float(f_power(f2 * (u + v + 1), u, v, sig_level))

    values = solved(power_of, u=u, v=v, f2=effect_size(f2, COHENS_F2), sig_level=sig_level, power=power)
    return PowerCalculation("Multiple regression", values)


@public
def power_ancova(
    n: Numbers | None = None,
    mu: Vector | None = None,
    var: float | None = 1,
    nr_covs: int = 1,
    sig_level: float | None = 0.05,
    power: float | None = None,
) -> PowerCalculation:
    """The power of the test of groups in an analysis of covariance, exact for random normal covariates.

    The one of `n`, `var`, `sig_level` and `power` that is None is solved for.

    Parameters
    ----------
    n : float or list of float, optional
        The size of each group: one for all, or one for each.
    mu : list of float
        The groups' true adjusted means.
    var : float or None
        The residual variance, which the covariates leave unexplained.
    nr_covs : int
        The count of covariates. They have the same distribution in every group, as in a randomized study.
    sig_level : float or None
        The significance level.
    power : float, optional
        The chance of a significant result.

    Returns
    -------
    PowerCalculation
        It has each quantity as an attribute.

    Examples
    --------
    >>> round(power_ancova(n=8, mu=[0, 0.5, 1.5], var=1, nr_covs=6).power, 5)
    0.55172
    """
    means, covariates = finite_numbers(mu), check_count("nr_covs", nr_covs, 0)
    if means is None or means.ndim > 1 or len(means) < 2:
        raise AncovaError(f"mu must list the means of two or more groups, as in [0, 0.5], not {mu!r}.")
    groups, sizes = len(means), finite_numbers(1 if n is None else n)
    if sizes is None or sizes.shape not in ((1,), (groups,)) or sizes.min() < 1:
        raise AncovaError(f"n must be one size for all groups, or one for each of the {groups}, not {n!r}.")
    if not all(value is None or np.isscalar(value) for value in (var, sig_level, power)):
        raise AncovaError("var, sig_level and power must each be one number, or None.")
    shares = np.broadcast_to(sizes, groups) / sizes.mean() / groups
    spread = shares @ np.square(means - shares @ means)
    scores, weights = special.roots_hermitenorm(QUADRATURE_POINTS)

    def power_of(n: float, var: float, sig_level: float) -> float:
        """By chance the covariates take up a share of the groups' differences, and leave one that is Beta."""
        total, chances = groups * n, special.ndtr(scores)
        left = special.betaincinv((total - 1 - covariates) / 2, covariates / 2, chances) if covariates else 1
        powers = f_power(total * spread / var * left, groups - 1, total - groups - covariates, sig_level)
        return float(np.sum(weights * powers) / weights.sum())

    size, least = None if n is None else float(sizes.mean()), 1 + covariates / groups
    found = solved(power_of, {"n": Domain(least)}, n=size, var=var, sig_level=sig_level, power=power)
    size, var, sig_level, power = found.values()
    design = {"n": sizes if len(sizes) > 1 else size, "mu": means, "var": var, "nr_covs": covariates}
    return PowerCalculation("Analysis of covariance", design | {"sig_level": sig_level, "power": power}, EACH_GROUP)
