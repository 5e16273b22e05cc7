"""Tests that variances are equal."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ancova.classical.groups import Groups, chi_square_test, quotient
from ancova.classical.samples import (
    Samples,
    Variables,
    formula_variables,
    one_way_groups,
    sample,
    vector_groups,
    vector_names,
)
from ancova.core.arguments import check_level, check_number, match_choice, public
from ancova.core.errors import AncovaError, listing, warn
from ancova.core.types import Data, RowValues, Vector
from ancova.design.columns import to_value
from ancova.design.values import Factor
from ancova.fit.alternatives import check_alternative, sided_interval, sided_p, tail_area
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import f_critical, f_lower_tail
from ancova.text.anova_table import LeveneTable
from ancova.text.htest import HTest
from ancova.text.numbers import format_number, undefined_if_nan

CENTRES: dict[str, Callable[..., Any]] = {"median": np.median, "mean": np.mean}
# Two values lie equally far from their centre, so groups of two leave only rounding noise within groups.
PERFECT_FIT = 1e-10


@public
def var_test(
    x: Vector | Fit | FormulaLike | None = None,
    y: Vector | Fit | Data | None = None,
    ratio: float = 1,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Compare two variances by F: R's var.test.

    Parameters
    ----------
    x : array-like, fit or str, optional
        A sample, an lm fit, or a formula "y ~ group".
    y : array-like, fit, DataFrame or dict, optional
        The second sample or fit or, after a formula, its data.
    ratio : float, default 1
        The ratio of the variances under the null hypothesis.
    alternative : str, default "two.sided"
        "two.sided", "less" or "greater".
    conf_level : float, default 0.95
        The confidence level of the interval.
    formula : str, optional
        Such as "y ~ group", in place of the vectors.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".

    Returns
    -------
    HTest
        The test, with the ratio and its interval.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(var_test("len ~ supp", load_dataset("ToothGrowth")).estimate, 4)
    0.6386
    """
    alternative, conf_level = check_alternative(alternative), check_level("conf_level", conf_level)
    if check_number("ratio", ratio) <= 0:
        raise AncovaError(f"ratio must be a single positive number, not {ratio}.")
    variables = formula_variables(x, y, formula, data, subset, na_action)
    if variables is None:
        data_name = vector_names(x=x, y=y)
    else:
        groups = variables.two_groups()
        (x, y), data_name = groups.split(), groups.data_name
    (x_variance, x_df), (y_variance, y_df) = _variance("x", x), _variance("y", y)
    estimate, area = quotient(x_variance, y_variance), tail_area(alternative, conf_level)
    f, dfs, tested = undefined_if_nan(estimate / ratio), {"num df": x_df, "denom df": y_df}, "ratio of variances"
    lower = float(f_lower_tail(f, x_df, y_df))
    p_value = sided_p(alternative, lower, 1 - lower)  # as in R, whose printed digits near 1e-16 show this subtraction
    low, high = estimate / f_critical(area, x_df, y_df), estimate * f_critical(area, y_df, x_df)
    interval = sided_interval(alternative, undefined_if_nan(low), undefined_if_nan(high), floor=0)
    test = HTest("F test to compare two variances", data_name, "F", f, p_value, dfs, alternative, {tested: ratio})
    return replace(test, conf_int=interval, conf_level=conf_level, estimates={tested: estimate})


def _variance(name: str, source: Any) -> tuple[float, int]:
    if isinstance(source, LeastSquaresFit):
        squares, df = source.deviance, source.df_residual
    else:
        values = sample(name, source)
        squares, df = float(values.var()) * len(values) if len(values) else 0, len(values) - 1
    if df < 1:
        raise AncovaError(f"Not enough '{name}' observations to estimate a variance.")
    return squares / df, df


@public
def bartlett_test(
    x: Vector | Samples | FormulaLike | None = None,
    g: Vector | Data | None = None,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Test that normal groups have equal variances: R's bartlett.test.

    Parameters
    ----------
    x : array-like, list of them or str, optional
        The values, a list of samples, or a formula "y ~ group".
    g : array-like, DataFrame or dict, optional
        The group of each value or, after a formula, its data.
    formula : str, optional
        Such as "y ~ group", in place of the vectors.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".

    Returns
    -------
    HTest
        The chi-square test.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(bartlett_test("weight ~ group", load_dataset("PlantGrowth")).p_value, 4)
    0.2371
    """
    groups = one_way_groups(formula_variables(x, g, formula, data, subset, na_action), x, g)
    variances, dfs, df = groups.variances(), groups.counts - 1, len(groups.levels) - 1
    correction = 1 + (np.sum(1 / dfs) - 1 / groups.df_within) / (3 * df)
    with np.errstate(divide="ignore", invalid="ignore"):  # a group without variation makes the statistic infinite
        statistic = undefined_if_nan(float(dfs @ np.log(groups.pooled_variance() / variances) / correction))
    title = "Bartlett test of homogeneity of variances"
    return chi_square_test(title, groups.data_name, "Bartlett's K-squared", statistic, df)


@public
def fligner_test(
    x: Vector | Samples | FormulaLike | None = None,
    g: Vector | Data | None = None,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Test by ranks that groups have equal variances: R's fligner.test.

    Parameters
    ----------
    x : array-like, list of them or str, optional
        The values, a list of samples, or a formula "y ~ group".
    g : array-like, DataFrame or dict, optional
        The group of each value or, after a formula, its data.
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
        The chi-square test.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(fligner_test("breaks ~ tension", load_dataset("warpbreaks")).p_value, 4)
    0.1422
    """
    from scipy.stats import fligner  # noqa: PLC0415

    groups = one_way_groups(formula_variables(x, g, formula, data, subset, na_action), x, g)
    with np.errstate(all="ignore"):
        statistic, p_value = fligner(*groups.split())
    method, name = "Fligner-Killeen test of homogeneity of variances", "Fligner-Killeen:med chi-squared"
    return HTest(method, groups.data_name, name, float(statistic), float(p_value), {"df": len(groups.levels) - 1})


@public
def leveneTest(
    y: Vector | FormulaLike | Fit,
    group: Vector | Data | None = None,
    center: str | Callable[[np.ndarray], float] = np.median,
    *,
    trim: float | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> LeveneTable:
    """Test that groups have equal variances, normal or not: car's leveneTest.

    Parameters
    ----------
    y : array-like, str or fit
        The values, a formula of crossed factors, or a fit of such a formula.
    group : array-like, DataFrame or dict, optional
        The group of each value or, after a formula, its data.
    center : str or function, default np.median
        The centre of a group: "median", "mean", or a function of its values.
    trim : float, optional
        The share of values cut from each end, with `center="mean"`.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".

    Returns
    -------
    LeveneTable
        The F test of the values' distances from their centres.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> leveneTest("weight ~ group", load_dataset("PlantGrowth"))
    Levene's Test for Homogeneity of Variance (center = median)
          Df F value Pr(>F)
    group  2  1.1192 0.3412
          27
    """
    centre_of, label = _centre(center, trim)
    variables = formula_variables(y, group, None, data, subset, na_action)
    if isinstance(y, Fit):
        if group is not None:
            raise AncovaError("A fit brings its own groups. To choose others, pass residuals(fit) and the groups.")
        frame = y.rows.in_memory("leveneTest")
        variables = Variables(y.formula, frame.response, frame.variables)
    if variables is not None:
        groups = _crossed_groups(variables)
    else:
        groups = vector_groups(y, group)
        if not isinstance(to_value(group), Factor):
            warn(f"{vector_names(group=group)} coerced to factor.")
    centres = np.array([check_number("What center returns", centre_of(values)) for values in groups.split()])
    distances = replace(groups, values=np.abs(groups.values - centres[groups.codes]))
    if distances.squares.sum() < PERFECT_FIT * distances.squares_between:
        raise AncovaError(
            "Levene's test has no error to test against: within each group, all values lie equally far from the "
            "centre, as two values always do. Use bartlett_test(), or larger groups."
        )
    (f, p_value), dfs = distances.f_test(), [len(groups.levels) - 1, groups.df_within]
    columns = {"Df": dfs, "F value": [f, np.nan], "Pr(>F)": [undefined_if_nan(p_value), np.nan]}
    return LeveneTable([f"Levene's Test for Homogeneity of Variance (center = {label})"], ["group", " "], columns)


def _centre(center: str | Callable[..., Any], trim: float | None) -> tuple[Callable[..., Any], str]:
    """The function that finds a group's centre, and what R's heading calls it."""
    if callable(center):
        function, label = center, getattr(center, "__name__", "function")
    else:
        name = match_choice("center", center, CENTRES)
        function, label = CENTRES[name], f'"{name}"'
    if trim is None:
        return function, label
    if function is not np.mean or not 0 <= check_number("trim", trim) < 0.5:
        raise AncovaError('trim must be at least 0 and under 0.5, and goes with center="mean".')
    from scipy.stats import trim_mean  # noqa: PLC0415

    return lambda values: trim_mean(values, trim), f"{label}: {format_number(trim, 15)}"


def _crossed_groups(variables: Variables) -> Groups:
    if numeric := [label for label, value in variables.predictors.items() if not isinstance(value, Factor)]:
        raise AncovaError(
            f"Levene's test is not appropriate with quantitative explanatory variables: {listing(numeric)}. Wrap group "
            "codes in factor(); with a true covariate, use leveneTest(residuals(fit), group)."
        )
    if variables.predictors and all(len(term) < len(variables.predictors) for term in variables.formula.terms):
        raise AncovaError(f"The model must be a completely crossed formula: {' * '.join(variables.predictors)}.")
    return variables.groups(crossed=True).several()
