"""Parts of R's text that several kinds of model share."""

from collections.abc import Iterable, Sequence

import numpy as np

from ancova.layout.coefmat import coefmat_lines
from ancova.layout.grids import matrix_lines, named_vector_lines
from ancova.layout.numbers import as_list, format_numbers, undefined_if_nan
from ancova.layout.rounding import round_all, zapsmall

QUANTILE_NAMES = ("Min", "1Q", "Median", "3Q", "Max")


def call_lines(call: str) -> list[str]:
    """The call, between blank lines."""
    return ["", "Call:", *call.split("\n"), ""]


def missingness_lines(n_missing: int, template: str = "{}") -> list[str]:
    """The line that counts the rows left out, if any were. Summaries set it in the template "  ({})"."""
    message = f"{n_missing} observation{'' if n_missing == 1 else 's'} deleted due to missingness"
    return [template.format(message)] if n_missing else []


def quantile_lines(quantiles: Iterable[float], digits: int) -> list[str]:
    """The five-number summary of residuals."""
    return named_vector_lines(QUANTILE_NAMES, format_numbers(zapsmall(as_list(quantiles), digits + 1), digits))


def estimate_lines(names: Sequence[str], estimates: Iterable[float], digits: int) -> list[str]:
    """The coefficients as a fit itself prints them."""
    return named_vector_lines(names, format_numbers(estimates, digits), gap=2)


def coefficient_lines(
    names: Sequence[str], is_aliased: Iterable[bool], column_names: Sequence[str], table: np.ndarray, digits: int
) -> list[str]:
    """A summary's coefficients under their title. `table` lacks the aliased ones, which get rows of NA."""
    if not len(names):
        return ["No Coefficients"]
    columns = table.T.tolist()
    if np.isnan(table).any():
        columns = [[undefined_if_nan(value) for value in column] for column in columns]
    title = "Coefficients:"
    if len(table) < len(names):
        title += f" ({len(names) - len(table)} not defined because of singularities)"
        flags = list(is_aliased)
        columns = [[np.nan if flag else next(rest) for flag in flags] for rest in map(iter, columns)]
    return [title, *coefmat_lines(names, column_names, columns, digits=digits)]


def correlation_lines(names: Sequence[str], correlation: np.ndarray, digits: int) -> list[str]:
    """The lower triangle of the correlations between coefficients, after a blank line."""
    size = len(names)
    if size < 2:
        return []
    values = [undefined_if_nan(value) for value in correlation.ravel().tolist()]
    cells = format_numbers(round_all(values, 2), digits, nsmall=2)
    columns = [[cells[i * size + j] if i > j else "" for i in range(1, size)] for j in range(size - 1)]
    return ["", "Correlation of Coefficients:", *matrix_lines(names[1:], names[:-1], columns, right=False)]
