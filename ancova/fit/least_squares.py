"""A fit by least squares: what sums of squares, exact F tests and tests of residuals need beyond `Fit`."""

import math
import operator
from abc import abstractmethod

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor, Matrix, as_numeric, kind_of
from ancova.design.variable_levels import odd_numbers
from ancova.fit.protocol import Fit, refusal, require_fit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles

ROUNDING = 1e-13  # residuals this much shorter than the response are rounding errors


class LeastSquaresFit(Fit):
    """`solved.reduced` is the triangle of [X, y], and `tol` the bound under which a column was aliased.

    `deviance` is the weighted residual sum of squares.
    """

    solved: LeastSquares
    tol: float

    @abstractmethod
    def residuals_of(self, frame: ModelFrame) -> Array:
        """Observed minus fitted, unweighted, for the fitted rows or a partition of them."""

    def weighted_residuals_of(self, frame: ModelFrame) -> Array:
        residuals = self.residuals_of(frame)
        return residuals if frame.weights is None else residuals * np.sqrt(frame.weights)

    @property
    def deviance(self) -> float:
        return float(self.solved.rss)

    @property
    def sigma(self) -> float:
        return math.sqrt(self.solved.rss / self.df_residual) if self.df_residual else math.nan

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are rounding errors, so that nothing can be tested against them."""
        return bool(self.deviance <= (ROUNDING * self.solved.norms[-1]) ** 2)


def require_least_squares(function: str, object: object) -> LeastSquaresFit:
    fit = require_fit(function, object)
    if not isinstance(fit, LeastSquaresFit):
        raise refusal(function, fit, "a fit by least squares, as from lm() or aov()")
    return fit


def numeric_response(frame: ModelFrame) -> Array:
    response, label = frame.response, frame.spec.formula.response_label
    if response is None:
        raise AncovaError(f'The formula needs a response on its left, as in "y {frame.spec.formula.text}".')
    if isinstance(response, Factor):
        odd = odd_numbers(response.levels) if response.is_text else []
        raise AncovaError(
            f"The response {label} must be numeric, but it is {kind_of(response)}"
            + (f", with values such as {listing(odd[:5])}. " if odd else ". ")
            + "Convert it to numbers or, for two outcomes, use glm(..., family=binomial)."
        )
    if isinstance(response, Matrix) and len(response.names) > 1:
        raise AncovaError(f"The response {label} has several columns. Fit one model for each.")
    return as_numeric(response)


def working_response(frame: ModelFrame) -> Array:
    """What the columns have to explain: the response less any offset."""
    response = numeric_response(frame)
    return response if frame.offset is None else response - frame.offset


def count_weighted(rows: Rows) -> int:
    """R leaves rows of zero weight out of the degrees of freedom."""
    if "weights" not in rows.spec.row_arguments:
        return rows.n
    count = rows.fold(lambda frame: int(np.count_nonzero(np.asarray(frame.weights))), operator.add)
    if not count:
        raise AncovaError("There are no rows to fit: all weights are zero.")
    return count


def reduced_rows(rows: Rows) -> Array:
    """The triangle with the weighted cross-products of [X, y]."""
    return rows.fold(lambda frame: reduce_rows(frame.matrix, working_response(frame), frame.weights), merge_triangles)
