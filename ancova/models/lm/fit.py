"""The linear model."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from ancova.core.errors import AncovaError
from ancova.core.settings import OPTIONS
from ancova.design.rows import ModelFrame, Rows
from ancova.fit.least_squares import LeastSquaresFit, count_weighted, reduced_rows, working_response
from ancova.fit.likelihood import LogLik, Submodel
from ancova.numerics.by_level import LargeFactor, LevelRows
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, NullSpace, least_squares, on_columns
from ancova.numerics.level_squares import LevelSquares
from ancova.numerics.refinement import Misfit, misfit, needs_refinement, precise_residuals, refine
from ancova.text.model_lines import call_lines, estimate_lines

DEFAULT_TOL = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class LinearFit(LeastSquaresFit):
    rows: Rows
    tol: float
    solved: LeastSquares
    n_weighted: int
    is_refined: bool

    fewer_digits = 3

    @classmethod
    def of(cls, rows: Rows, tol: float = DEFAULT_TOL) -> Self:
        check_tol(tol)
        n = count_weighted(rows)
        solved = _solved(rows, tol, n)
        is_refined = needs_refinement(solved, n)
        if is_refined:
            with np.errstate(all="ignore"):
                solved = refine(solved, lambda beta: _misfit(rows, beta))
        return cls(rows, tol, solved if n > solved.rank else replace(solved, rss=0.0), n, is_refined)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        return self.of(rows, own_arguments.get("tol", self.tol))

    def submodel(self, columns: Array) -> Submodel:
        solved = on_columns(self.solved.reduced, columns, self.tol)
        return Submodel(solved.rss, solved.rank)

    @cached_property
    def beta(self) -> Array:
        return self.solved.spread(self.solved.solution)

    @property
    def estimates(self) -> Array:
        return self.solved.spread(self.solved.solution.copy(), np.nan)

    @property
    def kept(self) -> Array:
        return self.solved.kept

    @cached_property
    def covariance_root(self) -> Array:
        return self.solved.root * self.sigma

    @property
    def standard_errors(self) -> Array:
        return self.solved.spread(self.sigma * np.sqrt(self.solved.variances), np.nan)

    @property
    def null_space(self) -> NullSpace:
        return self.solved.null_space

    @property
    def nobs(self) -> int:
        return self.n_weighted

    @property
    def df_residual(self) -> int:
        return self.n_weighted - self.solved.rank

    @property
    def df_test(self) -> float:
        return self.df_residual

    @cached_property
    def log_likelihood(self) -> LogLik:
        n = self.nobs
        log_weights = self.rows.fold(_sum_log_weights, operator.add) if self.is_weighted else 0.0
        log_variance = math.log(self.deviance / n) if self.deviance else -math.inf
        return LogLik((log_weights - n * (math.log(2 * math.pi) + 1 + log_variance)) / 2, self.rank + 1, n)

    def residuals_of(self, frame: ModelFrame) -> Array:
        """Observed minus fitted, unweighted, for the fitted rows or a partition of them."""
        response = working_response(frame)
        if self.is_refined:
            residuals = precise_residuals(frame.matrix, response, self.beta)[0]
        else:
            residuals = frame.matrix.dot(-self.beta)
            residuals += response
        if not self.df_residual:
            residuals[slice(None) if frame.weights is None else frame.weights > 0] = 0
        return residuals

    def lines(self) -> list[str]:
        if not self.names:
            return [*call_lines(self.call), "No coefficients", ""]
        digits = OPTIONS.current.digits_less(self.fewer_digits)
        return [*call_lines(self.call), "Coefficients:", *estimate_lines(self.names, self.estimates, digits), ""]


def check_tol(tol: object) -> None:
    if tol is not DEFAULT_TOL and not (isinstance(tol, Real) and 0 <= float(tol) < 1):
        raise AncovaError(f"tol must be a small number such as 1e-7, not {tol!r}.")


def _solved(rows: Rows, tol: float, n: int) -> LeastSquares:
    if not LargeFactor.among(rows.design.groups):
        return least_squares(reduced_rows(rows), tol)
    by_level = rows.fold(
        lambda frame: LevelRows.of(frame.matrix, [working_response(frame)], frame.weights), LevelRows.merge
    )
    if tol == DEFAULT_TOL and np.isfinite(np.vdot(by_level.within, by_level.within)):
        solved = LevelSquares(by_level)
        if n > solved.rank and not needs_refinement(solved, n):
            return solved
    return least_squares(by_level.triangle(), tol)


def _misfit(rows: Rows, beta: Array) -> Misfit:
    return rows.fold(lambda frame: misfit(frame.matrix, working_response(frame), frame.weights, beta), Misfit.merge)


def _sum_log_weights(frame: ModelFrame) -> float:
    weights = np.asarray(frame.weights)
    return float(np.log(weights[weights > 0]).sum())
