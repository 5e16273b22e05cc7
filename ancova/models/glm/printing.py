"""R's text for generalized linear models: the fit and its summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.settings import OPTIONS
from ancova.fit.regression_summary import RegressionSummary
from ancova.text.model_lines import call_lines, estimate_lines, missingness_lines
from ancova.text.numbers import format_number, format_numbers, undefined_if_nan
from ancova.text.rounding import signif


class Deviances(NamedTuple):
    """How well a model fits. A quasi family has no AIC."""

    null: float
    df_null: int
    residual: float
    df_residual: int
    aic: float | None
    n_missing: int


def _shown(value: float | None) -> float:
    """NA where there is no such number, and NaN where the arithmetic failed."""
    return np.nan if value is None else undefined_if_nan(value)


def glm_lines(call: str, names: Sequence[str], estimates: Iterable[float], fit: Deviances) -> list[str]:
    """How a glm fit prints. Aliased estimates are NaN."""
    digits = max(3, OPTIONS.current.digits - 3)
    null, residual, aic = (format_number(signif(_shown(value), digits)) for value in (fit.null, fit.residual, fit.aic))
    return [
        *f"\nCall:  {call}\n".split("\n"),
        *(["Coefficients:", *estimate_lines(names, estimates, digits)] if len(names) else ["No coefficients", ""]),
        "",
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual",
        *missingness_lines(fit.n_missing, "  ({})"),
        f"Null Deviance:\t    {null} ",
        f"Residual Deviance: {residual} \tAIC: {aic}",
    ]


@dataclass(frozen=True, repr=False, eq=False)
class GlmSummary(RegressionSummary):
    """The summary of a generalized linear model, with the attributes of R's."""

    family: str
    dispersion: float
    deviances: Deviances
    iter: int

    @property
    def cov_scaled(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        return self.cov_unscaled * self.dispersion

    @property
    def deviance(self) -> float:
        return self.deviances.residual

    @property
    def null_deviance(self) -> float:
        return self.deviances.null

    @property
    def df_residual(self) -> int:
        return self.deviances.df_residual

    @property
    def df_null(self) -> int:
        return self.deviances.df_null

    @property
    def df(self) -> tuple[int, int, int]:
        """The rank, the residual degrees of freedom and the count of coefficients."""
        return len(self.table), self.df_residual, len(self.names)

    @property
    def aic(self) -> float:
        return _shown(self.deviances.aic)

    def lines(self) -> list[str]:
        digits = self.shown_digits()
        deviances = format_numbers([_shown(self.null_deviance), _shown(self.deviance)], max(5, digits + 1))
        dfs = [str(df).rjust(len(str(max(self.df_null, self.df_residual)))) for df in (self.df_null, self.df_residual)]
        return [
            *call_lines(self.call),
            *self._coefficient_lines(digits),
            "",
            f"(Dispersion parameter for {self.family} family taken to be {format_number(_shown(self.dispersion))})",
            "",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *missingness_lines(self.deviances.n_missing, "  ({})"),
            f"AIC: {format_number(self.aic, digits + 1)}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
            *self._correlation_lines(digits),
            "",
        ]
