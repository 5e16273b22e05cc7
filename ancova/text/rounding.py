"""R's round, signif and zapsmall, which differ from Python's and numpy's at ties."""

from collections.abc import Iterable
from math import ceil, copysign, floor, isfinite, log10

from ancova.text.numbers import as_list

# Beyond this power of ten a double overflows.
MAX_EXPONENT = 308
# A double of this size has no digits after the point to round away.
NO_FRACTION = 1e15
# Below this size, the rounding error of a product cannot move it to a tie.
CLEAR = 1e12
# Up to this power of ten a double is exact.
EXACT_POWERS = 22


def round_one(value: float, digits: int = 0) -> float:
    """Round to `digits` decimals: to the nearer of the two candidate doubles, and to the even one at a tie."""
    size, scale = abs(value), _power_of_ten(digits)
    if not size * scale < NO_FRACTION:
        return value
    whole = floor(size * scale)
    down, up = whole / scale, ceil(size * scale) / scale
    below, above = size - down, up - size
    return copysign(down if below < above or (below == above and whole % 2 == 0) else up, value)


def round_all(values: Iterable[float], digits: int = 0) -> list[float]:
    """`round_one` of each, which is needed only near a tie."""
    scale = _power_of_ten(digits)
    return [
        whole / scale
        if -CLEAR < (scaled := value * scale) < CLEAR and -0.49 < scaled - (whole := floor(scaled + 0.5)) < 0.49
        else round_one(value, digits)
        for value in as_list(values)
    ]


def _power_of_ten(exponent: int) -> float:
    """A power of ten with R's rounding errors, which decide how a later tie is printed."""
    if exponent <= EXACT_POWERS:
        return 10.0**exponent
    power, square = 1.0, 10.0
    for bit in reversed(f"{exponent:b}"):
        power, square = power * square if bit == "1" else power, square * square
    return power


def signif(value: float, digits: int = 6) -> float:
    """Round to significant digits."""
    if value == 0 or not isfinite(value):
        return value
    decimals = max(digits, 1) - 1 - floor(log10(abs(value)))
    if decimals > MAX_EXPONENT:
        return float(f"{value:.{max(digits, 1) - 1}e}")
    scale = 10.0 ** abs(decimals)
    return round(value * scale) / scale if decimals > 0 else round(value / scale) * scale


def zapsmall(values: Iterable[float], digits: int = 7) -> list[float]:
    """Round so that values that are tiny beside the largest become zero."""
    largest = max([abs(value) for value in as_list(values) if value == value], default=0)
    return round_all(values, floor(max(0, digits - log10(largest)) + 0.5) if largest else 0)
