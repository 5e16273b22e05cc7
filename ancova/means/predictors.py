"""The raw variables behind a model's columns, as they are on the fitted rows: x for log(x), cyl for factor(cyl)."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.leveling import MISSING_LEVEL
from ancova.design.memory import Moments
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import LOGICAL_LEVELS, Column, Factor, Logical, Matrix, as_numeric, is_missing, take
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Expression, Name, children, is_call_to
from ancova.means.grid_variables import Variable
from ancova.numerics.factored import Array

STATIC_OFFSET = ".static.offset."  # R's name for an offset that was given outside the formula
FIRST_ROWS = 500


@dataclass(frozen=True, eq=False)
class Predictor:
    """`empty` is its column without rows. `present` holds its codes or sorted values, or None if there are too many.

    A factor's missing values, if the model keeps them, have the code after its last.
    `is_factor` also holds for numbers that the formula turns into a factor.
    """

    node: Expression
    empty: Column
    present: Array | None
    moments: tuple[Moments, ...]
    is_factor: bool

    def merge(self, other: Predictor) -> Predictor:
        is_known = self.present is not None and other.present is not None
        present = np.union1d(np.asarray(self.present), np.asarray(other.present)) if is_known else None
        return replace(self, present=present, moments=tuple(map(Moments.merge, self.moments, other.moments)))

    @property
    def is_numeric(self) -> bool:
        return not isinstance(self.empty, Factor | Logical)

    @property
    def levels(self) -> tuple[Any, ...]:
        values = np.asarray(self.present).tolist()
        if isinstance(self.empty, Factor):
            labels = (*self.empty.levels, MISSING_LEVEL)
            return tuple(labels[code] for code in values)
        return tuple(map(float if self.is_numeric else bool, values))

    def column(self, variable: Variable) -> Column:
        """A grid's variable in the form that the data had."""
        if isinstance(self.empty, Factor):
            codes = Factor(variable.codes, variable.levels).with_levels(self.empty.levels).codes
            return replace(self.empty, codes=codes)
        values = np.array(variable.levels, dtype=np.float64)[variable.codes]
        if isinstance(self.empty, Matrix):
            return replace(self.empty, values=values[:, None])
        return values if self.is_numeric else Logical(values)

    def codes_in(self, frame: ModelFrame) -> Array:
        """Each row's position among `levels`."""
        value, present = _raw(frame, self.node), np.asarray(self.present)
        if not isinstance(value, Factor):
            return np.searchsorted(present, as_numeric(value))
        if len(present) == len(value.levels) > present[-1]:
            return value.codes
        return np.searchsorted(present, np.arange(len(value.levels) + 1))[value.codes]

    def values_in(self, frame: ModelFrame) -> Array:
        return as_numeric(_raw(frame, self.node))


def data_nodes(node: Expression, rows: Rows) -> dict[str, Expression]:
    """The columns of data that an expression reads, by name. `d$x` goes by the name x."""
    if isinstance(node, Name):
        return {node.name: node} if node.name in rows.design.shapes or rows.spec.source.is_column(node.name) else {}
    if isinstance(node, Chain) and node.operators == ("$",) and isinstance(node.operands[1], Name):
        return {node.operands[1].name: node}
    found: dict[str, Expression] = {}
    for child in children(node):
        for name, each in data_nodes(child, rows).items():
            found[name if found.get(name, each) == each else deparse(each)] = each
    return found


def term_variables(rows: Rows) -> tuple[frozenset[str], ...]:
    formula = rows.spec.formula
    names = {label: data_nodes(node, rows) for label, node in formula.variables.items()}
    return tuple(frozenset(name for label in term for name in names[label]) for term in formula.terms)


def as_columns(rows: Rows, labels: Collection[str], with_offset: bool) -> Rows:
    """For a grid in which these variables, such as `log(x)`, are columns that go by their labels.

    An offset follows the columns that it reads, even if it was given outside the formula.
    """
    formula, view = rows.spec.formula, rows.with_design(rows.design)
    names = {label: Name(label) for label in labels if not isinstance(formula.variables[label], Name)}
    offsets = formula.offsets | {label: node for label, node in rows.spec.row_arguments.items() if label == "offset"}
    formula = replace(formula, variables=formula.variables | names, offsets=offsets if with_offset else {})
    view.spec = replace(rows.spec, formula=formula, row_arguments={})
    return view


def predictors_of(
    rows: Rows, most_values: Mapping[str | None, float], view: Rows | None = None
) -> dict[str, Predictor]:
    """One pass over the data. `most_values` limits the distinct values to collect: by name, or under None.

    `view` is the same rows `as_columns`.
    """
    view = view or rows
    formula = view.spec.formula
    used = (*formula.used_variables.values(), *formula.offsets.values())
    read = {name: each for node in used for name, each in data_nodes(node, view).items()}
    nodes = {name: node for name, node in data_nodes(formula.right, view).items() if name in read or "$" in name}
    nodes |= {name: node for name, node in read.items() if name not in nodes and node not in nodes.values()}
    if "offset" in view.spec.row_arguments:
        nodes[STATIC_OFFSET] = view.spec.row_arguments["offset"]

    def survey(frame: ModelFrame) -> dict[str, Predictor]:
        made = [node for label, node in formula.used_variables.items() if _is_made_factor(node, frame.variables[label])]
        coerced = {name for node in made for name in data_nodes(node, view)}
        return {
            name: _survey(node, _raw(frame, node), name in coerced, most_values.get(name, most_values[None]))
            for name, node in nodes.items()
        }

    return rows.fold(survey, lambda first, second: {name: first[name].merge(second[name]) for name in first})


def _is_made_factor(node: Expression, value: Column) -> bool:
    """As in R, `x > 3` and `ifelse(x > 3, "a", "b")` leave x a covariate."""
    if not isinstance(value, Factor) or value.is_logical:
        return False
    return not value.is_text or is_call_to(node, "as.character", "paste", "paste0")


def _raw(frame: ModelFrame, node: Expression) -> Column:
    value = frame.variables.get(node.name) if isinstance(node, Name) else None
    if value is None:
        return frame.evaluate(node)
    if isinstance(value, Factor) and value.is_logical:
        return Logical(value.with_levels(LOGICAL_LEVELS).codes.astype(np.float64))
    return value


def _survey(node: Expression, value: Column, is_coerced: bool, most: float) -> Predictor:
    has_gaps = (is_coerced or isinstance(value, Factor)) and is_missing(value).any()
    if has_gaps and (not isinstance(value, Factor) or MISSING_LEVEL in value.levels):
        raise AncovaError(
            f"The model keeps rows where {deparse(node)} is missing, and a grid has no place for them. "
            "Make the missing values a level in the data, with addNA(), and fit again."
        )
    empty = take(value, np.arange(0))
    if isinstance(value, Factor):
        used = set(value.used_levels())
        is_used = [*(level in used for level in value.levels), bool(has_gaps)]
        return Predictor(node, empty, np.flatnonzero(is_used), (), True)
    if isinstance(value, Matrix) and len(value.names) > 1:
        return Predictor(node, empty, None, tuple(map(Moments.of, value.values.T)), False)
    values, is_factor = as_numeric(value), is_coerced or isinstance(value, Logical)
    present = None
    if is_factor or len(set(values[:FIRST_ROWS].tolist())) <= most:
        present = np.sort(pd.unique(values))
        present = present[~np.isnan(present)] if is_factor or len(present) <= most else None
    return Predictor(node, empty, present, (Moments.of(values),), is_factor)
