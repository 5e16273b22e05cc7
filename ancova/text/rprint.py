"""rprint: pandas and numpy objects, printed as R prints their counterparts."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, unknown
from ancova.core.settings import OPTIONS, options
from ancova.text.frames import (
    NUMBERED_ROWS,
    format_column,
    has_labels,
    is_absent,
    is_categorical,
    plain_values,
    storage_mode,
)
from ancova.text.grids import matrix_lines, named_vector_lines, vector_lines
from ancova.text.strings import display_width, escape, pad, widest


@runtime_checkable
class HasPrintArguments(Protocol):
    def lines_with(self, **arguments: Any) -> list[str]: ...


@public
def rprint(x: object, digits: int | None = None, *, signif_stars: bool | None = None, **own: object) -> None:
    """Print a Series, DataFrame, array, list, dict, Categorical or number as R prints a vector, matrix or factor.

    pandas' default labels, 0 to n - 1, count as no labels. A list of tables prints as R's list, and a frame
    whose columns have a name, such as a `pd.crosstab`, as R's table.

    Parameters
    ----------
    x : object
        What to print. A fit or a result prints as usual.
    digits : int, optional
        The count of significant digits, if not that of `options`.
    signif_stars : bool, optional
        Whether a result marks small p-values.
    **own
        The arguments of R's print method for this kind of result, such as `rmean=` for survival curves.

    Examples
    --------
    >>> rprint({"low": 0.5, "high": 12.25})
      low  high
     0.50 12.25
    >>> rprint([[1, 0.5], [2, 1 / 3]], digits=3)
         [,1]  [,2]
    [1,]    1 0.500
    [2,]    2 0.333
    """
    if own and not isinstance(x, HasPrintArguments):
        raise unknown("argument of rprint()", next(iter(own)), ("digits", "signif_stars"))
    if callable(getattr(x, "lines", None)):  # and not a column of that name
        usual = OPTIONS.current.digits
        with options(digits=digits, show_signif_stars=signif_stars):
            if getattr(x, "fewer_digits", 0) > 0:  # as in R, parts of such a result keep to the option
                OPTIONS.change(digits=usual, asked_digits=digits)
            print("\n".join(x.lines_with(**own)) if isinstance(x, HasPrintArguments) else x)
        return
    with options(digits=digits):
        print("\n".join(object_lines(x)))


def object_lines(x: Any) -> list[str]:
    """The lines that `rprint` prints."""
    if x is None:
        return ["NULL"]
    if isinstance(x, pd.DataFrame):
        return _table_lines(x)
    if isinstance(x, list) and x and all(isinstance(item, pd.Series | pd.DataFrame) for item in x):
        return [line for i, item in enumerate(x, 1) for line in (f"[[{i}]]", *object_lines(item), "")]
    if isinstance(x, Mapping):
        x = pd.Series(list(x.values()), index=[str(name) for name in x], dtype=object)
    array = x if isinstance(x, np.ndarray | pd.Series) or is_categorical(x) else np.array(x, dtype=object)
    if array.ndim == 2:
        return _table_lines(pd.DataFrame(array))
    shown, omitted = first_entries(np.atleast_1d(array) if array.ndim == 0 else array)
    names = _row_labels(shown) if isinstance(shown, pd.Series) else None
    if is_categorical(shown):
        return _factor_lines(pd.Categorical(shown), names, omitted)
    values = plain_values(shown)
    if array.ndim > 2 or not all(map(pd.api.types.is_scalar, values)):
        advice = "Call it, with ()." if callable(x) else "Use print()."
        raise AncovaError(f"rprint() takes a number, a vector or a table, not this {type(x).__name__}. {advice}")
    return [*_vector_lines(values, names), *omitted]


def list_lines(parts: Mapping[str, Any]) -> list[str]:
    """R's print of a named list. A part that is None is left out."""
    lines = []
    for name, part in parts.items():
        is_plain = name.replace(".", "_").isidentifier() or name.startswith("`")
        lines += [] if part is None else [f"${name}" if is_plain else f"$`{name}`", *object_lines(part), ""]
    return lines


def first_entries(vector: Any) -> tuple[Any, list[str]]:
    """R would rather show one entry too many than say that it omits one."""
    most = OPTIONS.current.max_print
    if len(vector) <= most + 1:
        return vector, []
    return getattr(vector, "iloc", vector)[:most], [_omission(len(vector) - most, "entries")]


def _omission(count: int, what: str) -> str:
    return f""" [ reached 'max' / getOption("max.print") -- omitted {count} {what} ]"""


def _row_labels(x: pd.Series | pd.DataFrame) -> list[str] | None:
    return _labels(x.index) or ([str(row + 1) for row in range(len(x))] if x.attrs.get(NUMBERED_ROWS) else None)


def _labels(index: pd.Index) -> list[str] | None:
    if not has_labels(index):
        return None
    return [":".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in index]


def _vector_lines(values: list[Any], names: list[str] | None) -> list[str]:
    if not values:
        return ["numeric(0)"]
    is_text = storage_mode(values) == "character"
    quoted = ("NA" if is_absent(value) else escape(str(value), quote=True) for value in values)
    cells = list(quoted) if is_text else format_column(values)
    return vector_lines(cells, right=not is_text) if names is None else named_vector_lines(names, cells)


def _table_lines(frame: pd.DataFrame) -> list[str]:
    most = max(1, OPTIONS.current.max_print // max(1, frame.shape[1]))
    if len(frame) > most and not frame.empty:
        return [*_table_lines(frame.iloc[:most]), _omission(len(frame) - most, "rows")]
    rows, names = _row_labels(frame), _labels(frame.columns)
    if frame.empty:
        return [f"data frame with {frame.shape[1]} columns and {len(frame)} rows"]
    columns = [column for _, column in frame.items()]
    modes = {"factor" if is_categorical(column) else storage_mode(plain_values(column)) for column in columns}
    if rows is None:
        numbers = range(1, len(frame) + 1)
        is_matrix = names is None or modes <= {"integer", "numeric"}
        rows = pad([f"[{i},]" for i in numbers], right=True) if is_matrix else [str(i) for i in numbers]
    headers = names or [f"[,{j + 1}]" for j in range(len(columns))]
    if names is None and modes == {"character"}:
        cells = [["NA" if is_absent(value) else f'"{value}"' for value in plain_values(column)] for column in columns]
        return matrix_lines(rows, headers, cells, right=False)
    cells = [format_column(column) for column in columns]
    if frame.columns.name is None:
        return matrix_lines(rows, headers, cells)
    return _two_way_lines(str(frame.index.name or ""), str(frame.columns.name), rows, headers, cells)


def _two_way_lines(side: str, top: str, rows: list[str], headers: list[str], cells: list[list[str]]) -> list[str]:
    """R's table, as `pd.crosstab` makes it, with the names of its two variables above each block of columns."""
    corner, *labels = pad([side, *(" " * max(2, display_width(side) - widest(rows)) + row for row in rows)])
    margin, lines = " " * display_width(corner), matrix_lines(labels, headers, cells)
    for header in range(0, len(lines), len(rows) + 1):
        lines[header] = f"{margin}{top}\n{corner}{lines[header].removeprefix(margin)}"
    return lines


def _factor_lines(factor: pd.Categorical, names: list[str] | None, omitted: list[str]) -> list[str]:
    levels = [escape(str(level)) for level in factor.categories]
    cells = [levels[code] if code >= 0 else "<NA>" for code in factor.codes]
    lines = vector_lines(cells, right=False) if names is None else named_vector_lines(names, cells)
    return [
        *(lines or ["ordered()" if factor.ordered else "factor()"]),
        *omitted,
        _levels_line(levels, " < " if factor.ordered else " "),
    ]


def _levels_line(levels: list[str], separator: str) -> str:
    """List the levels, leaving out those before the last that do not fit on the line."""
    room = OPTIONS.current.width - len("Levels: ") - 7
    ends = np.cumsum([display_width(level) + len(separator) for level in levels])
    fitting = max(1, int(np.sum(ends <= room)))
    if fitting >= len(levels):
        return "Levels: " + separator.join(levels)
    shown = [*levels[: max(1, fitting - 1)], "...", *(levels[-1:] if fitting > 1 else [])]
    return f"{len(levels)} Levels: " + separator.join(shown)
