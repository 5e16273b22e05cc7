"""A fit by least squares: what sums of squares, exact F tests and tests of residuals need beyond `Fit`."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError, listing
from ancova.design.functions.survival import refuse_survival_times
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor, Matrix, as_numeric, kind_of
from ancova.design.variable_levels import odd_numbers
from ancova.fit.influence import Cases, RegressionFit
from ancova.fit.protocol import MeansTraits, require_kind
from ancova.formula.expressions.syntax import Call
from ancova.numerics.factored import Array
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.triangles import merge_triangles

ROUNDING = 1e-13  # residuals this much shorter than the response are rounding errors


class LeastSquaresFit(RegressionFit):
    """`solved.reduced` is the triangle of [X, y], and `tol` the bound under which a column was aliased.

    `deviance` is the weighted residual sum of squares.
    """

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
    def means_traits(self) -> MeansTraits:
        return MeansTraits(error_sd=None if self.is_weighted else self.sigma, triangle=self.solved.reduced)

    def response_of(self, frame: ModelFrame) -> Array:
        return numeric_response(frame)

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are rounding errors, so that nothing can be tested against them."""
        return bool(self.deviance <= (ROUNDING * self.solved.norms[-1]) ** 2)

    @property
    def is_linear(self) -> bool:
        return True

    @property
    def df_studentized(self) -> float:
        return self.df_residual - 1

    @property
    def coefficient_dfs(self) -> Array:
        return np.full(len(self.beta), float(self.df_test))

    def require_testable(self) -> None:
        if not self.df_residual:
            raise AncovaError("residual df = 0: the model has a coefficient for each row. Leave out a term.")
        if self.is_exact:
            raise AncovaError("residual sum of squares is 0 (within rounding error), so nothing can be tested.")

    def cases(self, frame: ModelFrame) -> Cases:
        return LeastSquaresCases(self, frame)


class LeastSquaresCases(Cases):
    fit: LeastSquaresFit

    @property
    def weights(self) -> Array | None:
        return self.frame.weights

    @property
    def working(self) -> Array:
        return self.fit.residuals_of(self.frame)

    @cached_property
    def deviance(self) -> Array:
        return self.fit.weighted_residuals_of(self.frame)

    @property
    def pearson(self) -> Array:
        return self.deviance

    def deleted_deviance(self) -> Array:
        """Where the other rows fit perfectly, rounding may leave less than nothing."""
        return np.maximum(super().deleted_deviance(), 0)

    def rstandard(self, type: str | None) -> Array:
        if match_choice("type", "sd.1" if type is None else type, ("sd.1", "predictive")) == "predictive":
            return self.deviance / self.slack
        return self.standardized(self.deviance)

    def studentized(self) -> Array:
        return self.deviance / (self.deleted_sigma * np.sqrt(self.slack))


def require_least_squares(function: str, object: object) -> LeastSquaresFit:
    return require_kind(function, object, LeastSquaresFit, "a fit by least squares, as from lm() or aov()")


def has_several_responses(rows: Rows) -> bool:
    """A Dask frame is not read for this: there the formula must say so, by cbind."""
    if isinstance(rows, ModelFrame):
        refuse_survival_times(rows.response, rows.spec.formula.response_label)
        return isinstance(rows.response, Matrix) and len(rows.response.names) > 1
    written = rows.spec.formula.response
    return isinstance(written, Call) and written.function == "cbind" and len(written.arguments) > 1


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
    count = rows.weight_tally.nonzero
    if not count:
        raise AncovaError("There are no rows to fit: all weights are zero.")
    return count


def reduced_rows(rows: Rows) -> Array:
    """The triangle with the weighted cross-products of [X, y]."""
    return rows.fold(lambda frame: reduce_rows(frame.matrix, working_response(frame), frame.weights), merge_triangles)
