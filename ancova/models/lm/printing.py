"""R's text for linear models: the fit, its summary and its log-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.fit.regression_summary import RegressionSummary
from ancova.text.grids import named_vector_lines
from ancova.text.model_lines import call_lines, missingness_lines, quantile_lines
from ancova.text.numbers import format_c, format_number, format_numbers, undefined_if_nan
from ancova.text.pvalues import format_pvalue
from ancova.text.rounding import signif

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
