"""Find the row of column names below any titles, and make the table that it heads."""

import itertools
from collections import Counter

import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.data.labels import tidy_text
from ancova.data.numerals import kind_of
from ancova.data.request import Request

Row = list[str]
Rows = dict[int, Row]  # by their number in the file
SAMPLE_ROWS, ROWS_FOR_HEADER = 1000, 100


def find_header(rows: Rows, request: Request) -> tuple[Row, int]:
    """Return the names and the number of the row where data start, given a table's first rows, tidied."""
    if not (rows := {number: row for number, row in rows.items() if any(row)}):
        skipped = f" below the rows that {request.spell('skip', request.skip)} leaves out" if request.skip else ""
        raise AncovaError(f"The file is empty{skipped}.")
    numbers, table = list(rows)[:ROWS_FOR_HEADER], list(rows.values())
    if request.header is False:
        return [f"V{column}" for column in range(1, len(table[0]) + 1)], numbers[0]
    columns = (list(map(kind_of, cells)) for cells in itertools.zip_longest(*table[: len(numbers)], fillvalue=""))
    numeric = [kinds for kinds in columns if kinds.count("number") >= max(kinds.count("word"), len(numbers) / 4)]
    kinds = [Counter(column[place] for column in numeric) for place in range(len(numbers))]
    chosen = 0 if request.skip is not None else _count_titles(table, kinds, numbers)
    for row, number, kind in zip(table[: chosen + 1], numbers, kinds):
        is_in_doubt = request.header is None if number == numbers[chosen] else _size(row) >= _size(table[chosen])
        if is_in_doubt and kind["number"] and not kind["word"] and len(table) > 1:
            raise AncovaError(
                f"Row {number} should hold the column names, but looks like data: {listing(row)}. "
                f"Pass {request.spell('header', False)} to name the columns V1, V2 and so on, "
                f"{request.spell('header', True)} if these are the names, or the number of rows above the names, "
                f"as in {request.spell('skip', max(numbers[chosen] - 1, number))}."
            )
    return table[chosen], min(list(rows)[chosen + 1 :], default=numbers[chosen] + 1)


def _size(row: Row) -> int:
    return sum(map(bool, row[1:]))  # a first column of row names often has no heading


def _count_titles(table: list[Row], kinds: list[Counter[str]], numbers: list[int]) -> int:
    """The header is the row above the data that names the most columns of numbers. It may have units below it.

    `kinds` counts what each row holds in those columns.
    """
    is_data = [kind["number"] > kind.total() / 2 for kind in kinds]
    end = next((place for place, pair in enumerate(itertools.pairwise(is_data)) if all(pair)), len(kinds) - 1)
    first_wide = next((place for place in range(end + 1) if _size(table[place])), 0)
    rivals = [place for place in range(end + 1) if kinds[place]["word"] and not kinds[place]["number"]]
    widest = max(map(_size, table[end:]))

    def merit(place: int) -> tuple[int, ...]:
        is_comment, empty_rows_above = table[place][0].startswith("#"), numbers[place] - place
        return kinds[place]["word"], min(_size(table[place]), widest), not is_comment, empty_rows_above, -place

    return max([first_wide, *rivals], key=merit)


def name_columns(header: Row, cells: pd.DataFrame, request: Request) -> dict[str, pd.Series]:
    """Give columns distinct names, as R does. Leave out empty ones with no name, and what stands beyond them."""
    named: dict[str, pd.Series] = {}
    written = [tidy_text(cell) for cell in header]
    for position, (name, (_, column)) in enumerate(zip(written, cells.items(), strict=True)):
        if name in named:
            message = f"is in the header {written.count(name)} times (the later ones are now '{name}.1' and so on)."
            request.doubt(name, f"{message} Give them distinct names in the file.", serious=True)
        if name or any(str(cell).strip() for cell in column.dropna()):
            copies = itertools.chain([name or "X"], (f"{name or 'X'}.{count}" for count in itertools.count(1)))
            named[next(copy for copy in copies if copy not in named and (copy == name or copy not in written))] = column
        elif named and not any(written[position:]):
            break
    return named
