"""A folder of Parquet files as a Dask DataFrame, with the same care for labels as a file in memory gets."""

from pathlib import Path
from typing import Any

import pandas as pd

from ancova.core.errors import import_extra
from ancova.data.columns import Cells, blank_missing_numbers
from ancova.data.labels import make_factors, to_factor
from ancova.data.parquet import open_folder
from ancova.data.request import Request
from ancova.data.source import COMMON_OPTIONS

ROWS_PER_PART = 2_000_000
NULLABLE = {"int64": pd.Int64Dtype(), "bool": pd.BooleanDtype()}


def read_folder(path: Path, request: Request) -> Any:
    request.refuse_all_but([name for name in COMMON_OPTIONS if name != "format"], "a folder of Parquet files")
    dask, frames = import_extra("dask", "dask"), import_extra("dask.dataframe", "dask")
    dataset = open_folder(path, request)
    parts = [part for file in dataset.get_fragments() for part in _parts(file)]
    meta = frames.utils.clear_known_categories(_read_part(None, dataset.schema))
    make_factors(meta.copy(), request.factors)  # to refuse an unknown name before any row is read
    frame = frames.from_map(_read_part, parts, meta=meta, enforce_metadata=False, schema=dataset.schema)
    used = list(filter(request.is_used, frame.columns))
    for name in used if request.na_strings else ():
        frame[name] = frame[name].map_partitions(blank_missing_numbers, request)
    text_types = pd.StringDtype | pd.CategoricalDtype
    grouping = [name for name in used if request.is_factor(name) or isinstance(frame[name].dtype, text_types)]
    for name, counts in zip(grouping, dask.compute(*(frame[name].value_counts() for name in grouping))):
        frame[name] = _with_clean_labels(frame[name], counts, request)
    return frame


def _parts(file: Any) -> list[Any]:
    groups = range(file.num_row_groups)
    step = max(len(groups) * ROWS_PER_PART // max(file.metadata.num_rows, 1), 1)
    return [file.subset(row_group_ids=groups[start : start + step]) for start in groups[::step]] or [file]


def _read_part(part: Any, schema: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """Types that hold in every part, whether or not it has a missing value. Dask would make text of Python objects."""
    types = {field.type: pd.ArrowDtype(field.type) for field in schema if "decimal" in str(field.type)}
    types |= {field.type: NULLABLE[str(field.type)] for field in schema if str(field.type) in NULLABLE}
    table = schema.empty_table() if part is None else part.to_table(schema, columns)
    return table.to_pandas(types_mapper=types.get, date_as_object=False)


def _with_clean_labels(column: Any, counts: pd.Series, request: Request) -> Any:
    values = counts.index.tolist()
    if all(isinstance(value, str) for value in values):
        cells = Cells(column.name, pd.Series(values, dtype=object), request.missing_marks(()), request)
        labels = cells.labels(counts.tolist())
        if labels == values and (isinstance(column.dtype, pd.CategoricalDtype) or not request.is_factor(column.name)):
            return column
        column = column.map(dict(zip(values, labels)), meta=(column.name, object))
        values = list(set(filter(None, labels)))
    return column.map_partitions(to_factor, values)
