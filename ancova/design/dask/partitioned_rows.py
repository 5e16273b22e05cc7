"""The rows of a model on a Dask frame. Each partition becomes a `ModelFrame`, and so meets the in-memory code."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, held_warnings
from ancova.design.dask.tasks import map_partitions
from ancova.design.dask.whole_columns import Partitions
from ancova.design.design import Design
from ancova.design.rows import ModelFrame, PerRow, Rows
from ancova.design.source import Source
from ancova.design.spec import ModelSpec
from ancova.design.tables import needs_memory
from ancova.formula.expressions.syntax import Expression
from ancova.numerics.factored import Array
from ancova.numerics.quantiles import quantiles_in_parts

T = TypeVar("T")


class PartitionedRows(Rows):
    """`partitions` keeps the spec that chose the rows, which `recoded` leaves as they are.

    `checksum` is that of the rows in the first pass, which every later one must find too. New data has none.
    """

    checksum: int | None = None

    def __init__(self, spec: ModelSpec, design: Design, partitions: Partitions) -> None:
        self.spec, self.design, self.partitions, self.memory = spec, design, partitions, partitions.memory

    def fold(self, summarize: Callable[[ModelFrame], T], merge: Callable[[T, T], T]) -> T:
        def unless_empty(partition: pd.DataFrame) -> tuple[list[T], Source]:
            frame = self._frame(partition)
            return [summarize(frame)] if frame.n else [], frame.spec.source

        summaries, checksum = self.partitions.fold(unless_empty, lambda a, b: [merge(*a, *b)] if a and b else a + b)
        if self.checksum not in (None, checksum):
            raise AncovaError(
                "The rows of the Dask frame have changed since they were first read: it draws random values, or its "
                "files were rewritten. Fix the rows with .persist() or a random_state, and fit again."
            )
        return summaries[0]

    def per_row(self, compute: PerRow, fill: float = np.nan) -> Any:
        return map_partitions(self.partitions.data, lambda partition: self._frame(partition).per_row(compute, fill))

    def quantiles(self, compute: Callable[[ModelFrame], Array], probabilities: Sequence[float]) -> Array:
        def fold_values(summarize: Callable[[Array], T], merge: Callable[[T, T], T]) -> T:
            return self.fold(lambda frame: summarize(compute(frame)), merge)

        return quantiles_in_parts(fold_values, probabilities, self.n)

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
