"""Learn from a Dask frame what a formula needs of whole columns, so that each partition can then be coded alone.

An expression that meets an unlearned summary stops, and hands in its partition's share. The shares merge, and the next
pass gets one step further: `scale(x)` takes one pass for the mean and one for the spread.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import held_warnings, warn
from ancova.design.dask.tasks import fold_partitions, only_columns
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory, Summary, Unlearned
from ancova.design.row_choice import Selection, select_rows
from ancova.design.rows import merge_each
from ancova.design.source import Source, needs_a_column
from ancova.design.spec import ModelSpec
from ancova.design.values import array_of
from ancova.design.variable_levels import Census
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, Name, names_in

Shares = dict[Hashable, Summary]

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

    def census(self) -> tuple[Census, int]:
        """With the checksum of the rows."""

        def count(partition: pd.DataFrame) -> tuple[Census, int, list[str]]:
            with held_warnings() as messages:
                source, selection = self.select(partition)
                return Census.of(selection).without_rows(), self.checksum(source), messages

        census, checksum, messages = fold_partitions(self.data, count, merge_each(Census.merge, add, add))
        for message in dict.fromkeys(messages):
            warn(message)
        return census, checksum % CHECKSUMS

    def checksum(self, source: Source) -> int:
        """Of a partition's values in the model's columns. The sum over partitions is the same in any order of rows."""
        assert source.index is not None
        rows = np.ones(len(source.index), np.uint64)
        for name in self.names:
            column: Any = Evaluator(source, self.memory, name).variable(name)
            rows ^= np.asarray(array_of(column), np.float64).view(np.uint64)
            rows ^= rows >> np.uint64(32)  # round numbers differ only in their high bits, and products carry upwards
            rows *= MIXER
        return int((rows ^ (rows >> np.uint64(32))).sum())

    @property
    def names(self) -> list[str]:
        """The columns that choose the rows and make the model's variables."""
        return [name for name in _names(_expressions(self.spec)) if self.spec.source.is_column(name)]

    def select(self, partition: pd.DataFrame) -> tuple[Source, Selection]:
        source = self.spec.source.for_new_data(partition)
        return source, select_rows(replace(self.spec, source=source), self.memory)

    def _learn(self, nodes: Sequence[Expression]) -> None:
        source = self.spec.source
        data = only_columns(source.partitioned, _columns(source, nodes))
        self.memory.lessons |= fold_partitions(
            data, lambda part: self._shares(source.for_new_data(part), nodes), _merged
        )

    def _shares(self, source: Source, nodes: Sequence[Expression]) -> Shares:
        """What keeps these expressions from being evaluated. On the frame without rows, it also finds any mistake."""
        shares: Shares = {}
        for node in nodes:
            text = deparse(node) if deparse(node) not in self.spec.formula.text else self.spec.formula.text
            try:
                with held_warnings():
                    Evaluator(source, self.memory, text)(node)
            except Unlearned as unlearned:
                shares[unlearned.key] = unlearned.share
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
    return first | {key: first[key].merge(share) if key in first else share for key, share in second.items()}
