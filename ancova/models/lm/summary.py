"""The summary of a linear model, and its row for broom."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import warn
from ancova.design.rows import merge_each
from ancova.fit.coefficients import wald_table
from ancova.fit.measures import likelihood_columns
from ancova.fit.regression_summary import RegressionSummary
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.text.grids import named_vector_lines
from ancova.text.model_lines import call_lines, missingness_lines, quantile_lines
from ancova.text.numbers import format_c, format_number, format_numbers, undefined_if_nan
from ancova.text.pvalues import format_pvalue
from ancova.text.rounding import signif

QUARTILES = (0, 0.25, 0.5, 0.75, 1)
PERFECT_FIT = 1e-30  # R's bound on the residual variance over the response's mean square
# With more residual degrees of freedom than this, a summary shows the residuals' quantiles and not each of them.
FEW_DF = 5


class FTest(NamedTuple):
    """The test of all terms against the intercept alone."""

    value: float
    numdf: float
    dendf: float
    p_value: float


@dataclass(frozen=True, repr=False, eq=False)
class LmSummary(RegressionSummary):
    """The summary of a linear model, with the attributes of R's.

    `df` is the rank, the residual degrees of freedom and the count of coefficients. `shown_residuals` are the five
    quantiles of the weighted residuals, or with at most `FEW_DF` degrees of freedom all, under `residual_names`.
    """

    sigma: float
    df: tuple[int, int, int]
    r_squared: float
    adj_r_squared: float
    f_test: FTest | None
    shown_residuals: Sequence[float] | np.ndarray
    residual_names: Sequence[str] = ()
    weighted: bool = False
    n_missing: int = 0

    @property
    def fstatistic(self) -> pd.Series | None:
        """The overall F and its degrees of freedom; None for a model without terms."""
        return None if self.f_test is None else pd.Series(self.f_test[:3], index=FTest._fields[:3], dtype=float)

    def lines(self) -> list[str]:
        digits = self.shown_digits()
        sigma = format_number(undefined_if_nan(signif(self.sigma, digits)))
        return [
            *call_lines(self.call),
            "Weighted Residuals:" if self.weighted else "Residuals:",
            *self._residual_lines(digits),
            "",
            *self._coefficient_lines(digits),
            "",
            f"Residual standard error: {sigma} on {self.df[1]} degrees of freedom",
            *missingness_lines(self.n_missing if self.df[0] else 0, "  ({})"),
            *self._fit_lines(digits),
            *self._correlation_lines(digits),
            "",
        ]

    def _residual_lines(self, digits: int) -> list[str]:
        if self.df[1] > FEW_DF:
            return quantile_lines(self.shown_residuals, digits)
        if self.df[1] > 0:
            return named_vector_lines(self.residual_names, format_numbers(self.shown_residuals, digits))
        return [f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"]

    def _fit_lines(self, digits: int) -> list[str]:
        if self.f_test is None:
            return []
        value, numdf, dendf, p_value = self.f_test
        plain, adjusted, f = (
            format_c(undefined_if_nan(x), digits) for x in (self.r_squared, self.adj_r_squared, value)
        )
        return [
            f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} ",
            f"F-statistic: {f} on {format_number(numdf)} and {format_number(dendf)} DF,  "
            f"p-value: {format_pvalue(p_value, digits)}",
        ]


def explained(fit: LinearFit) -> tuple[float, float, FTest | None]:
    """R squared, its adjusted form and the overall test: against the mean, or against zero without an intercept."""
    first = int(fit.design.has_intercept)
    df = fit.rank - first
    if df <= 0:
        return 0.0, 0.0, None
    model, residual = float(fit.solved.squares[first:].sum()), fit.deviance
    r_squared = model / (model + residual) if model + residual else math.nan
    adjusted = 1 - (1 - r_squared) * (fit.nobs - first) / fit.df_residual if fit.df_residual else math.nan
    variance = fit.sigma**2
    ratio = model / df / variance if variance else math.inf if model else math.nan
    return r_squared, adjusted, FTest(ratio, df, fit.df_residual, float(f_tail(ratio, df, fit.df_residual)))


@public
def lm_summary(fit: LinearFit, correlation: bool = False) -> LmSummary:
    """Coefficients with t tests, R squared and the overall F test.

    Parameters
    ----------
    correlation : bool, default False
        Whether to print the correlations between the estimates.

    Returns
    -------
    LmSummary
        R's summary, with its parts as attributes.
    """
    sigma = fit.sigma
    if sigma**2 < PERFECT_FIT * fit.solved.norms[-1] ** 2 / fit.nobs:
        warn("essentially perfect fit: summary may be unreliable")
    return LmSummary(
        fit.call,
        fit.design.names,
        fit.is_aliased,
        wald_table(fit.solved.solution, sigma * np.sqrt(fit.solved.variances), fit.df_residual),
        fit.solved,
        sigma,
        (fit.rank, fit.df_residual, len(fit.beta)),
        *explained(fit),
        *_shown_residuals(fit),
        weighted=fit.is_weighted and fit.rows.weight_tally.lowest < fit.rows.weight_tally.highest,
        n_missing=fit.rows.n_missing,
        show_correlation=correlation,
    )


def _shown_residuals(fit: LinearFit) -> tuple[Array, list[str]]:
    if fit.df_residual > FEW_DF:
        return fit.rows.quantiles(fit.weighted_residuals_of, QUARTILES), []
    return fit.rows.fold(
        lambda frame: (fit.weighted_residuals_of(frame), [str(label) for label in frame.index]),
        merge_each(np.append, operator.add),
    )


@public
def glance(fit: LinearFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names.

    Returns
    -------
    DataFrame
        R squared, the overall test and the likelihood.
    """
    r_squared, adjusted, test = explained(fit)
    test = test or FTest(np.nan, np.nan, np.nan, np.nan)
    row = {"r.squared": r_squared, "adj.r.squared": adjusted, "sigma": fit.sigma}
    row |= {"statistic": test.value, "p.value": test.p_value, "df": test.numdf}
    return pd.DataFrame([row | likelihood_columns(fit)])


@public
def aov_glance(fit: LinearFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names for an aov fit.

    Returns
    -------
    DataFrame
        The likelihood and R squared.
    """
    return glance(fit)[["logLik", "AIC", "BIC", "deviance", "nobs", "r.squared"]]
