"""Tests by ranks: Wilcoxon's, Friedman's, and Fligner and Killeen's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ancova.classical.groups import chi_square_test, quotient
from ancova.classical.samples import (
    Samples,
    aligned,
    as_factor,
    check_lengths,
    formula_and_data,
    formula_variables,
    numbers,
    one_way_groups,
    read_formula,
    read_samples,
    vector_names,
)
from ancova.classical.wilcoxon import RankTest
from ancova.core.arguments import check_count, check_level, check_number, check_positive, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, NumberTable, RowValues, Vector
from ancova.fit.alternatives import check_alternative
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain
from ancova.formula.formula import FormulaLike, split_sides
from ancova.text.htest import HTest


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
    test = RankTest.of(samples.x, samples.y, exact=exact, correct=correct, shift=mu, digits=digits)
    is_single = samples.y is None
    tested = "location" if is_single and not samples.is_paired else "location shift"
    result = HTest(
        test.method, samples.data_name, "V" if is_single else "W", test.statistic, test.p_value(alternative),
        alternative=alternative, null_values={tested: mu},
    )  # fmt: skip
    if not conf_int:
        return result
    estimate, interval, level = test.location(
        alternative, check_level("conf_level", conf_level), check_positive("tol_root", tol_root)
    )
    name = "(pseudo)median" if is_single else "difference in location"
    return replace(result, conf_int=interval, conf_level=level, estimates={name: estimate})


@public
def friedman_test(
    y: Vector | NumberTable | FormulaLike | None = None,
    groups: Vector | Data | None = None,
    blocks: Vector | None = None,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Test by ranks within blocks that treatments do not differ: R's friedman.test.

    Parameters
    ----------
    y : array-like, matrix or str, optional
        The values; a table with a row for each block and a column for each treatment; or "y ~ treatment | block".
    groups : array-like, DataFrame or dict, optional
        The treatment of each value or, after a formula, its data.
    blocks : array-like, optional
        The block of each value. A block with a missing value is left out.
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
        The chi-square test, corrected for ties.

    Examples
    --------
    >>> friedman_test([[1, 2, 3], [2, 4, 5], [1, 6, 7]]).statistic
    6.0
    """
    if given := formula_and_data(y, groups, formula, data, subset, na_action):
        if blocks is not None:
            raise AncovaError('blocks goes with vectors. A formula names them itself: "response ~ treatment | block".')
        table, name = _formula_blocks(*given, subset, na_action)
    else:
        name = vector_names(y=y, groups=groups, blocks=blocks).replace(" and ", ", ", blocks is not None)
        is_wide = groups is None and blocks is None
        table = _wide_blocks(y) if is_wide else _long_blocks(y, aligned(y, groups), aligned(y, blocks))
    table = table[~np.isnan(table).any(axis=1)]
    if not len(table) or table.shape[1] < 2:
        raise AncovaError("Friedman's test needs two or more treatments, and a block in which all have a value.")
    # scipy's friedmanchisquare refuses two treatments, which R takes.
    df, ranks = table.shape[1] - 1, stats.rankdata(table, axis=1) - (table.shape[1] + 1) / 2
    statistic = quotient(df * np.square(ranks.sum(axis=0)).sum(), np.square(ranks).sum())
    return chi_square_test("Friedman rank sum test", name, "Friedman chi-squared", statistic, df)


def _formula_blocks(
    formula: object, data: object, subset: RowValues | None, na_action: str | None
) -> tuple[np.ndarray, str]:
    response, right = split_sides(formula)
    if response is None or not isinstance(right, Chain) or right.operators != ("|",):
        raise AncovaError('The formula should be of the form "response ~ treatment | block".')
    names = [deparse(part) for part in (response, *right.operands)]
    variables = read_formula("{} ~ {} + {}".format(*names), data, subset, na_action)
    if len(variables.predictors) != 2:
        raise AncovaError("The treatment and the block must be one variable each.")
    table = _long_blocks(variables.response, *variables.predictors.values())
    return table, " and ".join([names[0], *variables.predictor_names])


def _wide_blocks(y: Any) -> np.ndarray:
    if np.ndim(y) != 2:
        raise AncovaError("Give a table with a row for each block, or values with their groups and blocks.")
    return np.column_stack([numbers(f"column {name} of y", column) for name, column in pd.DataFrame(y).items()])


def _long_blocks(y: object, groups: object, blocks: object) -> np.ndarray:
    values, factors = numbers("y", y, ordinal=True), [as_factor("blocks", blocks), as_factor("groups", groups)]
    for factor in factors:
        check_lengths(values, factor.codes)
        if (factor.codes < 0).any():
            raise AncovaError("The groups and the blocks must have no missing values.")
    rows, columns = (factor.with_levels(factor.used_levels()) for factor in factors)
    shape = len(rows.levels), len(columns.levels)
    cells = rows.codes.astype(np.int64) * shape[1] + columns.codes
    if len(values) != math.prod(shape) or np.bincount(cells).max(initial=0) != 1:
        raise AncovaError(
            "This is not an unreplicated complete block design: each block needs one value for each treatment. "
            "Average any repeats, and leave out incomplete blocks; or use lmer()."
        )
    return values[np.argsort(cells)].reshape(shape)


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
    groups = one_way_groups(formula_variables(x, g, formula, data, subset, na_action), x, g)
    with np.errstate(all="ignore"):
        statistic, p_value = stats.fligner(*groups.split())
    method, name = "Fligner-Killeen test of homogeneity of variances", "Fligner-Killeen:med chi-squared"
    return HTest(method, groups.data_name, name, float(statistic), float(p_value), {"df": len(groups.levels) - 1})
