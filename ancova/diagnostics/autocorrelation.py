"""The Durbin-Watson test.

The statistic is e'Ae / e'e, where e'Ae sums the squared differences of neighbours. With U an orthonormal basis of the
columns, its exact distribution depends on the eigenvalues of A outside U, and its moments only on products of rows of U
that lie one or two apart.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigvalsh

from ancova.core.arguments import check_count, public
from ancova.core.errors import AncovaError
from ancova.core.types import Data, Vector
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Matrix, array_of, is_missing
from ancova.diagnostics.further_columns import columns_on_rows
from ancova.diagnostics.quadratic_form import chance_of_negative, pan_chance_of_negative
from ancova.diagnostics.tested_residuals import Residuals, residuals_to_test
from ancova.fit.alternatives import check_alternative, sided_p
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import normal_tail
from ancova.numerics.factored import Array
from ancova.numerics.products import lagged_products
from ancova.text.htest import HTest

EXACT_BELOW = 100
FEWEST_FOR_NORMAL = 5
MAX_EXACT = 3_000
MAX_ITERATIONS = 500
MAX_FOR_PAN = 200
HARMLESS_ERROR = 0.05
CLAIMS = {"greater": "greater than", "two.sided": "not", "less": "less than"}


class Neighbours(NamedTuple):
    """Consecutive rows of [U, e]: the first and last two, and sums over neighbours. `rows` holds U, if it is wanted."""

    head: Array
    tail: Array
    squared_steps: float
    one_apart: Array
    two_apart: float
    rows: Array

    def merge(self, later: Neighbours) -> Neighbours:
        before, after = self.tail[:, :-1], later.head[:, :-1]
        straddling = [before[i - 2] @ after[i] for i in range(len(after)) if len(before) >= 2 - i]
        return Neighbours(
            np.vstack([self.head, later.head])[:2],
            np.vstack([self.tail, later.tail])[-2:],
            self.squared_steps + later.squared_steps + (later.head[0, -1] - self.tail[-1, -1]) ** 2,
            self.one_apart + later.one_apart + np.outer(before[-1], after[0]),
            self.two_apart + later.two_apart + sum(straddling),
            np.vstack([self.rows, later.rows]),
        )


@public
def dwtest(
    formula: Fit | FormulaLike,
    order_by: FormulaLike | Vector | None = None,
    alternative: str = "greater",
    iterations: int = 15,
    exact: bool | None = None,
    *,
    data: Data | None = None,
) -> HTest:
    """Durbin and Watson's test that neighbouring errors are correlated.

    Parameters
    ----------
    formula : fit or str
        An unweighted least-squares fit, or a formula to be fitted to `data`.
    order_by : str or array-like, optional
        What orders the rows, such as "~ year"; by default they are taken as they stand.
    alternative : str, default "greater"
        That the autocorrelation is "greater" than 0, "less", or "two.sided".
    iterations : int, default 15
        The count of nodes in each integral of the exact p-value.
    exact : bool, optional
        Whether the p-value is exact, or from a normal approximation. By default it is exact under 100 rows.
    data : DataFrame or dict, optional
        The table for the formulas.

    Returns
    -------
    HTest
        The statistic and its p-value.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(round(dwtest(lm("mpg ~ wt", load_dataset("mtcars"))).p_value, 5))
    0.0102
    """
    alternative = check_alternative(alternative)
    iterations = check_count("iterations", iterations, 1, MAX_ITERATIONS)
    tested = residuals_to_test("dwtest", formula, data)
    if not tested.rows.fold(lambda frame: frame.weights is None or bool(np.all(frame.weights == 1)), min):
        raise AncovaError("dwtest(): weighted regressions are not supported. Test the unweighted fit.")
    n = tested.nobs
    exact = n < EXACT_BELOW if exact is None else exact
    if exact and n > MAX_EXACT:
        raise AncovaError(f"An exact p-value is limited to {MAX_EXACT:,} rows, and there are {n:,}. Use exact=False.")
    if n - tested.solved.rank < 2:
        raise AncovaError("dwtest() needs at least two residual degrees of freedom.")
    if n < FEWEST_FOR_NORMAL and not exact:
        raise AncovaError(f"An approximate p-value needs at least {FEWEST_FOR_NORMAL} rows. Use exact=True.")
    order = None if order_by is None else _order(tested.rows, order_by, data)
    run = tested.rows.fold(lambda frame: _run(tested, frame, order, exact), Neighbours.merge)
    statistic = run.squared_steps / tested.solved.rss
    low, high = _normal_tails(run, n, statistic)
    if exact:
        low, high = _exact_tails(_eigenvalues(run.rows) - statistic, iterations, (low, high))
    p = sided_p(alternative, high, low)  # a positive correlation makes the statistic low
    claim = f"true autocorrelation is {CLAIMS[alternative]} 0"
    return HTest("Durbin-Watson test", tested.name, "DW", float(statistic), p, alternative=claim)


def _order(rows: Rows, order_by: Any, data: Any) -> Array:
    frame = rows.in_memory("dwtest() with order_by")
    columns = columns_on_rows(frame, "order_by", order_by, data)
    if len(columns) != 1 or isinstance(columns[0], Matrix) or is_missing(columns[0]).any():
        raise AncovaError('order_by must be one variable without missing values, such as "~ year".')
    return np.argsort(array_of(columns[0]), kind="stable")


def _run(tested: Residuals, frame: ModelFrame, order: Array | None, exact: bool) -> Neighbours:
    matrix, residuals, root = frame.matrix, tested.weighted_of(frame), tested.solved.root
    if order is not None:
        matrix, residuals = matrix.take(order), residuals[order]
    head, tail = (
        np.column_stack([matrix.take(end).dense() @ root, residuals[end]]) for end in (slice(2), slice(-2, None))
    )
    steps = np.diff(residuals)
    one_apart, two_apart = lagged_products(matrix, root, (1, 2))
    rows = matrix.dense() @ root if exact else np.empty((0, tested.solved.rank))
    return Neighbours(head, tail, float(steps @ steps), one_apart, float(two_apart.trace()), rows)


def _eigenvalues(basis: Array) -> Array:
    """With D the differences, DMD' has the eigenvalues of A = D'D on the residual space, and zeros."""
    (n, rank), steps = basis.shape, np.diff(basis, axis=0)
    projected = 2 * np.eye(n - 1) - np.eye(n - 1, k=-1) - steps @ steps.T
    return np.append(0, eigvalsh(projected, lower=True, check_finite=False))[rank:]


def _exact_tails(weights: Array, iterations: int, normal: tuple[float, float]) -> tuple[float, float]:
    """R's value, unless a sturdier method shows it to be far off.

    R takes Pan's method from the end with fewer eigenvalues, and the normal approximation if that gives no probability.
    """
    is_lower = 2 * np.count_nonzero(weights < 0) < len(weights)
    weights = weights if is_lower else -weights
    tail = chance_of_negative(weights)
    if len(weights) <= MAX_FOR_PAN:
        as_in_r = pan_chance_of_negative(weights, iterations)
        as_in_r = as_in_r if 0 <= as_in_r <= 1 else normal[0 if is_lower else 1]
        tail = as_in_r if abs(as_in_r - tail) <= HARMLESS_ERROR * min(tail, 1 - tail) else tail
    return (tail, 1 - tail) if is_lower else (1 - tail, tail)


def _normal_tails(run: Neighbours, n: int, statistic: float) -> tuple[float, float]:
    """Durbin and Watson's (1950) mean and variance, from the traces of MA and of its square."""
    (first, second), (next_to_last, last) = run.head[:, :-1], run.tail[:, :-1]
    rank, df = len(first), n - len(first)
    inside = 2 * np.eye(rank) - run.one_apart - run.one_apart.T - np.outer(first, first) - np.outer(last, last)  # U'AU
    ends = 2 * (first @ second + last @ next_to_last) - 4 * (first @ first + last @ last)
    inside_of_square = 6 * rank - 8 * run.one_apart.trace() + 2 * run.two_apart + ends
    trace = 2 * (n - 1) - inside.trace()
    trace_of_square = 2 * (3 * n - 4) - 2 * inside_of_square + np.square(inside).sum()
    variance = 2 * (trace_of_square - trace**2 / df) / (df * (df + 2))
    z = (statistic - trace / df) / math.sqrt(variance) if variance > 0 else math.nan
    return float(normal_tail(-z)), float(normal_tail(z))
