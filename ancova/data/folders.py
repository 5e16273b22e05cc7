"""A folder of Parquet files as a Dask DataFrame, with the same care for labels as a file in memory gets."""

from pathlib import Path
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError, import_extra
from ancova.data.columns import blank_missing_numbers
from ancova.data.factors import check_factor_names, in_level_order, to_factor
from ancova.data.labels import settle_similar, tidy_text
from ancova.data.request import Request
from ancova.data.source import COMMON_OPTIONS, FORMATS
from ancova.data.typed import missing_labels


def read_folder(path: Path, request: Request) -> Any:
    """Only the columns that are used are looked at, as that takes a pass over the files."""
    request.refuse_all_but([name for name in COMMON_OPTIONS if name != "format"], "a folder of Parquet files")
    dask = import_extra("dask", "dask")
    try:
        frame = import_extra("dask.dataframe", "dask").read_parquet(path.resolve())
    except (OSError, ValueError) as error:
        raise AncovaError(f"Cannot read '{path}' as a folder of Parquet files: {str(error).splitlines()[0]}") from error
    if frame.columns.empty:
        raise AncovaError(f"The folder '{path}' holds no Parquet files. Name a data file in it.")
    check_factor_names(frame.columns, request)
    used = list(filter(request.is_used, frame.columns))
    _check_files(path, used)
    for name in used if request.na_strings else ():
        frame[name] = frame[name].map_partitions(blank_missing_numbers, request)
    grouping = [name for name in used if request.is_factor(name) or _is_text(frame[name].dtype)]
    for name, counts in zip(grouping, dask.compute(*(frame[name].value_counts() for name in grouping))):
        frame[name] = _with_clean_labels(frame[name], counts, request)
    return frame


def _check_files(folder: Path, used: list[str]) -> None:
    """Dask looks at the first file alone. It would stumble on an odd one late, and not say which it is."""
    parquet = import_extra("pyarrow.parquet", "dask")
    first: tuple[Path, dict[str, str]] | None = None
    for file in sorted(folder.rglob("*")):
        if file.suffix not in FORMATS["parquet"].extensions or file.name.startswith((".", "_")) or file.is_dir():
            continue
        try:
            kinds = {column.name: _kind(column.type) for column in parquet.read_schema(file) if column.name in used}
        except (OSError, ValueError) as error:
            raise AncovaError(f"Cannot read '{file}': {error} Write it again, or move it away.") from error
        first = first or (file, kinds)
        for name in used:
            here, there = kinds.get(name, "absent"), first[1].get(name, "absent")
            if here not in (there, "null"):
                raise AncovaError(
                    f"Column '{name}' is {there} in '{first[0]}', but {here} in '{file}'. "
                    "Write all files with the same columns and types."
                )


def _kind(arrow_type: Any) -> str:
    """The name of a type, without the details that do not keep files from being read together."""
    name = str(getattr(arrow_type, "value_type", arrow_type))
    return "text" if "string" in name else "numbers" if name.startswith(("int", "uint", "float", "double")) else name


def _is_text(dtype: Any) -> bool:
    return isinstance(dtype, pd.StringDtype | pd.CategoricalDtype)


def _with_clean_labels(column: Any, counts: pd.Series, request: Request) -> Any:
    values = counts.index.tolist()
    if all(isinstance(value, str) for value in values):
        tidied = [None if text in missing_labels(request) else text for text in map(tidy_text, values)]
        labels = settle_similar(column.name, tidied, counts.to_numpy(), request)
        if labels == values and (isinstance(column.dtype, pd.CategoricalDtype) or not request.is_factor(column.name)):
            return column
        column = column.map(dict(zip(values, labels)), meta=(column.name, object))
        values = list(set(filter(None, labels)))
    return column.map_partitions(to_factor, in_level_order(values))
