"""Tables of tests by term or by model: R's "anova" class, and the summary of an aov fit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import look_up
from ancova.text.coefmat import coefmat_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import UNDEFINED
from ancova.text.result import Table
from ancova.text.strings import pad

# broom's names for columns. It keeps any other name, with dots for spaces.
TIDY_NAMES = {
    "Df": "df",
    "Chi Df": "df",
    "Sum Sq": "sumsq",
    "Sum of Sq": "sumsq",
    "Mean Sq": "meansq",
    "F value": "statistic",
    "F": "statistic",
    "Chisq": "statistic",
    "LR Chisq": "statistic",
    "Res.Df": "df.residual",
    "Resid. Df": "df.residual",
    "RSS": "rss",
    "Deviance": "deviance",
    "Resid. Dev": "residual.deviance",
    "loglik": "logLik",
    "-2*log(L)": "minus2logL",
}
P_COLUMN = ("Pr(", "P(")
MODEL_IN_HEADING = re.compile(r"^ ?Model +\d+: (.*(?:\n    .*)*)", re.MULTILINE)


def undefined_tests(tests: Mapping[str, np.ndarray], df: np.ndarray) -> dict[str, np.ndarray]:
    """A test that has degrees of freedom but no value, as in a saturated fit, prints as NaN and not as a blank."""
    return {name: np.where(np.isnan(values) & (df > 0), UNDEFINED, values) for name, values in tests.items()}


@dataclass(frozen=True, repr=False, eq=False)
class AnovaTable(Table):
    """An analysis of variance or deviance. `table["F value"]` is a column, as a Series.

    `heading` and `notes` are the lines above and below the table. NaN in `columns` prints as a blank.
    """

    heading: Sequence[str]
    row_names: Sequence[str]
    columns: Mapping[str, Any]
    notes: Sequence[str] = ()

    fewer_digits = 2

    def lines(self) -> list[str]:
        return [*self.heading, *self.table_lines(self.row_names), *self.notes]

    def table_lines(self, row_names: Sequence[str]) -> list[str]:
        """The table alone. What a column holds, and so how it is rounded, is told by its name."""
        names = list(self.columns)
        has_pvalue = names[-1].startswith(P_COLUMN)
        statistics = [j for j, name in enumerate(names) if name[1:7] == " value" or name in ("F", "Cp", "Chisq")]
        others = [j for j in range(len(names) - has_pvalue) if j not in statistics and not names[j].endswith("Df")]
        roles: dict[str, Any] = {"cs_ind": (), "tst_ind": statistics, "zap_ind": others, "has_pvalue": has_pvalue}
        return coefmat_lines(row_names, names, self.columns.values(), digits=self.shown_digits(), na_print="", **roles)

    def __getitem__(self, column: str) -> pd.Series:
        values = look_up("column", column, self.columns)
        return pd.Series(values, index=self._index(), name=column, dtype=float, copy=True)

    def _index(self) -> list[str]:
        return [name.strip() for name in self.row_names]

    def to_frame(self) -> pd.DataFrame:
        """The table, with R's row and column names."""
        return pd.DataFrame(dict(self.columns), index=self._index(), dtype=float, copy=True)

    @public
    def tidy(self) -> pd.DataFrame:
        """The table with broom's column names. In a comparison of models, `term` holds their formulas."""
        models = [" ".join(model.split()) for model in MODEL_IN_HEADING.findall("\n".join(self.heading))]
        columns: dict[str, Any] = {"term": models if len(models) == len(self.row_names) else self._index()}
        for name, values in self.columns.items():
            tidy_name = "p.value" if name.startswith(P_COLUMN) else TIDY_NAMES.get(name, name.replace(" ", "."))
            columns[tidy_name] = np.array(values, dtype=float)
        return pd.DataFrame(columns)

    @public
    def glance(self) -> pd.DataFrame:
        """The deviance and residual df of each linear model that was tested. As in broom, other tables give no row."""
        if not {"RSS", "Res.Df"} <= set(self.columns):
            return pd.DataFrame()
        return pd.DataFrame({"deviance": self["RSS"].to_numpy()[1:], "df.residual": self["Res.Df"].to_numpy()[1:]})


class LeveneTable(AnovaTable):
    """Levene's test: a row for the groups, and a nameless one for the error."""

    @public
    def tidy(self) -> pd.DataFrame:
        """One row, with broom's column names."""
        dfs, statistics, p_values = self.columns.values()
        return pd.DataFrame([{"statistic": statistics[0], "p.value": p_values[0], "df": dfs[0], "df.residual": dfs[1]}])


@dataclass(frozen=True, repr=False, eq=False)
class AovSummary(AnovaTable):
    """The summary of an aov fit, or of one of its strata. Rows that split a term are named like "  dose: linear".

    `intercept` says that the fit has one: R leaves room for its name even where it does not show its row.
    """

    intercept: bool = True
    n_missing: int = 0

    fewer_digits = 3

    def lines(self) -> list[str]:
        row_names = pad(self.row_names, len("(Intercept)") if self.intercept else 0)
        return [*self.heading, *self.table_lines(row_names), *missingness_lines(self.n_missing), *self.notes]


@dataclass(frozen=True, repr=False, eq=False)
class StrataSummary(Table):
    """The summary of an aov fit with `Error()` strata. `summary["Error: block"]` or `["block"]` is one stratum."""

    strata: Mapping[str, AnovaTable]

    fewer_digits = 3

    def lines(self) -> list[str]:
        return [line for name, table in self.strata.items() for line in ("", f"Error: {name}", *table.lines())]

    def __getitem__(self, stratum: str) -> AnovaTable:
        return look_up("stratum", str(stratum).removeprefix("Error: "), self.strata)

    def to_frame(self) -> pd.DataFrame:
        """All strata, indexed by stratum and term."""
        return pd.concat({name: table.to_frame() for name, table in self.strata.items()}, names=["stratum", "term"])

    @public
    def tidy(self) -> pd.DataFrame:
        """All strata, with broom's column names."""
        frame = pd.concat({name: table.tidy() for name, table in self.strata.items()}, names=["stratum", None])
        return frame.reset_index("stratum").reset_index(drop=True)
