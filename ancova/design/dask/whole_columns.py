"""Learn from a Dask frame what a formula needs of whole columns, so that each partition can then be coded alone.

An expression that meets an unlearned summary stops, and hands in its partition's share. The shares merge, and the next
pass gets one step further: `scale(x)` takes one pass for the mean and one for the spread.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ancova.core.errors import held_warnings, warn
from ancova.design.dask.tasks import fold_partitions
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory, Summary, Unlearned
from ancova.design.row_choice import Selection, select_rows
from ancova.design.source import Source, needs_a_column
from ancova.design.spec import ModelSpec
from ancova.design.variable_levels import Census
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, Name, names_in

Shares = dict[Hashable, Summary]


@dataclass(frozen=True, eq=False)
class Partitions:
    """`data` has just the columns that are read, so that Dask reads no others from disk."""

    spec: ModelSpec
    memory: Memory
    data: Any

    @classmethod
    def learning(cls, spec: ModelSpec) -> Partitions:
        return cls(spec, Memory(is_partial=True), spec.source.partitioned[[]]).reading(_expressions(spec))

    @classmethod
    def knowing(cls, spec: ModelSpec, memory: Memory) -> Partitions:
        """For new data, which is coded with the lessons of the fitted data."""
        data = spec.source.partitioned[_columns(spec.source, _expressions(spec))]
        return cls(spec, replace(memory, is_partial=True), data)

    def reading(self, nodes: Sequence[Expression]) -> Partitions:
        source, memory = self.spec.source, replace(self.memory, lessons=dict(self.memory.lessons))
        columns = _columns(source, nodes)
        other = Partitions(self.spec, memory, source.partitioned[list(dict.fromkeys([*self.data.columns, *columns]))])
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

    def census(self) -> Census:
        def count(partition: pd.DataFrame) -> tuple[Census, list[str]]:
            with held_warnings() as messages:
                return Census.of(self.select(partition)[1]).without_rows(), messages

        census, messages = fold_partitions(self.data, count, lambda a, b: (a[0].merge(b[0]), a[1] + b[1]))
        for message in dict.fromkeys(messages):
            warn(message)
        return census

    def select(self, partition: pd.DataFrame) -> tuple[Source, Selection]:
        source = self.spec.source.for_new_data(partition)
        return source, select_rows(replace(self.spec, source=source), self.memory)

    def _learn(self, nodes: Sequence[Expression]) -> None:
        source = self.spec.source
        self.memory.lessons |= fold_partitions(
            self.data[_columns(source, nodes)], lambda part: self._shares(source.for_new_data(part), nodes), _merged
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


def _columns(source: Source, nodes: Sequence[Expression]) -> list[Hashable]:
    names = {name for node in nodes for name in names_in(node)}
    return [label for label in source.partitioned.columns if str(label) in names]


def _merged(first: Shares, second: Shares) -> Shares:
    return first | {key: first[key].merge(share) if key in first else share for key, share in second.items()}
