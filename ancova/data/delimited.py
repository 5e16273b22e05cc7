"""CSV, TSV and their like. pandas parses the plain number columns; the others are read from their text."""

import io
import itertools
import re
from dataclasses import dataclass

import pandas as pd

from ancova.core.errors import AncovaError
from ancova.data import numerals
from ancova.data.columns import MISSING_NUMBER, blank_missing_numbers, missing_marks, read_cells
from ancova.data.labels import tidy_row
from ancova.data.margins import Row, find_header, name_columns, refuse_summary_rows
from ancova.data.records import find_separator, records, regular_text, unclosed_quote
from ancova.data.request import Request

SAMPLE_LINES = 1000
# Before 3.1, pandas may miss the last bit of a number unless it is asked not to.
EXACT_FLOATS = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_MISSING_SPELLINGS = {"NaN", *MISSING_NUMBER, *map(str.upper, MISSING_NUMBER)}
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([\t;|,])"?[\t;|,]*\n')


def read_delimited(content: bytes | str, request: Request) -> pd.DataFrame:
    text = _decode(content, request)
    declared = _EXCEL_SEPARATOR_LINE.match(text)
    text = text[declared.end() - 1 :] if declared else text
    skip = request.skip or 0
    sep = request.sep or (declared[1] if declared else find_separator(_lines(text, skip + SAMPLE_LINES)[skip:]))
    if sep == " ":
        text = re.sub(" +$", "", text, flags=re.MULTILINE)
    header, sample, top = _read_top(text, sep, request)
    mark = request.decimal or _file_mark(sample, sep)
    parser = _Parser(sep, mark or ".", len(header), _number_columns(sample, request), request)
    columns = parser.columns(text[sum(map(len, top)) :], first_line=len(top) + 1)
    frame = pd.DataFrame(
        {name: _typed(name, column, mark, request) for name, column in name_columns(header, columns, request).items()},
        copy=False,
    )
    refuse_summary_rows(frame, request)
    return frame


def _typed(name: str, column: pd.Series, mark: str | None, request: Request) -> pd.Series:
    # Checking a column of IDs cell by cell would take longer than all the rest.
    if column.dtype.kind not in "if" and request.is_used(name):
        column = read_cells(name, column, mark, request)
    return blank_missing_numbers(column, request)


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


def _read_top(text: str, sep: str, request: Request) -> tuple[list[str], list[Row], list[str]]:
    """Return the header, the first rows of data, and the lines above the data."""
    skip = request.skip or 0
    lines = _lines(text, skip + SAMPLE_LINES)
    parsed = list(records(["\n"] * len(lines[:skip]) + lines[skip:], sep))
    rows: list[Row] = [tidy_row(fields) for fields, _, _ in parsed]
    header, start = find_header(rows, request)
    sample = [row for row in rows[start:] if any(row)]
    top = lines[: parsed[start - 1][2]] if start else []
    if sample and all(len(row) > len(header) for row in sample[:-1] or sample):
        if not any(cell for row in sample for cell in row[len(header) :]):
            header += [""] * (len(sample[0]) - len(header))  # only the rows of data end in a separator
        elif top and top[-1].startswith('"') and lines[len(top)].startswith('"'):
            header.insert(0, "")  # R's write.table puts no name over its quoted row names
    elif sample and not header[-1] and all(len(row) == len(header) - 1 for row in sample):
        header.pop()
    return header, sample, top


def _file_mark(sample: list[Row], sep: str) -> str | None:
    cells = [cell for row in sample for cell in row]
    mark = numerals.evident_mark(cells, sep)
    if mark is None and sep == ";" and any("," in cell and numerals.is_number(cell) for cell in cells):
        return ","  # the reason for using semicolons
    return mark


def _number_columns(sample: list[Row], request: Request) -> dict[int, set[str]]:
    """The columns that start as plain numbers, and how each may mark a missing one. Others are read as written."""
    missing, found = missing_marks(request), {}
    for position, cells in enumerate(itertools.zip_longest(*sample, fillvalue="")):
        present = set(cells) - missing
        numbers = present - _MISSING_SPELLINGS
        if numerals.are_unpadded_numbers(numbers or present):
            found[position] = missing | _MISSING_SPELLINGS if numbers else missing
    return found


@dataclass(frozen=True)
class _Parser:
    sep: str
    mark: str
    width: int
    number_columns: dict[int, set[str]]
    request: Request

    def columns(self, body: str, first_line: int) -> list[pd.Series]:
        """Parse the rows of data, and go through them one by one only if some may be ragged or empty."""
        if body.endswith("\n\n") or not body.endswith("\n"):
            body = body.rstrip("\n") + "\n"
        frame = None if self.request.skip_footer else self._parse(body)
        if frame is None or not self._is_regular(frame, body):
            lines = _lines(body)
            regular = regular_text(lines, first_line, self.sep, self.width, self.request)
            if not regular:
                raise AncovaError("The file has column names, but no rows of data.")
            if frame is None or regular != body:
                frame = self._parse(regular)
            if frame is None:
                raise unclosed_quote(first_line + max(number for number, line in enumerate(lines) if '"' in line))
        return [column for _, column in frame.items()]

    def _is_regular(self, frame: pd.DataFrame, body: str) -> bool:
        # pandas refuses a long row, but pads a short one, which then shows in the last column.
        last = frame.iloc[:, -1]
        may_be_blank = last.hasnans or (last.dtype == object and not all(map(str.strip, map(str, last.unique()))))
        return frame.shape == (body.count("\n"), self.width) and (not may_be_blank or self._rows_are_full(body))

    def _rows_are_full(self, body: str) -> bool:
        """Given that no row is long, whether none is short or empty."""
        if self.sep == " " or re.search(rf'\n[\s"{re.escape(self.sep)}]*?\n', "\n" + body):
            return False
        unquoted = "".join(body.split('"')[::2])
        return unquoted.count(self.sep) == body.count("\n") * (self.width - 1)

    def _parse(self, body: str) -> pd.DataFrame | None:
        try:
            return pd.read_csv(
                io.BytesIO(body.encode(errors="replace")),
                sep=self.sep,
                decimal=self.mark,
                header=None,
                dtype={column: object for column in range(self.width) if column not in self.number_columns},
                na_values={column: list(self.number_columns.get(column, [""])) for column in range(self.width)},
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
                **EXACT_FLOATS,
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None
