"""R's operators on columns, with its rules for missing values."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ancova.core.collation import sorted_as_r
from ancova.core.errors import AncovaError
from ancova.design.leveling import to_factor
from ancova.design.values import (
    Factor,
    Logical,
    Matrix,
    Value,
    as_number,
    as_numeric,
    as_typed,
    logical,
)
from ancova.numerics.factored import Array

MAX_SEQUENCE = 100_000_000

ARITHMETIC: dict[str, Callable[..., Array]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "%%": operator.mod,
    "%": operator.mod,
    "//": operator.floordiv,
    "%/%": lambda x, y: np.where(y == 0, x / y, x // y),
}
COMPARISONS: dict[str, Callable[..., Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def elementwise(function: Callable[..., Array], *values: Value) -> Array | Matrix:
    """Apply a numeric function row by row. A matrix among the arguments keeps its shape and names."""
    matrix = next((value for value in values if isinstance(value, Matrix)), None)
    if matrix is None:
        return np.asarray(function(*same_length(*map(as_numeric, values))))
    arrays = [value.values if isinstance(value, Matrix) else as_numeric(value)[..., None] for value in values]
    result = function(*same_length(*arrays))
    return Matrix(result, matrix.names if result.shape[1] == len(matrix.names) else ("",) * result.shape[1])


def same_length(*arrays: Array) -> tuple[Array, ...]:
    """Refuse what R would recycle, single values aside."""
    lengths = {len(array) for array in arrays if array.ndim} - {1}
    if len(lengths) > 1:
        raise AncovaError(f"the values differ in length: {' and '.join(map(str, sorted(lengths)))}")
    return arrays


def positions_from_one(numbers: Array, n: int, what: str) -> Array:
    """The positions that R's numbers choose among `n`: those named, or with all negative, all others."""
    numbers = np.atleast_1d(numbers)
    sizes = np.abs(numbers)
    if not ((sizes >= 1) & (sizes <= n) & (sizes == np.floor(sizes))).all() or len(np.unique(np.sign(numbers))) > 1:
        raise AncovaError(
            f"{what} must be numbers that count from 1 to {n} as in R (all negative, to leave those out)."
        )
    positions = sizes.astype(np.intp) - 1
    return np.setdiff1d(np.arange(n), positions) if (numbers < 0).any() else positions


def unary(symbol: str, value: Value) -> Value:
    if symbol == "!":
        numbers = as_numeric(value)
        return logical(numbers == 0, np.isnan(numbers))
    if symbol == "~":
        raise AncovaError("a formula cannot hold another formula")
    return elementwise(operator.neg if symbol == "-" else operator.pos, value)


def binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol in ARITHMETIC:
        return elementwise(ARITHMETIC[symbol], left, right)
    if symbol in COMPARISONS:
        return _compare(symbol, left, right)
    if symbol in ("&", "|"):
        return _connect(symbol, *same_length(as_numeric(left), as_numeric(right)))
    if symbol == "%in%":
        return _is_in(left, right)
    if symbol == ":":
        return sequence(as_number(left), as_number(right))
    advice = f"; use {symbol[0]} on columns" if symbol in ("&&", "||") else ""
    raise AncovaError(f"the operator {symbol} is not available in a formula{advice}")


def _connect(symbol: str, left: Array, right: Array) -> Logical:
    """One FALSE settles "and", and one TRUE settles "or", even beside a missing value."""
    is_or = symbol == "|"
    settled = (np.abs(left) > 0) | (np.abs(right) > 0) if is_or else (left == 0) | (right == 0)
    return logical(settled == is_or, (np.isnan(left) | np.isnan(right)) & ~settled)


def _float32_twins(numbers: Array) -> Array:
    """Python widens a float32 that it takes out of a column. This is what the column holds in its place."""
    narrow = numbers.astype(np.float32)
    return np.where(narrow == numbers, as_typed(narrow), numbers)


def _matched(column: Array, other: Array) -> Array:
    twin = None if other.ndim else _float32_twins(other)
    return column if twin is None or twin == other else np.where(column == twin, other, column)


def _compare(symbol: str, left: Value, right: Value) -> Logical:
    if not isinstance(left, Factor | str) and not isinstance(right, Factor | str):
        x, y = same_length(as_numeric(left), as_numeric(right))
        x, y = _matched(x, y), _matched(y, x)
        return logical(COMPARISONS[symbol](x, y), np.isnan(x) | np.isnan(y))
    is_equality = symbol in ("==", "!=")
    if not is_equality and not (isinstance(left, Factor | str) and isinstance(right, Factor | str)):
        raise AncovaError(f"{symbol} cannot compare numbers with text or a factor")
    sides = to_factor(left), to_factor(right)
    order = next((side.levels for side in sides if side.ordered and not is_equality), None)
    if order is None and not is_equality and not all(side.is_text for side in sides):
        raise AncovaError(f"{symbol} has no meaning for a factor that is not ordered")
    levels = order or sorted_as_r({*sides[0].levels, *sides[1].levels})
    x, y = same_length(*(side.with_levels(levels).codes for side in sides))
    return logical(COMPARISONS[symbol](x, y), (x < 0) | (y < 0))


def _is_in(values: Value, among: Value) -> Logical:
    if not isinstance(values, Factor | str) and not isinstance(among, Factor | str):
        numbers, wanted = as_numeric(values), as_numeric(among)
        wanted = np.append(wanted, _float32_twins(wanted))
        return logical(np.isin(numbers, wanted) | (np.isnan(numbers) & np.isnan(wanted).any()))
    text, choices = to_factor(values), to_factor(among)
    labels = set(choices.used_levels())
    return logical(np.array([*(level in labels for level in text.levels), (choices.codes < 0).any()])[text.codes])


def sequence(start: float, stop: float, by: float | None = None) -> Array:
    stride = (1.0 if stop >= start else -1.0) if by is None else by
    if not stride or not 0 <= (stop - start) / stride < MAX_SEQUENCE:
        raise AncovaError(f"a sequence must lead from its start to its end, and is limited to {MAX_SEQUENCE:,} values")
    values = start + stride * np.arange(int((stop - start) / stride + 1e-10) + 1)
    return np.minimum(values, stop) if stride > 0 else np.maximum(values, stop)
