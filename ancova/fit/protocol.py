"""The one seam between models and inference. Tables, tests, predictions and marginal means ask for no more."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.building import build_rows
from ancova.design.design import Design
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec
from ancova.fit.likelihood import LogLik
from ancova.formula.formula import Formula
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace
from ancova.numerics.wald import wald_chi_square
from ancova.text.result import Immutable


class Submodel(NamedTuple):
    """A fit to the same rows with fewer columns. The deviance is lm's RSS, glm's deviance, or -2 log L for coxph."""

    deviance: float
    rank: int


class JointTest(NamedTuple):
    """The Wald test that several linear functions are zero, as an F ratio.

    Where `denominator_df` is infinite, `df * f` is a chi-square.
    """

    f: float
    df: int
    denominator_df: float

    @property
    def p_value(self) -> float:
        return float(f_tail(self.f, self.df, self.denominator_df))


class Fit(Immutable, ABC):
    """Arrays cover all of the coefficients, with zeros at the aliased ones, so that they multiply as they are.

    A sibling is a frozen dataclass, and `refit` keeps its class, so that the public methods come along.
    """

    rows: Rows

    # The arguments of the fitting function that are the model's own, and that `update` may change.
    own_arguments: ClassVar[tuple[str, ...]] = ()
    # The arguments of `emmeans` that are the model's own, which `for_means` takes.
    means_options: ClassVar[tuple[str, ...]] = ()
    # For a function that refuses this model, a sentence on what to call instead.
    instead: ClassVar[Mapping[str, str]] = {}

    @property
    @abstractmethod
    def beta(self) -> Array:
        """The coefficients."""

    @property
    @abstractmethod
    def kept(self) -> Array:
        """The positions of the columns that are not aliased."""

    @property
    @abstractmethod
    def covariance_root(self) -> Array:
        """F such that F @ F.T is the covariance. Variances taken as squared lengths of rows @ F lose fewer digits."""

    @property
    @abstractmethod
    def null_space(self) -> NullSpace:
        """What cannot be estimated."""

    @property
    @abstractmethod
    def nobs(self) -> int:
        """R's nobs(): rows with a weight above zero, or the events of a Cox model."""

    @property
    @abstractmethod
    def df_residual(self) -> int:
        """R's df.residual()."""

    @property
    @abstractmethod
    def df_test(self) -> float:
        """The degrees of freedom of Wald tests: infinite where R uses z, and not t."""

    @property
    @abstractmethod
    def deviance(self) -> float:
        """As in `Submodel`."""

    @property
    @abstractmethod
    def log_likelihood(self) -> LogLik:
        """R's logLik()."""

    @abstractmethod
    def submodel(self, columns: Array) -> Submodel:
        """Fit these columns alone, given by position in increasing order."""

    @abstractmethod
    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        """The same kind of model on other rows or columns, such as `fit.rows.recoded(...)`."""

    @abstractmethod
    def lines(self) -> list[str]:
        """What R prints for the fit itself."""

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        """The same kind of model for another spec, such as `fit.spec.with_formula(...)`. Its rows are chosen anew."""
        return self.refit(build_rows(spec), **own_arguments)

    @property
    def names(self) -> tuple[str, ...]:
        """The coefficients' names. They are the design's columns, unless the model has others, such as thresholds."""
        return self.design.names

    @property
    def assign(self) -> Array:
        """The term of each coefficient: 0 for the intercept, then by position in the formula, and -1 for no term."""
        return self.design.assign

    def df_of(self, functions: Array) -> Array:
        """The degrees of freedom of each row's estimate, `functions @ beta`. They are infinite for a z test."""
        return np.full(len(functions), float(self.df_test))

    def joint_test(self, functions: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test that `functions @ beta` is `rhs`. A row that follows from earlier ones is passed over."""
        chi_square, df = wald_chi_square(functions @ self.beta - rhs, functions @ self.covariance_root)
        return JointTest(chi_square / df if df else np.nan, df, self.df_test)

    def for_means(self, **options: Any) -> Fit:
        """The fit as adjusted means see it. `options` are the arguments of `emmeans` that `means_options` names."""
        return self

    @property
    def grid_variables(self) -> Mapping[str, tuple[str, ...]]:
        """The factors, with their levels, that the model adds to a reference grid: such as which response is meant."""
        return {}

    def grid_functions(self, design_rows: Array, added: Mapping[str, Array]) -> Array:
        """The linear function of the coefficients that predicts each row of a grid.

        `design_rows` are its rows of the model matrix, and `added` the codes of each of `grid_variables` on them.
        """
        return design_rows

    @property
    def link(self) -> str:
        """R's name for the link between the mean response and the linear predictor."""
        return "identity"

    @property
    def spec(self) -> ModelSpec:
        return self.rows.spec

    @property
    def design(self) -> Design:
        return self.rows.design

    @property
    def formula(self) -> Formula:
        return self.rows.spec.formula

    @property
    def call(self) -> str:
        return self.rows.spec.call.text

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def is_aliased(self) -> Array:
        aliased = np.ones(len(self.beta), dtype=bool)
        aliased[self.kept] = False
        return aliased

    @property
    def has_aliased(self) -> bool:
        return self.rank < len(self.beta)

    @property
    def kept_names(self) -> list[str]:
        """The names of the coefficients that are not aliased."""
        return [self.names[column] for column in self.kept]

    @property
    def is_weighted(self) -> bool:
        return "weights" in self.spec.row_arguments

    @property
    def estimates(self) -> Array:
        """The coefficients as R shows them, with NaN where aliased."""
        return np.where(self.is_aliased, np.nan, self.beta) if self.has_aliased else self.beta.copy()

    @cached_property
    def covariance(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.covariance_root @ self.covariance_root.T

    @property
    def standard_errors(self) -> Array:
        """With NaN where aliased."""
        root = self.covariance_root
        return np.where(self.is_aliased, np.nan, np.sqrt(np.einsum("ij,ij->i", root, root)))

    def __repr__(self) -> str:
        return "\n".join(self.lines())


F = TypeVar("F", bound=Fit)


def linear_predictor(frame: ModelFrame, beta: Array) -> Array:
    predictor = frame.matrix.dot(beta)
    return predictor if frame.offset is None else predictor + frame.offset


def require_fit(function: str, object: Any) -> Fit:
    if not isinstance(object, Fit):
        raise AncovaError(f"{function}() takes a fitted model, such as lm(...) returns, not {type(object).__name__}.")
    return object


def refusal(function: str, fit: Fit, needed: str) -> AncovaError:
    """The error for a fit that lacks one of the small protocols beside `Fit`."""
    advice = fit.instead.get(function, "")
    return AncovaError(
        f"{function}() does not apply to a {type(fit).__name__} fit: it needs {needed}. {advice}".rstrip()
    )
