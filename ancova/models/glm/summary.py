"""The summary of a generalized linear model, and its row for broom."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import warn
from ancova.fit.coefficients import wald_table
from ancova.fit.measures import likelihood_columns
from ancova.fit.protocol import Fit
from ancova.fit.regression_summary import RegressionSummary
from ancova.models.glm.deviances import Deviances, shown
from ancova.models.glm.fit import GeneralizedFit
from ancova.text.model_lines import call_lines, missingness_lines
from ancova.text.numbers import format_number, format_numbers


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
        return shown(self.deviances.aic)

    def lines(self) -> list[str]:
        digits = self.shown_digits()
        deviances = format_numbers([shown(self.null_deviance), shown(self.deviance)], max(5, digits + 1))
        dfs = [str(df).rjust(len(str(max(self.df_null, self.df_residual)))) for df in (self.df_null, self.df_residual)]
        return [
            *call_lines(self.call),
            *self._coefficient_lines(digits),
            "",
            f"(Dispersion parameter for {self.family} family taken to be {format_number(shown(self.dispersion))})",
            "",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *missingness_lines(self.deviances.n_missing, "  ({})"),
            f"AIC: {format_number(self.aic, max(4, digits + 1))}",
            "",
            f"Number of Fisher Scoring iterations: {self.iter}",
            *self._correlation_lines(digits),
            "",
        ]


@public
def summary(fit: GeneralizedFit, dispersion: float | None = None, correlation: bool = False) -> GlmSummary:
    """Coefficients with Wald tests, the deviances and AIC.

    Parameters
    ----------
    dispersion : float, optional
        A known dispersion, in place of the family's own.
    correlation : bool, default False
        Whether to print the correlations between the estimates.

    Returns
    -------
    GlmSummary
        R's summary, with its parts as attributes.
    """
    fit = fit.with_dispersion(dispersion)
    if fit.estimates_dispersion and fit.df_residual > 0 and fit.nobs < fit.rows.n:
        warn("observations with zero weight not used for calculating dispersion")
    return GlmSummary(
        fit.call,
        fit.design.names,
        fit.is_aliased,
        wald_table(fit.beta[fit.kept], np.sqrt(fit.dispersion * fit.solved.variances), fit.df_test),
        fit.solved,
        fit.family.name,
        fit.dispersion,
        fit.deviances,
        fit.iter,
        statistic="t" if fit.estimates_dispersion else "z",
        show_correlation=correlation,
    )


@public
def vcov(fit: GeneralizedFit, complete: bool = True, *, dispersion: float | None = None) -> pd.DataFrame:
    """The covariance of the coefficients.

    Parameters
    ----------
    complete : bool, default True
        Whether aliased coefficients keep their rows and columns.
    dispersion : float, optional
        A known dispersion, in place of the family's own.

    Returns
    -------
    DataFrame
        Labelled by the coefficients, with NaN for aliased ones.
    """
    return Fit.vcov(fit.with_dispersion(dispersion), complete)


@public
def glance(fit: GeneralizedFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names.

    Returns
    -------
    DataFrame
        The deviances and the likelihood.
    """
    return pd.DataFrame([{"null.deviance": fit.null_deviance, "df.null": fit.df_null} | likelihood_columns(fit)])
