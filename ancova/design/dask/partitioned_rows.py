"""The rows of a model on a Dask frame. Each partition becomes a `ModelFrame`, and so meets the in-memory code."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import add
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, held_warnings, warn
from ancova.design.dask.tasks import fold_partitions, map_partitions
from ancova.design.dask.whole_columns import with_lessons_for
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory
from ancova.design.row_choice import Selection, select_rows
from ancova.design.rows import ModelFrame, PerRow, Rows, merge_each
from ancova.design.source import Source
from ancova.design.spec import ModelSpec
from ancova.design.tables import needs_memory
from ancova.design.values import Column, Factor, array_of, take
from ancova.design.variable_levels import learned_design
from ancova.formula.expressions.syntax import Expression, names_in
from ancova.numerics.factored import Array
from ancova.numerics.quantiles import quantiles_in_parts

T = TypeVar("T")

CHECKSUMS = 2**64
MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with no pattern in its bits: 2^64 over the golden ratio
NO_ROWS = np.empty(0, dtype=np.intp)


class PartitionedRows(Rows):
    """`choosing` is the spec that chose the rows, which `recoded` leaves as they are. `data` has the columns in use.

    `checksum` is that of the rows in the first pass, which every later one must find too. New data has none.
    """

    checksum: int | None = None

    def __init__(self, spec: ModelSpec, memory: Memory) -> None:
        self.spec, self.choosing, self.memory = spec, spec, memory
        self.names = names_in(*spec.expressions.values())
        self.data = spec.source.partitions(self.names)

    @classmethod
    def learned(cls, spec: ModelSpec, keep_unused_levels: bool) -> PartitionedRows:
        rows = cls(spec, with_lessons_for(spec, Memory(is_partial=True), list(spec.expressions.values())))
        census, rows.checksum = rows._one_pass(rows._census, _merged_census)
        rows.design = learned_design(spec, census, keep_unused_levels)
        rows.n, rows.n_missing = census.n, census.n_missing
        return rows

    def fold(self, summarize: Callable[[ModelFrame], T], merge: Callable[[T, T], T]) -> T:
        def unless_empty(source: Source) -> list[T]:
            return [summarize(frame)] if (frame := self._frame(source)).n else []

        summaries, checksum = self._one_pass(unless_empty, lambda a, b: [merge(*a, *b)] if a and b else a + b)
        if self.checksum not in (None, checksum):
            raise AncovaError(
                "The rows of the Dask frame have changed since they were first read: it draws random values, or its "
                "files were rewritten. Fix the rows with .persist() or a random_state, and fit again."
            )
        return summaries[0]

    def per_row(self, compute: PerRow, fill: float = np.nan) -> Any:
        source_of = self.choosing.source.for_new_data
        return map_partitions(self.data, lambda partition: self._frame(source_of(partition)).per_row(compute, fill))

    def quantiles(self, compute: Callable[[ModelFrame], Array], probabilities: Sequence[float]) -> Array:
        def fold_values(summarize: Callable[[Array], T], merge: Callable[[T, T], T]) -> T:
            return self.fold(lambda frame: summarize(compute(frame)), merge)

        return quantiles_in_parts(fold_values, probabilities, self.n)

    def in_memory(self, purpose: str) -> ModelFrame:
        raise needs_memory(purpose)

    def reading(self, *nodes: Expression) -> Self:
        other = copy.copy(self)
        other.memory = with_lessons_for(self.choosing, self.memory, nodes)
        other.data = self.choosing.source.partitions([*map(str, self.data.columns), *names_in(*nodes)])
        return other

    def _one_pass(self, summarize: Callable[[Source], T], merge: Callable[[T, T], T]) -> tuple[T, int]:
        """The merged summaries, and the checksum of the rows. Each warning is issued once."""

        def leaf(partition: pd.DataFrame) -> tuple[T, int, list[str]]:
            source = self.choosing.source.for_new_data(partition)
            with held_warnings() as messages:
                return summarize(source), self._checksum(source, len(partition)), messages

        summary, checksum, messages = fold_partitions(self.data, leaf, merge_each(merge, add, add))
        for message in dict.fromkeys(messages):
            warn(message)
        return summary, checksum % CHECKSUMS

    def _checksum(self, source: Source, n: int) -> int:
        """Of a partition's values in the model's columns. The sum over partitions is the same in any order of rows."""
        rows = np.ones(n, np.uint64)
        for name in filter(self.choosing.source.is_column, self.names):
            column: Any = Evaluator(source, self.memory, name).variable(name)
            rows ^= np.asarray(array_of(column), np.float64).view(np.uint64)
            rows ^= rows >> np.uint64(32)  # round numbers differ only in their high bits, and products carry upwards
            rows *= MIXER
        return int((rows ^ (rows >> np.uint64(32))).sum())

    def _frame(self, source: Source) -> ModelFrame:
        with held_warnings():  # the census has issued them once
            selection = select_rows(replace(self.choosing, source=source), self.memory)
        return ModelFrame(replace(self.spec, source=source), self.memory, self.design, selection)

    def _census(self, source: Source) -> Selection:
        """A partition's counts. Its factors keep one row for each level in use, and its other variables none."""
        rows = select_rows(replace(self.choosing, source=source), self.memory)
        samples = {label: _sample(value) for label, value in rows.variables.items()}
        return Selection(rows.n, samples, rows.n_missing, rows.missing_in)


def _sample(value: Column) -> Column:
    return replace(value, codes=np.flatnonzero(value.counts())) if isinstance(value, Factor) else take(value, NO_ROWS)


def _merged_census(first: Selection, second: Selection) -> Selection:
    samples = dict((first if first.n else second).variables)
    for label, value in samples.items():
        if isinstance(value, Factor) and isinstance(other := second.variables[label], Factor):
            samples[label] = replace(value, codes=np.union1d(value.codes, other.with_levels(value.levels).codes))
    missing_in = tuple(dict.fromkeys(first.missing_in + second.missing_in))
    return Selection(first.n + second.n, samples, first.n_missing + second.n_missing, missing_in)
