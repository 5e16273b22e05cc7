"""The kinds of value that an R expression can have, and conversions between them.

A number or a numeric column is a numpy array (a scalar has no dimensions), and a string is a `str`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.times import Times
from ancova.numerics.factored import Array
from ancova.text.numbers import format_number


@dataclass(frozen=True, eq=False)
class Matrix:
    """Columns that make one variable, such as poly(x, 2), or the coding of a factor. `names` are their suffixes."""

    values: Array
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Logical:
    """R's three-valued logic, as 0, 1 and NaN."""

    values: Array


@dataclass(frozen=True)
class Scheme:
    """A coding by name, with settings such as its reference level. It serves whichever levels the rows used have."""

    name: str
    settings: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes count from 0, and -1 is missing. `is_text` says that the levels were sorted here, not declared."""

    codes: Array
    levels: tuple[str, ...]
    ordered: bool = False
    is_text: bool = False
    contrasts: str | Scheme | Matrix | None = None
    is_logical: bool = False

    def with_levels(self, levels: Sequence[str]) -> Factor:
        """The same labels under other levels. A label that is not among them becomes missing, and repeats merge."""
        if tuple(levels) == self.levels:
            return self
        position = {level: code for code, level in enumerate(levels)}
        lookup = np.array([*(position.get(level, -1) for level in self.levels), -1], dtype=code_type(len(levels)))
        return replace(self, codes=lookup[self.codes], levels=tuple(levels))

    def counts(self) -> Array:
        return np.bincount(np.add(self.codes, 1, dtype=np.intp).ravel(), minlength=len(self.levels) + 1)[1:]

    def used_levels(self) -> tuple[str, ...]:
        # The first rows usually show every level, which spares a pass over the rest.
        if len(set(self.codes.ravel()[: 20 * len(self.levels) + 200].tolist()) - {-1}) == len(self.levels):
            return self.levels
        return tuple(level for level, count in zip(self.levels, self.counts()) if count)

    def labels(self) -> Array:
        return np.array([*self.levels, None], dtype=object)[self.codes]


Column = Array | Logical | Factor | Matrix
Value = Column | str | None
Held = Value | Times
"""A value as it comes from the user, before dates have a unit."""

LOGICAL_LEVELS = ("FALSE", "TRUE")
MAX_LEVELS = 1_000_000


def code_type(count: int) -> type[np.signedinteger[Any]]:
    return np.int8 if count < 2**7 else np.int16 if count < 2**15 else np.int64


def array_of(value: Column) -> Array:
    """The array that holds a value's rows."""
    if isinstance(value, Factor):
        return value.codes
    return value.values if isinstance(value, Logical | Matrix) else value


def row_count(value: Held) -> int | None:
    """None for a single value."""
    if value is None or isinstance(value, str):
        return None
    rows = value.seconds if isinstance(value, Times) else array_of(value)
    return len(rows) if rows.ndim else None


def take(value: Any, rows: Any) -> Any:
    """The rows of a column that a numpy index chooses; all of them for None."""
    if rows is None or value is None:
        return value
    if isinstance(value, Times):
        return value._replace(seconds=value.seconds[rows])
    if isinstance(value, Factor):
        return replace(value, codes=value.codes[rows])
    return replace(value, values=value.values[rows]) if isinstance(value, Logical | Matrix) else value[rows]


def is_missing(value: Column) -> Array:
    if isinstance(value, Factor):
        return value.codes < 0
    missing = np.isnan(array_of(value))
    return missing.any(axis=1) if isinstance(value, Matrix) else missing


def kind_of(value: Value) -> str:
    if isinstance(value, Factor):
        return "text" if value.is_text else "a factor"
    kinds = {str: "text", Logical: "logical", Matrix: "a matrix", type(None): "NULL"}
    return kinds.get(type(value), "numeric")


def as_numeric(value: Value) -> Array:
    """Doubles, as R's arithmetic takes them: TRUE is 1, and a one-column matrix is its column."""
    if isinstance(value, Logical):
        return value.values
    if isinstance(value, Matrix) and len(value.names) == 1:
        return value.values[:, 0]
    if not isinstance(value, np.ndarray | np.generic):
        raise AncovaError(f"this needs numbers, but was given {kind_of(value)}")
    return np.asarray(value, dtype=np.float64)


def as_typed(numbers: Array) -> Array:
    """Doubles. A float32 becomes the short decimal that it stands for, if there is one: 0.2, not 0.20000000298."""
    wide = np.asarray(numbers, dtype=np.float64)
    if numbers.dtype.kind != "f" or numbers.dtype.itemsize >= 8:
        return wide
    # For each binary exponent, the finest decimal steps that the type tells apart.
    precision = np.finfo(numbers.dtype)
    exponents = np.arange(precision.minexp - precision.nmant, precision.maxexp + 1)
    scales = 10.0 ** np.floor((precision.nmant + 1 - exponents) * np.log10(2)).clip(0)
    scale = scales[np.frexp(numbers)[1] - exponents[0]]
    with np.errstate(all="ignore"):
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(numbers.dtype) == numbers, short, wide)


def as_vector(value: Value) -> Column:
    """One column. A single value becomes a column of one row."""
    if value is None or (isinstance(value, Matrix) and len(value.names) > 1):
        raise AncovaError(f"this needs a vector, but was given {kind_of(value)}")
    if isinstance(value, str):
        return Factor(np.array([0]), (value,), is_text=True)
    vector = as_numeric(value) if isinstance(value, Matrix) else value
    return vector if array_of(vector).ndim else take(vector, np.s_[..., None])


def as_number(value: Value | float) -> float:
    numbers = np.asarray(value) if isinstance(value, int | float) else as_numeric(value)
    if numbers.size != 1 or np.isnan(numbers).any():
        raise AncovaError("an argument that must be one number is not")
    return float(numbers.item())


def as_count(value: Value | float, name: str, low: int, high: int) -> int:
    number = as_number(value)
    if not (low <= number <= high and number.is_integer()):
        raise AncovaError(f"{name} must be a whole number from {low} to {high:,}, not {number:g}")
    return int(number)


def as_flag(value: Value) -> bool:
    return bool(as_number(value))


def logical(truth: Array, missing: Array | bool = False) -> Logical:
    return Logical(np.where(missing, np.nan, truth))


def number_label(number: float) -> str:
    """A number as R names a level: integers in full, doubles to 15 digits."""
    if isinstance(number, int) or (1e15 < abs(number) <= 2**53 and float(f"{number:.15g}") != number):
        return f"{number:.0f}" if isinstance(number, float) else str(number)  # two long IDs must not share a name
    return format_number(number, 15)


def as_labels(value: Value) -> list[str]:
    """The elements of a short vector, as text."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, Logical):
        value = logical_factor(value)
    if isinstance(value, Factor):
        return ["NA" if label is None else label for label in np.atleast_1d(value.labels())]
    numbers = value if isinstance(value, np.ndarray) else as_numeric(value)
    return [number_label(number) for number in numbers.ravel().tolist()]


def as_double(label: str) -> float:
    """The number that a label spells, or NaN."""
    try:
        return np.nan if "_" in label else float(label)
    except ValueError:
        return np.nan


def as_label(value: Value) -> str:
    labels = as_labels(value)
    if len(labels) != 1:
        raise AncovaError("an argument that must be one string is not")
    return labels[0]


def logical_factor(value: Logical) -> Factor:
    return Factor(np.where(np.isnan(value.values), -1, value.values).astype(np.int8), LOGICAL_LEVELS, is_logical=True)
