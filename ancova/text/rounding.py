"""R's round, signif and zapsmall, which differ from Python's and numpy's at ties."""

from collections.abc import Iterable
from math import ceil, copysign, floor, isfinite, log10

# Beyond this power of ten a double overflows.
MAX_EXPONENT = 308
# A double of this size has no digits after the point to round away.
NO_FRACTION = 1e15
# Up to this power of ten a double is exact.
EXACT_POWERS = 22


def round_all(values: Iterable[float], digits: int = 0) -> list[float]:
    """Round to `digits` decimals: to the nearer of the two candidate doubles, and to the even one at a tie."""
    if digits > MAX_EXPONENT:
        return list(values)
    scale = 10.0**digits if digits <= EXACT_POWERS else _power_by_squaring(digits)
    rounded = []
    for value in values:
        size = abs(value)
        scaled = size * scale
        if scaled < NO_FRACTION:
            whole = floor(scaled)
            down, up = whole / scale, ceil(scaled) / scale
            below, above = size - down, up - size
            value = copysign(down if below < above or (below == above and whole % 2 == 0) else up, value)
        rounded.append(value)
    return rounded


def _power_by_squaring(exponent: int) -> float:
    """A power of ten with R's rounding errors, which decide how a later tie is printed."""
    power, square = 1.0, 10.0
    for bit in reversed(f"{exponent:b}"):
        power, square = power * square if bit == "1" else power, square * square
    return power


def round_one(value: float, digits: int = 0) -> float:
    """R's round(value, digits)."""
    return round_all([value], digits)[0]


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
    values = list(values)
    largest = max([abs(value) for value in values if value == value], default=0)
    if largest == 0:
        return values
    return round_all(values, floor(max(0, digits - log10(largest)) + 0.5))
