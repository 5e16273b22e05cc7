"""The summary of a generalized linear model, and its row for broom."""

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import warn
from ancova.fit import coefficients
from ancova.fit.measures import likelihood_columns
from ancova.fit.protocol import Fit
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.glm.printing import GlmSummary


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
    return Fit.vcov(fit.with_dispersion(dispersion), complete)


@public
def glance(fit: GeneralizedFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names."""
    return pd.DataFrame([{"null.deviance": fit.null_deviance, "df.null": fit.df_null} | likelihood_columns(fit)])
