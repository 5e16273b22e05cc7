"""Fisher's exact test."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from ancova.classical.brent import brent_point
from ancova.classical.counts import MAX_CELLS, TIE, simulated_method, simulated_p, table_of
from ancova.classical.samples import vector_names
from ancova.classical.table_enumeration import exact_p
from ancova.core.arguments import check_level, check_positive, public
from ancova.core.errors import AncovaError
from ancova.core.types import NumberTable, Vector
from ancova.fit.alternatives import check_alternative, tail_area
from ancova.numerics.factored import Array
from ancova.text.htest import HTest
from ancova.text.pvalues import EPSILON

METHOD = "Fisher's Exact Test for Count Data"
R_TOLERANCE = EPSILON**0.25
NEAR = 0.01  # how far, relatively, R's stopping point may lie from the root, to be shown in its place
MAX_LOG_ODDS = 100


@public
def fisher_test(
    x: NumberTable | Vector,
    y: Vector | None = None,
    workspace: float | None = None,
    *,
    or_: float = 1,
    alternative: str = "two.sided",
    conf_int: bool = True,
    conf_level: float = 0.95,
    simulate_p_value: bool = False,
    B: int = 2000,
    seed: int | None = None,
) -> HTest:
    """Test exactly that a table's rows and columns are independent, given their totals: R's fisher.test.

    Parameters
    ----------
    x : matrix or array-like
        A table of counts, such as `pd.crosstab` gives without its margins; or each row's category.
    y : array-like, optional
        Each row's other category.
    workspace : float, optional
        The memory that R sets aside. Here it is taken as needed, so this changes nothing.
    or_ : float
        For a 2 by 2 table, the odds ratio under the null hypothesis.
    alternative : {"two.sided", "less", "greater"}
        For a 2 by 2 table, the direction of the odds ratio.
    conf_int : bool
        For a 2 by 2 table, add an interval for the odds ratio.
    conf_level : float
        The confidence level of the interval.
    simulate_p_value : bool
        For a larger table, find the p-value from random tables with the same totals.
    B : int
        How many to draw.
    seed : int, optional
        Makes the draws repeatable. They are not R's.

    Returns
    -------
    HTest
        The test; for a 2 by 2 table, with the conditional estimate of the odds ratio.

    Examples
    --------
    >>> round(fisher_test([[3, 1], [1, 3]], alternative="greater").p_value, 4)
    0.2429
    """
    alternative, table, ratio = check_alternative(alternative), table_of(x, y).to_numpy(), check_positive("or_", or_)
    blank = HTest(METHOD, vector_names(x=x, y=y), None, None, math.nan, alternative=alternative)
    if table.shape == (2, 2):
        level = check_level("conf_level", conf_level) if conf_int else None
        return replace(blank, null_values={"odds ratio": ratio}, **_two_by_two(table, ratio, alternative, level))
    if ratio != 1 or alternative != "two.sided":
        raise AncovaError("or_ and a one-sided alternative need a 2 by 2 table.")
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if not simulate_p_value:
        return replace(blank, p_value=exact_p(table))
    p_value = simulated_p(lambda tables: special.gammaln(tables + 1).sum(axis=-1), table, table, B, seed)
    return replace(blank, method=simulated_method(METHOD, B), p_value=p_value)


def _two_by_two(table: Array, ratio: float, alternative: str, level: float | None) -> dict[str, Any]:
    """The tables with these totals differ by a shift: what is added to the diagonal and taken from the other cells."""
    lowest, highest = -table.diagonal().min(), min(table[0, 1], table[1, 0])
    if highest - lowest > MAX_CELLS / 10:
        raise AncovaError("The counts are too large for the exact test. At this size, chisq_test() is as good.")
    shifts = np.arange(lowest, highest + 1)
    log_weights = -sum(special.gammaln(count + sign * shifts + 1) for count, sign in zip(table.ravel(), (1, -1, -1, 1)))

    def chances(odds: float) -> Array:
        return special.softmax(log_weights + shifts * math.log(odds)) if odds else 1.0 * (shifts == lowest)

    null = chances(ratio)
    is_extreme = {"less": shifts <= 0, "greater": shifts >= 0, "two.sided": null <= null[shifts == 0] * (1 + TIE)}
    estimate = 0.0 if not lowest else math.inf if not highest else _odds_where(lambda odds: shifts @ chances(odds))
    found = {"p_value": min(float(null[is_extreme[alternative]].sum()), 1.0), "estimates": {"odds ratio": estimate}}
    if level is None:
        return found
    area, low, high = tail_area(alternative, level), 0.0, math.inf
    if lowest and alternative != "less":
        low = _odds_where(lambda odds: chances(odds)[shifts >= 0].sum() - area)
    if highest and alternative != "greater":
        high = _odds_where(lambda odds: area - chances(odds)[shifts <= 0].sum())
    return found | {"conf_int": (low, high), "conf_level": level}


def _odds_where(rising: Callable[[float], float]) -> float:
    """The odds ratio at which a function is zero. R looks for it, or for its inverse, between 0 and 1."""
    root = math.exp(brent_point(lambda log: rising(math.exp(log)), -MAX_LOG_ODDS, MAX_LOG_ODDS, 1e-12))
    if rising(1) >= 0:
        stop = brent_point(rising, 0, 1, R_TOLERANCE)
    else:
        stop = 1 / brent_point(lambda inverse: rising(1 / inverse), EPSILON, 1, R_TOLERANCE)
    return float(stop if abs(stop - root) <= NEAR * root else root)
