"""A grouping factor: the combinations of some variables that occur, numbered in R's order.

Numbers are taken as labels. They stay numbers until labels are asked for, as a fit may have a million levels.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.design.leveling import to_factor
from ancova.design.memory import Memory
from ancova.design.rows import ModelFrame, Rows
from ancova.design.times import Clock
from ancova.design.values import Column, Factor, Matrix, as_labels, as_numeric
from ancova.formula.formula import Term, term_label
from ancova.numerics.factored import Array

SPARE_PLACES = 4  # whole numbers are looked up in a table, if it has at most this many places for each


class Numbering:
    """The distinct values among some numbers, in rising order, and a quick way to their positions."""

    def __init__(self, numbers: Array) -> None:
        self._table: Array | None = None
        self._low, high = numbers.min(), numbers.max()
        if float(high) - float(self._low) < SPARE_PLACES * len(numbers):
            places = self._places(numbers)
            if numbers.dtype.kind != "f" or np.array_equal(places + self._low, numbers):
                is_present = np.zeros(places.max() + 1, dtype=bool)
                is_present[places] = True
                self._table, self.values = is_present.cumsum() - 1, np.flatnonzero(is_present) + self._low
                return
        self.values = np.sort(pd.unique(numbers))

    def _places(self, numbers: Array) -> Array:
        return (numbers - self._low).astype(np.intp, copy=False)

    def positions(self, numbers: Array) -> Array:
        """Of numbers that are all among `values`."""
        if self._table is None:
            return pd.Index(self.values).get_indexer(numbers)
        return self._table.take(self._places(numbers))


class Grouping:
    """`members` has, for each variable, its number (a factor's code) at each level."""

    def __init__(self, variables: Term, numbers: Sequence[Array]) -> None:
        self.variables, self.name = variables, ":".join(label.strip("`") for label in variables)
        self._first = Numbering(numbers[0])
        # For each further variable: its own values, and their pairs with the levels so far.
        self._steps: list[tuple[Numbering, Numbering]] = []
        self.members = [self._first.values]
        for own in numbers[1:]:
            values = Numbering(own)
            pairs = Numbering(self.codes_of(numbers) * len(values.values) + values.positions(own))
            earlier, latest = np.divmod(pairs.values, len(values.values))
            self.members = [*(member[earlier] for member in self.members), values.values[latest]]
            self._steps.append((values, pairs))
        self.count = len(self.members[0])

    @classmethod
    def of(cls, variables: Term, frame: ModelFrame) -> Grouping:
        return cls(variables, _numbers(variables, frame.variables))

    def merge(self, other: Grouping) -> Grouping:
        return Grouping(self.variables, [np.concatenate(pair) for pair in zip(self.members, other.members)])

    def codes_of(self, numbers: Sequence[Array]) -> Array:
        codes = self._first.positions(numbers[0])
        for (values, pairs), own in zip(self._steps, numbers[1:]):
            codes = pairs.positions(codes * len(values.values) + values.positions(own))
        return codes

    def codes(self, frame: ModelFrame) -> Array:
        """The level of each of the fitted rows, or of a partition of them."""
        return self.codes_of(_numbers(self.variables, frame.variables))

    def labels(self, rows: Rows) -> list[str]:
        return [":".join(level) for level in zip(*self._member_labels(rows))]

    def _member_labels(self, rows: Rows) -> list[list[str]]:
        return [_labels(rows, label, member) for label, member in zip(self.variables, self.members)]

    def new_codes(self, frame: ModelFrame, values: Sequence[Column], allow_new_levels: bool) -> Array:
        """The level of each new row, found by its labels. It is `count` if it is new, and one more if missing."""
        factors = [_new_factor(frame, label, value) for label, value in zip(self.variables, values)]
        given = pd.MultiIndex([factor.levels for factor in factors], [factor.codes for factor in factors])
        codes = pd.MultiIndex.from_arrays(self._member_labels(frame)).get_indexer(given)
        is_missing = np.any([factor.codes < 0 for factor in factors], axis=0)
        if not allow_new_levels and len(new := given[(codes < 0) & ~is_missing].unique()):
            raise AncovaError(
                f"The grouping factor {self.name} has new levels {listing(map(term_label, new))}. Give "
                "allow_new_levels=True to predict them with no random effects of their own."
            )
        return np.where(codes >= 0, codes, self.count + (is_missing & (not allow_new_levels)))


def _calendar(rows: Rows, label: str) -> Clock | None:
    """The clock of a variable that holds dates."""
    clock = rows.memory.lessons.get((label.strip("`"), Clock))
    return None if clock is None or clock.is_duration else clock


def _labels(rows: Rows, label: str, numbers: Array) -> list[str]:
    if levels := rows.design.shapes[label].levels:
        return [levels[code] for code in numbers]
    return clock.labels(numbers) if (clock := _calendar(rows, label)) else as_labels(numbers)


def _new_factor(rows: Rows, label: str, value: Column) -> Factor:
    if isinstance(value, np.ndarray) and (clock := _calendar(rows, label)):
        codes, dates = pd.factorize(value)
        return Factor(codes, tuple(clock.labels(dates)))
    return to_factor(value, Memory(), None)


def _numbers(labels: Term, variables: Mapping[str, Column]) -> list[Array]:
    numbers = []
    for label in labels:
        value = variables[label]
        if isinstance(value, Matrix) and len(value.names) > 1:
            raise AncovaError(f"The groups {label} have several columns. They need one label for each row.")
        if isinstance(value, Factor):
            numbers.append(value.codes.astype(np.intp, copy=False))
        else:
            numbers.append(value if isinstance(value, np.ndarray) else as_numeric(value))
    return numbers
