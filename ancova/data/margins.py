"""Find the table among what people put round it: titles, a header, empty columns and totals."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.data.columns import MISSING_NUMBER
from ancova.data.labels import tidy_text
from ancova.data.numerals import is_number
from ancova.data.request import Request

Row = Sequence[str]

MAX_SUMMARY_ROWS = 4
_SUMMARY_LABEL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|avg|overall)\b.{0,20}", re.IGNORECASE)


def find_header(rows: Sequence[Row], request: Request) -> tuple[list[str], int]:
    """Return the header's cells and the position of the first row of data, given a table's first rows, tidied."""
    filled = [position for position, row in enumerate(rows) if any(row) and position >= (request.skip or 0)]
    if not filled:
        skipped = f" below the rows that {request.spell('skip', request.skip)} leaves out" if request.skip else ""
        raise AncovaError(f"The file is empty{skipped}.")
    if request.header is False:
        return [f"V{number}" for number in range(1, len(rows[filled[0]]) + 1)], filled[0]
    if request.skip is None:
        filled = filled[_count_titles(rows, filled) :]
    header, body = rows[filled[0]], [rows[position] for position in filled[1:]]
    if request.header is None and _is_data(header, body):
        raise AncovaError(
            f"Row {filled[0] + 1} should hold the column names, but looks like data: {listing(header)}. "
            f"Pass {request.spell('header', False)} to name the columns V1, V2 and so on, "
            f"{request.spell('header', True)} if these are the names, "
            f"or the number of rows above the names, as in {request.spell('skip', filled[0] + 1)}."
        )
    return list(header), filled[0] + 1


def _size(row: Row) -> int:
    return sum(map(bool, row))


def _count_titles(rows: Sequence[Row], filled: list[int]) -> int:
    """How many of the filled rows stand above the header."""
    table = [rows[position] for position in filled]
    usual = sorted(map(_size, table))[len(table) * 3 // 4]

    def is_header(number: int) -> bool:
        return number + 1 < len(table) and _heads_numbers(table[number], table[number + 1])

    def lacks_only_corner(row: Row) -> bool:  # a column of row names often has no name
        return not row[0] and _size(row) == usual - 1

    full = next(number for number, row in enumerate(table) if _size(row) >= usual)
    while is_header(full + 1) and (filled[full + 1] > filled[full] + 1 or table[full][0].startswith("#")):
        full += 1
    if full and lacks_only_corner(table[full - 1]):
        return full - 1
    if is_header(full):
        return full
    return next(number for number, row in enumerate(table) if _size(row) > usual / 2)


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and cell.lower() not in MISSING_NUMBER


def _heads_numbers(upper: Row, lower: Row) -> bool:
    """Whether the lower row has numbers, and the upper one has a word above each."""
    above_numbers = [cell for cell, below in zip(upper, lower) if is_number(below)]
    return any(above_numbers) and all(_is_word(cell) for cell in above_numbers if cell)


def _is_data(header: Row, body: Sequence[Row]) -> bool:
    return (
        any(map(is_number, header))
        and bool(body)
        and not any(_is_word(cell) and is_number(below) for row in body[:5] for cell, below in zip(header, row))
    )


def name_columns(header: Row, columns: Sequence[pd.Series], request: Request) -> dict[str, pd.Series]:
    """Pair columns with distinct names, as R makes them, leaving out those with neither a name nor a value."""
    named: dict[str, pd.Series] = {}
    written = [tidy_text(cell) for cell in header]
    for name, column in zip(written, columns):
        if not name and not any(str(cell).strip() for cell in column.dropna()):
            continue
        stem, copy = name or "X", 0
        distinct = stem
        while distinct in named or (distinct != name and distinct in written):
            copy += 1
            distinct = f"{stem}.{copy}"
        named[distinct] = column
    for name, count in Counter(filter(None, written)).items():
        if count > 1:
            message = f"is in the header {count} times (the later ones are now '{name}.1' and so on)."
            request.doubt(name, f"{message} Give them distinct names in the file.", serious=True)
    return named


def refuse_summary_rows(frame: pd.DataFrame, request: Request) -> None:
    """Stop at a row of totals or means under the data, which would pass for an observation."""
    if request.skip_footer is not None:
        return
    first = max(len(frame) - MAX_SUMMARY_ROWS, 2)
    for position, cells in enumerate(frame.iloc[first:].to_numpy(object), first):
        if _is_summary(frame, position, cells):
            raise AncovaError(
                f"Data row {position + 1} holds totals or means of the rows above it. "
                f"Pass {request.spell('skip_footer', len(frame) - position)} to end the data before it, "
                f"or {request.spell('skip_footer', 0)} if it is an observation."
            )


def _is_summary(frame: pd.DataFrame, position: int, cells: np.ndarray) -> bool:
    row = dict(zip(frame.columns.tolist(), cells))
    is_labelled = any(
        isinstance(cell, str) and _SUMMARY_LABEL.fullmatch(cell.strip()) and (frame[name] == cell).sum() == 1
        for name, cell in row.items()
    )
    if not is_labelled and not pd.isna(cells).any():
        return False
    above = frame.iloc[:position].select_dtypes("number")
    values = {name: row[name] for name in above if pd.notna(row[name])}
    if is_labelled:  # a sheet shows its means rounded
        return any(
            math.isclose(value, summary, rel_tol=0.005)
            for name, value in values.items()
            for summary in (above[name].sum(), above[name].mean())
        )
    return any(
        (above[name] > 0).sum() > MAX_SUMMARY_ROWS and math.isclose(value, above[name].abs().sum(), rel_tol=1e-9)
        for name, value in values.items()
    )
