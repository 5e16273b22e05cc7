"""Learn from a Dask frame what a formula needs of whole columns, so that each partition can then be coded alone.

An expression that meets an unlearned summary stops, and hands in its partition's share. The shares merge, and the next
pass gets one step further: `scale(x)` takes one pass for the mean and one for the spread.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ancova.core.errors import held_warnings, warn
from ancova.design.dask.tasks import fold_partitions, only_columns
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory, Merge, Unlearned
from ancova.design.row_choice import Selection, select_rows
from ancova.design.rows import merge_each
from ancova.design.source import Source, needs_a_column
from ancova.design.spec import ModelSpec
from ancova.design.values import array_of
from ancova.design.variable_levels import Census
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, Name, names_in

T = TypeVar("T")
Shares = dict[Hashable, tuple[Any, Merge]]

CHECKSUMS = 2**64
MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with no pattern in its bits: 2^64 over the golden ratio


@dataclass(frozen=True, eq=False)
class Partitions:
    """`data` has just the columns that are read, so that Dask reads no others from disk."""

    spec: ModelSpec
    memory: Memory
    data: Any

    @classmethod
    def learning(cls, spec: ModelSpec) -> Partitions:
        return cls(spec, Memory(is_partial=True), only_columns(spec.source.partitioned, [])).reading(_expressions(spec))

    @classmethod
    def knowing(cls, spec: ModelSpec, memory: Memory) -> Partitions:
        """For new data, which is coded with the lessons of the fitted data."""
        data = only_columns(spec.source.partitioned, _columns(spec.source, _expressions(spec)))
        return cls(spec, replace(memory, is_partial=True), data)

    def reading(self, nodes: Sequence[Expression]) -> Partitions:
        source, memory = self.spec.source, replace(self.memory, lessons=dict(self.memory.lessons))
        columns = _columns(source, nodes)
        data = only_columns(source.partitioned, list(dict.fromkeys([*self.data.columns, *columns])))
        other = Partitions(self.spec, memory, data)
        # Levels come first and alone: a partition with nothing but missing values does not show that it holds text.
        unsettled = [name for name in columns if other.data.dtypes[name].kind not in "biuf"]
        if unsettled and not memory.is_new_data:
            other._learn([Name(str(name)) for name in unsettled])
        while pending := [node for node in nodes if other._shares(source, [node])]:
            other._learn(pending)
        for node in nodes:
            if isinstance(node, Name) and not source.is_column(node.name):
                raise needs_a_column(f"'{node.name}'")
        return other

    def fold(self, summarize: Callable[[pd.DataFrame], tuple[T, Source]], merge: Callable[[T, T], T]) -> tuple[T, int]:
        """One pass, which issues each warning once. `summarize` also gives its source, for the checksum of the rows."""

        def leaf(partition: pd.DataFrame) -> tuple[T, int, list[str]]:
            with held_warnings() as messages:
                summary, source = summarize(partition)
                return summary, self._checksum(source), messages

        summary, checksum, messages = fold_partitions(self.data, leaf, merge_each(merge, add, add))
        for message in dict.fromkeys(messages):
            warn(message)
        return summary, checksum % CHECKSUMS

    def census(self, partition: pd.DataFrame) -> tuple[Census, Source]:
        source, selection = self.select(partition)
        return Census.of(selection).without_rows(), source

    def _checksum(self, source: Source) -> int:
        """Of a partition's values in the model's columns. The sum over partitions is the same in any order of rows."""
        assert source.index is not None
        rows = np.ones(len(source.index), np.uint64)
        for name in filter(self.spec.source.is_column, _names(_expressions(self.spec))):
            column: Any = Evaluator(source, self.memory, name).variable(name)
            rows ^= np.asarray(array_of(column), np.float64).view(np.uint64)
            rows ^= rows >> np.uint64(32)  # round numbers differ only in their high bits, and products carry upwards
            rows *= MIXER
        return int((rows ^ (rows >> np.uint64(32))).sum())

    def select(self, partition: pd.DataFrame) -> tuple[Source, Selection]:
        source = self.spec.source.for_new_data(partition)
        return source, select_rows(replace(self.spec, source=source), self.memory)

    def _learn(self, nodes: Sequence[Expression]) -> None:
        source = self.spec.source
        data = only_columns(source.partitioned, _columns(source, nodes))
        shares = fold_partitions(data, lambda part: self._shares(source.for_new_data(part), nodes), _merged)
        self.memory.lessons |= {key: lesson for key, (lesson, _) in shares.items()}

    def _shares(self, source: Source, nodes: Sequence[Expression]) -> Shares:
        """What keeps these expressions from being evaluated. On the frame without rows, it also finds any mistake."""
        shares: Shares = {}
        for node in nodes:
            text = deparse(node) if deparse(node) not in self.spec.formula.text else self.spec.formula.text
            try:
                with held_warnings():
                    Evaluator(source, self.memory, text)(node)
            except Unlearned as unlearned:
                key, share, merge = unlearned.args
                shares[key] = share, merge
        return shares


def _expressions(spec: ModelSpec) -> list[Expression]:
    formula = spec.formula
    nodes = [formula.response, *formula.variables.values(), *formula.offsets.values(), *spec.row_arguments.values()]
    return [node for node in nodes if node is not None]


def _names(nodes: Sequence[Expression]) -> list[str]:
    return list(dict.fromkeys(name for node in nodes for name in names_in(node)))


def _columns(source: Source, nodes: Sequence[Expression]) -> list[Hashable]:
    names = set(_names(nodes))
    return [label for label in source.partitioned.columns if str(label) in names]


def _merged(first: Shares, second: Shares) -> Shares:
    shared = {key: (merge(first[key][0], share), merge) for key, (share, merge) in second.items() if key in first}
    return first | second | shared
