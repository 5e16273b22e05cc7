"""The results of outlierTest, ncvTest and coeftest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.settings import OPTIONS
from ancova.text.coefmat import coefmat_lines
from ancova.text.frames import frame_lines
from ancova.text.model_lines import wald_headings
from ancova.text.numbers import format_number, undefined_if_nan
from ancova.text.pvalues import format_pvalue
from ancova.text.result import Table
from ancova.text.rounding import signif

OUTLIER_COLUMNS = ("rstudent", "unadjusted p-value", "Bonferroni p")
P_DIGITS = 5


@dataclass(frozen=True, repr=False, eq=False)
class OutlierTest(Table):
    """The rows reported, as Series. `bonf_p` is NaN above 1, and `signif` says whether any row passed the `cutoff`."""

    rstudent: pd.Series
    p: pd.Series
    bonf_p: pd.Series
    signif: bool
    cutoff: float

    def to_frame(self) -> pd.DataFrame:
        """The rows reported, at full precision."""
        values = np.column_stack([self.rstudent, self.p, self.bonf_p])
        index = self.rstudent.index
        return pd.DataFrame(
            values,
            index=index if any(index.names) or index.nlevels > 1 else index.rename("row"),
            columns=list(OUTLIER_COLUMNS),
        )

    def lines(self) -> list[str]:
        rounded = ([signif(value, P_DIGITS) for value in column.tolist()] for column in (self.p, self.bonf_p))
        columns = dict(zip(OUTLIER_COLUMNS, [self.rstudent.tolist(), *rounded]))
        table = frame_lines(columns, [str(label) for label in self.rstudent.index])
        if self.signif:
            return table
        return [
            f"No Studentized residuals with Bonferroni p < {format_number(self.cutoff)}",
            "Largest |rstudent|:",
            *table,
        ]


@dataclass(frozen=True, repr=False, eq=False)
class VarianceScoreTest(Table):
    """car's score test, with its attributes. `formula` is the variance formula as text."""

    formula: str
    ChiSquare: float
    Df: int
    p: float

    def to_frame(self) -> pd.DataFrame:
        """One row with the statistic, its degrees of freedom and the p-value."""
        return pd.DataFrame({"Chisquare": [self.ChiSquare], "Df": [self.Df], "p": [self.p]}, index=[self.formula])

    def lines(self) -> list[str]:
        p = format_pvalue(self.p, max(1, OPTIONS.current.digits - 2))
        return [
            "Non-constant Variance Score Test ",
            f"Variance formula: {self.formula} ",
            f"Chisquare = {format_number(self.ChiSquare)}, Df = {self.Df}, p = {p}",
        ]


@dataclass(frozen=True, repr=False, eq=False)
class CoefficientTable(Table):
    """t tests of coefficients, or z tests where `df` is infinite. A column is read as `table["Estimate"]`."""

    names: Sequence[str]
    values: np.ndarray
    df: float

    fewer_digits = 2

    @property
    def columns(self) -> list[str]:
        """R's headings."""
        return wald_headings(self._letter)

    @property
    def _letter(self) -> str:
        return "z" if self.df == np.inf else "t"

    def __getitem__(self, column: Any) -> Any:
        return self.to_frame()[column]

    def to_frame(self) -> pd.DataFrame:
        """The table, at full precision."""
        return pd.DataFrame(self.values, index=list(self.names), columns=self.columns, copy=True)

    def lines(self) -> list[str]:
        # An aliased coefficient is NA throughout. Any other gap is a failed computation, which R shows as NaN.
        rows = [row if row[0] != row[0] else list(map(undefined_if_nan, row)) for row in self.values.tolist()]
        table = coefmat_lines(self.names, self.columns, zip(*rows), digits=self.shown_digits())
        return ["", f"{self._letter} test of coefficients:", "", *table, ""]
