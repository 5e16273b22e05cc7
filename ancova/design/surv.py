"""Survival times as an object of their own, which a formula can name."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import check_number, public
from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.design.columns import to_value
from ancova.design.functions.survival import survival_times
from ancova.design.tables import align
from ancova.design.times import Times
from ancova.design.values import Matrix, Value, take
from ancova.text.grids import vector_lines
from ancova.text.numbers import format_numbers
from ancova.text.result import Table
from ancova.text.rprint import first_entries


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalTimes(Table):
    """What `Surv` returns. With an `index`, its rows are matched to the data's by label, and otherwise by position."""

    matrix: Matrix
    index: pd.Index | None

    def __len__(self) -> int:
        return len(self.matrix.values)

    def __getitem__(self, rows: int | slice | Vector) -> SurvivalTimes:
        """Some rows, by position from 0 or by a mask."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return SurvivalTimes(take(self.matrix, chosen), None if self.index is None else self.index[chosen])

    def to_frame(self) -> pd.DataFrame:
        """The times, and the status as 0 or 1."""
        return pd.DataFrame(self.matrix.values, self.index, list(self.matrix.names), copy=True)

    def lines(self) -> list[str]:
        rows, omitted = first_entries(self.matrix.values)
        times = [format_numbers(column) for column in rows.T[:-1]]
        marks = [{0: "+", 1: ""}.get(status, "?") for status in rows[:, -1]]
        cells = list(map(("{}{:1}" if len(times) == 1 else "({},{}{}]").format, *times, marks))
        return [*vector_lines(cells, right=False), *omitted]


@public
def Surv(
    time: Vector, time2: Vector | None = None, event: Vector | None = None, type: str | None = None, origin: float = 0
) -> SurvivalTimes:
    """Survival times, some of them censored. A formula can have the result's name on its left.

    Parameters
    ----------
    time, time2, event : array-like
        The time and the status; or the start, the stop and the status. An event is 1 of 0 and 1, 2 of 1 and 2, or true.
    type : str, optional
        "right" or "counting", which the count of arguments already tells.
    origin : float, default 0
        What to subtract from the times.

    Returns
    -------
    SurvivalTimes
        It prints with a + after each censored time.

    Examples
    --------
    >>> Surv([9, 13, 18], [1, 1, 0])
    [1]  9  13  18+
    """
    index = next((column.index for column in (time, time2, event) if isinstance(column, pd.Series)), None)

    def value_of(column: Vector | None) -> Value:
        value = to_value(align(column, index, "a column of Surv") if isinstance(column, pd.Series) else column)
        if isinstance(value, Times | str):
            raise AncovaError(
                "Surv() takes columns of numbers. For a duration, take its .dt.days; names go in a formula."
            )
        return value

    matrix = survival_times(value_of(time), value_of(time2), value_of(event), type, check_number("origin", origin))
    return SurvivalTimes(matrix, index)
