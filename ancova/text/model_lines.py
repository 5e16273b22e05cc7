"""Parts of R's text that several kinds of model share."""

from collections.abc import Iterable, Sequence

from ancova.core.settings import OPTIONS
from ancova.text.grids import named_vector_lines
from ancova.text.numbers import as_list, format_numbers
from ancova.text.rounding import zapsmall
from ancova.text.strings import display_width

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


def wald_headings(letter: str) -> list[str]:
    """The columns of a table of "t" or "z" tests."""
    return ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]


def filled_lines(pieces: Sequence[str], separator: str = " ") -> list[str]:
    """R's cat(..., fill = TRUE), which leaves the separator at the end of a line that it breaks."""
    lines = [pieces[0]]
    for piece in pieces[1:]:
        lines[-1] += separator
        if display_width(lines[-1] + piece + separator) > OPTIONS.current.width:
            lines.append("")
        lines[-1] += piece
    return lines
