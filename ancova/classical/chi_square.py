"""Chi-square tests of counts: Pearson's and McNemar's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ancova.classical.counts import counts_of, simulated_method, simulated_p, table_of, warn_if_sparse
from ancova.classical.groups import chi_square_test
from ancova.classical.samples import aligned, vector_names
from ancova.core.arguments import finite_numbers, public
from ancova.core.errors import AncovaError, listing
from ancova.core.types import NumberTable, Vector
from ancova.numerics.factored import Array
from ancova.text.htest import HTest

ROUNDING = 1e-14
SLACK = 1e-8  # how far probabilities may sum from 1


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ChiSquareTest(HTest):
    """Beside the test, each cell's count, its expectation, its Pearson residual and that residual standardized."""

    observed: pd.DataFrame | pd.Series
    expected: pd.DataFrame | pd.Series
    residuals: pd.DataFrame | pd.Series
    stdres: pd.DataFrame | pd.Series


def gaps_between(observed: Array, expected: Array) -> Array:
    """Observed less expected, with zero for a mere rounding error."""
    return np.where(np.abs(observed - expected) > ROUNDING * expected, observed - expected, 0)


def pearson_statistic(gaps: Array, expected: Array, correction: float = 0) -> float:
    left = np.abs(gaps) - correction
    return float(np.sum(np.square(np.where(np.abs(left) > ROUNDING * expected, left, 0)) / expected))


@public
def chisq_test(
    x: NumberTable | Vector,
    y: Vector | None = None,
    correct: bool = True,
    p: Vector | None = None,
    rescale_p: bool = False,
    simulate_p_value: bool = False,
    B: int = 2000,
    *,
    seed: int | None = None,
) -> ChiSquareTest:
    """Pearson's test of independence or, for one vector of counts, of given probabilities: R's chisq.test.

    Parameters
    ----------
    x : matrix or array-like
        A table of counts, such as `pd.crosstab` gives without its margins; or each row's category; or one
        vector of counts, which a dict can name.
    y : array-like, optional
        Each row's other category.
    correct : bool
        Apply Yates' correction to a 2 by 2 table.
    p : array-like, optional
        The probability of each of a vector of counts. By default all are equal.
    rescale_p : bool
        Scale `p` to sum to 1.
    simulate_p_value : bool
        Find the p-value from random tables with the same totals.
    B : int
        How many to draw.
    seed : int, optional
        Makes the draws repeatable. They are not R's.

    Returns
    -------
    ChiSquareTest
        The test, with `.observed`, `.expected`, `.residuals` and `.stdres`.

    Examples
    --------
    >>> round(chisq_test([[86, 29], [44, 30]]).p_value, 5)
    0.03958
    """
    correction, name = 0.0, vector_names(x=x, y=y)
    if isinstance(p, Mapping) and isinstance(x, Mapping | pd.Series) and set(p) != set(x.keys()):
        raise AncovaError(f"The keys of p must be the labels of the counts: {listing(list(map(str, x.keys())))}.")
    x, p = (pd.Series(each) if isinstance(each, Mapping) else each for each in (x, p))
    if y is None and (counts := counts_of("x", x)).squeeze().ndim < 2:
        cells = x.astype(float) if isinstance(x, pd.Series) else pd.Series(counts.ravel())
        shares = _probabilities(aligned(x, p), len(cells), rescale_p)
        method, df, slack = "Chi-squared test for given probabilities", len(cells) - 1, 1 - shares
        if not df or not counts.any():
            raise AncovaError("x must have at least 2 counts, of which one is positive.")
    elif p is not None:
        raise AncovaError("p goes with one vector of counts, and not with a table.")
    else:
        cells = table_of(x, y)
        rows, columns = (cells.to_numpy().sum(axis=axis) / cells.to_numpy().sum() for axis in (1, 0))
        if not (rows.all() and columns.all()):
            raise AncovaError("A row or a column of the table has no counts. Leave it out.")
        shares, slack = np.outer(rows, columns), np.outer(1 - rows, 1 - columns)
        method, df = "Pearson's Chi-squared test", (len(rows) - 1) * (len(columns) - 1)
    observed = cells.to_numpy()
    expected = observed.sum() * shares
    gaps, flat = gaps_between(observed, expected), expected.ravel()
    if correct and observed.shape == (2, 2) and gaps.any() and not simulate_p_value:
        correction, method = min(0.5, np.abs(gaps).min()), f"{method} with Yates' continuity correction"
    test = chi_square_test(method, name, "X-squared", pearson_statistic(gaps, expected, correction), df)
    if simulate_p_value:
        p_value = simulated_p(lambda tables: np.sum((tables - flat) ** 2 / flat, axis=-1), observed, expected, B, seed)
        test = replace(test, method=simulated_method(method, B), p_value=p_value, parameters={"df": np.nan})
    else:
        warn_if_sparse(expected)
    residuals = 0 * cells + gaps / np.sqrt(expected)
    parts = {"observed": cells, "expected": 0 * cells + expected, "residuals": residuals}
    return ChiSquareTest(**vars(test), **parts, stdres=residuals / np.sqrt(slack))


def _probabilities(p: Vector | None, count: int, rescale: bool) -> Array:
    shares = np.full(count, 1 / count) if p is None else finite_numbers(p)
    if shares is None or shares.shape != (count,) or (shares <= 0).any():
        raise AncovaError(f"p must hold a probability above zero for each of the {count} counts.")
    if not rescale and abs(shares.sum() - 1) > SLACK:
        raise AncovaError("The probabilities must sum to 1. To have them scaled, give rescale_p=True.")
    return shares / shares.sum()


@public
def mcnemar_test(x: NumberTable | Vector, y: Vector | None = None, correct: bool = True) -> HTest:
    """Test that a table of paired answers is symmetric: R's mcnemar.test.

    Parameters
    ----------
    x : matrix or array-like
        A table of counts, such as `pd.crosstab` gives without its margins; or each row's category.
    y : array-like, optional
        Each row's other category.
    correct : bool
        Correct a 2 by 2 table for continuity.

    Returns
    -------
    HTest
        The chi-square test.

    Examples
    --------
    >>> round(mcnemar_test([[86, 29], [44, 30]]).p_value, 4)
    0.1013
    """
    table, name = table_of(x, y, is_square=True), vector_names(x=x, y=y)
    upper = np.triu_indices(len(table), 1)
    above, below = table.to_numpy()[upper], table.to_numpy().T[upper]
    if not (above + below).all():
        raise AncovaError("Between two of the categories nobody changed, so the test is undefined. Merge categories.")
    is_corrected = correct and len(table) == 2 and bool((above != below).any())
    statistic, df = float(np.sum((np.abs(above - below) - is_corrected) ** 2 / (above + below))), len(above)
    method = "McNemar's Chi-squared test" + " with continuity correction" * is_corrected
    return chi_square_test(method, name, "McNemar's chi-squared", statistic, df)
