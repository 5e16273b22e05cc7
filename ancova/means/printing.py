"""emmeans' text for a table of estimates: in groups, with as many digits as their errors deserve, and with notes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ancova.core.settings import OPTIONS
from ancova.text.grids import matrix_lines
from ancova.text.numbers import UNDEFINED, format_numbers
from ancova.text.rounding import round_all, signif, zapsmall
from ancova.text.strings import pad

STATISTICS = ("t.ratio", "z.ratio", "F.ratio")
MIN_DIGITS = 3


class Variable(NamedTuple):
    """A column of labels: each row's position among `levels`, which are all text, all numbers or all flags."""

    levels: tuple[Any, ...]
    codes: np.ndarray

    @property
    def is_text(self) -> bool:
        return not self.levels or isinstance(self.levels[0], str)

    def take(self, rows: Any) -> "Variable":
        return Variable(self.levels, self.codes[rows])

    def in_order(self) -> "Variable":
        """With numbers and flags sorted."""
        if self.is_text:
            return self
        levels, codes = np.unique(self.levels, return_inverse=True)
        return Variable(tuple(levels.tolist()), codes[self.codes])

    def texts(self, digits: int, is_exact: bool = False) -> list[str]:
        """The levels as they print in a column."""
        if self.is_text:
            return list(self.levels)
        if isinstance(self.levels[0], bool):
            return pad([str(level).upper() for level in self.levels], right=True)
        return format_numbers(self.levels if is_exact else zapsmall(self.levels, OPTIONS.current.digits), digits)


Columns = Mapping[str, Variable | np.ndarray]


class Style(NamedTuple):
    round_se: bool
    opt_digits: bool
    pval_digits: int


def group_codes(variables: Sequence[Variable], n: int) -> np.ndarray:
    """Number the rows' combinations of levels from 0, the first variable varying fastest."""
    codes = np.zeros(n, dtype=np.intp)
    for variable in reversed(variables):
        codes = np.unique(codes * len(variable.levels) + variable.codes, return_inverse=True)[1]
    return codes


def group_rows(variables: Sequence[Variable], n: int) -> list[np.ndarray]:
    """The rows of each combination of levels that occurs. As in R, numbers go by size, whatever their order in `at`."""
    if not variables or not n:
        return [np.arange(n)]
    codes = group_codes([variable.in_order() for variable in variables], n)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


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


def estimate_table_lines(columns: Columns, estimate: str | None, by: Sequence[str], style: Style) -> list[str]:
    """The table, or one for each combination of the columns `by`. Each ends in a blank line."""
    numbers = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    labels = {name: column for name, column in columns.items() if isinstance(column, Variable)}
    digits = OPTIONS.current.digits
    if estimate and style.opt_digits:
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
            cells[name] = np.array(_number_cells(name, values, digits, style), dtype=object)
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


def _number_cells(name: str, values: np.ndarray, digits: int, style: Style) -> list[str]:
    zapped = zapsmall(values.tolist(), OPTIONS.current.digits) if name not in ("df", "df2") else []
    if name == "p.value":
        return p_cells(np.where(np.isnan(values), np.nan, zapped), style.pval_digits)
    if name in STATISTICS:
        return fixed_cells(np.array(zapped), 3)
    if name in ("df", "df2"):
        distinct, positions = np.unique(values, return_inverse=True)
        texts = format_numbers(round_all(distinct.tolist(), 2), digits)
        return [texts[position] for position in positions.tolist()]
    if name == "SE" and style.round_se:
        return format_numbers([signif(value, 3) for value in zapped], digits)
    return format_numbers(zapped, digits)


def note_lines(notes: Sequence[str]) -> list[str]:
    return [line for note in notes for line in f"{note} ".split("\n")]
