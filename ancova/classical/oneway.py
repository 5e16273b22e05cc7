"""Tests that several groups have the same centre."""

from dataclasses import replace
from typing import Any

import numpy as np

from ancova.classical.groups import Groups, midranks, quotient
from ancova.classical.samples import formula_variables, one_way_groups, read_formula
from ancova.core.arguments import public
from ancova.formula.expressions.deparse import deparse
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.text.htest import HTest
from ancova.text.numbers import undefined_if_nan


@public
def oneway_test(
    formula: str, data: Any = None, subset: Any = None, na_action: str | None = None, var_equal: bool = False
) -> HTest:
    """Test that groups have equal means, by default with Welch's allowance for unequal variances: R's oneway.test.

    >>> from ancova import load_dataset
    >>> round(oneway_test("weight ~ group", load_dataset("PlantGrowth")).p_value, 5)
    0.01739
    """
    variables = read_formula(formula, data, subset, na_action)
    groups = variables.several_groups(crossed=True)
    method, df = "One-way analysis of means", len(groups.levels) - 1
    if var_equal:
        f, df_error = groups.f_test()[0], float(groups.df_within)
    else:
        method += " (not assuming equal variances)"
        f, df_error = _welch_f(groups)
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
    x: Any = None,
    g: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
) -> HTest:
    """Test by ranks that groups have the same location: R's kruskal.test.

    Give values and their groups, a list of samples, or a formula "y ~ group" with its data.

    >>> round(kruskal_test([[1, 3, 2], [6, 4, 5]]).statistic, 4)
    3.8571
    """
    groups = one_way_groups(formula_variables(x, g, formula, data, subset, na_action), x, g, ordinal=True)
    ranked = replace(groups, values=midranks(groups.values)[0])
    # The share of the ranks' variation that lies between groups: the same as the usual formula corrected for ties.
    statistic = quotient(
        (len(ranked.values) - 1) * ranked.squares_between, ranked.squares_between + ranked.squares.sum()
    )
    df = len(groups.levels) - 1
    p_value = float(chisq_tail(statistic, df))
    return HTest(
        "Kruskal-Wallis rank sum test", groups.data_name, "Kruskal-Wallis chi-squared", statistic, p_value, {"df": df}
    )
