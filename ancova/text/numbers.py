"""R's format() and formatC() for numbers.

R tells a missing number (NA) from an undefined one (NaN); a Python float does not. Here a plain NaN is NA, and
`UNDEFINED`, a NaN with a bit pattern of its own that survives arrays and pickles, is NaN.
"""

import struct
from collections.abc import Iterable
from math import inf

import numpy as np

from ancova.core.settings import OPTIONS

_UNDEFINED_BITS = struct.pack("<Q", 0x7FF8_0000_004E_614E)
UNDEFINED: float = struct.unpack("<d", _UNDEFINED_BITS)[0]


def as_list(values: Iterable[float]) -> list[float]:
    """Python's own floats, which format several times faster than numpy's."""
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def undefined_if_nan(value: float) -> float:
    """Mark a NaN so that it prints as NaN, not as NA."""
    return value if value == value else UNDEFINED


def prints_as_na(value: float) -> bool:
    """Whether the value prints as NA."""
    return value != value and struct.pack("<d", value) != _UNDEFINED_BITS


def format_numbers(
    values: Iterable[float], digits: int | None = None, *, nsmall: int = 0, scientific: bool | None = None
) -> list[str]:
    """R's format(values, digits): one notation and one width, with as few digits as show each value to `digits`.

    >>> format_numbers([1.5, 100, float("nan")])
    ['  1.5', '100.0', '   NA']
    """
    values = as_list(values)
    finite = [value for value in values if -inf < value < inf]
    width, conversion = _notation(finite, digits or OPTIONS.current.digits, nsmall, scientific) if finite else (0, "")
    if len(finite) < len(values):
        width = max(width, *[len(_word(value)) for value in values if not -inf < value < inf])
    pattern = f"%{width}{conversion}"
    # Adding zero turns -0.0 into 0.0.
    return [pattern % (value + 0.0) if -inf < value < inf else _word(value).rjust(width) for value in values]


def format_number(value: float, digits: int | None = None) -> str:
    """R's format(value, digits), which is also what cat() shows. For paste() and as.character(), use 15 digits."""
    return format_numbers([float(value)], digits)[0].lstrip()


def format_c(value: float, digits: int) -> str:
    """R's formatC(value, digits), which pads to `digits + 1`."""
    return (f"{value:.{digits}g}" if -inf < value < inf else _word(value)).rjust(digits + 1)


def _word(value: float) -> str:
    if value == value:
        return "Inf" if value > 0 else "-Inf"
    return "NA" if prints_as_na(value) else "NaN"


def _notation(finite: list[float], digits: int, nsmall: int, scientific: bool | None) -> tuple[int, str]:
    """The common width and printf conversion: fixed, unless scientific is narrower by more than `scipen`."""
    pattern = f"%#.{digits - 1}e"
    sizes = sorted(map(abs, finite))
    significant, decimals, lowest_exponent = 1, 0, 0
    for size in sizes:
        mantissa, _, power = (pattern % size).partition("e")
        needed, exponent = len(mantissa.rstrip("0")) - 1, int(power)
        if needed > significant:
            significant = needed
        if needed - exponent - 1 > decimals:
            decimals = needed - exponent - 1
        if exponent < lowest_exponent:
            lowest_exponent = exponent
        if needed == digits and size:
            break  # no larger value can need more digits or more decimals
    lowest = min(finite)
    whole = _whole_digits(sizes[-1], digits, pattern)
    long_exponent = whole > 100 or lowest_exponent <= -100
    if lowest < 0:
        whole = whole + 1 if -lowest == sizes[-1] else max(whole, 1 + _whole_digits(-lowest, digits, pattern))
    scientific_width = (lowest < 0) + significant + (significant > 1) + 4 + long_exponent
    if scientific is None:
        scientific = whole + decimals + (decimals > 0) > scientific_width + OPTIONS.current.scipen
    if scientific:
        return scientific_width, f".{significant - 1}e"
    decimals = max(decimals, nsmall)
    return whole + decimals + (decimals > 0), f".{decimals}f"


def _whole_digits(size: float, digits: int, pattern: str) -> int:
    """The count of digits before the point."""
    if size < 9:
        return 1
    exponent = int((pattern % size).partition("e")[2])
    # 9996 is 1e+04 to three digits, but fixed notation shows it whole.
    only_by_rounding = 0 < exponent < 28 and size < 10.0**exponent - 0.5 / 10.0 ** max(digits - exponent, 0)
    return exponent + 1 - only_by_rounding
