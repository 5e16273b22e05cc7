"""Lines of delimited text as records: their separator, and how their fields line up with the header."""

import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ancova.core.errors import AncovaError
from ancova.data.header import Row, kind_of
from ancova.data.numerals import MISSING_NUMBER
from ancova.data.request import Request

# In order of preference: a file with semicolons is full of decimal commas, but not the other way round.
SEPARATORS = "\t;|,"


class Record(NamedTuple):
    """There are several lines if a quoted field has line breaks."""

    fields: list[str]
    line: int
    lines: Sequence[str]


def records(lines: Sequence[str], sep: str, first_line: int = 1) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    start = 0
    try:
        for fields in reader:
            yield Record(fields, first_line + start, lines[start : reader.line_num])
            start = reader.line_num
    except csv.Error:
        raise unclosed_quote(first_line + start) from None


def unclosed_quote(line: int) -> AncovaError:
    return AncovaError(f'Line {line} opens a quote (") that is not closed on it. Close or remove it in the file.')


def find_separator(lines: Sequence[str]) -> str:
    """The separator that splits the longest run of lines into the same number of fields."""

    def agreement(sep: str) -> int:
        rows = (record.fields for record in records(lines, sep) if "".join(record.fields).strip())
        widths = (min(len(fields), 2) if sep == "\t" else len(fields) for fields in rows)  # tabs may line columns up
        return max((len(list(run)) for width, run in itertools.groupby(widths) if width > 1), default=0)

    text = "".join(lines)
    runs = {sep: agreement(sep) if sep in text else 0 for sep in SEPARATORS}
    best = max(runs, key=runs.__getitem__)
    n_filled = sum(bool(line.strip()) for line in lines)
    if runs[best] <= 1 and agreement(" ") > max(n_filled / 2, runs[best]):
        return " "
    return best if runs[best] else ","


def is_lined_up(lines: Sequence[str]) -> bool:
    """Whether tabs are padding: every line has as many values, but not in the same fields."""
    layouts = [tuple(bool(field.strip()) for field in line.split("\t")) for line in lines if "\t" in line.strip()]
    counts = {(layout[0], sum(layout)) for layout in layouts[1:]}
    if len(set(layouts)) < 2 or len(counts) > 1:
        return False
    # Rows may start with a name that has no heading, unless each of their fields already stands under one.
    has_row_names = counts == {(True, sum(layouts[0]) + 1)} and len(set(map(len, layouts))) > 1
    return has_row_names or counts == {(layouts[0][0], sum(layouts[0]))}


def full_header(header: list[str], rows: list[Row], sep: str, is_quoted: bool) -> list[str]:
    """Add an empty name for each further field that all rows have, if it is plain where that field stands."""
    while not header[-1] and rows and all(len(row) < len(header) for row in rows):
        header = header[:-1]
    widths = {len(row) for row in rows[:-1] or rows}  # the last may be a footnote
    if len(widths) != 1 or (surplus := widths.pop() - len(header)) <= 0:
        return header
    if not any(cell for row in rows for cell in row[len(header) :]):
        return header + [""] * surplus
    texts, firsts = [sep.join(row) for row in rows[:-1] or rows], [row[0] for row in rows]
    split_number = r"(^|,)-?\d{1,3},\d{3}\b" if any("." in text for text in texts) else r"(^|,)-?\d+,\d+(,|$)"
    is_split = sep == "," and all(re.search(split_number, text) for text in texts)
    if (is_split and not is_quoted and firsts[0] != "0") or all("\t\t" in text for text in texts):
        return header
    are_labels = all(cell.isdigit() or kind_of(cell) == "word" for cell in firsts)
    if surplus == 1 and are_labels and len(set(firsts)) == len(firsts):
        return ["", *header]  # row names, which R quotes and pandas counts from 0
    return header if all(map(str.isdigit, firsts)) else header + [""] * surplus


def regular_rows(found: Iterator[Record], first_row: int, sep: str, width: int, request: Request) -> dict[int, Row]:
    """The rows of data by their number in the file, each with `width` fields."""
    kept = [(number, record) for number, record in enumerate(found, first_row) if "".join(record.fields).strip()]
    kept = kept[: max(len(kept) - (request.skip_footer or 0), 0)]
    is_any_long = any(len(record.fields) > width for _, record in kept)
    ends = {kind_of(end.strip()) for _, record in kept if is_any_long for end in record.fields[width - 1 : width]}
    for position, (_, (fields, line, lines)) in enumerate(kept):
        is_joined = len(lines) > 1 and width > 1 and all(each.count(sep) == width - 1 for each in lines)
        if is_joined or ("\n" in fields[-1] and "".join(lines).count('"') % 2):
            raise unclosed_quote(line)
        if len(fields) < width and not request.fill:
            footer = request.spell("skip_footer", len(kept) - position + (request.skip_footer or 0))
            advice = f"Pass {request.spell('fill', True)} if its last values are missing, or {footer} if it is no data."
        elif len(fields) > width and _may_be_shifted(fields[: width + 1], ends, sep):
            layout = f"{request.spell('sep', ';')} or {request.spell('skip', 1)}"
            advice = f"Quote a value that holds {sep!r}, or name every column, or give the layout, as in {layout}."
        else:
            continue
        problem = f"Line {line} has {len(fields)} field{'s' * (len(fields) > 1)}, but the header has {width}"
        raise AncovaError(f"{problem}: {lines[0].strip()[:80]!r}. {advice}")
    return {number: record.fields[:width] + [""] * (width - len(record.fields)) for number, record in kept}


def _may_be_shifted(fields: list[str], kinds_of_last: set[str], sep: str) -> bool:
    """Whether the field beyond the header's end could be the last value, pushed along by a stray separator."""
    beyond = fields[-1].strip()
    return kind_of(beyond) in kinds_of_last or beyond.lower() in MISSING_NUMBER or "\t\t" in sep.join(fields)
