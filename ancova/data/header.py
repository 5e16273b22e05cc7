"""Find the row of column names below any titles, and make the table that it heads."""

import itertools
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.data.labels import tidy_text
from ancova.data.numerals import MISSING_NUMBER, is_number
from ancova.data.request import Request

Row = Sequence[str]
SAMPLE_ROWS = 1000


def kind_of(cell: str) -> str:
    return "number" if is_number(cell) else "word" if cell and cell.lower() not in MISSING_NUMBER else "gap"


def find_header(rows: Sequence[Row], request: Request) -> tuple[list[str], int]:
    """Return the header's cells and the position of the first row of data, given a table's first rows, tidied."""
    filled = [position for position, row in enumerate(rows) if any(row) and position >= (request.skip or 0)]
    if not filled:
        skipped = f" below the rows that {request.spell('skip', request.skip)} leaves out" if request.skip else ""
        raise AncovaError(f"The file is empty{skipped}.")
    if request.header is False:
        return [f"V{number}" for number in range(1, len(rows[filled[0]]) + 1)], filled[0]
    table, kinds = [rows[position] for position in filled], _kinds_among_numbers(rows, filled)
    chosen = 0 if request.skip is not None else _count_titles(table, kinds, filled)
    for row, position, kind in zip(table[: chosen + 1], filled, kinds):
        is_in_doubt = request.header is None if position == filled[chosen] else _size(row) >= _size(table[chosen])
        if is_in_doubt and kind["number"] and not kind["word"] and len(table) > 1:
            raise AncovaError(
                f"Row {position + 1} should hold the column names, but looks like data: {listing(row)}. "
                f"Pass {request.spell('header', False)} to name the columns V1, V2 and so on, "
                f"{request.spell('header', True)} if these are the names, or the number of rows above the names, "
                f"as in {request.spell('skip', max(filled[chosen], position + 1))}."
            )
    return list(table[chosen]), filled[chosen] + 1


def _size(row: Row) -> int:
    return sum(map(bool, row[1:]))  # a first column of row names often has no heading


def _kinds_among_numbers(rows: Sequence[Row], filled: list[int]) -> list[Counter[str]]:
    """What each of the first rows holds in the columns of numbers."""
    top = [rows[position] for position in filled[:100]]
    columns = (list(map(kind_of, cells)) for cells in itertools.zip_longest(*top, fillvalue=""))
    numeric = [kinds for kinds in columns if kinds.count("number") >= max(kinds.count("word"), len(top) / 4)]
    return [Counter(column[number] for column in numeric) for number in range(len(top))]


def _count_titles(table: list[Row], kinds: list[Counter[str]], positions: list[int]) -> int:
    """The header is the row above the data that names the most columns of numbers. It may have units below it."""
    is_data = [kind["number"] > kind.total() / 2 for kind in kinds]
    end = next((number for number, pair in enumerate(itertools.pairwise(is_data)) if all(pair)), len(kinds) - 1)
    first_wide = next((number for number in range(end + 1) if _size(table[number])), 0)
    rivals = [number for number in range(end + 1) if kinds[number]["word"] and not kinds[number]["number"]]
    widest = max(map(_size, table[end:]))

    def merit(number: int) -> tuple[int, ...]:
        is_comment, empty_rows_above = table[number][0].startswith("#"), positions[number] - number
        return kinds[number]["word"], min(_size(table[number]), widest), not is_comment, empty_rows_above, -number

    return max([first_wide, *rivals], key=merit)


def name_columns(header: Row, cells: pd.DataFrame, request: Request) -> dict[str, pd.Series]:
    """Give columns distinct names, as R does. Leave out empty ones with no name, and what stands beyond them."""
    named: dict[str, pd.Series] = {}
    written = [tidy_text(cell) for cell in header]
    for position, (name, (_, column)) in enumerate(zip(written, cells.items())):
        if not name and not any(str(cell).strip() for cell in column.dropna()):
            if named and not any(written[position:]):
                break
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
