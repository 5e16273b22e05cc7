"""The result of pairwise t tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.text.grids import matrix_lines
from ancova.text.pvalues import format_pvalues
from ancova.text.result import Table


@dataclass(frozen=True, repr=False, eq=False)
class PairwiseTests(Table):
    """Adjusted p-values for every pair of levels. `triangle` has a row for each level but the first."""

    method: str
    data_name: str
    levels: Sequence[str]
    triangle: np.ndarray
    p_adjust_method: str

    @property
    def p_value(self) -> pd.DataFrame:
        """The lower triangle of p-values."""
        return pd.DataFrame(self.triangle, index=list(self.levels[1:]), columns=list(self.levels[:-1]), copy=True)

    def lines(self) -> list[str]:
        size = len(self.triangle)
        cells = format_pvalues(self.triangle.ravel(), max(1, self.shown_digits() - 5), na="-")
        table = matrix_lines(self.levels[1:], self.levels[:-1], [cells[j::size] for j in range(size)], right=False)
        heading = ["", f"\tPairwise comparisons using {self.method} ", "", f"data:  {self.data_name} ", ""]
        return [*heading, *table, "", f"P value adjustment method: {self.p_adjust_method} "]

    @public
    def tidy(self) -> pd.DataFrame:
        """One row for each pair, with broom's column names.

        Returns
        -------
        DataFrame
            The two levels and the adjusted p-value.
        """
        rows, columns = np.nonzero(~np.isnan(self.triangle))
        levels = np.array(self.levels, dtype=object)
        return pd.DataFrame(
            {"group1": levels[rows + 1], "group2": levels[columns], "p.value": self.triangle[rows, columns]}
        )

    def to_frame(self) -> pd.DataFrame:
        """The same rows as `tidy`."""
        return self.tidy()
