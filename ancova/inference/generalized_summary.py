"""The summary of a generalized linear model, its predictions and its values row by row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.arguments import match_choice, public
from ancova.design.rows import ModelFrame
from ancova.errors import quietly, warn
from ancova.inference import coefficients
from ancova.inference.linear_summary import likelihood_columns
from ancova.inference.prediction import Predictor, prediction_type, rows_to_predict, term_predictions
from ancova.models.fit import linear_predictor
from ancova.models.generalized import GeneralizedFit
from ancova.numerics.factored import Array
from ancova.printers.generalized import GlmSummary
from ancova.printers.prediction import Prediction


@public
def summary(fit: GeneralizedFit, dispersion: float | None = None, correlation: bool = False) -> GlmSummary:
    """Coefficients with Wald tests, the deviances and AIC. A given `dispersion` replaces the family's own."""
    fit = fit.with_dispersion(dispersion)
    if fit.estimates_dispersion and fit.df_residual > 0 and fit.nobs < fit.rows.n:
        warn("observations with zero weight not used for calculating dispersion")
    unscaled = fit.solved.kept_unscaled
    return GlmSummary(
        fit.call,
        fit.design.names,
        fit.is_aliased,
        coefficients.wald_table(fit.beta[fit.kept], np.sqrt(fit.dispersion * unscaled.diagonal()), fit.df_test),
        unscaled,
        fit.family.name,
        fit.dispersion,
        fit.deviances,
        fit.iter,
        statistic="t" if fit.estimates_dispersion else "z",
        show_correlation=correlation,
    )


@public
def vcov(fit: GeneralizedFit, complete: bool = True, *, dispersion: float | None = None) -> pd.DataFrame:
    """The covariance of the coefficients. Aliased ones have NaN, or are left out with `complete=False`."""
    return coefficients.vcov(fit.with_dispersion(dispersion), complete)


@public
def glance(fit: GeneralizedFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names."""
    return pd.DataFrame([{"null.deviance": fit.null_deviance, "df.null": fit.df_null} | likelihood_columns(fit)])


@public
def residuals(fit: GeneralizedFit, type: str = "deviance") -> Any:
    """Residuals of the type "deviance", "pearson", "working" or "response"; or "partial", a column for each term."""
    kind = match_choice("type", type, ("deviance", "pearson", "working", "response", "partial"))
    if kind == "partial":
        return term_predictions(fit, fit.rows, None).add(residuals(fit, "working"), axis=0)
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
