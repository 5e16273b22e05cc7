"""The columns that the user names as factors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.collation import sorted_as_r
from ancova.core.errors import unknown
from ancova.data.labels import level_label
from ancova.data.request import Request


def in_level_order(distinct: Iterable[Any]) -> list[Any]:
    values = list(distinct)
    return sorted_as_r(values) if all(isinstance(value, str) for value in values) else sorted(values)


def to_factor(column: pd.Series, values: list[Any]) -> pd.Series:
    """A factor with one level for each of the values, or for those of them that print alike."""
    shown = [float(str(np.float32(value))) for value in values] if column.dtype == np.float32 else values
    codes, levels = pd.factorize(pd.Index(map(level_label, shown), dtype=object))
    positions = pd.Index(values).get_indexer(column)
    factor = pd.Categorical.from_codes(pd.Series(codes).reindex(positions, fill_value=-1), list(levels))
    return pd.Series(factor, index=column.index, name=column.name)


def check_factor_names(columns: Iterable[str], request: Request) -> None:
    for name in request.factors or ():
        if name not in columns:
            raise unknown("column", name, columns)


def make_factors(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    check_factor_names(frame.columns, request)
    for name in request.factors or ():
        if not isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = to_factor(frame[name], in_level_order(frame[name].dropna().unique().tolist()))
    return frame
