"""The residuals, fitted values and predictions of a generalized linear model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import quietly
from ancova.core.types import Data
from ancova.design.rows import ModelFrame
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
from ancova.models.glm.fit import GeneralizedFit
from ancova.numerics.factored import Array


@public
def residuals(fit: GeneralizedFit, type: str = "deviance") -> pd.Series | pd.DataFrame:
    """The residuals.

    Parameters
    ----------
    type : str, default "deviance"
        "deviance", "pearson", "working", "response" or "partial".

    Returns
    -------
    Series or DataFrame
        On the data's index. Partial residuals have a column for each term.
    """
    kind = match_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
    if kind == "partial":
        return partial_residuals(fit, lambda frame: fit.residuals_of(frame, "working"))
    return fit.rows.per_row(lambda frame: fit.residuals_of(frame, kind))


@public
def fitted(fit: GeneralizedFit) -> pd.Series:
    """The fitted means, on the scale of the response.

    Returns
    -------
    Series
        On the data's index.
    """
    return fit.rows.per_row(fit.means_of)


@public
def predict(
    fit: GeneralizedFit,
    newdata: Data | None = None,
    type: str = "link",
    se_fit: bool = False,
    dispersion: float | None = None,
    terms: str | Sequence[str] | None = None,
) -> Predicted:
    """Predicted values, with standard errors on request.

    Parameters
    ----------
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.
    type : str, default "link"
        The scale, "link" or "response"; or "terms" for each term's share of the link.
    se_fit : bool, default False
        Whether to add standard errors.
    dispersion : float, optional
        A dispersion for the standard errors, in place of the family's own.
    terms : str or list of str, optional
        With `type="terms"`, the terms wanted; by default all.

    Returns
    -------
    Series, DataFrame or Prediction
        The values or, with `se_fit`, these and their errors.
    """
    kind = prediction_type(type, ("link", "response", "terms"), terms)
    rows = rows_to_predict(fit, newdata)
    fit = fit.with_dispersion(dispersion)
    if kind == "terms":
        values = term_predictions(fit, rows, terms)
        return Prediction(values, term_predictions(fit, rows, terms, True), None, fit.sigma) if se_fit else values
    predictor, link = Predictor.of(fit, rows), fit.family.link

    @quietly
    def means(frame: ModelFrame) -> Array:
        return link.mean(predictor.values(frame))

    @quietly
    def errors(frame: ModelFrame) -> Array:
        on_link = np.sqrt(predictor.variances(frame))
        return on_link if kind == "link" else on_link * np.abs(link.slope(linear_predictor(frame, predictor.beta)))

    values = rows.per_row(predictor.values if kind == "link" else means)
    return Prediction(values, rows.per_row(errors), None, fit.sigma) if se_fit else values


def augmented(fit: GeneralizedFit, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
    kind = match_choice("type_residuals", options.get("type_residuals", "deviance"), ("deviance", "pearson"))
    scale = match_choice("type_predict", options.get("type_predict", "link"), ("link", "response"))
    columns = prediction_columns(predict(fit, newdata, scale, se_fit))
    return columns | (influence_columns(fit, kind, kind) if newdata is None else {})
