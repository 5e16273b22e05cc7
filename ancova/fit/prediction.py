"""Predictions on the scale of the linear predictor, for any fit, and the intervals and residuals of a linear model."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import AncovaError, warn
from ancova.design.building import new_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import as_numeric
from ancova.fit.coefficients import chosen_columns
from ancova.fit.prediction_result import Prediction
from ancova.fit.protocol import Fit, linear_predictor
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.formula import split_sides
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import t_critical
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace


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
        values, is_estimable = linear_predictor(frame, self.beta), self._is_estimable(frame)
        if is_estimable is None:
            return values
        warn_if_not_estimable(is_estimable)
        return np.where(is_estimable, values, np.nan)

    def variances(self, frame: ModelFrame) -> Array:
        variances, is_estimable = frame.matrix.squared_norms(self.root), self._is_estimable(frame)
        return variances if is_estimable is None else np.where(is_estimable, variances, np.nan)

    def _is_estimable(self, frame: ModelFrame) -> Array | None:
        space = self.null_space
        if space is None:
            return None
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
    return rows.per_row(_term_shares(fit, terms, errors))


def partial_residuals(fit: Fit, working_residuals: Callable[[ModelFrame], Array]) -> Any:
    shares = _term_shares(fit, None, False)

    def added(frame: ModelFrame) -> dict[str, Array]:
        working = working_residuals(frame)
        return {label: share + working for label, share in shares(frame).items()}

    return fit.rows.per_row(added)


def _term_shares(fit: Fit, terms: str | Sequence[str] | None, errors: bool) -> Callable[[ModelFrame], dict[str, Array]]:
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


@public
def predict(
    fit: LinearFit,
    newdata: Any = None,
    se_fit: bool = False,
    *,
    interval: str = "none",
    level: float = 0.95,
    type: str = "response",
    terms: str | Sequence[str] | None = None,
    pred_var: Any = None,
    weights: Any = None,
) -> Any:
    """Predicted values: a Series; with an `interval`, a DataFrame of fit, lwr and upr; with `se_fit`, a Prediction.

    For prediction intervals, a new observation's variance is `pred_var`, else the residual variance over `weights`.
    """
    kind = match_choice("interval", interval, ("none", "confidence", "prediction"))
    check_level("level", level)
    if kind != "prediction" and not (pred_var is None and weights is None):
        raise AncovaError('pred_var and weights go with interval="prediction".')
    rows = rows_to_predict(fit, newdata)
    if prediction_type(type, ("response", "terms"), terms) == "terms":
        if kind != "none":
            raise AncovaError('type="terms" gives no intervals. Use se_fit=True for its standard errors.')
        values = term_predictions(fit, rows, terms)
        return (
            Prediction(values, term_predictions(fit, rows, terms, True), fit.df_residual, fit.sigma)
            if se_fit
            else values
        )
    predictor = Predictor.of(fit, rows)
    if kind == "none":
        values = rows.per_row(predictor.values)
    else:
        critical = t_critical((1 - level) / 2, fit.df_residual)
        noise = _new_variance(fit, rows, pred_var, weights) if kind == "prediction" else lambda _: 0.0

        def bounds(frame: ModelFrame) -> dict[str, Array]:
            centre, margin = predictor.values(frame), critical * np.sqrt(predictor.variances(frame) + noise(frame))
            return {"fit": centre, "lwr": centre - margin, "upr": centre + margin}

        values = rows.per_row(bounds)
    if not se_fit:
        return values
    return Prediction(
        values, rows.per_row(lambda frame: np.sqrt(predictor.variances(frame))), fit.df_residual, fit.sigma
    )


def _new_variance(fit: LinearFit, rows: Rows, pred_var: Any, weights: Any) -> Callable[[ModelFrame], Any]:
    variance, is_fitted_data = fit.sigma**2, rows is fit.rows
    if is_fitted_data:
        warn("predictions on current data refer to _future_ responses")
    if pred_var is not None:
        return lambda frame: _for_each_row("pred_var", pred_var, frame)
    if weights is None and fit.is_weighted and is_fitted_data:
        warn("assuming prediction variance inversely proportional to weights used for fitting")
        return lambda frame: _divided(variance, frame.weights)
    if weights is None and fit.is_weighted:
        warn("Assuming constant prediction variance even though model fit is weighted")
    return lambda frame: variance if weights is None else _divided(variance, _for_each_row("weights", weights, frame))


def _divided(variance: float, weights: Any) -> Array:
    with np.errstate(all="ignore"):
        return variance / weights


def _for_each_row(name: str, given: Any, frame: ModelFrame) -> Array:
    """A number, an array over the data's rows, or an expression such as "~ 1/x", on the rows at hand."""
    if isinstance(given, str):
        numbers = as_numeric(frame.evaluate(split_sides(given)[1] if "~" in given else parse_expression(given)))
    else:
        numbers = as_numeric(frame.on_rows(given, name))
    if (numbers < 0).any():
        raise AncovaError(f"{name} must not be negative.")
    return numbers


@public
def residuals(fit: LinearFit, type: str = "working") -> Any:
    """Observed minus fitted values. "pearson" and "deviance" residuals are times the root of the weights.

    "partial" residuals are a DataFrame: for each term, the residuals plus that term's share of the fitted values.
    """
    kind = match_choice("type", type, ("working", "response", "deviance", "pearson", "partial"))
    if kind == "partial":
        return partial_residuals(fit, fit.residuals_of)
    return fit.rows.per_row(fit.weighted_residuals_of if kind in ("deviance", "pearson") else fit.residuals_of)


@public
def fitted(fit: LinearFit) -> pd.Series:
    """The fitted values."""
    beta: Array = fit.beta
    return fit.rows.per_row(lambda frame: linear_predictor(frame, beta))
