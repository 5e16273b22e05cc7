"""Parquet, SPSS and Stata: formats whose columns come with a type, and perhaps with value labels."""

import io
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError, import_extra, listing
from ancova.data.columns import Cells, blank_missing_numbers, missing_marks
from ancova.data.factors import level_label
from ancova.data.margins import name_columns
from ancova.data.request import Request

ValueLabels = Mapping[Any, str]


def read_parquet(content: bytes | Path, request: Request) -> pd.DataFrame:
    import_extra("pyarrow", "parquet")
    frame = pd.read_parquet(io.BytesIO(content) if isinstance(content, bytes) else content)
    named_levels = [name for name in frame.index.names if name is not None and name not in frame]
    return _tidy(frame.reset_index(named_levels) if named_levels else frame, {}, request)


def read_spss(content: bytes, request: Request) -> pd.DataFrame:
    pyreadstat = import_extra("pyreadstat", "spss")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.sav")
        path.write_bytes(content)
        frame, about = pyreadstat.read_sav(str(path), encoding=request.encoding, dates_as_pandas_datetime=True)
    return _tidy(frame, {} if request.value_labels is False else about.variable_value_labels, request)


def read_stata(content: bytes, request: Request) -> pd.DataFrame:
    codes = pd.read_stata(io.BytesIO(content), convert_categoricals=False, preserve_dtypes=False)
    if request.value_labels is False:
        return _tidy(codes, {}, request)
    # pandas does not tell which set of labels belongs to which column, so pair the codes with their labelled reading.
    try:
        labelled = pd.read_stata(io.BytesIO(content)).select_dtypes("category")
    except ValueError as error:
        advice = f"Pass {request.spell('value_labels', False)} to read the codes."
        raise AncovaError(f"{str(error).strip().partition('. ')[0]}. {advice}") from error
    labels = {}
    for name, column in labelled.items():
        distinct = codes[name].dropna().drop_duplicates()
        labels[name] = {code: label for code, label in zip(distinct, column[distinct.index]) if isinstance(label, str)}
    return _tidy(codes, labels, request)


def _tidy(frame: pd.DataFrame, labels: Mapping[str, ValueLabels], request: Request) -> pd.DataFrame:
    header = [str(name) for name in frame]
    columns = [column for _, column in frame.reset_index(drop=True).items()]
    tidied = {}
    for name, column in name_columns(header, columns, request).items():
        labelled = _apply_labels(name, blank_missing_numbers(column, request), labels.get(name) or {}, request)
        tidied[name] = _tidy_column(name, labelled, request)
    return pd.DataFrame(tidied, copy=False)


def _apply_labels(name: str, column: pd.Series, labels: ValueLabels, request: Request) -> pd.Series:
    """Make a factor, in the order of the codes, of a column whose every value has a label."""
    if not labels:
        return column
    column = column.mask(column.isin([""]))
    codes = sorted(column.dropna().unique())
    labelled = [code for code in codes if code in labels]
    if not labelled:
        return column
    if len(labelled) < len(codes) and column.dtype.kind in "iuf" and not request.is_factor(name):
        request.doubt(
            name,
            f"is read as numbers, as only some values have labels: "
            f"{listing(f'{level_label(code)} = {labels[code]}' for code in labelled)}. "
            f"Pass {request.spell('na_strings', [level_label(labelled[-1])])} if that code means missing, "
            f"or {request.spell('factors', [name])} for groups.",
            serious=False,
        )
        return column
    levels = [labels.get(code) or level_label(code) for code in codes]
    uses = Counter(levels)
    levels = [level if uses[level] == 1 else f"{level} ({level_label(code)})" for code, level in zip(codes, levels)]
    return pd.Series(pd.Categorical(column, codes).rename_categories(levels))


def missing_labels(request: Request) -> set[str]:
    """These formats have a missing value of their own, so a text "NA" is a label unless the user says otherwise."""
    return missing_marks(request) if request.na_strings else {""}


def _tidy_column(name: str, column: pd.Series, request: Request) -> pd.Series:
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    kind = pd.api.types.infer_dtype(column.cat.categories if is_factor else column)
    if kind == "decimal" and not is_factor:
        return column.astype(float)
    if kind == "boolean" and column.dtype == object:
        return column.astype("boolean")
    if kind != "string":
        return column
    cells = Cells(name, column, missing_labels(request), request)
    labels = cells.labels()
    if not is_factor:
        return cells.spread(labels)
    return cells.spread(labels, pd.CategoricalDtype(list(dict.fromkeys(filter(None, labels))), column.cat.ordered))
