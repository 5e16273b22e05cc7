"""The table that a summary of a grid is."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import look_up
from ancova.means.grid_variables import Variable, plain_column
from ancova.means.printing import Columns, estimate_table_lines
from ancova.text.result import Table

BROOM_NAMES = {
    **dict.fromkeys(("emmean", "lsmean", "prediction", "effect.size"), "estimate"),
    **dict.fromkeys(("t.ratio", "z.ratio", "F.ratio"), "statistic"),
    **dict.fromkeys(("lower.CL", "asymp.LCL"), "conf.low"),
    **dict.fromkeys(("upper.CL", "asymp.UCL"), "conf.high"),
    "SE": "std.error",
    "df1": "num.df",
    "df2": "den.df",
    "model term": "term",
}


@dataclass(frozen=True, eq=False, repr=False)
class EmmSummary(Table):
    """Estimates with their intervals or tests. A column is `table["SE"]`, or an attribute such as `table.p_value`.

    `estimate_name` is the column of estimates, `limit_names` are those of any interval, and `by` those that group rows.
    For contrasts, `compared` names the variables that they are among.
    """

    columns: Columns
    estimate_name: str | None
    by: tuple[str, ...]
    notes: tuple[str, ...]
    limit_names: tuple[str, ...] = ()
    compared: tuple[str, ...] | None = None
    is_adjusted: bool = False

    def __getitem__(self, name: str) -> pd.Series:
        return pd.Series(plain_column(look_up("column", name, self.columns)), name=name)

    def __getattr__(self, name: str) -> pd.Series:
        columns = {column.replace(".", "_"): column for column in self.__dict__.get("columns", ())}
        if name not in columns:
            raise AttributeError(f"This table has no attribute '{name}'. Its columns are: {', '.join(columns)}.")
        return self[columns[name]]

    __iter__ = None  # indexing by name does not make it a sequence

    def lines(self) -> list[str]:
        notes = [line for note in self.notes for line in f"{note} ".split("\n")]
        return [*estimate_table_lines(self.columns, self.estimate_name, self.by), *notes]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: plain_column(column) for name, column in self.columns.items()}, copy=False)

    @public
    def tidy(self) -> pd.DataFrame:
        """The table under broom's column names.

        Returns
        -------
        DataFrame
            A row for each estimate or test.
        """
        frame = self.to_frame()
        for name, column in self.columns.items():
            if isinstance(column, Variable) and column.is_text:
                frame[name] = frame[name].astype(str)
        if self.compared is not None and "contrast" in frame:
            contrast = frame.pop("contrast")
            groups = [name for name in frame if isinstance(self.columns[str(name)], Variable)]
            added = {"term": "*".join(self.compared), "contrast": contrast, "null.value": 0.0}
            for position, (name, values) in enumerate(added.items(), len(groups)):
                frame.insert(position, name, values, allow_duplicates=True)
        elif self.compared is not None:
            frame.insert(0, "term", "*".join(self.compared), allow_duplicates=True)
        return frame.rename(columns=BROOM_NAMES | ({"p.value": "adj.p.value"} if self.is_adjusted else {}))
