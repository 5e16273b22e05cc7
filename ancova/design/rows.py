"""The rows of a model, in memory or in partitions, behind one interface.

Whatever needs the data goes through `fold` (a summary that merges) or `per_row` (a value for each row), and so works
on a Dask frame as it does in memory.
"""

from __future__ import annotations

import copy
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.design.codings import Contrasts
from ancova.design.design import Design, design_of
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory
from ancova.design.row_choice import Selection
from ancova.design.source import needs_a_column
from ancova.design.spec import ModelSpec
from ancova.design.values import Column, Factor, Value, array_of, take
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, Name, names_in
from ancova.formula.formula import Formula
from ancova.numerics.factored import Array, FactoredMatrix
from ancova.numerics.quantiles import quantiles_of
from ancova.text.frames import NUMBERED_ROWS

T = TypeVar("T")

PerRow = Callable[["ModelFrame"], Array | Mapping[str, Array]]


class WeightTally(NamedTuple):
    """How many weights are not zero, and their extremes."""

    nonzero: int
    lowest: float
    highest: float


class Rows(ABC):
    """`n` counts the rows used, zero weights included, and `n_missing` those dropped for missing values."""

    spec: ModelSpec
    memory: Memory
    design: Design
    n: int
    n_missing: int

    @abstractmethod
    def fold(self, summarize: Callable[[ModelFrame], T], merge: Callable[[T, T], T]) -> T:
        """Summarize each partition, and merge the summaries in their order."""

    @abstractmethod
    def per_row(self, compute: PerRow, fill: float = np.nan) -> Any:
        """A Series (a DataFrame, if `compute` gives named columns) on the data's index; lazy for a Dask frame.

        Under na.exclude, the rows that were dropped hold `fill`.
        """

    @abstractmethod
    def quantiles(self, compute: Callable[[ModelFrame], Array], probabilities: Sequence[float]) -> Array:
        """Exact quantiles, by R's default rule, of a value that is computed for each row."""

    @abstractmethod
    def in_memory(self, purpose: str) -> ModelFrame:
        """All rows at once. A Dask frame refuses, naming the purpose."""

    @cached_property
    def weight_tally(self) -> WeightTally:
        """Of rows that have weights. It is kept, since it takes a pass."""

        def tally(frame: ModelFrame) -> tuple[int, float, float]:
            weights = np.asarray(frame.weights)
            return int(np.count_nonzero(weights)), float(weights.min()), float(weights.max())

        return WeightTally(*self.fold(tally, merge_each(operator.add, min, max)))

    def reading(self, *nodes: Expression) -> Self:
        """The same rows, ready for `ModelFrame.evaluate` of these expressions, which may name further columns."""
        return self

    def with_design(self, design: Design) -> Self:
        """The same rows under other columns, made from the same variables."""
        other = copy.copy(self)
        other.design = design
        other.__dict__.pop("matrix", None)
        return other

    def recoded(self, formula: Formula | None = None, contrasts: Mapping[str, Contrasts] | None = None) -> Self:
        """The same rows for a formula that needs no new variable, or with other contrasts for some factors."""
        changes = contrasts or {}
        spec = self.spec if formula is None else self.spec.with_formula(formula)
        shapes = {v: s._replace(contrasts=changes.get(v, s.contrasts)) for v, s in self.design.shapes.items()}
        other = self.with_design(design_of(spec.formula, shapes, spec.implicit_intercept))
        other.spec = replace(spec, contrasts={**spec.contrasts, **changes})
        return other

    def columns_read(self, *nodes: Expression) -> list[str]:
        """The columns of data that expressions read."""
        return [name for name in names_in(*nodes) if self.spec.source.is_column(name)]

    def raw_names(self) -> list[str]:
        """The columns of data that the right side and any offset read: x for log(x), and no constant such as pi."""
        formula, offset = self.spec.formula, self.spec.row_arguments.get("offset")
        nodes = [*formula.used_variables.values(), *formula.offsets.values(), *filter(None, [offset])]
        return self.columns_read(*nodes)


class ModelFrame(Rows):
    """Rows in memory: all of a model's, or one partition. Its factors have exactly the design's levels."""

    def __init__(self, spec: ModelSpec, memory: Memory, design: Design, selection: Selection) -> None:
        self.spec, self.memory, self.design, self.selection = spec, memory, design, selection
        self.n, self.n_missing = selection.n, selection.n_missing
        self.response, self.weights, self.offset = selection.response, selection.weights, selection.offset
        self.variables = {label: _conformed(label, value, design) for label, value in selection.variables.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "matrix"}

    @cached_property
    def matrix(self) -> FactoredMatrix:
        return self.design.matrix(self.variables, self.n)

    @cached_property
    def index(self) -> pd.Index:
        """The data's labels of the rows used."""
        return self._labels(self.selection.positions)

    def _labels(self, positions: Array | None) -> pd.Index:
        index = self.spec.source.index
        if index is None:
            return pd.RangeIndex(self.n) if positions is None else pd.Index(positions)
        return index if positions is None else index.take(positions)

    def raw(self, name: str) -> Column:
        """A column of the data on the rows used, before any transform."""
        return self.evaluate(Name(name))

    def evaluate(self, node: Expression, data: Any = None) -> Column:
        """Any expression on the rows used. It may read further columns, from `data` if the fit was pickled."""
        memory = Memory(dict(self.memory.lessons), self.memory.is_partial)
        evaluate = Evaluator(self.spec.source.extended(data), memory, deparse(node))
        return self._used_rows(evaluate(node), deparse(node))

    def on_rows(self, values: Any, name: str) -> Column:
        """A user's number, array or Series over the data's rows (or just those used), on the rows used."""
        if self.memory.is_partial and np.ndim(values):
            raise needs_a_column(name)
        source = self.spec.source.extended()
        length = (len(values),) if isinstance(values, list | tuple) else np.shape(values)[:1]  # a list may be ragged
        is_selected = length == (self.n,) and (source.index is None or len(source.index) != self.n)
        if is_selected:
            source.index = self.index
        value = Evaluator(source, Memory(), name).settle(name, source.own(values, name))
        return self._used_rows(value, name, is_selected)

    def _used_rows(self, value: Value, name: str, is_selected: bool = False) -> Column:
        index = self.spec.source.index
        if value is not None and not isinstance(value, str):
            if is_selected or not array_of(value).ndim:
                return value
            if index is None or len(array_of(value)) == len(index):
                return take(value, self.selection.positions)
        raise AncovaError(f"{name} does not give one value for each row of the data.")

    def fold(self, summarize: Callable[[ModelFrame], T], merge: Callable[[T, T], T]) -> T:
        return summarize(self)

    def per_row(self, compute: PerRow, fill: float = np.nan) -> Any:
        values, is_complete = compute(self), self.selection.is_complete
        pads = is_complete is not None and self.spec.na_action == "na.exclude"

        def padded(column: Array) -> Array:
            if not pads:
                return np.array(column)
            full = np.full(self.n + self.n_missing, fill)
            full[is_complete] = column
            return full

        index = (self._labels(self.selection.chosen) if pads else self.index).view()
        if isinstance(values, Mapping):
            result = pd.DataFrame({name: padded(column) for name, column in values.items()}, index=index, copy=False)
        else:
            result = pd.Series(padded(values), index=index, copy=False)
        if self.memory.is_new_data:
            result.attrs[NUMBERED_ROWS] = True
        return result

    def quantiles(self, compute: Callable[[ModelFrame], Array], probabilities: Sequence[float]) -> Array:
        return quantiles_of(compute(self), probabilities)

    def in_memory(self, purpose: str) -> ModelFrame:
        return self


def _conformed(label: str, value: Column, design: Design) -> Column:
    shape = design.shapes[label]
    if isinstance(value, Factor) != (shape.levels is not None):
        fitted = "numeric" if shape.levels is None else f"a factor or logical, with levels {listing(shape.levels)}"
        raise AncovaError(f"The variable {label} was fitted as {fitted}, and the new data gives another type.")
    if not isinstance(value, Factor) or shape.levels is None or value.levels == shape.levels:
        return value
    conformed = value.with_levels(shape.levels)
    if conformed.codes.size and conformed.codes.min() < 0:
        known = set(shape.levels)
        unseen = [level for level in value.used_levels() if level not in known]
        raise AncovaError(
            f"The factor {label} has new levels {listing(unseen)}. The fit knows {listing(shape.levels)}."
        )
    return conformed


def merge_each(*merges: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A `merge` for summaries that are tuples, from one for each of their parts."""
    return lambda first, second: tuple(merge(a, b) for merge, a, b in zip(merges, first, second))
