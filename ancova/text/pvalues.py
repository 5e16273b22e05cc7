"""P-values, significance stars and their legend."""

import sys
from collections.abc import Iterable

from ancova.core.settings import OPTIONS
from ancova.text.numbers import as_list, format_number, format_numbers
from ancova.text.strings import strwrap

EPSILON = sys.float_info.epsilon
CUTPOINTS = (0, 0.001, 0.01, 0.05, 0.1, 1)
LEGEND = "{} '***' {} '**' {} '*' {} '.' {} ' ' {}"
FANCY_LEGEND = "{} ‘***’ {} ‘**’ {} ‘*’ {} ‘.’ {} ‘ ’ {}"
LEGEND_TITLE = "Signif. codes:  "


def format_pvalues(values: Iterable[float], digits: int, eps: float = EPSILON, na: str = "NA") -> list[str]:
    """R's format.pval: small and large values are formatted apart, and those under `eps` shown as a bound.

    >>> format_pvalues([0.25, 0.00001234, 1e-20], 3)
    ['0.25', '1.23e-05', '< 2e-16']
    """
    values = as_list(values)
    cut = max(1e-4 if digits > 1 else 1e-3, eps)
    large = format_numbers([value for value in values if value >= cut], digits)
    small = format_numbers([value for value in values if eps <= value < cut], digits)
    shown = large[:1] + small[:1]
    bound = _bound(eps, digits, shown) if len(large) + len(small) < len(values) else ""
    next_large, next_small = iter(large).__next__, iter(small).__next__
    return [
        next_large() if value >= cut else next_small() if value >= eps else bound if value < eps else na
        for value in values
    ]


def format_pvalue(value: float, digits: int) -> str:
    """R's format.pval of one value."""
    return format_pvalues([float(value)], digits)[0]


def _bound(eps: float, digits: int, neighbours: list[str]) -> str:
    """Write "< eps", in about the width of the other p-values."""
    digits = max(1, digits - 2)
    room = max(map(len, neighbours), default=0)
    if neighbours and digits > 1 and digits + 6 > room:
        digits = max(1, room - 7)
    return ("<" if digits == 1 and room <= 6 else "< ") + format_number(eps, digits)


def stars(p: float) -> str:
    """R's significance code: a space for a p-value above 0.1, and nothing for a missing one."""
    if p <= 0.05:
        return "***" if p <= 0.001 else "**" if p <= 0.01 else "*"
    return "." if p <= 0.1 else " " if p == p else ""


def legend_lines() -> list[str]:
    """The rule and the key to the stars, under a table."""
    options = OPTIONS.current
    cutpoints = CUTPOINTS if options.scipen >= 0 else map(format_number, CUTPOINTS)
    legend = (FANCY_LEGEND if options.useFancyQuotes else LEGEND).format(*cutpoints)
    if len(LEGEND_TITLE) + len(legend) <= options.width:
        return ["---", LEGEND_TITLE + legend]
    pieces = [legend] if len(legend) <= options.width else strwrap(legend, options.width - 2, prefix="  ")
    # R measures these lines in bytes, the rule included, and allows for the piece with the most curly quotes.
    room = options.width + 4 + max(len(piece.encode()) - len(piece) for piece in pieces)
    lines = ["---\n" + LEGEND_TITLE]
    for piece in pieces:
        if len((lines[-1] + piece).encode()) > room:
            lines.append("")
        lines[-1] += piece
    return "\n".join(lines).split("\n")
