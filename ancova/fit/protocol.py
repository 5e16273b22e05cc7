"""The one seam between models and inference. Tables, tests, predictions and marginal means ask for no more."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.caller import called_function
from ancova.core.errors import AncovaError
from ancova.design.building import build_rows
from ancova.design.design import Design
from ancova.design.objects import FittedModel
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec
from ancova.design.values import Factor, Matrix, as_numeric
from ancova.fit import coefficients
from ancova.formula.formula import Formula
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace
from ancova.numerics.wald import wald_chi_square
from ancova.text.result import Immutable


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


class MeansTraits(NamedTuple):
    """What adjusted means need to know of a model, beyond its coefficients."""

    estimate_name: str = "prediction"  # the heading of a grid's rows, such as "prob"; the default becomes "emmean"
    response_name: str = "response"  # their heading once the link is undone
    df_method: str = ""  # for the footnote "Degrees-of-freedom method: ..."
    notes: tuple[str, ...] = ()  # further footnotes to means, which their contrasts do not repeat
    has_z_tests: bool = False  # whatever `df_of` says
    is_positive: bool = False  # the mean response cannot be negative
    error_sd: float | None = None  # of a new observation about its mean, where errors are normal and of one size
    triangle: Array | None = None  # of [X, y], where the fit is a regression; `submodel=` needs it


class Fit(Immutable, FittedModel):
    """Arrays cover all of the coefficients, with zeros at the aliased ones, so that they multiply as they are.

    A model is a frozen dataclass, and `refit` keeps its class, so that the public methods come along.
    """

    rows: Rows

    # The arguments of the fitting function that are the model's own, and that `update` may change.
    own_arguments: ClassVar[tuple[str, ...]] = ()
    # The arguments of `emmeans` that are the model's own, which `for_means` takes.
    means_options: ClassVar[tuple[str, ...]] = ()
    # For a function that refuses this model, a sentence on what to call instead.
    instead: ClassVar[Mapping[str, str]] = {}

    # What every model must give.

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

    @abstractmethod
    def lines(self) -> list[str]:
        """What R prints for the fit itself."""

    # What a model overrides where it differs from a linear one: in refitting, and in its coefficients and tests.

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        """The same kind of model on other rows or columns, such as `fit.rows.recoded(...)`."""
        raise refusal(called_function(), self, "a model that can be fitted again")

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

    @property
    def coefficient_dfs(self) -> Array:
        """`df_of` for each coefficient."""
        return self.df_of(np.eye(len(self.beta)))

    @property
    def df_coeftest(self) -> float:
        """The default `df=` of `coeftest` and `glht`, which have one value for all their tests."""
        return self.df_test

    @property
    def wald_statistic(self) -> str:
        """The default test of a term or of a linear hypothesis: "F" or "Chisq"."""
        return "F" if np.isfinite(self.df_coeftest) else "Chisq"

    def require_testable(self) -> None:
        """Refuse, with the cause, if the fit's own covariance can support no test."""

    # Likewise, for adjusted means and plots.

    def for_means(self, **options: Any) -> Fit:
        """The fit as adjusted means see it. `options` are the arguments of `emmeans` that `means_options` names."""
        return self

    @property
    def grid_variables(self) -> Mapping[str, tuple[str, ...]]:
        """The factors, with their levels, that the model adds to a reference grid: such as which response is meant."""
        return {}

    def grid_functions(self, design_rows: Array, offset: Array, added: Mapping[str, Array]) -> tuple[Array, Array]:
        """The functions and constants such that `functions @ beta + constants` predicts each row of a grid.

        `design_rows` are its rows of the model matrix, and `added` the codes of each of `grid_variables` on them. A
        prediction that is curved in the coefficients gives its tangent. A constant of NaN marks an unknown one.
        """
        return design_rows, offset

    @property
    def means_traits(self) -> MeansTraits:
        return MeansTraits()

    def response_of(self, frame: ModelFrame) -> Array | None:
        """The response as one number for each row, on the scale of its mean. None if it has no such form."""
        response = frame.response
        is_wide = isinstance(response, Matrix) and len(response.names) > 1
        return None if response is None or isinstance(response, Factor) or is_wide else as_numeric(response)

    def prior_weights_of(self, frame: ModelFrame) -> Array | None:
        """How many observations each row counts for. None if all count for one."""
        return frame.weights

    @property
    def link(self) -> str:
        """R's name for the link between the mean response and the linear predictor."""
        return "identity"

    # What follows from the above.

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
        return self.rank < len(self.names)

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
        return np.where(self.is_aliased, np.nan, self.beta)

    @cached_property
    def covariance(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self.covariance_root @ self.covariance_root.T

    @property
    def standard_errors(self) -> Array:
        """With NaN where aliased."""
        root = self.covariance_root
        return np.where(self.is_aliased, np.nan, np.sqrt(np.einsum("ij,ij->i", root, root)))

    def values_for_formula(self, method: str, is_member: bool = False) -> Any:
        if not hasattr(self, method):
            raise refusal(method, self, f"a model with a {method} method")
        if is_member and method == "residuals" and self.link != "identity":  # R's would be the working residuals
            raise AncovaError("write residuals(...) round the fit, or add the kind that you want as a column")
        return getattr(self, method)()

    # What users call. A model overrides these where R's differ, and adds `summary`, `anova`, `predict` and the like.

    coef = coefficients.coef
    vcov = coefficients.vcov
    confint = coefficients.confint
    tidy = coefficients.tidy

    @public
    def glance(self) -> pd.DataFrame:
        """One row that describes the whole fit, with broom's column names."""
        return pd.DataFrame([{"df.residual": self.df_residual, "nobs": self.nobs}])

    def paper_statistics(self) -> Mapping[str, float]:
        """What `modelsummary` may show below the coefficients."""
        return self.glance().iloc[0].to_dict()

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


def require_kind(function: str, object: object, kind: type[F], needed: str) -> F:
    """The fit, if it has this protocol beside `Fit`. `needed` says in a user's words what that gives."""
    fit = require_fit(function, object)
    if not isinstance(fit, kind):
        raise refusal(function, fit, needed)
    return fit


def refusal(function: str, fit: Fit, needed: str) -> AncovaError:
    """The error for a fit that lacks one of the small protocols beside `Fit`."""
    advice, called = fit.instead.get(function, ""), called_function()
    inner = f"{function}()" if called == function else f"{called}(): {function}()"
    return AncovaError(f"{inner} does not apply to a {type(fit).__name__} fit: it needs {needed}. {advice}".rstrip())
