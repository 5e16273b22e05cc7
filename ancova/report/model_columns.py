"""What one fit contributes to a table of several: its coefficients, and the numbers that describe it."""

import numpy as np
import pandas as pd

from ancova.fit.coefficients import wald_table
from ancova.fit.protocol import Fit
from ancova.numerics.distributions import t_critical

# The fit statistics that are shown by default, from broom's names to the labels of their rows.
FIT_LABELS = {
    "nobs": "Num.Obs.",
    "nevent": "Num.Events",
    "r.squared": "R2",
    "adj.r.squared": "R2 Adj.",
    "r2.marginal": "R2 Marg.",
    "r2.conditional": "R2 Cond.",
    "icc": "ICC",
    "concordance": "Concordance",
    "AIC": "AIC",
    "BIC": "BIC",
    "logLik": "Log.Lik.",
}


def coefficient_frame(fit: Fit, errors: np.ndarray, conf_level: float, exponentiate: bool) -> pd.DataFrame:
    """Wald tests and intervals for the coefficients that are not aliased, under broom's column names."""
    dfs = fit.coefficient_dfs[fit.kept]
    estimate, error, statistic, p_value = wald_table(fit.beta[fit.kept], errors[fit.kept], dfs).T
    margin = error * t_critical((1 - conf_level) / 2, dfs)
    low, high = estimate - margin, estimate + margin
    if exponentiate:
        with np.errstate(over="ignore", invalid="ignore"):
            estimate, low, high = np.exp([estimate, low, high])
            error = error * estimate  # the delta method
    columns = {"estimate": estimate, "std.error": error, "statistic": statistic, "p.value": p_value}
    return pd.DataFrame(columns | {"conf.low": low, "conf.high": high}, fit.kept_names)
