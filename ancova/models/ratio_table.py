"""MASS's table of likelihood ratio tests between fits, which `glm_nb` and `polr` share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ancova.core.errors import look_up
from ancova.fit.comparison import deviance_tests, differences
from ancova.fit.likelihood import LikelihoodFit
from ancova.text.frames import format_column, is_absent
from ancova.text.grids import matrix_lines
from ancova.text.result import Table

L = TypeVar("L", bound=LikelihoodFit)
P_VALUE = "Pr(Chi)"


@dataclass(frozen=True, repr=False, eq=False)
class RatioTable(Table):
    """Likelihood ratio tests, each of a model against the next smaller one. `table["Pr(Chi)"]` is a column."""

    heading: Sequence[str]
    columns: Mapping[str, Any]

    def lines(self) -> list[str]:
        # R takes these p-values from 1, which shows in the digits of small ones.
        shown = {name: 1 - (1 - values) if name == P_VALUE else values for name, values in self.columns.items()}
        cells = [
            ["" if is_absent(value) else cell for value, cell in zip(values, format_column(values))]
            for values in shown.values()
        ]
        return [*self.heading, *matrix_lines(self._numbers(), list(shown), cells)]

    def _numbers(self) -> list[str]:
        return [str(number) for number in range(1, len(self.columns["Model"]) + 1)]

    def to_frame(self) -> pd.DataFrame:
        """The table, with R's column names."""
        columns = {name.strip(): values for name, values in self.columns.items()}
        return pd.DataFrame(columns, index=self._numbers(), copy=True)

    def __getitem__(self, column: str) -> pd.Series:
        return look_up("column", column, dict(self.to_frame().items()))


def ratio_table(
    title: str, fits: Sequence[L], described: Callable[[L], Mapping[str, float]], df_heading: str, tests: bool
) -> RatioTable:
    """The fits go from the smallest to the largest. `described` gives the columns that are the model's own."""
    fits = sorted(fits, key=lambda fit: -fit.df_residual)
    df = np.rint(differences([fit.df_residual for fit in fits]))
    statistics = differences([-2 * fit.log_likelihood for fit in fits])
    rows = [described(fit) for fit in fits]
    columns = {
        "Model": [fit.formula.text.removeprefix(f"{fit.formula.response_label} ~ ") for fit in fits],
        **{name: np.array([row[name] for row in rows], dtype=float) for name in rows[0]},
        "Test": ["", *(f"{number} vs {number + 1}" for number in range(1, len(fits)))],
        df_heading: df,
        "LR stat.": statistics,
    }
    if tests:
        columns[P_VALUE] = deviance_tests("Chisq", statistics, df, 1, np.inf)["Pr(>Chi)"]
    heading = [f"Likelihood ratio tests of {title}", "", f"Response: {fits[0].formula.response_label}"]
    return RatioTable(heading, columns)
