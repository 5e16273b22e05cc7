"""Excel and OpenDocument spreadsheets."""

import datetime
import functools
import io
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError, import_extra, listing, unknown, warn
from ancova.data.columns import blank_missing_numbers, read_cells
from ancova.data.labels import tidy_text
from ancova.data.margins import find_header, name_columns, refuse_summary_rows
from ancova.data.request import Request

SAMPLE_ROWS = 100
MAX_EXACT_INTEGER = 2**53


def read_workbook(content: bytes, request: Request) -> pd.DataFrame:
    calamine = import_extra("python_calamine", "excel")
    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    try:
        sheet = _choose_sheet(workbook, request, with_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except calamine.MergedCellsNotSupported:
        sheet, merged = _choose_sheet(workbook, request, with_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    top = [[_as_text(cell, ".") for cell in row] for row in rows[: (request.skip or 0) + SAMPLE_ROWS]]
    header, start = find_header(top, request)
    for (first, column), (last, _) in merged:
        for row in rows[first + 1 : last + 1] if first >= start else ():
            row[column] = rows[first][column]  # a cell merged down several rows belongs to each
    body = [row for row in rows[start:] if any(not isinstance(cell, str) or cell.strip() for cell in row)]
    body = body[: max(len(body) - (request.skip_footer or 0), 0)]
    if not body:
        raise AncovaError(f"Sheet '{sheet.name}' has column names, but no rows of data.")
    named = name_columns(header, [pd.Series(cells, dtype=object) for cells in zip(*body)], request)
    frame = pd.DataFrame(
        {name: blank_missing_numbers(_read_column(name, cells, request), request) for name, cells in named.items()}
    )
    refuse_summary_rows(frame, request)
    return frame


def _choose_sheet(workbook: Any, request: Request, with_merged_cells: bool) -> Any:
    load = functools.partial(workbook.get_sheet_by_name, load_merged_cells=with_merged_cells)
    names, wanted = workbook.sheet_names, request.sheet
    if wanted in names:
        return load(wanted)
    if wanted is not None:
        if not (str(wanted).isdecimal() and 1 <= int(wanted) <= len(names)):
            raise unknown("sheet", wanted, names)
        return load(names[int(wanted) - 1])
    filled = [sheet for sheet in map(load, names) if sheet.height]
    if not filled:
        raise AncovaError("The workbook is empty.")
    if len(filled) > 1:
        choice = request.spell("sheet", filled[1].name)
        warn(f"Reading the first of the sheets {listing(sheet.name for sheet in filled)}. For another, pass {choice}.")
    return filled[0]


def _as_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return tidy_text(str(cell))


def _read_column(name: str, cells: pd.Series, request: Request) -> pd.Series:
    blanked = cells.mask(cells == "")
    kinds = set(map(type, blanked.dropna()))
    if kinds <= {int, float}:
        numbers = blanked.astype(float)
        is_whole = ((numbers % 1 == 0) & (numbers.abs() < MAX_EXACT_INTEGER)).all()
        return numbers.astype("int64") if is_whole else numbers
    if kinds <= {datetime.date, datetime.datetime}:
        return pd.to_datetime(blanked)
    mark = request.decimal or "."
    return read_cells(name, cells.map(lambda cell: _as_text(cell, mark)), None, request)
