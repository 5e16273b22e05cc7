"""From a path or an open file to a data frame."""

import gzip
import os
import sys
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, AncovaWarning, look_up, suggestion
from ancova.data.delimited import read_delimited
from ancova.data.labels import make_factors
from ancova.data.parquet import EXTENSIONS, read_parquet
from ancova.data.request import Request
from ancova.data.typed import read_stat, read_stata
from ancova.data.workbooks import read_workbook

Source: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]

STANDARD_INPUT = "-"
COMMON_OPTIONS = ("format", "na_strings", "factors", "similar_labels")
LAYOUT_OPTIONS = ("decimal", "header", "skip", "skip_footer")


class Format(NamedTuple):
    title: str
    read: Callable[[Any, Request], pd.DataFrame]
    extensions: tuple[str, ...]
    signatures: tuple[bytes, ...]
    options: tuple[str, ...]


ENCODING, LABELS = ("encoding",), ("value_labels",)
GZIP, ZIP, OLE, SAS = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", bytes(12) + b"\xc2\xea\x81\x60"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FORMATS = {
    "csv": Format("delimited text", read_delimited, (".csv", ".tsv"), (), (*LAYOUT_OPTIONS, "sep", "encoding", "fill")),
    "excel": Format("an Excel workbook", read_workbook, WORKBOOKS, (ZIP, OLE), (*LAYOUT_OPTIONS, "sheet")),
    "parquet": Format("Parquet", read_parquet, EXTENSIONS, (b"PAR1\x15",), ()),
    "spss": Format("SPSS data", partial(read_stat, "sav"), (".sav", ".zsav"), (b"$FL2", b"$FL3"), ENCODING + LABELS),
    "por": Format("portable SPSS data", partial(read_stat, "por"), (".por",), (), LABELS),
    "sas": Format("SAS data", partial(read_stat, "sas7bdat"), (".sas7bdat",), (SAS,), ENCODING),
    "xpt": Format("SAS transport data", partial(read_stat, "xport"), (".xpt",), (b"HEADER RECORD*",), ENCODING),
    "stata": Format("Stata data", read_stata, (".dta",), (b"<stata_dta>",), LABELS),
}


@public
def read_data(
    file: Source,
    *,
    format: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip: int | None = None,
    skip_footer: int | None = None,
    fill: bool | None = None,
    na_strings: Sequence[str] | None = None,
    factors: Sequence[str] | None = None,
    similar_labels: str | None = None,
    value_labels: bool | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, Excel, Parquet, SPSS, SAS or Stata file.

    The layout is found from the file. Where that leaves room for doubt, a message names the option that settles it.

    Parameters
    ----------
    file : str, path or open file
        The file, a folder of Parquet files, or "-" for standard input.
    format : {"csv", "excel", "parquet", "spss", "por", "sas", "xpt", "stata"}, optional
        The file's kind, if its extension misleads.
    sep, decimal, encoding : str, optional
        The separator, the decimal mark and the encoding (UTF-8) of text.
    sheet : str or int, optional
        A workbook's sheet: its name, or its number from 1 among those not hidden.
    header : bool, optional
        Whether there are column names. If not, they are V1, V2 and so on.
    skip, skip_footer : int, optional
        The number of rows above the names, and below the data. `skip_footer=0` keeps rows that look like totals.
    fill : bool, optional
        Whether a short line lacks only its last values.
    na_strings : list of str, optional
        What marks a missing value, in place of "NA". An empty cell always does.
    factors : list of str, optional
        Columns to read as Categoricals, such as group codes.
    similar_labels : {"merge", "keep"}, optional
        What to do with labels such as "Male" and "male".
    value_labels : bool, optional
        False for the codes of SPSS and Stata files, and not their labels.

    Returns
    -------
    pandas.DataFrame
        The data, with rows labelled from 1.

    Examples
    --------
    >>> import io
    >>> read_data(io.StringIO("Spring trial\n\ngroup ;weight\nA;4,5\nB ;5,25\n"))
      group  weight
    1     A    4.50
    2     B    5.25
    """
    return read_source(file, Request(**{name: value for name, value in locals().items() if name != "file"}))


def read_source(source: Source, request: Request) -> pd.DataFrame:
    content, extension = _fetch(source)
    start = content if isinstance(content, bytes) else b""
    by_signature = [name for name, kind in FORMATS.items() if start.startswith(kind.signatures)]
    by_extension = [name for name, kind in FORMATS.items() if extension in kind.extensions]
    name = request.format or [*by_signature, *by_extension, "csv"][0]
    kind = look_up("format", name, FORMATS)
    request.refuse_all_but(COMMON_OPTIONS + kind.options, kind.title)
    if isinstance(content, str) and (name != "csv" or request.encoding):
        raise AncovaError("The file is open as text, so it is already decoded. Open it with mode 'rb'.")
    try:
        frame = kind.read(content, request)
    except (AncovaError, AncovaWarning, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file, with no common base
        cause = " ".join(str(error).split()).rstrip(".")
        advice = f"If it is of another kind, name that, as in {request.spell('format', 'csv')}."
        raise AncovaError(f"Cannot read the file as {kind.title}: {cause}. {advice}") from error
    return make_factors(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), request.factors)


def _fetch(source: Source) -> tuple[bytes | str | Path, str]:
    """Return a file's content, or the path of a folder, and the extension in lower case."""
    is_piped = isinstance(source, str) and source == STANDARD_INPUT
    file: Any = getattr(sys.stdin, "buffer", sys.stdin) if is_piped else source
    if not (is_path := isinstance(file, str | os.PathLike)) and not hasattr(file, "read"):
        raise AncovaError(f"file must be a path or an open file, not {type(file).__name__}.")
    path = Path(os.path.expanduser(file) if is_path else str(getattr(file, "name", "")))
    try:
        if is_path and path.is_dir():
            return path, ".parquet"
        content = path.read_bytes() if is_path else file.read()
        content = gzip.decompress(content) if content[:2] == GZIP else content
    except FileNotFoundError:
        raise AncovaError(f"There is no file '{path}'. {suggestion(path, path.parent.glob('*'))}".strip()) from None
    except (OSError, ValueError, EOFError, zlib.error) as error:
        what, advice = (f"'{path}'", "") if is_path else ("the open file", " Pass its path, or open it with mode 'rb'.")
        raise AncovaError(f"Cannot read {what}: {getattr(error, 'strerror', None) or error}.{advice}") from error
    return content, Path(path.name.lower().removesuffix(".gz")).suffix
