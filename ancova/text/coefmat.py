"""R's printCoefmat: the layout of every table of estimates and tests."""

from collections.abc import Iterable, Sequence
from itertools import islice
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
    digits = digits or options.digits_less(2)
    dig_tst = max(1, min(5, digits - 1))
    numbers = [as_list(column) for column in columns]
    if has_pvalue is None:
        has_pvalue = len(numbers) >= 4 and column_names[-1].startswith(("Pr(", "p-v"))
    p_values = numbers.pop() if has_pvalue else []
    tst_ind = [len(numbers) - 1] if tst_ind is None else tst_ind
    cs_ind = range(len(numbers) - len(tst_ind)) if cs_ind is None else cs_ind
    for j in zap_ind:
        numbers[j] = zapsmall(numbers[j], digits)

    smallest = min([abs(value) for j in cs_ind for value in numbers[j] if 0 < abs(value) < inf], default=1)
    shared = _format_together(numbers, cs_ind, max(1, digits - 1 - floor(log10(smallest))), digits)
    shared |= _format_together(numbers, tst_ind, dig_tst, digits)
    cells = [shared[j] if j in shared else format_numbers(column, digits) for j, column in enumerate(numbers)]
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


def _format_together(numbers: list[list[float]], at: Sequence[int], decimals: int, digits: int) -> dict[int, list[str]]:
    """Round and format some of the columns as one vector, and split it again."""
    texts = iter(format_numbers(round_all([value for j in at for value in numbers[j]], decimals), digits))
    return {j: list(islice(texts, len(numbers[j]))) for j in at}
