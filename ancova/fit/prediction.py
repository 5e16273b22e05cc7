"""Predictions on the scale of the linear predictor, for any fit."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError, warn
from ancova.design.building import new_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.fit.coefficients import chosen_columns
from ancova.fit.protocol import Fit, linear_predictor
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace
from ancova.text.result import Table
from ancova.text.rprint import list_lines


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Table):
    """`fit` and `se_fit` are on the data's index. `df` and `residual_scale` are None where R has none."""

    fit: Any
    se_fit: Any
    df: float | None = None
    residual_scale: float | None = None

    def to_frame(self) -> pd.DataFrame:
        """The predictions, and beside them their standard errors."""
        values = self.fit.to_frame("fit") if self.fit.ndim == 1 else self.fit
        errors = self.se_fit.to_frame("se.fit") if self.se_fit.ndim == 1 else self.se_fit.add_prefix("se.fit.")
        return values.assign(**{name: errors[name].values for name in errors.columns})

    def lines(self) -> list[str]:
        parts = {"fit": self.fit, "se.fit": self.se_fit, "df": self.df, "residual.scale": self.residual_scale}
        return list_lines(parts)


Predicted: TypeAlias = pd.Series | pd.DataFrame | Prediction


class Predictor(NamedTuple):
    """What predictions need of a fit. Unlike the fit, it is small enough to send to the workers of a cluster."""

    beta: Array
    root: Array
    null_space: NullSpace | None

    @classmethod
    def of(cls, fit: Fit, rows: Rows) -> "Predictor":
        """The fitted rows are estimable by construction, unless some had no weight."""
        is_sure = not fit.has_aliased or (rows is fit.rows and not fit.is_weighted)
        return cls(fit.beta, fit.covariance_root, None if is_sure else fit.null_space)

    def values(self, frame: ModelFrame) -> Array:
        """The linear predictor, with NaN and a warning where it cannot be estimated."""
        is_estimable = self._is_estimable(frame)
        warn_if_not_estimable(is_estimable)
        return np.where(is_estimable, linear_predictor(frame, self.beta), np.nan)

    def variances(self, frame: ModelFrame) -> Array:
        return np.where(self._is_estimable(frame), frame.matrix.squared_norms(self.root), np.nan)

    def _is_estimable(self, frame: ModelFrame) -> Array:
        if (space := self.null_space) is None:
            return np.ones(frame.n, dtype=bool)
        return np.concatenate([np.empty(0, bool), *(space.is_estimable(block) for _, block in frame.matrix.blocks())])


def rows_to_predict(fit: Fit, newdata: Any) -> Rows:
    return fit.rows if newdata is None else new_rows(fit.rows, newdata)


def prediction_type(type: object, choices: Sequence[str], terms: object) -> str:
    kind = match_choice("type", type, choices)
    if terms is not None and kind != "terms":
        raise AncovaError('terms goes with type="terms".')
    return kind


def warn_if_not_estimable(is_estimable: Array) -> None:
    if not is_estimable.all():
        warn(f"prediction from rank-deficient fit: {np.sum(~is_estimable)} row(s) cannot be estimated, and are NaN")


def term_predictions(fit: Fit, rows: Rows, terms: str | Sequence[str] | None, errors: bool = False) -> Any:
    """Each term's share of the linear predictor (or its standard error), centred on the fitted rows' means."""
    return rows.per_row(term_shares(fit, terms, errors))


def partial_residuals(fit: Fit, working_residuals: Callable[[ModelFrame], Array]) -> Any:
    shares = term_shares(fit, None, False)

    def added(frame: ModelFrame) -> dict[str, Array]:
        working = working_residuals(frame)
        return {label: share + working for label, share in shares(frame).items()}

    return fit.rows.per_row(added)


def term_shares(fit: Fit, terms: str | Sequence[str] | None, errors: bool) -> Callable[[ModelFrame], dict[str, Array]]:
    """What computes `term_predictions` for a frame."""
    labels, design, beta, root = fit.formula.term_labels, fit.design, fit.beta, fit.covariance_root
    chosen = {labels[j]: design.assign == j + 1 for j in chosen_columns(labels, terms)}
    centre = np.zeros(len(beta))
    if design.has_intercept or fit.spec.implicit_intercept:
        centre = fit.rows.fold(lambda frame: frame.matrix.column_sums(), operator.add) / fit.rows.n

    def share(frame: ModelFrame, own: Array) -> Array:
        if not errors:
            return frame.matrix.dot(beta * own) - centre @ (beta * own)
        rooted = ((block[:, own] - centre[own]) @ root[own] for _, block in frame.matrix.blocks())
        return np.concatenate([np.empty(0), *(np.linalg.norm(block, axis=1) for block in rooted)])

    return lambda frame: {label: share(frame, own) for label, own in chosen.items()}
