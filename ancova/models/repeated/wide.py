"""Wide data, with a row for each subject and a column for each occasion, as SPSS has it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError, listing, look_up
from ancova.design.tables import DataTable
from ancova.models.repeated.layout import occasion_columns


def stacked(
    data: Any, id: str | None, columns: Sequence[str], within: Any, others: Sequence[str]
) -> tuple[pd.DataFrame, str, str, list[str]]:
    """The data with a row for each measurement, and the names that it has for `id`, `dv` and `within`.

    `within` names the one factor, or has the levels of each, the last varying fastest across the columns.
    """
    table, levels = DataTable(data), _levels(within, columns)
    kept = [*others, *([] if id is None else [id])]
    found = {name: table.column(look_up("column", name, {n: n for n in table.names})) for name in (*columns, *kept)}
    if len(found) < len(columns) + len(kept) or not levels.keys().isdisjoint(kept):
        raise AncovaError("A column is named twice among id, dv, between, within and covariate. Give each one role.")
    wide = pd.DataFrame(found).reset_index(drop=True)
    if odd := [name for name in columns if not pd.api.types.is_numeric_dtype(wide[name])]:
        raise AncovaError(f"The columns in dv must be numeric, and {listing(odd)} is not.")
    if id is None:
        id, index = _unused("id", [*kept, *levels]), table.index
        wide[id] = pd.Categorical.from_codes(np.arange(len(wide)), index.map(str) if index.is_unique else wide.index)
    elif (repeats := wide[id].dropna().duplicated()).any():
        raise AncovaError(f"Wide data has one row for each subject, but {listing(wide[id].dropna()[repeats])} repeats.")
    long = wide.drop(columns=list(columns)).take(np.repeat(np.arange(len(wide)), len(columns))).reset_index(drop=True)
    long = long.assign(**occasion_columns(levels, np.tile(np.arange(len(columns)), len(wide))))
    dv = _unused("value", list(long))
    long[dv] = wide[list(columns)].to_numpy(dtype=np.float64, na_value=np.nan).ravel()
    return long, id, dv, list(levels)


def _levels(within: Any, columns: Sequence[str]) -> dict[str, list[str]]:
    given = within if isinstance(within, Mapping) else dict.fromkeys(as_items(within) or ["time"], columns)
    levels = {str(name): list(dict.fromkeys(map(str, as_items(own)))) for name, own in given.items()}
    if math.prod(map(len, levels.values())) != len(columns):
        raise AncovaError(
            f"within must have a cell for each of the {len(columns)} columns in dv, the last factor varying fastest, "
            'as in {"drug": ["a", "b"], "hour": [1, 2, 3]} for six columns.'
        )
    return levels


def _unused(name: str, taken: Sequence[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
