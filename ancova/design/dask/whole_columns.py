"""Learn from a Dask frame what a formula needs of whole columns, so that each partition can then be coded alone.

An expression that meets an unlearned summary stops, and hands in its partition's share. The shares merge, and the next
pass gets one step further: `scale(x)` takes one pass for the mean and one for the spread.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from ancova.core.errors import held_warnings
from ancova.design.dask.tasks import fold_partitions
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory, Merge, Unlearned
from ancova.design.source import Source, needs_a_column
from ancova.design.spec import ModelSpec
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, Name, names_in

Shares = dict[Hashable, tuple[Any, Merge]]


def with_lessons_for(spec: ModelSpec, memory: Memory, nodes: Sequence[Expression]) -> Memory:
    """A memory with which each partition can evaluate these expressions."""
    source, memory = spec.source, replace(memory, lessons=dict(memory.lessons))

    def learn(pending: Sequence[Expression]) -> None:
        data = source.partitions(names_in(*pending))
        shares = fold_partitions(data, lambda part: _shares(spec, source.for_new_data(part), memory, pending), _merged)
        memory.lessons |= {key: lesson for key, (lesson, _) in shares.items()}

    # Levels come first and alone: a partition with nothing but missing values does not show that it holds text.
    dtypes = source.partitions(names_in(*nodes)).dtypes.items()
    unsettled = [Name(str(name)) for name, dtype in dtypes if dtype.kind not in "biuf"]
    if unsettled and not memory.is_new_data:
        learn(unsettled)
    while pending := [node for node in nodes if _shares(spec, source, memory, [node])]:
        learn(pending)
    for node in nodes:
        if isinstance(node, Name) and not source.is_column(node.name):
            raise needs_a_column(f"'{node.name}'")
    return memory


def _shares(spec: ModelSpec, source: Source, memory: Memory, nodes: Sequence[Expression]) -> Shares:
    """What keeps these expressions from being evaluated. On the frame without rows, it also finds any mistake."""
    shares: Shares = {}
    for node in nodes:
        text = spec.formula.text if deparse(node) in spec.formula.text else deparse(node)
        try:
            with held_warnings():
                Evaluator(source, memory, text)(node)
        except Unlearned as unlearned:
            key, share, merge = unlearned.args
            shares[key] = share, merge
    return shares


def _merged(first: Shares, second: Shares) -> Shares:
    shared = {key: (merge(first[key][0], share), merge) for key, (share, merge) in second.items() if key in first}
    return first | second | shared
