"""The rows of a model on a Dask frame. Each partition becomes a `ModelFrame`, and so meets the in-memory code."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, held_warnings, warn
from ancova.design.dask.tasks import fold_partitions, map_partitions
from ancova.design.dask.whole_columns import CHECKSUMS, Partitions
from ancova.design.design import Design
from ancova.design.rows import ModelFrame, PerRow, Rows
from ancova.design.spec import ModelSpec
from ancova.design.tables import needs_memory
from ancova.design.variable_levels import Census
from ancova.formula.expressions.syntax import Expression
from ancova.numerics.factored import Array
from ancova.numerics.quantiles import quantiles_in_parts

T = TypeVar("T")

Partial = tuple[list[T], int, list[str]]
"""A summary (none for a partition without rows), the checksum of its rows, and the warnings that it gave."""


class PartitionedRows(Rows):
    """`partitions` keeps the spec that chose the rows, which `recoded` leaves as they are.

    `counted` is what the first pass found, which every later one must find too. New data has none.
    """

    def __init__(
        self, spec: ModelSpec, design: Design, partitions: Partitions, counted: tuple[Census, int] | None = None
    ) -> None:
        self.spec, self.design, self.partitions, self.memory = spec, design, partitions, partitions.memory
        self.checksum = None
        if counted is not None:
            census, self.checksum = counted
            self.n, self.n_missing = census.n, census.n_missing

    def fold(self, summarize: Callable[[ModelFrame], T], merge: Callable[[T, T], T]) -> T:
        def leaf(partition: pd.DataFrame) -> Partial[T]:
            frame = self._frame(partition)
            with held_warnings() as messages:
                return [summarize(frame)] if frame.n else [], self.partitions.checksum(frame.spec.source), messages

        def branch(first: Partial[T], second: Partial[T]) -> Partial[T]:
            both = first[0] + second[0]
            return [merge(*both)] if len(both) == 2 else both, first[1] + second[1], first[2] + second[2]

        summaries, checksum, messages = fold_partitions(self.partitions.data, leaf, branch)
        if self.checksum not in (None, checksum % CHECKSUMS):
            raise AncovaError(
                "The rows of the Dask frame have changed since they were first read: it draws random values, or its "
                "files were rewritten. Fix the rows with .persist() or a random_state, and fit again."
            )
        for message in dict.fromkeys(messages):
            warn(message)
        return summaries[0]

    def per_row(self, compute: PerRow, fill: float = np.nan) -> Any:
        return map_partitions(self.partitions.data, lambda partition: self._frame(partition).per_row(compute, fill))

    def quantiles(self, compute: Callable[[ModelFrame], Array], probabilities: Sequence[float]) -> Array:
        def fold_values(summarize: Callable[[Array], T], merge: Callable[[T, T], T]) -> T:
            return self.fold(lambda frame: summarize(compute(frame)), merge)

        return quantiles_in_parts(fold_values, probabilities)

    def in_memory(self, purpose: str) -> ModelFrame:
        raise needs_memory(purpose)

    def reading(self, *nodes: Expression) -> Self:
        other = copy.copy(self)
        other.partitions = self.partitions.reading(nodes)
        other.memory = other.partitions.memory
        return other

    def _frame(self, partition: pd.DataFrame) -> ModelFrame:
        with held_warnings():  # the census has issued them once
            source, selection = self.partitions.select(partition)
        return ModelFrame(replace(self.spec, source=source), self.memory, self.design, selection)
