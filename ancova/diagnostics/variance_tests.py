"""Tests of constant error variance. Both regress squared residuals on what the variance might depend on."""

from dataclasses import replace
from typing import Any

import numpy as np

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, warn
from ancova.design.building import build_rows
from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.diagnostics.cases import require_regression, require_residuals
from ancova.diagnostics.results import VarianceScoreTest
from ancova.diagnostics.tested_model import linear_subject
from ancova.fit.protocol import Fit, linear_predictor
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Formula, expand_dot, parse_formula
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import chisq_tail
from ancova.numerics.factored import Array, FactoredMatrix, Group
from ancova.numerics.least_squares import least_squares
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles
from ancova.text.htest import HTest

LINE = Group(np.arange(2), np.arange(2), np.ones((2, 1)))  # an intercept and one numeric column


@public
def ncvTest(model: Fit, var_formula: str | Formula | None = None) -> VarianceScoreTest:
    """Cook and Weisberg's score test that the variance depends on the fitted values, or on the terms of `var_formula`.

    >>> from ancova import lm, load_dataset
    >>> print(round(ncvTest(lm("mpg ~ wt", load_dataset("mtcars")), "~ hp").p, 3))
    0.868
    """
    fit = require_regression("ncvTest", model)
    if not isinstance(fit, LinearFit):
        raise AncovaError("ncvTest() requires lm object: the variance of a glm follows from its family.")
    require_residuals("ncvTest", fit)
    rows = fit.rows if var_formula is None else _variance_rows(fit, var_formula, None)

    def summarize(frame: ModelFrame) -> Array:
        own = _under_design_of(fit, frame)
        squares = np.square(fit.weighted_residuals_of(own)) * (fit.nobs / fit.deviance)
        matrix = frame.matrix
        if var_formula is None:
            matrix = FactoredMatrix(frame.n, 2, (LINE,), (None,), (linear_predictor(own, fit.beta),))
        return reduce_rows(matrix, squares, None if frame.weights is None else np.sign(frame.weights))

    solved = least_squares(rows.fold(summarize, merge_triangles))
    if var_formula is None:
        text, df, explained = "fitted.values", 1, solved.effects[1:]
    else:
        text, df = deparse(parse_formula(var_formula).right), solved.rank - 1
        explained = solved.effects[int(rows.design.has_intercept) :]
    if df < 1:
        raise AncovaError("The variance formula needs at least an intercept and a regressor that varies.")
    statistic = float(explained @ explained) / 2
    return VarianceScoreTest(f"~ {text}", statistic, df, float(chisq_tail(statistic, df)))


@public
def bptest(
    formula: Fit | str | Formula,
    varformula: str | Formula | None = None,
    studentize: bool = True,
    data: Any = None,
    weights: Any = None,
) -> HTest:
    """Breusch and Pagan's test that the variance depends on the model's own terms, or on those of `varformula`.

    `formula` is a fit, or a formula to be fitted to `data`. Koenker's studentized form does not assume normal errors.

    >>> from ancova import lm, load_dataset
    >>> print(round(bptest(lm("mpg ~ wt", load_dataset("mtcars"))).p_value, 4))
    0.8406
    """
    fit, name = linear_subject("bptest", formula, data, weights)
    rows = fit.rows if varformula is None else _variance_rows(fit, varformula, data)
    if rows.n != fit.rows.n:
        raise AncovaError(
            "varformula has missing values in rows that the model uses. Fit the model without those rows."
        )

    if fit.is_weighted:
        warn("bptest() of a weighted fit depends on the scale of the weights, as in R. ncvTest() does not.")

    def summarize(frame: ModelFrame) -> tuple[Array, float]:
        excess = np.square(fit.residuals_of(_under_design_of(fit, frame))) * (fit.nobs / fit.deviance) - 1
        counted = excess if frame.weights is None else excess[frame.weights > 0]
        return reduce_rows(frame.matrix, excess, frame.weights), counted @ counted

    reduced, total = rows.fold(summarize, merge_each(merge_triangles, np.add))
    solved = least_squares(reduced)
    if solved.rank < 2:
        raise AncovaError("The auxiliary variance regression requires at least an intercept and a regressor.")
    explained, df = solved.effects @ solved.effects, solved.rank - 1
    with np.errstate(invalid="ignore"):
        statistic = float(fit.nobs * explained / total if studentize else explained / 2)
    method = "studentized Breusch-Pagan test" if studentize else "Breusch-Pagan test"
    return HTest(method, name, "BP", statistic, float(chisq_tail(statistic, df)), {"df": df})


def _variance_rows(fit: LinearFit, given: str | Formula, data: Any) -> Rows:
    """The fitted rows, less any that the formula lacks, with its columns and with the variables of both."""
    formula, own = parse_formula(given), fit.formula
    if formula.has_dot:
        formula = expand_dot(formula, fit.spec.source.extended(data).known_names())
    joint = replace(formula, response=own.response, variables=own.variables | formula.variables, offsets=own.offsets)
    return build_rows(fit.spec.with_formula(joint, data))


def _under_design_of(fit: LinearFit, frame: ModelFrame) -> ModelFrame:
    if frame.design is fit.design:
        return frame
    variables = {label: frame.variables[label] for label in fit.formula.variables}
    return ModelFrame(frame.spec, frame.memory, fit.design, replace(frame.selection, variables=variables))
