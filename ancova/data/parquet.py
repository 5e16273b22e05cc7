"""Parquet files, and folders of them, whose subfolders may be named key=value."""

import io
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from ancova.core.collation import agreed_order
from ancova.core.errors import AncovaError, import_extra
from ancova.data.columns import read_cells
from ancova.data.request import Request
from ancova.data.typed import tidy_table

EXTENSIONS = (".parquet", ".pq", ".parq")
COMPRESSIONS = (".gzip", ".gz", ".snappy", ".zstd", ".brotli", ".lz4")
# These keep the files of rows that were deleted or changed, and a log of which files count.
VERSIONED_TABLES = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "*.metadata.json": "an Iceberg"}


def read_parquet(content: bytes | Path, request: Request) -> pd.DataFrame:
    read = import_extra("pyarrow.parquet", "parquet").read_table
    table = open_folder(content, request).to_table() if isinstance(content, Path) else read(io.BytesIO(content))
    frame = table.to_pandas(integer_object_nulls=True)
    for name in frame.select_dtypes("category") if isinstance(content, Path) else ():
        # Arrow pools the files' levels as they come.
        if levels := agreed_order([chunk.dictionary.to_pylist() for chunk in table[name].chunks]):
            frame[name] = frame[name].cat.set_categories(levels)
        elif frame[name].cat.ordered:
            raise AncovaError(f"The files do not settle the order of the levels of '{name}'. Write each with them all.")
    named_levels = [name for name in frame.index.names if name is not None and name not in frame]
    return tidy_table(frame.reset_index(named_levels) if named_levels else frame, {}, request)


def open_folder(folder: Path, request: Request) -> Any:
    """The folder as an Arrow dataset, for `read_data` and the command alike."""
    arrow, datasets = import_extra("pyarrow", "parquet"), import_extra("pyarrow.dataset", "parquet")
    files = _data_files(folder)
    schema = _common_schema(files, request)
    parts = [unquote(part).partition("=") for file in files for part in file.relative_to(folder).parent.parts]
    written = pd.DataFrame([part for part in parts if part[1]], columns=["key", "=", "text"], dtype=object)
    types = {key: _key_type(key, texts, request) for key, texts in written.groupby("key", sort=False)["text"]}
    keys = arrow.schema({key: schema.field(key).type if key in schema.names else types[key] for key in types})
    layout = {"partitioning": datasets.partitioning(keys, flavor="hive"), "partition_base_dir": str(folder)}
    return datasets.dataset([str(file) for file in files], arrow.unify_schemas([schema, keys]), **layout)


def _key_type(key: str, texts: pd.Series, request: Request) -> str:
    """The type that these values would have in a text file."""
    column = read_cells(key, texts[texts != "__HIVE_DEFAULT_PARTITION__"], ".", request)
    return {"i": "int64", "f": "float64", "b": "bool"}.get(column.dtype.kind, "string")


def _data_files(folder: Path) -> list[Path]:
    for mark, kind in VERSIONED_TABLES.items():
        if any(folder.rglob(mark)):
            raise AncovaError(f"'{folder}' holds {kind} table, whose files include old rows. Export it to Parquet.")
    files = [file for file in sorted(folder.rglob("*")) if file.is_file() and _is_data(file, folder)]
    if not files:
        raise AncovaError(f"The folder '{folder}' holds no Parquet files (*.parquet). Name a data file in it.")
    return files


def _is_data(file: Path, folder: Path) -> bool:
    """What writers leave behind has a name that starts with a dot or an underscore, or lies in such a folder."""
    if any(part.startswith((".", "_")) and "=" not in part for part in file.relative_to(folder).parts):
        return False
    if not file.suffix:  # as Hive and Athena write them
        with file.open("rb") as content:
            return content.read(4) == b"PAR1"
    return (file.with_suffix("") if file.suffix.lower() in COMPRESSIONS else file).suffix.lower() in EXTENSIONS


def _common_schema(files: list[Path], request: Request) -> Any:
    """Whole numbers in one file go with decimals in another. Other differences in a used column are refused."""
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")
    schemas, common = [], arrow.schema([])
    for file in files:
        try:
            schemas.append([each for each in parquet.read_schema(file) if not each.name.startswith("__index_level_")])
            used = arrow.schema(each for each in schemas[-1] if request.is_used(each.name))
            if len(schemas) > 1 and (absent := set(common.names) ^ set(used.names)):
                raise ValueError(f"Column '{min(absent)}' is absent from it or from '{files[0]}'")
            common = arrow.unify_schemas([common, used], promote_options="permissive")
        except (OSError, ValueError, TypeError) as error:
            cause = str(error).rstrip(".")
            raise AncovaError(f"Cannot read '{file}': {cause}. Write it again, or move it away.") from error
    return arrow.schema(common.field(each.name) if each.name in common.names else each for each in schemas[0])
