"""R's printCoefmat: the layout of every table of estimates and tests."""

from collections.abc import Iterable, Sequence
from math import floor, inf, log10

from ancova.core.settings import OPTIONS
from ancova.text.grids import matrix_lines
from ancova.text.numbers import as_list, format_numbers, prints_as_na
from ancova.text.pvalues import EPSILON, format_pvalues, legend_lines, stars
from ancova.text.rounding import round_all, zapsmall
from ancova.text.strings import pad


def coefmat_lines(
    row_names: Sequence[str],
    column_names: Sequence[str],
    columns: Iterable[Iterable[float]],
    *,
    digits: int | None = None,
    signif_stars: bool | None = None,
    cs_ind: Sequence[int] | None = None,
    tst_ind: Sequence[int] | None = None,
    zap_ind: Sequence[int] = (),
    has_pvalue: bool | None = None,
    eps_pvalue: float = EPSILON,
    na_print: str = "NA",
) -> list[str]:
    """Lay out a table given column by column. The arguments are R's, with columns counted from 0.

    `cs_ind` are estimates and their errors, which share their decimals; `tst_ind` are test statistics; `zap_ind` are
    columns whose tiny values become zero. By default the last column before the p-values is the statistic, and all
    before it are estimates.
    """
    options = OPTIONS.current
    digits = digits or max(3, options.digits - 2)
    dig_tst = max(1, min(5, digits - 1))
    numbers = [as_list(column) for column in columns]
    if has_pvalue is None:
        has_pvalue = len(numbers) >= 4 and column_names[-1].startswith(("Pr(", "p-v"))
    p_values = numbers.pop() if has_pvalue else []
    tst_ind = [len(numbers) - 1] if tst_ind is None else tst_ind
    cs_ind = range(len(numbers) - len(tst_ind)) if cs_ind is None else cs_ind
    for j in zap_ind:
        numbers[j] = zapsmall(numbers[j], digits)

    cells = _number_cells(numbers, digits, dig_tst, cs_ind, tst_ind)
    if has_pvalue:
        cells.append(format_pvalues(p_values, dig_tst, eps_pvalue))
    for column, texts in zip([*numbers, p_values], cells):
        for i in [i for i, value in enumerate(column) if value != value]:
            texts[i] = na_print if prints_as_na(column[i]) else "NaN"

    starred = (options.show_signif_stars if signif_stars is None else signif_stars) and any(p < 0.1 for p in p_values)
    if not starred:
        return matrix_lines(row_names, column_names, cells)
    lines = matrix_lines(row_names, [*column_names, ""], [*cells, pad([stars(p) for p in p_values])])
    return lines + legend_lines()


def _number_cells(
    numbers: list[list[float]], digits: int, dig_tst: int, cs_ind: Sequence[int], tst_ind: Sequence[int]
) -> list[list[str]]:
    cells: dict[int, list[str]] = {}
    estimates = [value for j in cs_ind for value in numbers[j]]
    if estimates:
        smallest = min([abs(value) for value in estimates if 0 < abs(value) < inf], default=1)
        rounded = round_all(estimates, max(1, digits - 1 - floor(log10(smallest))))
        cells.update(_format_together(rounded, cs_ind, digits))
    if tst_ind:
        statistics = round_all([value for j in tst_ind for value in numbers[j]], dig_tst)
        cells.update(_format_together(statistics, tst_ind, digits))
    return [cells[j] if j in cells else format_numbers(column, digits) for j, column in enumerate(numbers)]


def _format_together(values: list[float], indices: Sequence[int], digits: int) -> dict[int, list[str]]:
    """Format the values of several columns as one vector, and split it again."""
    texts = format_numbers(values, digits)
    rows = len(texts) // len(indices)
    return {j: texts[k * rows : (k + 1) * rows] for k, j in enumerate(indices)}
