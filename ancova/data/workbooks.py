"""Excel and OpenDocument spreadsheets."""

import datetime
import functools
import io
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError, import_extra, listing, unknown, warn
from ancova.data.columns import read_table
from ancova.data.header import SAMPLE_ROWS, find_header
from ancova.data.labels import level_label, tidy_text
from ancova.data.request import Request


def read_workbook(content: bytes, request: Request) -> pd.DataFrame:
    calamine = import_extra("python_calamine", "excel")
    workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
    try:
        sheet = _choose_sheet(workbook, visible, request, with_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except calamine.MergedCellsNotSupported:
        sheet, merged = _choose_sheet(workbook, visible, request, with_merged_cells=False), []
    rows = [list(map(_value, row)) for row in sheet.to_python(skip_empty_area=False)]
    sample = rows[: (request.skip or 0) + SAMPLE_ROWS]
    top = [["" if cell is None else tidy_text(level_label(cell)) for cell in row] for row in sample]
    header, start = find_header(top, request)
    for (first, column), (last, _) in merged:
        for row in rows[first + 1 : last + 1] if first >= start else ():
            row[column] = rows[first][column]  # a cell merged down several rows belongs to each
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object)[start:].dropna(how="all")
    if len(cells) <= (request.skip_footer or 0):
        raise AncovaError(f"Sheet '{sheet.name}' has column names, but no rows of data.")
    return read_table(header, cells[: len(cells) - (request.skip_footer or 0)], None, request)


def _choose_sheet(workbook: Any, visible: list[str], request: Request, with_merged_cells: bool) -> Any:
    load = functools.partial(workbook.get_sheet_by_name, load_merged_cells=with_merged_cells)
    wanted = request.sheet
    if wanted in workbook.sheet_names:
        return load(wanted)
    if wanted is not None:
        if not (str(wanted).isdecimal() and 1 <= int(wanted) <= len(visible)):
            raise unknown("sheet", wanted, workbook.sheet_names)
        return load(visible[int(wanted) - 1])
    filled = [sheet for sheet in map(load, visible) if sheet.height]
    if not filled:
        raise AncovaError(f"The workbook is empty, apart from hidden sheets. It has {listing(workbook.sheet_names)}.")
    if len(filled) > 1:
        choice = request.spell("sheet", filled[1].name)
        warn(f"Reading the first of the sheets {listing(sheet.name for sheet in filled)}. For another, pass {choice}.")
    return filled[0]


def _value(cell: object) -> object:
    """A cell in the one form that its kind has here: times of day are durations, and dates have a time."""
    match cell:
        case float():
            return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
        case str():
            return cell if cell.strip() else None
        case bool():
            return level_label(cell)  # True would be taken for 1
        case datetime.time():
            return pd.Timedelta(cell.isoformat())
        case datetime.date():
            return pd.Timestamp(cell)
    return cell
