"""What a fit says about each of its rows: leverage, residuals, and the effect of leaving the row out.

Formulas divide by zero where a measure is undefined, so use them under `np.errstate`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.fit.likelihood import LikelihoodFit
from ancova.fit.protocol import Fit, linear_predictor, require_kind
from ancova.fit.scores import SandwichFit, Scores
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares
from ancova.numerics.links import EPSILON
from ancova.numerics.products import product

MAX_GROWTH = 4_000  # of rounding errors with the count of rows


class Influence(ABC):
    """The measures of one frame's rows that hatvalues, rstudent, cooks_distance, outlierTest and plot need.

    `sigma` is the root of the dispersion.
    """

    is_generalized: ClassVar[bool] = False  # whether the errors follow a family

    def __init__(self, fit: Fit, frame: ModelFrame, sigma: float) -> None:
        self.fit, self.frame, self.sigma = fit, frame, sigma

    @property
    def predicted(self) -> Array:
        """The fitted values on the scale of the link."""
        return linear_predictor(self.frame, self.fit.beta)

    @property
    @abstractmethod
    def deviance(self) -> Array:
        """The residuals whose squares add up to the deviance."""

    @property
    @abstractmethod
    def pearson(self) -> Array:
        """Observed minus fitted, over the standard deviation at a dispersion of 1."""

    @property
    def plotted(self) -> Array:
        """The residuals that R draws against the fitted values."""
        return self.pearson

    @cached_property
    def has_weight(self) -> Array:
        return np.ones(self.frame.n, dtype=bool) if self.frame.weights is None else self.frame.weights > 0

    @property
    @abstractmethod
    def hat(self) -> Array:
        """The leverages."""

    @abstractmethod
    def studentized(self) -> Array:
        """R's rstudent()."""

    @cached_property
    def slack(self) -> Array:
        """1 - leverage; NaN for a row that the fit passes through whatever its response."""
        slack = 1 - self.hat
        slack[slack == 0] = np.nan
        return slack

    def standardized(self, residuals: Array) -> Array:
        return residuals / (self.sigma * np.sqrt(self.slack))

    def cooks_distance(self) -> Array:
        return np.square(self.pearson / self.slack) * self.hat / (self.sigma**2 * self.fit.rank)


class InfluenceFit(Fit):
    @abstractmethod
    def cases(self, frame: ModelFrame) -> Influence:
        """For the fitted rows or a partition of them."""

    @property
    def df_studentized(self) -> float:
        """The degrees of freedom of a studentized residual: infinite where it is taken as normal."""
        return np.inf


class RegressionFit(InfluenceFit, SandwichFit, LikelihoodFit):
    """A fit whose coefficients solve a weighted regression, `solved`: its own, or that of its last iteration."""

    solved: LeastSquares

    @abstractmethod
    def cases(self, frame: ModelFrame) -> Cases: ...

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The root of the dispersion."""

    @property
    @abstractmethod
    def is_linear(self) -> bool:
        """Whether `solved` is the least-squares fit of the response itself, with errors of one variance."""

    @property
    def bread(self) -> Array:
        return self.solved.unscaled

    def scores_of(self, frame: ModelFrame) -> Scores:
        cases = self.cases(frame)
        return Scores(frame.matrix, cases.scores, cases.has_weight)


class Cases(Influence):
    """The rows of a weighted regression."""

    fit: RegressionFit

    def __init__(self, fit: RegressionFit, frame: ModelFrame) -> None:
        super().__init__(fit, frame, fit.sigma)

    @property
    def plotted(self) -> Array:
        return self.pearson if self.is_generalized else self.working

    @property
    @abstractmethod
    def weights(self) -> Array | None:
        """The weights of the least squares."""

    @property
    @abstractmethod
    def working(self) -> Array:
        """The residuals of the least squares, unweighted."""

    @abstractmethod
    def rstandard(self, type: str | None) -> Array:
        """R's rstandard(), whose types are the model's own."""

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
    def scores(self) -> Array:
        """What multiplies each row of X in the equations that the coefficients solve."""
        return self.working if self.weights is None else np.where(self.weights > 0, self.working * self.weights, 0)

    def deleted_deviance(self) -> Array:
        own_share = np.square(self.deviance) / self.slack
        own_share[self.hat == 1] = 0
        return self.fit.deviance - own_share

    @cached_property
    def deleted_sigma(self) -> Array:
        """The residual standard deviation without each row."""
        df = self.fit.df_residual - 1
        return np.sqrt(self.deleted_deviance() / df) if df > 0 else np.full(self.frame.n, np.nan)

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


def require_influence(function: str, object: object) -> InfluenceFit:
    needed = "the leverage of each row, which lm(), aov(), glm(), lmer() and glmer() fits have"
    return require_kind(function, object, InfluenceFit, needed)


def require_regression(function: str, object: object) -> RegressionFit:
    needed = "a regression of independent rows, as from lm(), aov() or glm()"
    return require_kind(function, object, RegressionFit, needed)
