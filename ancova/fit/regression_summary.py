"""What the summaries of linear and generalized linear models share: their coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ancova.numerics.least_squares import LeastSquares
from ancova.text.coefmat import coefmat_lines
from ancova.text.grids import matrix_lines
from ancova.text.model_lines import wald_headings
from ancova.text.numbers import format_numbers, undefined_if_nan
from ancova.text.result import Table
from ancova.text.rounding import round_all


@dataclass(frozen=True, repr=False, eq=False)
class RegressionSummary(Table):
    """`names` and `is_aliased` cover all coefficients; `table` only those that were estimated."""

    call: str
    names: Sequence[str]
    is_aliased: Sequence[bool] | np.ndarray
    table: np.ndarray
    solved: LeastSquares
    statistic: str = field(default="t", kw_only=True)
    show_correlation: bool = field(default=False, kw_only=True)

    fewer_digits = 3

    @property
    def coefficients(self) -> pd.DataFrame:
        """Estimates, standard errors and Wald tests, without the aliased coefficients."""
        return pd.DataFrame(self.table, index=self._estimated_names(), columns=wald_headings(self.statistic), copy=True)

    @property
    def aliased(self) -> pd.Series:
        """For each coefficient, whether it could not be estimated."""
        return pd.Series(self.is_aliased, index=list(self.names), dtype=bool, copy=True)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """The covariance of the estimates, divided by the residual variance or the dispersion."""
        names = self._estimated_names()
        return pd.DataFrame(self.solved.kept_unscaled, index=names, columns=names, copy=True)

    @property
    def correlation(self) -> pd.DataFrame:
        """The correlations between the estimates."""
        scale = np.sqrt(self.solved.variances)
        return self.cov_unscaled / np.outer(scale, scale)

    def coef(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def _estimated_names(self) -> list[str]:
        return [name for name, aliased in zip(self.names, self.is_aliased) if not aliased]

    def _coefficient_lines(self, digits: int) -> list[str]:
        """Under their title. Aliased ones get rows of NA."""
        if not len(self.names):
            return ["No Coefficients"]
        title, columns = "Coefficients:", self.table.T.tolist()
        if np.isnan(self.table).any():
            columns = [[undefined_if_nan(value) for value in column] for column in columns]
        if aliased := len(self.names) - len(self.table):
            title += f" ({aliased} not defined because of singularities)"
            columns = [[np.nan if flag else next(rest) for flag in self.is_aliased] for rest in map(iter, columns)]
        return [title, *coefmat_lines(self.names, wald_headings(self.statistic), columns, digits=digits)]

    def _correlation_lines(self, digits: int) -> list[str]:
        """The lower triangle, after a blank line."""
        if not self.show_correlation or len(self.table) < 2:
            return []
        names, size = self._estimated_names(), len(self.table)
        values = [undefined_if_nan(value) for value in self.correlation.to_numpy().ravel().tolist()]
        cells = format_numbers(round_all(values, 2), digits, nsmall=2)
        columns = [[cells[i * size + j] if i > j else "" for i in range(1, size)] for j in range(size - 1)]
        return ["", "Correlation of Coefficients:", *matrix_lines(names[1:], names[:-1], columns, right=False)]
