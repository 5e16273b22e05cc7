"""CSV, TSV and their like. pandas parses the plain number columns; the others are read from their text."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Sequence

import pandas as pd

from ancova.core.errors import AncovaError
from ancova.data import numerals
from ancova.data.columns import read_table
from ancova.data.header import SAMPLE_ROWS, find_header
from ancova.data.labels import tidy_text
from ancova.data.numerals import kind_of
from ancova.data.records import find_separator, full_header, is_lined_up, records, regular_rows
from ancova.data.request import Request

# Before 3.1, pandas may miss the last bit of a number unless it is asked not to.
EXACT_FLOATS = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
MISSING_SPELLINGS = {"NaN", *numerals.MISSING_NUMBER, *map(str.upper, numerals.MISSING_NUMBER)}
TELLING_ROWS, ROUNDED_IDS = 20, (numerals.MAX_EXACT_INTEGER, 1e40)  # as floats, these lose their last digits
PADDING = {" ": r"(?m)^ +| +$|(?<= ) +", "\t": r"(?m)\t+$|(?<=\t)\t+"}


def read_delimited(content: bytes | str, request: Request) -> pd.DataFrame:
    text = _decode(content, request).rstrip("\n") + "\n"
    declared = re.match(r'"?sep=([\t;|,])"?[\t;|,]*\n', text)  # as Excel allows
    *skipped, rest = text.split("\n", max(request.skip or 0, bool(declared)))
    text = "\n" * len(skipped) + rest
    sep = request.sep or (declared[1] if declared else find_separator(_top(text)))
    if sep == " " or (sep == "\t" and is_lined_up(_top(text))):
        text = re.sub(PADDING[sep], "", text)
    top = {line: list(map(tidy_text, fields)) for line, fields in records(_top(text), sep).items()}
    header, start = find_header(top, request)
    sample, body = [row for line, row in top.items() if line >= start], text.split("\n", start - 1)[-1]
    header = full_header(header, sample, sep, _top(body))
    mark = request.decimal or numerals.evident_mark(itertools.chain(*sample), sep)
    encoded = body.encode(errors="replace")
    lines: Sequence[int] = range(start, start + encoded.count(b"\n"))
    if sample and (request.skip_footer or not _is_regular(encoded, sep.encode(), len(header))):
        rows = regular_rows(records("\n" * (start - 1) + body + "\n", sep), sep, len(header), request)
        csv.writer(rewritten := io.StringIO(), delimiter=sep, quoting=csv.QUOTE_ALL).writerows(rows.values())
        encoded, lines = rewritten.getvalue().encode(errors="replace"), list(rows)
    if not (sample and lines):
        raise AncovaError("The file has column names, but no rows of data.")
    starts, missing = itertools.zip_longest(header, *sample[:TELLING_ROWS], fillvalue=""), request.missing_marks()
    is_text = [request.is_factor(name) or "word" in map(kind_of, set(cells) - missing) for name, *cells in starts]
    return read_table(header, _parse(encoded, sep, mark or ".", is_text, request).set_axis(lines), mark, request)


def _decode(content: bytes | str, request: Request) -> str:
    encoding = request.encoding or "utf-8"
    advice = (
        f"Name its encoding: {request.spell('encoding', 'cp1252')} for Excel's CSV in Western Europe and America, "
        f"or {request.spell('encoding', 'utf-16')} for its Unicode text."
    )
    try:
        text = content if isinstance(content, str) else content.decode(encoding)
    except UnicodeDecodeError as error:
        text = error.object[: error.start].decode("latin-1") + "\0"  # to be refused below
    except (LookupError, UnicodeError):
        raise AncovaError(f"Unknown encoding '{encoding}'. {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise AncovaError(f"Line {line} of the file is not {encoding} text, or holds a NUL character. {advice}")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.removeprefix("\ufeff"), final=True)


def _top(text: str) -> str:
    """The lines from which the layout is judged."""
    return "".join(line[0] for line in itertools.islice(re.finditer(r"\n*.*\n", text), SAMPLE_ROWS))


def _is_regular(body: bytes, sep: bytes, width: int) -> bool:
    """Whether no row is empty, ragged or on several lines. pandas would pad a short one without a word."""
    skeleton = body.translate(None, bytes(set(range(256)) - set(sep + b'"\n')))
    unquoted = re.sub(rb'"[^"\n]*"', b"", skeleton.replace(b'""', b""))
    has_empty_row = re.search(rb'\n[ \t\xc2\xa0"%b]*+\n' % re.escape(sep), b"\n" + body)
    return not has_empty_row and unquoted == (sep * (width - 1) + b"\n") * skeleton.count(b"\n")


def _parse(content: bytes, sep: str, point: str, is_text: list[bool], request: Request) -> pd.DataFrame:
    """A column in which pandas finds no numbers after all, or may have merged labels, is read again as text."""
    layout = {"sep": sep, "decimal": point, "header": None, "skipinitialspace": True, "keep_default_na": False}
    read = functools.partial(pd.read_csv, low_memory=False, **layout, **EXACT_FLOATS)
    missing = [*request.missing_marks(), *MISSING_SPELLINGS]
    texts = {column: str for column, flag in enumerate(is_text) if flag}
    cells = read(io.BytesIO(content), dtype=texts, na_values=dict(enumerate([""] if t else missing for t in is_text)))
    numbers = {name: column for name, column in cells.items() if column.dtype.kind in "iuf" and name not in texts}
    long_ids = [name for name, x in numbers.items() if x.dtype.kind == "f" and x.abs().between(*ROUNDED_IDS).any()]
    failed = [name for name in cells if name in long_ids or not (name in numbers or name in texts)]
    whole = [name for name, column in numbers.items() if name not in failed and not (column - column.round()).any()]
    has_padding = whole and re.search(rb'0[0-9](?<![^%b\s"]..)' % re.escape(sep.encode()), content)
    if doubtful := failed + (whole if has_padding else []):
        for name, written in read(io.BytesIO(content), usecols=doubtful, dtype=str, na_values=[""]).items():
            if name in failed or any(map(numerals.is_zero_padded, written.dropna().unique())):
                cells[name] = written
    return cells
