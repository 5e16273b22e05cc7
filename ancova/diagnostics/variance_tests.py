"""Tests of constant error variance. Both regress squared residuals on what the variance might depend on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.core.settings import OPTIONS
from ancova.core.types import Data, RowValues
from ancova.design.building import build_rows
from ancova.design.design import Design
from ancova.design.rows import ModelFrame, Rows
from ancova.diagnostics.tested_residuals import Residuals, residuals_to_test
from ancova.fit.least_squares import require_least_squares
from ancova.fit.protocol import Fit, linear_predictor
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import FormulaLike, expand_dot, parse_formula
from ancova.numerics.distributions import chisq_tail
from ancova.numerics.factored import Array, FactoredMatrix, Group
from ancova.numerics.least_squares import least_squares
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles
from ancova.text.htest import HTest
from ancova.text.numbers import format_number
from ancova.text.pvalues import format_pvalue
from ancova.text.result import Table

LINE = Group(np.arange(2), np.arange(2), np.ones((2, 1)))  # an intercept and one numeric column


@dataclass(frozen=True, repr=False, eq=False)
class VarianceScoreTest(Table):
    """car's score test, with its attributes. `formula` is the variance formula as text."""

    formula: str
    ChiSquare: float
    Df: int
    p: float

    def to_frame(self) -> pd.DataFrame:
        """One row with the statistic, its degrees of freedom and the p-value."""
        return pd.DataFrame({"Chisquare": [self.ChiSquare], "Df": [self.Df], "p": [self.p]}, index=[self.formula])

    def lines(self) -> list[str]:
        p = format_pvalue(self.p, max(1, OPTIONS.current.digits - 2))
        findings = f"Chisquare = {format_number(self.ChiSquare)}, Df = {self.Df}, p = {p}"
        return ["Non-constant Variance Score Test ", f"Variance formula: {self.formula} ", findings]


@public
def ncvTest(model: Fit, var_formula: FormulaLike | None = None) -> VarianceScoreTest:
    """Cook and Weisberg's score test that the error variance is constant.

    Parameters
    ----------
    model : fit
        An lm or aov fit. If it is weighted, its weighted residuals are tested.
    var_formula : str, optional
        What the variance may depend on, such as "~ x + g"; by default the fitted values.

    Returns
    -------
    VarianceScoreTest
        The chi-square test.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(round(ncvTest(lm("mpg ~ wt", load_dataset("mtcars")), "~ hp").p, 3))
    0.868
    """
    fit = require_least_squares("ncvTest", model)
    tested = residuals_to_test("ncvTest", fit)
    if var_formula is None:
        text, df = "fitted.values", 1
        explained = _explained(tested, fit.rows, lambda frame: _line(linear_predictor(frame, fit.beta)))[0]
    else:
        text = deparse(parse_formula(var_formula).right)
        explained, _, df = _explained(tested, _variance_rows(fit.rows, var_formula, None))
    if df < 1:
        raise AncovaError("The variance formula needs at least an intercept and a regressor that varies.")
    return VarianceScoreTest(f"~ {text}", explained / 2, df, float(chisq_tail(explained / 2, df)))


@public
def bptest(
    formula: Fit | FormulaLike,
    varformula: FormulaLike | None = None,
    studentize: bool = True,
    data: Data | None = None,
    weights: RowValues | None = None,
) -> HTest:
    """Breusch and Pagan's test that the error variance is constant.

    Parameters
    ----------
    formula : fit or str
        A least-squares fit, or a formula to be fitted to `data`. If it is weighted, its weighted residuals are tested.
    varformula : str, optional
        What the variance may depend on, such as "~ x + g"; by default the model's own terms.
    studentize : bool, default True
        Whether to use Koenker's form, which does not assume normal errors.
    data : DataFrame or dict, optional
        The table for the formulas.
    weights : str or array-like, optional
        With a formula, the weights of its fit.

    Returns
    -------
    HTest
        The chi-square test.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(round(bptest(lm("mpg ~ wt", load_dataset("mtcars"))).p_value, 4))
    0.8406
    """
    tested = residuals_to_test("bptest", formula, data, weights)
    rows = _with_intercept(tested.rows) if varformula is None else _variance_rows(tested.rows, varformula, data)
    if rows.n != tested.rows.n:
        raise AncovaError("varformula has missing values in rows that the model uses. Fit the model without them.")
    explained, total, df = _explained(tested, rows)
    if df < 1 or (varformula is None and df >= tested.solved.rank):
        raise AncovaError(
            "The auxiliary variance regression requires at least an intercept and a regressor. "
            'Name what the variance may depend on, as in varformula="~ x".'
        )
    statistic = (tested.nobs * explained / total if total else math.nan) if studentize else explained / 2
    method = "studentized Breusch-Pagan test" if studentize else "Breusch-Pagan test"
    return HTest(method, tested.name, "BP", statistic, float(chisq_tail(statistic, df)), {"df": df})


def _explained(
    tested: Residuals, rows: Rows, regressors: Callable[[ModelFrame], FactoredMatrix] = attrgetter("matrix")
) -> tuple[float, float, int]:
    """Of the scaled squares' variation about their mean: the part that the regressors explain, the whole, and the df.

    The weighted residuals have one variance if the model is right, so each row with a weight counts alike.
    """

    def summarize(frame: ModelFrame) -> Array:
        squares = np.square(tested.weighted_of(_under_design(tested.rows.design, frame)))
        counted = None if frame.weights is None else np.sign(frame.weights)
        return reduce_rows(regressors(frame), squares * (tested.nobs / tested.solved.rss), counted)

    solved = least_squares(rows.fold(summarize, merge_triangles))
    explained = float(solved.effects[1:] @ solved.effects[1:])
    return explained, explained + float(solved.rss), solved.rank - 1


def _line(values: Array) -> FactoredMatrix:
    return FactoredMatrix(len(values), 2, (LINE,), (None,), (values,))


def _with_intercept(rows: Rows) -> Rows:
    """A constant variance must be among those that the regression can fit."""
    return rows if rows.design.has_intercept else rows.recoded(replace(rows.spec.formula, intercept=True))


def _variance_rows(rows: Rows, given: FormulaLike, data: Data | None) -> Rows:
    """The fitted rows, less any that the formula lacks, with its columns and with the variables of both."""
    formula, own = parse_formula(given), rows.spec.formula
    if formula.has_dot:
        formula = expand_dot(formula, rows.spec.source.extended(data).known_names())
    joint = replace(formula, response=own.response, variables=own.variables | formula.variables, offsets=own.offsets)
    return _with_intercept(build_rows(rows.spec.with_formula(joint, data)))


def _under_design(design: Design, frame: ModelFrame) -> ModelFrame:
    if frame.design is design:
        return frame
    variables = {label: frame.variables[label] for label in design.formula.variables}
    return ModelFrame(frame.spec, frame.memory, design, replace(frame.selection, variables=variables))
