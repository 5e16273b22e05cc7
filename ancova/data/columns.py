"""Turn a column of cells into numbers, booleans or labels. Each distinct cell is looked at once."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import listing
from ancova.data import numerals
from ancova.data.labels import settle_similar, tidy_text
from ancova.data.request import Request

# Among labels, any of these could name a real group, so they are missing only among numbers and booleans.
MISSING_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null", "#null!", "."})
BOOLEANS = {"true": True, "false": False}
# A few distinct numbers and a word that is not rare make a plausible factor: 0, 10, 20, control.
MIN_MEASUREMENTS = 6
MAX_SHARE_OF_TYPOS = 0.1
MAX_INSPECTED = 1000
_SHORT_CODE = re.compile("[A-Z]{2}")


def missing_marks(request: Request) -> set[str]:
    return {"", *(["NA"] if request.na_strings is None else map(tidy_text, request.na_strings))}


class Cells:
    """A column of text as its distinct values, tidied and None if missing, and the position among them of each row."""

    def __init__(self, name: str, column: pd.Series, missing: Collection[str], request: Request) -> None:
        self.name, self.request = name, request
        if isinstance(column.dtype, pd.CategoricalDtype):
            self.codes, written = column.cat.codes.to_numpy(), column.cat.categories
        else:
            self.codes, written = column.array.factorize()
        self.written = [tidy_text(str(text)) for text in written.tolist()]
        self.values = [None if text in missing else text for text in self.written]

    def spread(self, values: Sequence[Any], dtype: Any = None) -> pd.Series:
        """A column that has, in each row, the entry for that row's distinct value."""
        distinct = pd.Series([np.nan if value is None else value for value in values], dtype=dtype)
        return pd.Series(distinct.array.take(self.codes, allow_fill=True), copy=False)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def labels(self) -> list[str | None]:
        return settle_similar(self.name, self.values, self.counts(), self.request)

    def first_row(self, value: str) -> int:
        return int(np.argmax(self.codes == self.values.index(value))) + 1


def read_cells(name: str, column: pd.Series, file_mark: str | None, request: Request) -> pd.Series:
    """Read a column of text in a file whose decimal mark, if known, is `file_mark`."""
    cells = Cells(name, column, missing_marks(request), request)
    present = [text for text in cells.values if text is not None and text.lower() not in MISSING_NUMBER]
    if present and all(text.lower() in BOOLEANS for text in present):
        truths = cells.spread([BOOLEANS.get((text or "").lower()) for text in cells.values], "boolean")
        return truths if truths.hasnans else truths.astype(bool)
    marks = numerals.fitting_marks(present, [request.decimal] if request.decimal else numerals.MARKS)
    if not marks:
        _doubt_odd_numbers(cells, present[:MAX_INSPECTED], request.decimal or file_mark or ".")
        _doubt_na_as_code(cells, present)
    elif not _are_codes(cells, present) and (mark := _choose_mark(cells, present, marks, file_mark)):
        numbers = {text: numerals.parse_number(text, mark) for text in present}
        return cells.spread([numbers.get(text or "", np.nan) for text in cells.values])
    return cells.spread(cells.labels())


def _are_codes(cells: Cells, numbers: list[str]) -> bool:
    """Whether these are labels such as 007, which lose their meaning as numbers."""
    padded = next(filter(numerals.is_zero_padded, numbers), None)
    if padded is None or not all(map(str.isdigit, numbers)):
        return False
    if not cells.request.is_factor(cells.name):
        advice = f"For numbers write as.numeric({cells.name}) in the formula; {_as_factor(cells)} confirms the labels."
        message = f"has leading zeros, as in '{padded}', so it is read as labels. {advice}"
        cells.request.doubt(cells.name, message, serious=False)
    return True


def _choose_mark(cells: Cells, numbers: list[str], marks: list[str], file_mark: str | None) -> str | None:
    """Choose among the decimal marks that fit, or return None if the reading would be a guess."""
    request = cells.request
    example = next((text for text in numbers if "," in text or "." in text), None)
    if request.decimal or example is None:
        return marks[0]
    if len(marks) == 1:
        mark, is_sure = marks[0], marks[0] in (".", file_mark)
    else:
        mark = file_mark or "."
        is_sure = mark in example
    if is_sure:
        return mark
    if len(marks) > 1 and file_mark is None:
        if not request.is_factor(cells.name):
            readings = [
                f"{request.spell('decimal', each)} for {numerals.parse_number(example, each)}" for each in marks
            ]
            message = f"holds '{example}', which can be read in two ways. Pass {', or '.join(readings)}."
            request.doubt(cells.name, message, serious=True)
        return None
    reading = f"holds '{example}', which is read as {numerals.parse_number(example, mark)}."
    request.doubt(cells.name, f"{reading} If that is wrong, set the mark: {_other_mark(request, mark)}.", serious=False)
    return mark


def _are_measurements(cells: Cells, texts: list[str]) -> bool:
    n_numeric = sum(map(numerals.resembles_number, texts))
    if n_numeric < max(2, len(texts) / 2):
        return False
    if n_numeric >= MIN_MEASUREMENTS:
        return True
    is_word = [text is not None and not numerals.resembles_number(text) for text in cells.values]
    return 0 < cells.counts()[is_word].sum() <= MAX_SHARE_OF_TYPOS * len(cells.codes)


def _doubt_odd_numbers(cells: Cells, texts: list[str], mark: str) -> None:
    request = cells.request
    if request.is_factor(cells.name) or not _are_measurements(cells, texts):
        return
    odd = [text for text in filter(None, cells.values) if not numerals.is_number(text, mark)]
    odd = [text for text in odd if text.lower() not in MISSING_NUMBER]
    row = cells.first_row(odd[0])
    ways_out = [f"{request.spell('na_strings', odd[:1])} if that means missing", f"{_as_factor(cells)} for labels"]
    if numerals.is_number(odd[0]):
        ways_out[0] = f"{_other_mark(request, mark)} if that is the decimal mark throughout"
    elif row == len(cells.codes):
        ways_out.append(f"{request.spell('skip_footer', 1)} if the last row is not data")
    message = f"looks like numbers, but holds {listing(odd[:3])} (first in data row {row})."
    correction = "Correct the file" + " (delete a row of units)" * (row == 1)
    request.doubt(cells.name, f"{message} {correction}, or pass {', or '.join(ways_out)}.", serious=True)


def _doubt_na_as_code(cells: Cells, labels: list[str]) -> None:
    if cells.request.na_strings is None and all(map(_SHORT_CODE.fullmatch, labels)) and "NA" in cells.written:
        advice = f"If it is a label, pass {cells.request.spell('na_strings', [''])}."
        message = f"has 'NA' among codes such as '{labels[0]}'. It is read as missing, as in R. {advice}"
        cells.request.doubt(cells.name, message, serious=False)


def _as_factor(cells: Cells) -> str:
    return cells.request.spell("factors", [cells.name])


def _other_mark(request: Request, mark: str) -> str:
    return request.spell("decimal", "," if mark == "." else ".")


def blank_missing_numbers(column: pd.Series, request: Request) -> pd.Series:
    """Apply codes for a missing value, such as -99, to a column that is already numbers."""
    mark = request.decimal or "."
    codes = [numerals.parse_number(text, mark) for text in request.na_strings or () if numerals.is_number(text, mark)]
    is_numbers = column.dtype.kind in "iuf"
    return column.mask(column.isin(codes)) if codes and is_numbers else column
