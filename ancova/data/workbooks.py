"""Excel and OpenDocument spreadsheets."""

import datetime
import functools
import io
import re
import zipfile
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError, import_extra, listing, unknown, warn
from ancova.data.columns import UNCALCULATED, read_table
from ancova.data.header import SAMPLE_ROWS, find_header
from ancova.data.labels import level_label, tidy_text
from ancova.data.request import Request

# An .xlsx cell with a formula and no result. One whose result is empty text has the type "str".
BARE_FORMULA = re.compile(rb'<c (r="\w+")(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
MARKED = rb'<c \1 t="str"><v>%b</v></c>' % UNCALCULATED.encode()


def read_workbook(content: bytes, request: Request) -> pd.DataFrame:
    calamine = import_extra("python_calamine", "excel")
    workbook = calamine.CalamineWorkbook.from_filelike(_with_formulas_marked(content))
    try:
        merged = (sheet := _choose_sheet(workbook, request, with_merged_cells=True)).merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = _choose_sheet(workbook, request, with_merged_cells=False), []
    rows = [list(map(_value, row)) for row in sheet.to_python(skip_empty_area=False)]
    sample = list(enumerate(rows, 1))[request.skip :][:SAMPLE_ROWS]
    top = {number: ["" if cell is None else tidy_text(level_label(cell)) for cell in row] for number, row in sample}
    header, start = find_header(top, request)
    for (first, column), (last, _) in merged:
        for row in rows[first + 1 : last + 1] if first + 1 >= start else ():
            row[column] = rows[first][column]  # a cell merged down several rows belongs to each
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object).loc[start:].dropna(how="all")
    cells = cells[: -(request.skip_footer or 0) or None]
    if cells.empty:
        raise AncovaError(f"Sheet '{sheet.name}' has column names, but no rows of data.")
    return read_table(header, cells, request.decimal, request)


def _with_formulas_marked(content: bytes) -> io.BytesIO:
    """Scripts write formulas that nothing has calculated, and calamine would take those for empty cells."""
    if not content.startswith(b"PK"):
        return io.BytesIO(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(marked := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, BARE_FORMULA.sub(MARKED, archive.read(name)))
    return io.BytesIO(marked.getvalue())


def _choose_sheet(workbook: Any, request: Request, with_merged_cells: bool) -> Any:
    load = functools.partial(workbook.get_sheet_by_name, load_merged_cells=with_merged_cells)
    visible = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == type(sheet.visible).Visible]
    if request.sheet in workbook.sheet_names:
        return load(request.sheet)
    if str(request.sheet).isdecimal() and 1 <= (number := int(str(request.sheet))) <= len(visible):
        return load(visible[number - 1])
    if request.sheet is not None:
        raise unknown("sheet", request.sheet, workbook.sheet_names)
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
