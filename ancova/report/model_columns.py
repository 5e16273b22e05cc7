"""What one fit contributes to a table of several: its coefficients, and the numbers that describe it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, unknown
from ancova.diagnostics.clustered import vcovCL
from ancova.diagnostics.heteroscedastic import vcovHC
from ancova.fit.coefficients import resolve_vcov, wald_table
from ancova.fit.protocol import Fit
from ancova.numerics.distributions import t_critical

ROBUST_TYPES = {"robust": "HC3", "stata": "HC1"} | {name: name for name in ("HC0", "HC1", "HC2", "HC3")}
CLASSICAL = ("classical", "iid")

# The fit statistics that are shown by default, from broom's names to the labels of their rows.
FIT_LABELS = {
    "nobs": "Num.Obs.",
    "nevent": "Num.Events",
    "r.squared": "R2",
    "adj.r.squared": "R2 Adj.",
    "concordance": "Concordance",
    "AIC": "AIC",
    "BIC": "BIC",
    "logLik": "Log.Lik.",
}


def standard_errors(fit: Fit, vcov_: Any) -> tuple[np.ndarray, str]:
    """The errors that a `vcov_` asks for, and what the table calls them."""
    if vcov_ is None or (isinstance(vcov_, str) and vcov_ in CLASSICAL):
        return fit.standard_errors, "Classical" if vcov_ else "Default"
    kind = "Custom"
    if isinstance(vcov_, str) and vcov_.lstrip().startswith("~"):
        vcov_, kind = vcovCL(fit, cluster=vcov_), f"by: {vcov_.strip().lstrip('~ ')}"
    elif isinstance(vcov_, str):
        if vcov_ not in ROBUST_TYPES:
            raise unknown("vcov_", vcov_, [*CLASSICAL, *ROBUST_TYPES, "~ cluster"])
        vcov_, kind = vcovHC(fit, type=ROBUST_TYPES[vcov_]), ROBUST_TYPES[vcov_]
    variances = resolve_vcov(fit, vcov_).diagonal()
    if (variances < 0).any():
        raise AncovaError("vcov_ is not a covariance matrix: it has a negative variance.")
    return np.sqrt(variances), kind


def coefficient_frame(fit: Fit, errors: np.ndarray, conf_level: float, exponentiate: bool) -> pd.DataFrame:
    """Wald tests and intervals for the coefficients that are not aliased, under broom's column names."""
    estimate, error, statistic, p_value = wald_table(fit.beta[fit.kept], errors[fit.kept], fit.df_test).T
    margin = error * t_critical((1 - conf_level) / 2, fit.df_test)
    low, high = estimate - margin, estimate + margin
    if exponentiate:
        with np.errstate(over="ignore", invalid="ignore"):
            estimate, low, high = np.exp([estimate, low, high])
            error = error * estimate  # the delta method
    columns = {"estimate": estimate, "std.error": error, "statistic": statistic, "p.value": p_value}
    return pd.DataFrame(columns | {"conf.low": low, "conf.high": high}, fit.kept_names)


def fit_statistics(fit: Any) -> Mapping[str, float]:
    """The fit's row of `glance`."""
    row = fit.glance().iloc[0].to_dict()
    if "nevent" in row:
        # In a Cox model's row, nobs counts events, and r.squared is not a share of variance.
        row["nobs"] = row.pop("n")
        row.pop("r.squared", None)
    return row
