"""What the summaries of linear and generalized linear models share: their coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ancova.printers.pieces import coefficient_lines, correlation_lines
from ancova.printers.result import Table


@dataclass(frozen=True, repr=False, eq=False)
class RegressionSummary(Table):
    """`names` and `is_aliased` cover all coefficients; `table` and `unscaled` only those that were estimated."""

    call: str
    names: Sequence[str]
    is_aliased: Sequence[bool] | np.ndarray
    table: np.ndarray
    unscaled: np.ndarray
    statistic: str = field(default="t", kw_only=True)
    show_correlation: bool = field(default=False, kw_only=True)

    fewer_digits = 3

    @property
    def coefficients(self) -> pd.DataFrame:
        """Estimates, standard errors and Wald tests, without the aliased coefficients."""
        return pd.DataFrame(self.table, index=self._estimated_names(), columns=self._column_names(), copy=True)

    @property
    def aliased(self) -> pd.Series:
        """For each coefficient, whether it could not be estimated."""
        return pd.Series(self.is_aliased, index=list(self.names), dtype=bool, copy=True)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """The covariance of the estimates, divided by the residual variance or the dispersion."""
        return pd.DataFrame(self.unscaled, index=self._estimated_names(), columns=self._estimated_names(), copy=True)

    @property
    def correlation(self) -> pd.DataFrame:
        """The correlations between the estimates."""
        scale = np.sqrt(np.diag(self.unscaled))
        return self.cov_unscaled / np.outer(scale, scale)

    def coef(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def _estimated_names(self) -> list[str]:
        return [name for name, aliased in zip(self.names, self.is_aliased) if not aliased]

    def _column_names(self) -> list[str]:
        return ["Estimate", "Std. Error", f"{self.statistic} value", f"Pr(>|{self.statistic}|)"]

    def _coefficient_lines(self, digits: int) -> list[str]:
        return coefficient_lines(self.names, self.is_aliased, self._column_names(), self.table, digits)

    def _correlation_lines(self, digits: int) -> list[str]:
        if not self.show_correlation:
            return []
        return correlation_lines(self._estimated_names(), self.correlation.to_numpy(), digits)
