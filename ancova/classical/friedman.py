"""Friedman's test of treatments within blocks, by ranks."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ancova.classical.groups import chi_square_test, quotient
from ancova.classical.samples import (
    aligned,
    as_factor,
    check_lengths,
    formula_variables,
    numbers,
    vector_names,
)
from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, NumberTable, RowValues, Vector
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain
from ancova.formula.formula import FormulaLike, split_sides
from ancova.text.htest import HTest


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
    y, formula = _without_bar(y), _without_bar(formula)
    if variables := formula_variables(y, groups, formula, data, subset, na_action):
        if blocks is not None:
            raise AncovaError('blocks goes with vectors. A formula names them itself: "response ~ treatment | block".')
        if len(variables.predictors) != 2:
            raise AncovaError("The treatment and the block must be one variable each.")
        name = " and ".join([variables.formula.response_label, *variables.predictor_names])
        table = _long_blocks(variables.response, *variables.predictors.values())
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


def _without_bar(formula: Any) -> Any:
    """The formula as a model would write it. What is no formula stays as it is."""
    if not isinstance(formula, FormulaLike):
        return formula
    response, right = split_sides(formula)
    if response is None or not isinstance(right, Chain) or right.operators != ("|",):
        raise AncovaError('The formula should be of the form "response ~ treatment | block".')
    return "{} ~ {} + {}".format(*map(deparse, (response, *right.operands)))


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
