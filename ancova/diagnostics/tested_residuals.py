"""The least-squares residuals that bptest, dwtest and ncvTest examine."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ancova.core.caller import name_of
from ancova.core.errors import AncovaError
from ancova.core.types import Data, RowValues
from ancova.design.building import build_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import model_spec
from ancova.fit.influence import RegressionFit
from ancova.fit.least_squares import count_weighted, reduced_rows, working_response
from ancova.fit.protocol import Fit, refusal, require_fit
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import FormulaLike, parse_formula
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, least_squares

PERFECT_FIT = 1e-30


class Residuals(NamedTuple):
    """`weighted_of` gives a frame's residuals times the roots of their weights. `name` is for the test's output."""

    rows: Rows
    solved: LeastSquares
    nobs: int
    weighted_of: Callable[[ModelFrame], Array]
    name: str


def residuals_to_test(
    function: str, model: Fit | FormulaLike, data: Data | None = None, weights: RowValues | None = None
) -> Residuals:
    """`model` is a fit, or a formula to be fitted to `data`."""
    if isinstance(model, FormulaLike):
        rows = build_rows(model_spec(function, (), model, data, weights=weights))
        residuals = _of_rows(rows, parse_formula(model).text)
    elif weights is not None:
        raise AncovaError("weights goes with a formula. A fit brings its own.")
    elif isinstance(fit := require_fit(function, model), RegressionFit) and fit.is_linear:
        name = name_of(fit) or deparse(fit.spec.call.as_typed)
        residuals = Residuals(fit.rows, fit.solved, fit.nobs, lambda frame: fit.cases(frame).pearson, name)
    else:
        raise refusal(function, fit, "the residuals of a least-squares fit, as from lm() or aov()")
    require_residuals(function, residuals.solved)
    return residuals


def require_residuals(function: str, solved: LeastSquares) -> None:
    if solved.rss <= PERFECT_FIT * solved.norms[-1] ** 2:
        raise AncovaError(f"{function}() has no residuals to test: the fit is perfect.")


def _of_rows(rows: Rows, name: str) -> Residuals:
    nobs, solved = count_weighted(rows), least_squares(reduced_rows(rows))
    beta = solved.spread(solved.solution)

    def weighted_of(frame: ModelFrame) -> Array:
        residuals = working_response(frame) - frame.matrix.dot(beta)
        return residuals if frame.weights is None else residuals * np.sqrt(frame.weights)

    return Residuals(rows, solved, nobs, weighted_of, name)
