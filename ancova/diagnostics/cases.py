"""What a fit says about each of its rows: leverage, residuals, and the effect of leaving the row out.

A glm is treated as the weighted regression of its last iteration, so that one set of formulas serves both kinds of fit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame
from ancova.fit.protocol import require_fit
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.lm.fit import LinearFit
from ancova.models.lm.summary import PERFECT_FIT
from ancova.numerics.factored import Array
from ancova.numerics.links import EPSILON
from ancova.numerics.products import product
from ancova.text.numbers import UNDEFINED

Regression = LinearFit | GeneralizedFit

MAX_GROWTH = 4_000  # of rounding errors with the count of rows
NO_WEIGHT, MEASURE = "(no weight)", "(measure)"


def require_regression(function: str, model: Any) -> Regression:
    if not isinstance(require_fit(function, model), LinearFit | GeneralizedFit):
        raise AncovaError(
            f"{function}() takes an lm, aov or glm fit. For a Cox model, robust errors come from coxph(cluster=...), "
            'and influence from residuals(fit, type="dfbeta").'
        )
    return model


def require_residuals(function: str, fit: LinearFit) -> None:
    if fit.deviance <= PERFECT_FIT * fit.solved.norms[-1] ** 2:
        raise AncovaError(f"{function}() has no residuals to test: the fit is perfect.")


class Cases:
    """The rows of one frame. Formulas divide by zero where a measure is undefined, so use them under `np.errstate`."""

    def __init__(self, fit: Regression, frame: ModelFrame) -> None:
        self.fit, self.frame = fit, frame

    @cached_property
    def weights(self) -> Array | None:
        """The weights of the least squares."""
        return self.frame.weights if isinstance(self.fit, LinearFit) else self.fit.working_weights_of(self.frame)

    @cached_property
    def has_weight(self) -> Array:
        weights = self.frame.weights if isinstance(self.fit, LinearFit) else self.fit.outcome_of(self.frame).weights
        return np.ones(self.frame.n, dtype=bool) if weights is None else weights > 0

    @cached_property
    def hat(self) -> Array:
        """A leverage that only rounding keeps from one is one."""
        solved = self.fit.solved
        hat = self.frame.matrix.squared_norms(solved.root)
        if self.weights is not None:
            hat *= self.weights
        condition = float(np.linalg.norm(solved.norms[:-1, None] * solved.root))
        hat[hat > 1 - EPSILON * condition * min(8 + self.fit.nobs / 2, MAX_GROWTH)] = 1
        return hat

    @cached_property
    def slack(self) -> Array:
        """1 - leverage; NaN for a row that the fit passes through whatever its response."""
        slack = 1 - self.hat
        slack[slack == 0] = np.nan
        return slack

    @cached_property
    def deviance(self) -> Array:
        if isinstance(self.fit, LinearFit):
            return self.fit.weighted_residuals_of(self.frame)
        return self.fit.residuals_of(self.frame, "deviance")

    @cached_property
    def pearson(self) -> Array:
        return self.deviance if isinstance(self.fit, LinearFit) else self.fit.residuals_of(self.frame, "pearson")

    @property
    def working(self) -> Array:
        """The residuals of the least squares, unweighted."""
        fit, frame = self.fit, self.frame
        return fit.residuals_of(frame) if isinstance(fit, LinearFit) else fit.residuals_of(frame, "working")

    @cached_property
    def scores(self) -> Array:
        """What multiplies each row of X in the equations that the coefficients solve."""
        return self.working if self.weights is None else np.where(self.weights > 0, self.working * self.weights, 0)

    @property
    def dispersion(self) -> float:
        return self.fit.sigma**2 if isinstance(self.fit, LinearFit) else self.fit.dispersion

    @cached_property
    def deleted_sigma(self) -> Array:
        """The residual standard deviation without each row."""
        if self.fit.df_residual < 2:
            return np.full(self.frame.n, np.nan)
        own_share = np.square(self.deviance) / self.slack
        own_share[self.hat == 1] = 0
        rest = self.fit.deviance - own_share
        # Where the other rows of a linear model fit perfectly, rounding may leave less than nothing.
        return np.sqrt((np.maximum(rest, 0) if isinstance(self.fit, LinearFit) else rest) / (self.fit.df_residual - 1))

    def standardized(self, residuals: Array) -> Array:
        return residuals / np.sqrt(self.dispersion * self.slack)

    def studentized(self) -> Array:
        if isinstance(self.fit, LinearFit):
            return self.deviance / (self.deleted_sigma * np.sqrt(self.slack))
        signed = np.sign(self.deviance) * np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.slack)
        return signed if self.fit.family.has_fixed_dispersion else signed / self.deleted_sigma

    def cooks_distance(self) -> Array:
        return np.square(self.pearson / self.slack) * self.hat / (self.dispersion * self.fit.rank)

    def dffits(self) -> Array:
        return self.deviance * np.sqrt(self.hat) / (self.deleted_sigma * self.slack)

    def covratio(self) -> Array:
        df = self.fit.df_residual
        studentized_square = np.square(self.deviance / self.deleted_sigma) / self.slack
        return 1 / (self.slack * ((df - 1 + studentized_square) / df) ** self.fit.rank)

    def coefficient_changes(self, scaled: bool) -> Array:
        """Each estimated coefficient less its value without the row; if `scaled`, in standard errors."""
        fit, shifts = self.fit, self.deviance / self.slack
        shifts[self.hat == 1] = 0
        if self.weights is not None:
            shifts *= np.sqrt(self.weights)
        right = fit.solved.unscaled[:, fit.kept]
        if scaled:
            shifts /= self.deleted_sigma
            right = right / np.sqrt(fit.solved.unscaled.diagonal()[fit.kept])
        return product(self.frame.matrix, right, shifts)


def is_padded(fit: Regression) -> bool:
    """Whether results row by row have places for the rows that missing values cost."""
    return bool(fit.rows.n_missing) and fit.spec.na_action == "na.exclude"


def per_case(fit: Regression, measure: Callable[[Cases], Any], fill: float = math.nan) -> Any:
    """A measure, or named measures, on the data's index. As in R, rows of zero weight are left out."""
    has_weightless_rows = fit.nobs < fit.rows.n

    def compute(frame: ModelFrame) -> Any:
        cases = Cases(fit, frame)
        with np.errstate(all="ignore"):
            values = measure(cases)
        if isinstance(values, np.ndarray) and np.isnan(values).any():
            values = np.where(np.isnan(values), UNDEFINED, values)  # at a leverage of 1 R prints NaN, and not NA
        if not has_weightless_rows:
            return values
        return {**(values if isinstance(values, Mapping) else {MEASURE: values}), NO_WEIGHT: 1.0 - cases.has_weight}

    table = fit.rows.per_row(compute, fill)
    if not has_weightless_rows:
        return table
    table = table[table[NO_WEIGHT] != 1].drop(columns=NO_WEIGHT)
    return table[MEASURE].rename(None) if MEASURE in table.columns else table
