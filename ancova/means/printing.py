"""emmeans' text for a table of estimates: in groups, with as many digits as their errors deserve, and with notes."""

from collections.abc import Sequence

import numpy as np

from ancova.core.settings import OPTIONS
from ancova.means.grid_variables import Variable, group_rows
from ancova.means.options import EMM_OPTIONS
from ancova.text.grids import matrix_lines
from ancova.text.numbers import UNDEFINED, format_numbers
from ancova.text.rounding import round_all, signif, zapsmall
from ancova.text.strings import pad

STATISTICS = ("t.ratio", "z.ratio", "F.ratio")
MIN_DIGITS = 3


Columns = dict[str, Variable | np.ndarray]


def telling_digits(estimates: np.ndarray, errors: np.ndarray) -> int:
    """Enough significant digits to tell each estimate from the values two standard errors away."""
    errors = np.array(zapsmall(errors.tolist(), OPTIONS.current.digits))  # one that prints as 0 has no say
    with np.errstate(all="ignore"):
        widths = np.round(4 * errors / (np.abs(estimates) + 2 * errors), 8)
    narrowest = widths[widths > 0].min(initial=1.0)
    return max(MIN_DIGITS, round(1.51 - np.log10(narrowest)))


def fixed_cells(values: np.ndarray, decimals: int) -> list[str]:
    """Rounded to so many decimals, and all shown."""
    if not np.isfinite(values).all() or np.abs(values).max(initial=0) > 1e4:
        return format_numbers(round_all(values.tolist(), decimals), 7, nsmall=decimals, scientific=False)
    return pad([f"{value + 0.0:.{decimals}f}" for value in round_all(values.tolist(), decimals)], right=True)


def p_cells(values: np.ndarray, decimals: int) -> list[str]:
    least = 10.0**-decimals
    bound = f"<{least:.{decimals}f}"
    return [bound if value < least else cell for value, cell in zip(values.tolist(), fixed_cells(values, decimals))]


def estimate_table_lines(columns: Columns, estimate: str | None, by: Sequence[str]) -> list[str]:
    """The table, or one for each combination of the columns `by`. Each ends in a blank line."""
    numbers = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    labels = {name: column for name, column in columns.items() if isinstance(column, Variable)}
    digits = OPTIONS.current.digits
    if estimate and EMM_OPTIONS.current.opt_digits:
        digits = telling_digits(numbers[estimate], numbers["SE"])
    is_estimable = ~np.isnan(numbers[estimate]) if estimate else True
    cells: dict[str, np.ndarray] = {}
    for name in (name for name in columns if name not in by):
        if name in labels:
            header, texts = _label_cells(name, labels[name], digits)
            cells[header] = np.array(texts, dtype=object)[labels[name].codes]
        else:
            values = np.where(np.isnan(numbers[name]) & is_estimable, UNDEFINED, numbers[name])
            values = values if estimate and name != "p.value" else numbers[name]
            cells[name] = np.array(_number_cells(name, values, digits), dtype=object)
    if estimate and not np.all(is_estimable):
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
    used = np.unique(variable.codes).tolist()
    padded = dict(zip(used, pad([texts[code] for code in used], len(name))))
    return name.ljust(len(padded[int(variable.codes[0])])), [padded.get(code, "") for code in range(len(texts))]


def _number_cells(name: str, values: np.ndarray, digits: int) -> list[str]:
    if name in ("df", "df2"):
        distinct, positions = np.unique(values, return_inverse=True)
        return np.array(format_numbers(round_all(distinct.tolist(), 2), digits))[positions].tolist()
    zapped = zapsmall(values.tolist(), OPTIONS.current.digits)
    if name == "p.value":
        return p_cells(np.where(np.isnan(values), np.nan, zapped), EMM_OPTIONS.current.pval_digits)
    if name in STATISTICS:
        return fixed_cells(np.array(zapped), 3)
    if name == "SE" and EMM_OPTIONS.current.round_se:
        return format_numbers([signif(value, 3) for value in zapped], digits)
    return format_numbers(zapped, digits)
