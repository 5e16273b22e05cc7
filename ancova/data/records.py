"""Lines of delimited text as records: their separator, and whether each has the header's shape."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence

from ancova.core.errors import AncovaError, warn
from ancova.data.request import Request

# In order of preference: a file with semicolons is full of decimal commas, but not the other way round.
SEPARATORS = "\t;|,"


def records(lines: Sequence[str], sep: str, first_line: int = 1) -> Iterator[tuple[list[str], int, int]]:
    """Each record's fields and the span of its lines, of which there are several if a quoted field has line breaks."""
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    start = 0
    try:
        for fields in reader:
            yield fields, start, reader.line_num
            start = reader.line_num
    except csv.Error:
        raise unclosed_quote(first_line + start) from None


def unclosed_quote(line: int) -> AncovaError:
    return AncovaError(f'Line {line} opens a quote (") that is not closed. Close or remove it in the file.')


def find_separator(lines: Sequence[str]) -> str:
    """The separator that splits the longest run of lines into the same number of fields."""

    def agreement(sep: str) -> int:
        widths = (len(fields) for fields, _, _ in records(lines, sep) if "".join(fields).strip())
        return max((len(list(run)) for width, run in itertools.groupby(widths) if width > 1), default=0)

    text = "".join(lines)
    runs = {sep: agreement(sep) if sep in text else 0 for sep in SEPARATORS}
    best = max(runs, key=runs.__getitem__)
    n_filled = sum(bool(line.strip()) for line in lines)
    if runs[best] <= 1 and agreement(" ") > max(n_filled / 2, runs[best]):
        return " "
    return best if runs[best] else ","


def regular_text(lines: list[str], first_line: int, sep: str, width: int, request: Request) -> str:
    """Drop empty rows and the footer, and make sure that each other row has `width` fields."""
    kept: list[str] = []
    misfits: list[tuple[int, int, int]] = []
    for fields, start, end in records(lines, sep, first_line):
        if not "".join(fields).strip():
            continue
        text = lines[start] if end == start + 1 else _joined(lines[start:end], first_line + start, sep, width)
        if len(fields) < width and request.fill:
            text = _written(fields + [""] * (width - len(fields)), sep)
        elif len(fields) != width:
            misfits.append((len(kept), first_line + start, len(fields)))
        kept.append(text)
    n_rows = max(len(kept) - (request.skip_footer or 0), 0)
    if misfits and misfits[0][0] < n_rows:
        row, line, n_fields = misfits[0]
        rows_to_end = len(kept) - row if len(misfits) == len(kept) - row and row else 0
        problem = f"Line {line} has {n_fields} field{'s' * (n_fields > 1)}, but the header has {width}"
        advice = _advice(n_fields < width, rows_to_end, sep, request)
        raise AncovaError(f"{problem}: {kept[row].strip()[:80]!r}. {advice}")
    return "".join(kept[:n_rows])


def _joined(lines: list[str], line: int, sep: str, width: int) -> str:
    text = "".join(lines)
    if text.count('"') % 2:
        raise unclosed_quote(line)
    if all(each.count(sep) >= width - 1 for each in lines):
        warn(
            f'Lines {line} to {line + len(lines) - 1} look like rows of their own, but a quote (") joins them into '
            "one. If it is a stray quote, remove it in the file."
        )
    return text


def _written(fields: list[str], sep: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(fields)
    return text.getvalue()


def _advice(is_short: bool, rows_to_end: int, sep: str, request: Request) -> str:
    if not is_short:
        layout = f"{request.spell('sep', ';')} or {request.spell('skip', 1)}"
        return (
            f"A value that holds {sep!r} must be in double quotes. "
            f"If the separator or the header's line was mistaken, give it, as in {layout}."
        )
    footer = f", or {request.spell('skip_footer', rows_to_end)} if the data end above it" if rows_to_end else ""
    return f"Correct the line, or pass {request.spell('fill', True)} if its last values are missing{footer}."
