"""What a linear model gives for each row: predictions, residuals, fitted values and simulated responses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import AncovaError, quietly, warn
from ancova.core.types import Data, RowValues
from ancova.design.building import new_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import as_numeric
from ancova.diagnostics.augmenting import influence_columns, prediction_columns
from ancova.fit.augmented import RowColumns
from ancova.fit.prediction import (
    Predicted,
    Prediction,
    Predictor,
    partial_residuals,
    prediction_type,
    rows_to_predict,
    term_predictions,
)
from ancova.fit.protocol import linear_predictor
from ancova.fit.simulation import Seed, normal_errors, simulated
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Expression, names_in
from ancova.formula.formula import is_formula, split_sides
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import t_critical
from ancova.numerics.factored import Array


@public
def predict(
    fit: LinearFit,
    newdata: Data | None = None,
    se_fit: bool = False,
    *,
    interval: str = "none",
    level: float = 0.95,
    type: str = "response",
    terms: str | Sequence[str] | None = None,
    pred_var: RowValues | float | None = None,
    weights: RowValues | float | None = None,
) -> Predicted:
    """Predicted values, with intervals or standard errors on request.

    Parameters
    ----------
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.
    se_fit : bool, default False
        Whether to add standard errors.
    interval : str, default "none"
        "none", "confidence" for the mean, or "prediction" for a new observation.
    level : float, default 0.95
        The confidence level of the interval.
    type : str, default "response"
        "response", or "terms" for each term's share.
    terms : str or list of str, optional
        With `type="terms"`, the terms wanted; by default all.
    pred_var : str, array-like or float, optional
        The variance of a new observation; by default the residual variance over its weight.
    weights : str, array-like or float, optional
        The weight of a new observation. By default the fit's own `weights` are evaluated on the new rows.

    Returns
    -------
    Series, DataFrame or Prediction
        The values; with an interval, the columns fit, lwr and upr; with `se_fit`, these and their errors.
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
        errors = term_predictions(fit, rows, terms, errors=True) if se_fit else None
    else:
        predictor, df = Predictor.of(fit, rows), fit.df_residual
        rows, noise = _new_variance(fit, rows, pred_var, weights) if kind == "prediction" else (rows, lambda _: 0.0)

        def bounds(frame: ModelFrame) -> dict[str, Array]:
            centre, spread = predictor.values(frame), np.sqrt(predictor.variances(frame) + noise(frame))
            margin = t_critical((1 - level) / 2, df) * spread
            return {"fit": centre, "lwr": centre - margin, "upr": centre + margin}

        values = rows.per_row(predictor.values if kind == "none" else bounds)
        errors = rows.per_row(lambda frame: np.sqrt(predictor.variances(frame))) if se_fit else None
    return Prediction(values, errors, fit.df_residual, fit.sigma) if se_fit else values


def _new_variance(
    fit: LinearFit, rows: Rows, pred_var: Any, weights: Any
) -> tuple[Rows, Callable[[ModelFrame], Array | float]]:
    """The rows, ready to tell it, and the variance of a new observation on each."""
    variance, is_fitted_data = fit.sigma**2, rows is fit.rows
    if is_fitted_data:
        warn("predictions on current data refer to _future_ responses")
    name, given = ("weights", weights) if pred_var is None else ("pred_var", pred_var)
    if given is None and (is_fitted_data or not fit.is_weighted):
        return rows, quietly(lambda frame: variance if frame.weights is None else variance / frame.weights)
    if is_formula(given):
        given = split_sides(given)[1]
    elif isinstance(given, str):
        given = parse_expression(given)
    elif given is None:
        given = _own_weights(fit, rows)

    @quietly
    def on_rows(frame: ModelFrame) -> Array:
        numbers = as_numeric(frame.evaluate(given) if isinstance(given, Expression) else frame.on_rows(given, name))
        if (numbers < 0).any():
            raise AncovaError(f"{name} must not be negative.")
        return variance / numbers if name == "weights" else numbers

    return rows.reading(given) if isinstance(given, Expression) else rows, on_rows


def _own_weights(fit: LinearFit, rows: Rows) -> Expression | float:
    """The fit's rule for its weights, where new rows have the columns that it reads; or its only weight."""
    node = fit.spec.row_arguments["weights"]
    read = fit.rows.columns_read(node)
    if read and set(read) <= set(rows.spec.source.known_names()):
        return node
    _, lowest, highest = fit.rows.weight_tally
    if lowest == highest:
        return lowest
    raise AncovaError(
        "In a weighted fit, the variance of a new observation depends on its weight, which newdata does not tell. "
        "Give predict() the new rows' weights=, on the scale of the fit's."
    )


@public
def residuals(fit: LinearFit, type: str = "working") -> pd.Series | pd.DataFrame:
    """Observed minus fitted values.

    Parameters
    ----------
    type : str, default "working"
        "working" or "response"; "pearson" or "deviance", which are times the root of the weights; or "partial", to
        which each term's share of the fitted values is added.

    Returns
    -------
    Series or DataFrame
        On the data's index. Partial residuals have a column for each term.
    """
    kind = match_choice("type", type, ("working", "response", "deviance", "pearson", "partial"))
    if kind == "partial":
        return partial_residuals(fit, fit.residuals_of)
    return fit.rows.per_row(fit.weighted_residuals_of if kind in ("deviance", "pearson") else fit.residuals_of)


@public
def fitted(fit: LinearFit) -> pd.Series:
    """The fitted values.

    Returns
    -------
    Series
        On the data's index.
    """
    beta: Array = fit.beta
    return fit.rows.per_row(lambda frame: linear_predictor(frame, beta))


@public
def simulate(fit: LinearFit, nsim: int = 1, seed: Seed = None) -> pd.DataFrame:
    """Draw new responses for the fitted rows: the fitted values, with normal errors.

    Parameters
    ----------
    nsim : int
        How many to draw.
    seed : int or Generator, optional
        Makes the draws repeatable. They are numpy's, and not R's.

    Returns
    -------
    DataFrame
        A column for each draw, on the data's index.
    """
    if not fit.df_residual:
        raise AncovaError("residual df = 0, so the errors' variance is unknown. Leave out a term.")

    def draw(frame: ModelFrame, generator: np.random.Generator) -> Array:
        return linear_predictor(frame, fit.beta) + normal_errors(frame, fit.sigma, generator)

    return simulated(fit, nsim, seed, draw)


def augmented(fit: LinearFit, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
    level = options.get("conf_level", 0.95)
    columns = prediction_columns(predict(fit, newdata, se_fit, interval=options.get("interval", "none"), level=level))
    return columns | (influence_columns(fit, "working", "pearson") if newdata is None else _new_residuals(fit, newdata))


def _new_residuals(fit: LinearFit, newdata: Data) -> RowColumns:
    rows, response = new_rows(fit.rows, newdata), fit.formula.response
    assert response is not None
    needed = {name for name in names_in(response) if name not in fit.spec.source.constants}
    if not needed <= set(rows.spec.source.known_names()):
        return {}

    def residuals(frame: ModelFrame) -> Array:
        return as_numeric(frame.evaluate(response)) - linear_predictor(frame, fit.beta)

    return {".resid": rows.reading(response).per_row(residuals)}
