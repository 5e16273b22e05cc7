"""CSV, TSV and their like. pandas parses the plain number columns; the others are read from their text."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.data import numerals
from ancova.data.columns import missing_marks, read_table
from ancova.data.header import SAMPLE_ROWS, Row, find_header, kind_of
from ancova.data.labels import tidy_text
from ancova.data.records import find_separator, full_header, is_lined_up, records, regular_rows
from ancova.data.request import Request

# Before 3.1, pandas may miss the last bit of a number unless it is asked not to.
EXACT_FLOATS = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_MISSING_SPELLINGS = {"NaN", *numerals.MISSING_NUMBER, *map(str.upper, numerals.MISSING_NUMBER)}
TELLING_ROWS = 20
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
    mark = request.decimal or numerals.evident_mark(itertools.chain(*sample), sep)
    parse = functools.partial(_parse, sep, mark or ".", _text_columns(header, sample, request), request)
    if not request.skip_footer and (cells := _parse_if_regular(body, sep, width, parse)) is not None:
        return read_table(header, cells.set_axis(cells.index + start + 1), mark, request)
    regular = regular_rows(records(_lines(body), sep, len(above) + 1), start + 1, sep, width, request)
    if not regular:
        raise AncovaError("The file has column names, but no rows of data.")
    csv.writer(rewritten := io.StringIO(), delimiter=sep, quoting=csv.QUOTE_ALL).writerows(regular.values())
    return read_table(header, parse(rewritten.getvalue()).set_axis(list(regular)), mark, request)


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
        raise AncovaError(f"Line {line} holds a NUL character, so the file is damaged or not {encoding}. {advice}")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _lines(text: str, most: int | None = None) -> list[str]:
    """Split at line feeds alone, which str.splitlines does not."""
    return [line[0] for line in itertools.islice(re.finditer(r".*\n|.+", text), most)]


def _text_columns(header: Row, sample: list[Row], request: Request) -> list[bool]:
    """Which columns are read as they are written. The others start as numbers."""
    missing, starts = missing_marks(request), itertools.zip_longest(header, *sample[:TELLING_ROWS], fillvalue="")
    return [request.is_factor(name) or "word" in map(kind_of, set(cells) - missing) for name, *cells in starts]


def _parse_if_regular(body: str, sep: str, width: int, parse: Callable[[str], pd.DataFrame]) -> pd.DataFrame | None:
    """The quick way, for text in which no row is empty, ragged or on several lines."""
    try:
        cells = parse(body)
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    if cells.shape != (body.count("\n"), width):
        return None
    # pandas refuses a long row, but pads a short one, which then shows in the last column.
    last = cells.iloc[:, -1]
    if not last.hasnans and (last.dtype.kind != "O" or all(str(cell).strip() for cell in last.unique())):
        return cells
    has_empty_row = re.search(rf'\n[\s"{re.escape(sep)}]*?\n', "\n" + body)
    n_separators = "".join(body.split('"')[::2]).count(sep)
    return cells if sep != " " and not has_empty_row and n_separators == len(cells) * (width - 1) else None


def _parse(sep: str, point: str, is_text: list[bool], request: Request, body: str) -> pd.DataFrame:
    """A column in which pandas finds no numbers after all, or may have merged labels, is read again as text."""
    content, missing = body.encode(errors="replace"), [*missing_marks(request), *_MISSING_SPELLINGS]
    layout = {"sep": sep, "decimal": point, "header": None, "skipinitialspace": True, "keep_default_na": False}

    def read(texts: list[int], **choice: list[int]) -> pd.DataFrame:
        na_values = dict.fromkeys(range(len(is_text)), missing) | {column: [""] for column in texts}
        types = {"dtype": dict.fromkeys(texts, str), "na_values": na_values, "low_memory": False}
        return pd.read_csv(io.BytesIO(content), **layout, **types, **choice, **EXACT_FLOATS)

    cells = read(texts := np.flatnonzero(is_text).tolist())
    numbers = {name: column for name, column in cells.items() if name not in texts}
    failed = [name for name, column in numbers.items() if column.dtype.kind not in "iuf" or _is_rounded(column)]
    whole = [name for name, column in numbers.items() if name not in failed and not (column - column.round()).any()]
    has_padding = whole and re.search(rb'0[0-9](?<![^%b\s"]..)' % re.escape(sep.encode()), content)
    if doubtful := failed + (whole if has_padding else []):
        for name, written in read(doubtful, usecols=doubtful).items():
            if name in failed or any(map(numerals.is_zero_padded, written.dropna().unique())):
                cells[name] = written
    return cells


def _is_rounded(column: pd.Series) -> bool:
    """Whether it may have held identifiers that are too long for a float."""
    return column.dtype.kind == "f" and column.abs().between(numerals.MAX_EXACT_INTEGER, 1e40).any()
