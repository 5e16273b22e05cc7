"""Turn columns of cells into numbers, dates, booleans or labels. Each distinct cell is looked at once."""

import functools
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.data import numerals
from ancova.data.header import Row, name_columns
from ancova.data.labels import level_label, look_alikes, merge_alike, tidy_text
from ancova.data.request import CHOICES, Request
from ancova.data.summary_rows import refuse_summary_rows

BOOLEANS = {"true": True, "false": False}
MIN_MEASUREMENTS, MAX_INSPECTED = 6, 1000
UNCALCULATED = "#UNCALCULATED"  # in a workbook, a formula that has no result


def read_table(header: Row, cells: pd.DataFrame, file_mark: str | None, request: Request) -> pd.DataFrame:
    """The data of a text file or a sheet, given the cells below its header, labelled by their rows in the file."""
    if len(header) > 1 and cells.select_dtypes("number").empty:  # files that were joined repeat their header
        cells = cells[(cells.to_numpy(object, na_value="") != np.array(header, object)).any(axis=1)]
    columns = name_columns(header, cells, request)
    if len(columns) < len(header):  # a table beside the data may reach below it
        is_beside = pd.DataFrame(columns).isna().all(axis=1) & cells.notna().any(axis=1)
        columns = {name: column[~is_beside] for name, column in columns.items()}
    for name, column in columns.items():
        # Checking a column of IDs cell by cell would take longer than all the rest.
        if column.dtype.kind not in "iuf" and (request.is_used(name) or not isinstance(column.iloc[0], str)):
            column = read_cells(name, column, file_mark, request)
        columns[name] = blank_missing_numbers(column, request)
    frame = pd.DataFrame(columns, copy=False)
    refuse_summary_rows(frame, request)
    return frame


class Cells:
    """A column as its distinct values, tidied and None if missing, and the position among them of each row."""

    def __init__(self, name: str, column: pd.Series, missing: Collection[str], request: Request) -> None:
        self.name, self.request, self.index = name, request, column.index
        self.doubt, self.is_factor = functools.partial(request.doubt, name), request.is_factor(name)
        is_coded = isinstance(column.dtype, pd.CategoricalDtype)
        self.codes, written = (column.array.codes, column.array.categories) if is_coded else column.array.factorize()
        self.written = [tidy_text(cell) if isinstance(cell, str) else cell for cell in written.tolist()]
        self.values: list[Any] = [None if cell in missing else cell for cell in self.written]

    def spread(self, values: Sequence[Any], dtype: Any = None) -> pd.Series:
        """A column that has, in each row, the entry for that row's distinct value."""
        distinct = pd.Series([np.nan if value is None else value for value in values], dtype=dtype)
        return pd.Series(distinct.array.take(self.codes, allow_fill=True), self.index, copy=False)

    def labels(self, counts: list[int] | None = None) -> list[str | None]:
        """The values as labels. Those that differ only in case or the like may be meant to, as AA, Aa and aa are."""
        labels = [None if value is None else level_label(value) for value in self.values]
        if self.request.similar_labels == "merge":
            return merge_alike(labels, counts or np.bincount(self.codes + 1, minlength=len(labels) + 1)[1:])
        self.doubt_similar(look_alikes(list(dict.fromkeys(filter(None, labels)))))
        return labels

    def doubt_similar(self, labels: list[str]) -> None:
        if labels and self.request.similar_labels is None:
            merge, keep = (self.request.spell("similar_labels", choice) for choice in CHOICES["similar_labels"])
            problem = f"has labels that differ only in case or spelling: {listing(labels)}."
            self.doubt(f"{problem} Pass {merge} if they mean one group, or {keep} if they do not.", serious=True)

    def numbers(self, values: Sequence[Any]) -> pd.Series:
        """As `spread`. Whole numbers too long for a float are identifiers, which must stay apart."""
        is_whole = {type(value) for value in values} - {type(None)} == {int}
        largest = max(abs(value or 0) for value in values) if is_whole else 0
        if largest <= numerals.MAX_EXACT_INTEGER:
            return self.spread(values, None if is_whole else float)
        if largest > np.iinfo(np.int64).max:
            return self.spread([None if value is None else str(value) for value in values])
        return self.spread(pd.array(values, "Int64"), "Int64")


def read_cells(name: str, column: pd.Series, file_mark: str | None, request: Request) -> pd.Series:
    """Read the text cells of a column, in a file whose decimal mark may be known. Other cells keep their value."""
    cells = Cells(name, column, request.missing_marks(), request)
    if UNCALCULATED in cells.values and request.is_used(name):
        problem = f"Column '{name}' has a formula with no result in row {column.eq(UNCALCULATED).idxmax()}."
        as_missing = request.spell("na_strings", ["NA", UNCALCULATED])
        raise AncovaError(f"{problem} Save the workbook from a spreadsheet program, or go without: {as_missing}.")
    texts = [cell for cell in cells.values if isinstance(cell, str) and cell.lower() not in numerals.MISSING_NUMBER]
    typed = [None if isinstance(cell, str) else cell for cell in cells.values]
    kind = pd.api.types.infer_dtype(typed) if any(cell is not None for cell in typed) else "text"
    if kind in ("datetime", "timedelta") and not texts:
        return cells.spread(typed, f"{kind}64[us]")
    if kind == "text" and texts and all(text.lower() in BOOLEANS for text in texts):
        truths = cells.spread([BOOLEANS.get((text or "").lower()) for text in cells.values], "boolean")
        return truths if truths.hasnans else truths.astype(bool)
    marks = [mark for mark in request.decimal or ".," if all(numerals.is_number(text, mark) for text in texts)]
    if not marks or kind not in ("text", "integer", "floating", "mixed-integer-float"):
        _doubt_odd_cells(cells, texts, file_mark or ".")
        if request.na_strings is None and "NA" in cells.written and all(re.fullmatch("[A-Z]{2}", t) for t in texts):
            advice = f"It is read as missing, as in R. If it is a label, pass {request.spell('na_strings', [''])}."
            cells.doubt(f"has 'NA' among codes such as {listing(texts[:1])}. {advice}")
    elif all(map(str.isdigit, texts)) and (padded := next(filter(numerals.is_zero_padded, texts), None)):
        if not cells.is_factor:
            advice = f"For numbers write as.numeric({name}) in the formula; {request.spell('factors', [name])} confirms"
            cells.doubt(f"has leading zeros, as in '{padded}', so it is read as labels. {advice} the labels.")
    elif mark := _choose_mark(cells, texts, marks, file_mark):
        numbers = {text: numerals.parse_number(text, mark) for text in texts}
        if not _merges_levels(cells, numbers):
            return cells.numbers([numbers.get(cell) if isinstance(cell, str) else cell for cell in cells.values])
    return cells.spread(cells.labels())


def _merges_levels(cells: Cells, numbers: dict[str, float]) -> bool:
    """Whether labels such as 1.1 and 1.10 would become one number. Plain numbers come as text only from text cells."""
    is_text = all(cell is None or (cell in numbers and cell.replace(".", "").isdigit()) for cell in cells.values)
    if not (is_text or cells.is_factor) or cells.request.similar_labels == "merge":
        return False
    alike = pd.Series(numbers, dtype=object).map(level_label).duplicated(keep=False)
    cells.doubt_similar(list(alike.index[alike]))
    return alike.any()


def _choose_mark(cells: Cells, numbers: list[str], marks: list[str], file_mark: str | None) -> str | None:
    """Choose among the decimal marks that fit, or return None if the reading would be a guess."""
    spell, usual = functools.partial(cells.request.spell, "decimal"), file_mark or "."
    example = next((text for text in numbers if numerals.OTHER_MARK[usual] in text), None)
    mark = usual if usual in marks else marks[0]
    if example is None or marks in ([usual], ["."]):
        return mark
    if file_mark or len(marks) == 1:
        reading = f"holds '{example}', which is read as {numerals.parse_number(example, mark)}."
        cells.doubt(f"{reading} If that is wrong, set the mark: {spell(numerals.OTHER_MARK[mark])}.")
        return mark
    if not cells.is_factor:
        readings = ", or ".join(f"{spell(each)} for {numerals.parse_number(example, each)}" for each in marks)
        cells.doubt(f"holds '{example}', which can be read in two ways. Pass {readings}.", serious=True)
    return None


def _doubt_odd_cells(cells: Cells, texts: list[str], mark: str) -> None:
    """Speak up if a few words, or signs such as $ and %, make labels of a column of measurements or dates."""
    spell, present = cells.request.spell, [value for value in cells.values if value is not None][:MAX_INSPECTED]
    n_measured = sum(not isinstance(value, str) or bool(numerals.AMOUNT.fullmatch(value)) for value in present)
    if cells.is_factor or n_measured < max(2, len(present) / 2):
        return
    odd = [text for text in texts if not numerals.is_number(text, mark)] or texts or cells.values[-1:]
    is_odd = np.isin(cells.codes, np.flatnonzero(pd.Index(cells.values, dtype=object).isin(odd)))
    ways_out = [f"{spell('na_strings', odd[:1])} if that means missing", f"{spell('factors', [cells.name])} for labels"]
    if numerals.is_number(str(odd[0])):
        ways_out[0] = f"{spell('decimal', numerals.OTHER_MARK[mark])} if that is the decimal mark throughout"
    elif n_measured < MIN_MEASUREMENTS and is_odd.mean() > numerals.MAX_SHARE_OF_TYPOS:
        return
    elif is_odd[-1]:
        ways_out.append(f"{spell('skip_footer', 1)} if the last row is not data")
    message = f"looks like numbers or dates, but holds {listing(odd[:3])} (first in row {cells.index[is_odd][0]})."
    correction = "Correct the file" + " (delete a row of units)" * bool(is_odd[0])
    cells.doubt(f"{message} {correction}, or pass {', or '.join(ways_out)}.", serious=True)


def blank_missing_numbers(column: pd.Series, request: Request) -> pd.Series:
    """Apply codes for a missing value, such as -99, to a column that is already numbers."""
    mark = request.decimal or "."
    codes = [numerals.parse_number(text, mark) for text in request.na_strings or () if numerals.is_number(text, mark)]
    if not codes or column.dtype.kind not in "iuf":
        return column
    is_code = column.isin(np.array(codes, np.float32) if column.dtype in (np.float32, "Float32") else codes)
    is_long = column.dtype == np.int64 and column.abs().max() > numerals.MAX_EXACT_INTEGER
    return (column.astype("Int64") if is_long else column).mask(is_code)
