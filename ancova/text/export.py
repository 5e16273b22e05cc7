"""Tables for papers: Markdown, LaTeX and HTML."""

import re
from collections.abc import Callable, Sequence
from math import floor, isfinite, log10
from typing import Any

import pandas as pd

from ancova.core.arguments import check_count
from ancova.text.frames import has_labels, is_absent, is_categorical, plain_values, storage_mode
from ancova.text.markup import escape_html, escape_latex, escape_markdown

P_VALUE_NAME = re.compile(r"Pr?\(.*[<>].*\)|(.*[._ ])?p[._ -]?(value|adj)|.* p", re.IGNORECASE)
# A column whose largest number lies outside these bounds is set in e-notation.
TINY = 1e-6
HUGE = 1e15

# For each kind of output: tabulate's name for it, and how to keep text as text. tabulate's own escaping is not used,
# as it knows neither Markdown nor all of LaTeX's special characters.
STYLES: dict[str, tuple[str, Callable[[str], str]]] = {
    "markdown": ("pipe", escape_markdown),
    "latex": ("latex_raw", escape_latex),
    "html": ("unsafehtml", escape_html),
}


def export(frame: pd.DataFrame, style: str, digits: int = 3) -> str:
    """Round a frame for reading, and write it in one of `STYLES`. Labels in its index become the first columns."""
    return write_table(*cells_of(frame, digits), style)


def cells_of(frame: pd.DataFrame, digits: int) -> tuple[list[str], list[tuple[str, ...]], list[str]]:
    """The headers, the rows as text, and each column's alignment."""
    digits = check_decimals(digits)
    levels = range(frame.index.nlevels if has_labels(frame.index) or frame.index.name is not None else 0)
    headers = ["" if frame.index.names[level] is None else str(frame.index.names[level]) for level in levels]
    columns = [[str(label) for label in frame.index.get_level_values(level)] for level in levels]
    is_number = [False] * len(columns)
    for name, column in frame.items():
        values = plain_values(column)
        is_number.append(not is_categorical(column) and storage_mode(values) in ("integer", "numeric"))
        headers.append(str(name))
        # A bare "p" is a p-value at the end of a test's row, and elsewhere someone's variable.
        is_p = bool(P_VALUE_NAME.fullmatch(str(name))) or (name == "p" == frame.columns[-1] and frame.shape[1] > 1)
        texts = ("" if is_absent(value) else str(value) for value in values)
        columns.append(_number_cells(values, digits, is_p) if is_number[-1] else list(texts))
    return headers, list(zip(*columns)), ["right" if flag else "left" for flag in is_number]


def check_decimals(digits: object, argument: str = "digits") -> int:
    """Refuse a `digits` that is no count of decimals."""
    return check_count(argument, digits, 0, 15)


def write_table(headers: Sequence[str], rows: Sequence[Sequence[str]], alignments: Sequence[str], style: str) -> str:
    """Write cells of plain text in one of `STYLES`."""
    from tabulate import tabulate  # noqa: PLC0415

    table_format, escape = STYLES[style]

    header, *body = ([escape(cell) for cell in row] for row in (headers, *rows))
    text = str(tabulate(body, header, table_format, disable_numparse=True, colalign=alignments if body else None))
    # tabulate has booktabs' rules only together with its own escaping.
    for rule in (r"\toprule", r"\midrule", r"\bottomrule") if style == "latex" else ():
        text = text.replace(r"\hline", rule, 1)
    return text


def paper_pvalue(p: float, digits: int) -> str:
    """A p-value to fixed decimals, never rounded to zero."""
    digits = max(digits, 2)
    return f"<{10.0**-digits:.{digits}f}" if p < 10.0**-digits else f"{p:.{digits}f}"


def paper_number(value: float, conversion: str) -> str:
    """A number under a format such as ".3f": blank if missing, and never a negative zero."""
    if isfinite(value):
        return f"{value:z{conversion}}"
    return "" if value != value else "Inf" if value > 0 else "-Inf"


def _number_cells(values: list[Any], digits: int, is_p: bool) -> list[str]:
    present = [value for value in values if not is_absent(value)]
    if is_p and all(0 <= value <= 1 for value in present):
        return ["" if is_absent(value) else paper_pvalue(value, digits) for value in values]
    conversion = _conversion([abs(value) for value in present if isfinite(value)], digits)
    return ["" if value is None else paper_number(value, conversion) for value in values]


def _conversion(sizes: list[float], digits: int) -> str:
    """No decimals for counts; else `digits`, or as many more as show two digits of the largest value."""
    largest = max(sizes, default=0)
    if largest >= HUGE or 0 < largest < TINY:
        return f".{digits}e"
    if all(size == floor(size) for size in sizes):
        return ".0f"
    return f".{max(digits, min(digits, 2) - 1 - floor(log10(largest)))}f"
