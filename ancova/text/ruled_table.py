"""Tables as R's effectsize package prints them."""

from itertools import accumulate

from ancova.core.settings import OPTIONS
from ancova.text.strings import display_width

SEPARATOR = " | "


def estimate_text(value: float) -> str:
    return "" if value != value else f"{value:.2e}" if 0 < abs(value) < 0.01 else f"{value:.2f}"


def limit_text(value: float) -> str:
    return "    " if value != value else f"{value:.2f}".replace("inf", "Inf")


def ruled_lines(columns: list[list[str]]) -> list[str]:
    """The table after a blank line. It is cut in two if it is too wide, though its last column may overhang."""
    ends = accumulate(display_width(column[0]) + len(SEPARATOR) for column in columns[:-1])
    fitting = max(1, sum(end - len(SEPARATOR) < OPTIONS.current.width for end in ends))
    if fitting < len(columns) - 1:
        return ruled_lines(columns[:fitting]) + ruled_lines(columns[fitting:])
    header, *rows = map(SEPARATOR.join, zip(*columns))
    return ["", header, "-" * display_width(header), *rows]
