"""Tests that several groups have the same centre."""

from dataclasses import replace

import numpy as np

from ancova.classical.groups import Groups, chi_square_test, midranks, quotient
from ancova.classical.samples import Samples, formula_variables, one_way_groups, read_formula
from ancova.core.arguments import public
from ancova.core.types import Data, RowValues, Vector
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import f_tail
from ancova.text.htest import HTest
from ancova.text.numbers import undefined_if_nan


@public
def oneway_test(
    formula: FormulaLike,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
    var_equal: bool = False,
) -> HTest:
    """Test that groups have equal means, by default with Welch's allowance for unequal variances: R's oneway.test.

    Parameters
    ----------
    formula : str
        Such as "y ~ group". Several factors are crossed.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default), "na.exclude" or "na.fail".
    var_equal : bool, default False
        Whether to pool the variances, as an analysis of variance does.

    Returns
    -------
    HTest
        The F test.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(oneway_test("weight ~ group", load_dataset("PlantGrowth")).p_value, 5)
    0.01739
    """
    variables = read_formula(formula, data, subset, na_action)
    groups = variables.groups(crossed=True).several()
    method, df = "One-way analysis of means", len(groups.levels) - 1
    method += "" if var_equal else " (not assuming equal variances)"
    f, df_error = (groups.f_test()[0], float(groups.df_within)) if var_equal else _welch_f(groups)
    data_name = f"{variables.formula.response_label} and {deparse(variables.formula.right)}"
    return HTest(method, data_name, "F", f, float(f_tail(f, df, df_error)), {"num df": df, "denom df": df_error})


def _welch_f(groups: Groups) -> tuple[float, float]:
    k = len(groups.levels)
    with np.errstate(divide="ignore", invalid="ignore"):  # a group without variation leaves the test undefined
        weights = groups.counts / groups.variances()
        shares = weights / weights.sum()
        unevenness = np.sum((1 - shares) ** 2 / (groups.counts - 1)) / (k * k - 1)
        f = weights @ (groups.means - shares @ groups.means) ** 2 / (k - 1) / (1 + 2 * (k - 2) * unevenness)
    return undefined_if_nan(float(f)), undefined_if_nan(float(1 / (3 * unevenness)))


@public
def kruskal_test(
    x: Vector | Samples | FormulaLike | None = None,
    g: Vector | Data | None = None,
    *,
    formula: FormulaLike | None = None,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
) -> HTest:
    """Test by ranks that groups have the same location: R's kruskal.test.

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
        The chi-square test, corrected for ties.

    Examples
    --------
    >>> round(kruskal_test([[1, 3, 2], [6, 4, 5]]).statistic, 4)
    3.8571
    """
    groups = one_way_groups(formula_variables(x, g, formula, data, subset, na_action), x, g, ordinal=True)
    ranked = replace(groups, values=midranks(groups.values)[0])
    # The share of the ranks' variation that lies between groups: the same as the usual formula corrected for ties.
    between = ranked.squares_between
    statistic = quotient((len(ranked.values) - 1) * between, between + ranked.squares.sum())
    method, df = "Kruskal-Wallis rank sum test", len(groups.levels) - 1
    return chi_square_test(method, groups.data_name, "Kruskal-Wallis chi-squared", statistic, df)
