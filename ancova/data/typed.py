"""SPSS, SAS and Stata: formats whose columns come with a type, and perhaps with value labels."""

import functools
import io
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, import_extra, listing
from ancova.data.columns import Cells, blank_missing_numbers
from ancova.data.header import name_columns
from ancova.data.labels import level_label
from ancova.data.request import Request

ValueLabels = Mapping[Any, str]
STATA_EPOCH, SECONDS_PER_DAY = pd.Timestamp("1960-01-01").as_unit("ms"), 86_400


def read_stat(kind: str, content: bytes, request: Request) -> pd.DataFrame:
    encoding = {"encoding": request.encoding} if request.encoding else {}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "data")).write_bytes(content)
        read = functools.partial(getattr(import_extra("pyreadstat", "spss"), f"read_{kind}"), str(path), **encoding)
        frame, about = read(dates_as_pandas_datetime=True)
        # pyreadstat makes times of day of durations, which wraps them at 24 hours.
        times = [name for name in frame if pd.api.types.infer_dtype(frame[name].dropna()) == "time"]
        for name, seconds in read(usecols=times, disable_datetime_conversion=True)[0].items() if times else ():
            frame[name] = pd.to_timedelta(seconds, unit="s")
    return tidy_table(frame, {} if request.value_labels is False else about.variable_value_labels, request)


def read_stata(content: bytes, request: Request) -> pd.DataFrame:
    """pandas does not tell a column's format or set of labels, so pair what is stored with what it makes of that."""
    stored = pd.read_stata(io.BytesIO(content), convert_dates=False, convert_categoricals=False)
    stored = stored.astype(dict.fromkeys(stored.select_dtypes("integer"), "int64"))
    try:
        shown = pd.read_stata(io.BytesIO(content), convert_categoricals=request.value_labels is not False)
    except ValueError as error:
        advice = f"Pass {request.spell('value_labels', False)} to read the codes."
        raise AncovaError(f"{str(error).strip().partition('. ')[0]}. {advice}") from error
    for name, dates in shown.select_dtypes("datetime").items():
        # Years, quarters, months and weeks stay the counts that Stata's own models use.
        elapsed = (dates - STATA_EPOCH).dt.total_seconds()
        if any(np.allclose(elapsed / unit, stored[name], 0, 1, equal_nan=True) for unit in (SECONDS_PER_DAY, 0.001)):
            stored[name] = dates
    coded = {name: stored[name].drop_duplicates() for name in shown.select_dtypes("category")}
    pairs = {name: zip(codes, shown[name][codes.index]) for name, codes in coded.items()}
    labels = {name: {code: label for code, label in pairs[name] if isinstance(label, str)} for name in pairs}
    return tidy_table(stored, labels, request)


def tidy_table(frame: pd.DataFrame, labels: Mapping[str, ValueLabels], request: Request) -> pd.DataFrame:
    columns = name_columns([str(name) for name in frame], frame.reset_index(drop=True), request)
    for name, column in columns.items():
        if labels.get(name):
            column = _apply_labels(name, blank_missing_numbers(column, request), labels[name], request)
        columns[name] = blank_missing_numbers(_tidy_column(name, column, request), request)
    return pd.DataFrame(columns, copy=False)


def _apply_labels(name: str, column: pd.Series, labels: ValueLabels, request: Request) -> pd.Series:
    """Make a factor, in the order of the codes, of a column whose every value has a label."""
    column = column.mask(column.isin([""]))
    codes = sorted(column.dropna().unique())
    if not (labelled := [code for code in codes if code in labels]):
        return column
    if len(labelled) < len(codes) and column.dtype.kind in "iuf" and not request.is_factor(name):
        shown = listing(f"{level_label(code)} = {labels[code]}" for code in labelled)
        missing, factor = request.spell("na_strings", [level_label(labelled[-1])]), request.spell("factors", [name])
        advice = f"Pass {missing} if that code means missing, or {factor} for groups."
        request.doubt(name, f"is read as numbers, as only some values have labels: {shown}. {advice}")
        return column
    levels = [labels.get(code) or level_label(code) for code in codes]
    uses = Counter(levels)
    levels = [level if uses[level] == 1 else f"{level} ({level_label(code)})" for code, level in zip(codes, levels)]
    return pd.Series(pd.Categorical(column, codes).rename_categories(levels))


def _tidy_column(name: str, column: pd.Series, request: Request) -> pd.Series:
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    kind = pd.api.types.infer_dtype(column.cat.categories if is_factor else column)
    if kind in ("decimal", "integer") and column.dtype == object:
        cells = Cells(name, column, (), request)
        is_whole = all(value == int(value) for value in cells.values)
        return cells.numbers(list(map(int if is_whole else float, cells.values)))
    if kind == "boolean" and column.dtype == object:
        return column.astype("boolean")
    if kind != "string":
        return column
    # These formats have a missing value of their own, so a text "NA" is a label unless the user says otherwise.
    cells = Cells(name, column, request.missing_marks(()), request)
    labels = cells.labels()
    levels = list(dict.fromkeys(filter(None, labels)))
    return cells.spread(labels, pd.CategoricalDtype(levels, column.cat.ordered) if is_factor else None)
