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
def residuals(fit: GeneralizedFit, type: str = "deviance") -> Any:
    """Residuals of the type "deviance", "pearson", "working" or "response"; or "partial", a column for each term."""
    kind = match_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
    if kind == "partial":
        return partial_residuals(fit, lambda frame: fit.residuals_of(frame, "working"))
    return fit.rows.per_row(lambda frame: fit.residuals_of(frame, kind))


@public
def fitted(fit: GeneralizedFit) -> pd.Series:
    """The fitted means, on the scale of the response."""
    return fit.rows.per_row(fit.means_of)


@public
def predict(
    fit: GeneralizedFit,
    newdata: Any = None,
    type: str = "link",
    se_fit: bool = False,
    dispersion: float | None = None,
    terms: str | Sequence[str] | None = None,
) -> Any:
    """Predictions on the scale of the "link" or the "response", or by "terms". With `se_fit`, a Prediction."""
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
