"""Lines of delimited text as rows of fields: their separator, and how the fields line up with the header."""

import csv
import itertools
import re

from ancova.core.errors import AncovaError
from ancova.data.header import Row, Rows
from ancova.data.numerals import MISSING_NUMBER, kind_of
from ancova.data.request import Request

# In order of preference: a file with semicolons is full of decimal commas, but not the other way round.
SEPARATORS = "\t;|,"
NAME_OF_KEY = re.compile(r"I[Dd]$|(?i:(\b|_)(id|no|nr|name|date|obs|subject|patient|participant|sample|plot)\b\D*$)")


def records(text: str, sep: str) -> Rows:
    """The rows that are not empty, by the number of their first line. A quoted field may have line breaks."""
    reader = csv.reader(re.findall(".*\n", text), delimiter=sep, skipinitialspace=True)
    rows, line = {}, 1
    try:
        for fields in reader:
            if "".join(fields).strip():
                rows[line] = fields
            line = reader.line_num + 1
    except csv.Error:
        raise _unclosed_quote(line) from None
    return rows


def _unclosed_quote(line: int) -> AncovaError:
    return AncovaError(f'Line {line} opens a quote (") that is not closed on it. Close or remove it in the file.')


def find_separator(text: str) -> str:
    """The separator that splits the longest run of lines into the same number of fields."""

    def agreement(sep: str) -> int:
        rows = records(text, sep).values() if sep in text else ()
        widths = (min(len(fields), 2) if sep == "\t" else len(fields) for fields in rows)  # tabs may line columns up
        return max((len(list(run)) for width, run in itertools.groupby(widths) if width > 1), default=0)

    runs = {sep: agreement(sep) for sep in SEPARATORS}
    best = max(runs, key=runs.__getitem__)
    if runs[best] <= 1 and agreement(" ") > max(len(re.findall(r"\S.*", text)) / 2, runs[best]):
        return " "
    return best if runs[best] else ","


def is_lined_up(text: str) -> bool:
    """Whether tabs are padding: every line has as many values, but not in the same fields."""
    lines = [line.split("\t") for line in text.split("\n") if "\t" in line.strip()]
    layouts = [tuple(bool(field.strip()) for field in fields) for fields in lines]
    if len(set(layouts)) < 2:
        return False
    counts = {(layout[0], sum(layout)) for layout in layouts[1:]}
    # Rows may start with a name that has no heading, unless each of their fields already stands under one.
    has_row_names = counts == {(True, sum(layouts[0]) + 1)} and len(set(map(len, layouts))) > 1
    return has_row_names or counts == {(layouts[0][0], sum(layouts[0]))}


def full_header(header: Row, rows: list[Row], sep: str, text: str) -> Row:
    """Add an empty name for each further field that all rows have, if it is plain where that field stands."""
    while not header[-1] and all(len(row) != len(header) for row in rows):
        header = header[:-1]
    rows = rows[:-1] if rows and len(rows[-1]) != len(rows[0]) else rows  # the last may be a footnote
    lines = [line.rstrip() for line in re.findall(r"\S.*", text)[: len(rows) - 1 or 1]]
    if len(widths := set(map(len, rows))) != 1 or (surplus := widths.pop() - len(header)) <= 0:
        return header
    if not any(row[len(header)] for row in rows) and not all("\t\t" in line for line in lines):
        return header + [""] * surplus
    firsts, is_quoted = [row[0] for row in rows], all(line[0] == '"' for line in lines)
    keys = {cell for cell in firsts if cell.isdigit() or kind_of(cell) == "word"}
    is_marked = is_quoted or firsts == list(map(str, range(len(rows))))  # as R and pandas write their row names
    has_points = any(re.search(r"\d\.\d", line) for line in lines)
    split = r"\t\t|(^|,)-?\d{1,3},\d{3}\b" if has_points else r"\t\t|(^|,)-?\d+,\d+(,|$)"
    if surplus > 1 or (not is_marked and all(re.search(split, line) for line in lines)):
        return header
    if len(keys) == len(rows):
        is_plain = is_marked or (all(row[-1] for row in rows) and not NAME_OF_KEY.search(header[0]))
        return ["", *header] if is_plain else header
    has_split_label = sep == " " or all(", " in line for line in lines)
    return header if has_split_label or "number" in map(kind_of, firsts) else [*header, ""]


def regular_rows(rows: Rows, sep: str, width: int, request: Request) -> Rows:
    """The rows above the footer, each with `width` fields."""
    kept = list(rows.items())[: -(request.skip_footer or 0) or None]
    n_long = sum(len(fields) > width for _, fields in kept)
    ends = {kind_of(end.strip()) for _, fields in kept if n_long for end in fields[width - 1 : width]}
    ends |= {"word", "number"} if n_long == len(kept) else set()  # a field that every row has is no mere note
    for position, (line, fields) in enumerate(rows.items()):
        text = sep.join(fields)
        is_joined = "\n" in text and width > 1 and all(each.count(sep) == width - 1 for each in text.split("\n"))
        if is_joined or text.endswith("\n\n"):  # the file ends in an empty line
            raise _unclosed_quote(line)
        if position < len(kept) and len(fields) < width and not request.fill:
            footer = request.spell("skip_footer", len(rows) - position)
            advice = f"Pass {request.spell('fill', True)} if its last values are missing, or {footer} if it is no data."
        elif position < len(kept) and len(fields) > width and _may_be_shifted(fields[: width + 1], ends, sep):
            layout = f"{request.spell('sep', ';')} or {request.spell('skip', 1)}"
            advice = f"Name every column, or quote a value that holds {sep!r}, or give the layout, as in {layout}."
        else:
            continue
        problem = f"Line {line} has {len(fields)} field{'s' * (len(fields) > 1)}, but the header has {width}"
        raise AncovaError(f"{problem}: {text[:80]!r}. {advice}")
    return {line: fields[:width] + [""] * (width - len(fields)) for line, fields in kept}


def _may_be_shifted(fields: Row, kinds_of_last: set[str], sep: str) -> bool:
    """Whether the field beyond the header's end could be the last value, pushed along by a stray separator."""
    beyond = fields[-1].strip()
    return kind_of(beyond) in kinds_of_last or beyond.lower() in MISSING_NUMBER or "\t\t" in sep.join(fields)
