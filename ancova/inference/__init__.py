"""Summaries, tables, intervals and predictions, written against `Fit`."""

from ancova.inference.coefficients import confint_default
from ancova.inference.measures import AIC, BIC, deviance, df_residual, logLik, model_matrix, nobs, sigma
from ancova.inference.updating import update

__all__ = [
    "AIC",
    "BIC",
    "confint_default",
    "deviance",
    "df_residual",
    "logLik",
    "model_matrix",
    "nobs",
    "sigma",
    "update",
]
