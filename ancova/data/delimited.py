"""CSV, TSV and their like. pandas parses the plain number columns; the others are read from their text."""

import csv
import io
import itertools
import re

import pandas as pd

from ancova.core.errors import AncovaError
from ancova.data import numerals
from ancova.data.columns import missing_marks, read_table
from ancova.data.header import SAMPLE_ROWS, Row, find_header
from ancova.data.labels import tidy_text
from ancova.data.records import find_separator, full_header, is_lined_up, records, regular_rows
from ancova.data.request import Request

# Before 3.1, pandas may miss the last bit of a number unless it is asked not to.
EXACT_FLOATS = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_MISSING_SPELLINGS = {"NaN", *numerals.MISSING_NUMBER, *map(str.upper, numerals.MISSING_NUMBER)}
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*\n')


def read_delimited(content: bytes | str, request: Request) -> pd.DataFrame:
    text = _decode(content, request).rstrip("\n") + "\n"
    declared = _EXCEL_SEPARATOR_LINE.match(text)
    skip = max(request.skip or 0, bool(declared))
    text = "\n" * len(skipped := _lines(text, skip)) + text[sum(map(len, skipped)) :]
    lines = _lines(text, skip + SAMPLE_ROWS)
    sep = request.sep or (declared[1] if declared else find_separator(lines))
    if sep == " " or (sep == "\t" and is_lined_up(lines)):
        text = re.sub(f"(?<!{sep}){sep}+(?=\n)|(?<={sep}){sep}+", "", text)
        lines = _lines(text, skip + SAMPLE_ROWS)
    top = list(records(lines, sep))
    rows = [list(map(tidy_text, record.fields)) for record in top]
    header, start = find_header(rows, request)
    sample: list[Row] = [row for row in rows[start:] if any(row)]
    header = full_header(header, sample, sep, is_quoted=all(line.startswith('"') for line in lines[start - 1 :]))
    above = [line for record in top[:start] for line in record.lines]
    body, width = text[sum(map(len, above)) :], len(header)
    mark = request.decimal or _file_mark(sample, sep)
    numeric = _number_columns(header, sample, request)
    cells = None if request.skip_footer else _parse_if_regular(body, sep, mark, width, numeric)
    if cells is None:
        regular = regular_rows(records(_lines(body), sep, len(above) + 1), start + 1, sep, width, request)
        csv.writer(rewritten := io.StringIO(), delimiter=sep, quoting=csv.QUOTE_ALL).writerows(regular.values())
        cells = _parse(rewritten.getvalue(), sep, mark, width, numeric).set_axis(list(regular)) if regular else None
    else:
        cells.index += start + 1
    if cells is None:
        raise AncovaError("The file has column names, but no rows of data.")
    return read_table(header, cells, mark, request)


def _decode(content: bytes | str, request: Request) -> str:
    encoding = request.encoding or "utf-8"
    advice = (
        f"Name its encoding: {request.spell('encoding', 'cp1252')} for Excel's CSV in Western Europe and America, "
        f"or {request.spell('encoding', 'utf-16')} for its Unicode text."
    )
    try:
        text = content if isinstance(content, str) else content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AncovaError(f"Line {line} of the file is not {encoding} text. {advice}") from None
    except (LookupError, UnicodeError):
        raise AncovaError(f"Unknown encoding '{encoding}'. {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise AncovaError(
            f"Line {line} of the file holds a NUL character, so it is damaged or not {encoding}. {advice}"
        )
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _lines(text: str, most: int | None = None) -> list[str]:
    """Split at line feeds alone, which str.splitlines does not."""
    return [line[0] for line in itertools.islice(re.finditer(r".*\n|.+", text), most)]


def _file_mark(sample: list[Row], sep: str) -> str | None:
    cells = [cell for row in sample for cell in row]
    mark = numerals.evident_mark(cells, sep)
    if mark is None and sep == ";" and any("," in cell and numerals.is_number(cell) for cell in cells):
        return ","  # the reason for using semicolons
    return mark


def _number_columns(header: Row, sample: list[Row], request: Request) -> dict[int, set[str]]:
    """The columns that start as plain numbers, and how each may mark a missing one. Others are read as written."""
    missing, found = missing_marks(request), {}
    for position, (name, cells) in enumerate(zip(header, itertools.zip_longest(*sample, fillvalue=""))):
        present = set(cells) - missing
        numbers = present - _MISSING_SPELLINGS
        if numerals.are_unpadded_numbers(numbers or present) and not request.is_factor(name):
            found[position] = missing | _MISSING_SPELLINGS if numbers else missing
    return found


def _parse_if_regular(
    body: str, sep: str, mark: str | None, width: int, numeric: dict[int, set[str]]
) -> pd.DataFrame | None:
    """The quick way, for text in which no row is empty, ragged or on several lines."""
    try:
        cells = _parse(body, sep, mark, width, numeric)
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    if cells.shape != (body.count("\n"), width):
        return None
    # pandas refuses a long row, but pads a short one, which then shows in the last column.
    last = cells.iloc[:, -1]
    if not last.hasnans and (last.dtype != object or all(str(cell).strip() for cell in last.unique())):
        return cells
    has_empty_row = re.search(rf'\n[\s"{re.escape(sep)}]*?\n', "\n" + body)
    n_separators = "".join(body.split('"')[::2]).count(sep)
    return cells if sep != " " and not has_empty_row and n_separators == len(cells) * (width - 1) else None


def _parse(body: str, sep: str, mark: str | None, width: int, numeric: dict[int, set[str]]) -> pd.DataFrame:
    cells = pd.read_csv(
        io.BytesIO(body.encode(errors="replace")),
        sep=sep,
        decimal=mark or ".",
        header=None,
        dtype={column: object for column in range(width) if column not in numeric},
        na_values={column: list(numeric.get(column, [""])) for column in range(width)},
        keep_default_na=False,
        skipinitialspace=True,
        low_memory=False,
        **EXACT_FLOATS,
    )
    floats = cells.select_dtypes("float").items()
    rounded = [name for name, column in floats if column.abs().between(numerals.MAX_EXACT_INTEGER, 1e40).any()]
    if rounded:  # long identifiers may have been merged
        return _parse(body, sep, mark, width, {name: numeric[name] for name in numeric if name not in rounded})
    return cells
