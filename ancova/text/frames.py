"""Columns of any type, and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_numbers
from ancova.text.strings import pad

NUMBERED_ROWS = "numbered_rows"  # in `attrs`: R labels these rows 1, 2, ... where pandas has its default labels


def plain_values(column: Iterable[Any]) -> list[Any]:
    """A column as Python's own scalars, with None for each missing value that is not a float."""
    values = (value.item() if isinstance(value, np.number | np.bool_) else value for value in column)
    return [None if value is pd.NA or value is pd.NaT else value for value in values]


def is_absent(value: Any) -> bool:
    """Whether one of `plain_values` is missing."""
    return value is None or value != value


def is_categorical(column: Any) -> bool:
    """Whether the column holds labels, even if they look like numbers."""
    return isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)


def has_labels(index: pd.Index) -> bool:
    """Whether an index is more than pandas' default, 0 to n - 1."""
    return not (isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1)


def storage_mode(values: Sequence[Any]) -> str:
    """R's name for the type of vector that would hold these values."""
    types = set(map(type, values)) - {type(None)}
    for mode, holds in (("logical", bool), ("integer", Integral), ("numeric", Real)):
        if all(issubclass(kind, holds) for kind in types):
            return mode
    return "character"


def format_column(column: Iterable[Any], digits: int | None = None) -> list[str]:
    """The cells of a data frame's column: numbers share a format, and anything else is text."""
    values = plain_values(column)
    mode = "character" if is_categorical(column) else storage_mode(values)
    if mode == "numeric":
        return format_numbers([np.nan if value is None else value for value in values], digits)
    if mode == "character":
        return ["<NA>" if is_absent(value) else str(value) for value in values]
    return pad(["NA" if value is None else str(value).upper() for value in values], right=True)


def frame_lines(
    columns: Mapping[str, Iterable[Any]], row_names: Sequence[str] | None = None, *, digits: int | None = None
) -> list[str]:
    """R's print of a data frame. Without `row_names` it is R's `row.names=FALSE`.

    >>> frame_lines({"group": ["a", "b"], "mean": [1.5, 10]})
    [' group mean', '     a  1.5', '     b 10.0']
    """
    cells = [format_column(column, digits) for column in columns.values()]
    return matrix_lines([""] * len(cells[0]) if row_names is None else row_names, list(columns), cells)
