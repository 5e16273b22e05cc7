"""emmeans' text for a table of estimates: in groups, with as many digits as their errors deserve, and with notes."""

import math
from collections.abc import Sequence

import numpy as np

from ancova.core.settings import OPTIONS
from ancova.means.grid_variables import Variable, group_rows
from ancova.means.options import EMM_OPTIONS
from ancova.text.grids import matrix_lines
from ancova.text.numbers import UNDEFINED, format_number, format_numbers
from ancova.text.rounding import round_all, signif, zapsmall
from ancova.text.strings import pad

STATISTICS = ("t.ratio", "z.ratio", "F.ratio")
MIN_DIGITS = 3


Columns = dict[str, Variable | np.ndarray]


def telling_digits(estimates: np.ndarray, errors: np.ndarray) -> int:
    """Enough significant digits to tell each estimate from the values two standard errors away."""
    errors = np.array(zapsmall(errors, OPTIONS.current.digits))  # one that prints as 0 has no say
    with np.errstate(all="ignore"):
        widths = np.round(4 * errors / (np.abs(estimates) + 2 * errors), 8)
    narrowest = widths[widths > 0].min(initial=1.0)
    return max(MIN_DIGITS, round(1.51 - np.log10(narrowest)))


def fixed_cells(values: Sequence[float], decimals: int) -> list[str]:
    """Rounded to so many decimals, and all shown."""
    pattern, rounded = f"%.{decimals}f", round_all(values, decimals)
    return pad([pattern % (x + 0.0) if math.isfinite(x) else format_number(x) for x in rounded], right=True)


def p_cells(values: Sequence[float], decimals: int) -> list[str]:
    least = 10.0**-decimals
    bound = f"<{least:.{decimals}f}"
    return [bound if value < least else cell for value, cell in zip(values, fixed_cells(values, decimals))]


def estimate_table_lines(columns: Columns, estimate: str | None, by: Sequence[str]) -> list[str]:
    """The table, or one for each combination of the columns `by`. Each ends in a blank line."""
    numbers = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    labels = {name: column for name, column in columns.items() if isinstance(column, Variable)}
    digits = OPTIONS.current.digits
    if estimate and EMM_OPTIONS.current.opt_digits:
        digits = telling_digits(numbers[estimate], numbers["SE"])
    is_estimable = ~np.isnan(numbers[estimate]) if estimate else np.False_
    cells: dict[str, np.ndarray] = {}
    for name, column in columns.items():
        if isinstance(column, np.ndarray):
            values = column if name == "p.value" else np.where(np.isnan(column) & is_estimable, UNDEFINED, column)
            cells[name] = np.fromiter(_number_cells(name, values, digits), object, len(values))
        elif name not in by:
            header, texts = _label_cells(name, column, digits)
            cells[header] = np.array(texts, dtype=object)[column.codes]
    if estimate and not is_estimable.all():
        cells[estimate][:] = pad(np.where(is_estimable, cells[estimate], "nonEst").tolist(), right=True)
    titles = {name: labels[name].texts(digits) for name in by}
    lines = []
    for rows in group_rows([labels[name] for name in by], len(next(iter(numbers.values())))):
        if by and len(rows):
            lines.append(", ".join(f"{name} = {titles[name][labels[name].codes[rows[0]]]}" for name in by) + ":")
        lines += [*matrix_lines([""] * len(rows), list(cells), [each[rows].tolist() for each in cells.values()]), ""]
    return lines


def _label_cells(name: str, variable: Variable, digits: int) -> tuple[str, list[str]]:
    """The heading, and a cell for each level. R aligns all but numbers left, but measures the heading in characters."""
    texts = variable.texts(digits)
    if not len(variable.codes) or isinstance(variable.levels[0], float):
        return name, texts
    is_used = (np.bincount(variable.codes, minlength=len(texts)) > 0).tolist()
    padded = pad([text if is_shown else "" for text, is_shown in zip(texts, is_used)], len(name))
    return name.ljust(len(padded[variable.codes[0]])), padded


def _number_cells(name: str, values: np.ndarray, digits: int) -> list[str]:
    if name in ("df", "df2"):
        distinct, positions = np.unique(values, return_inverse=True)
        return np.array(format_numbers(round_all(distinct, 2), digits), dtype=object)[positions].tolist()
    zapped = zapsmall(values, OPTIONS.current.digits)
    if name == "p.value":
        return p_cells(zapped, EMM_OPTIONS.current.pval_digits)
    if name in STATISTICS:
        return fixed_cells(zapped, 3)
    if name == "SE" and EMM_OPTIONS.current.round_se:
        return format_numbers([signif(value, 3) for value in zapped], digits)
    return format_numbers(zapped, digits)
