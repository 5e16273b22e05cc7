"""The raw variables behind a model's columns, as they are on the fitted rows: x for log(x), cyl for factor(cyl)."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.building import evaluated_at, grid_rows
from ancova.design.leveling import MISSING_LEVEL
from ancova.design.memory import Moments
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import LOGICAL_LEVELS, Column, Factor, Logical, Matrix, array_of, as_numeric, is_missing, take
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Expression, Name, children, is_call_to
from ancova.means.printing import Variable, group_codes
from ancova.numerics.factored import Array

STATIC_OFFSET = ".static.offset."  # R's name for an offset that was given outside the formula
FIRST_ROWS = 500
COUNTED_CELLS = 2**20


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
            return replace(
                self.empty, codes=Factor(variable.codes, variable.levels).with_levels(self.empty.levels).codes
            )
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


class Cells(NamedTuple):
    """The combinations of factors that occur in the data, and the sum of the weights in each."""

    variables: dict[str, Variable]
    counts: Array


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
        made = (
            label for label, node in formula.used_variables.items() if _is_made_factor(node, frame.variables[label])
        )
        coerced = {name for label in made for name in data_nodes(formula.variables[label], view)}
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
        return Predictor(
            node, empty, np.flatnonzero([*(level in used for level in value.levels), bool(has_gaps)]), (), True
        )
    if isinstance(value, Matrix) and len(value.names) > 1:
        return Predictor(node, empty, None, tuple(map(Moments.of, value.values.T)), False)
    values, is_factor = as_numeric(value), is_coerced or isinstance(value, Logical)
    present = None
    if is_factor or len(set(values[:FIRST_ROWS].tolist())) <= most:
        present = np.sort(pd.unique(values))
        present = present[~np.isnan(present)] if is_factor or len(present) <= most else None
    return Predictor(node, empty, present, (Moments.of(values),), is_factor)


def cells_of(rows: Rows, factors: Mapping[str, Predictor], weights_of: Callable[[ModelFrame], Array | None]) -> Cells:
    """A second pass over the data."""
    levels = {name: predictor.levels for name, predictor in factors.items()}

    def tally(frame: ModelFrame) -> Cells:
        variables = {name: Variable(levels[name], factors[name].codes_in(frame)) for name in factors}
        return _distinct(variables, weights_of(frame), frame.n)

    def merge(first: Cells, second: Cells) -> Cells:
        codes = {name: np.concatenate([first.variables[name].codes, second.variables[name].codes]) for name in factors}
        counts = np.concatenate([first.counts, second.counts])
        return _distinct({name: Variable(levels[name], codes[name]) for name in factors}, counts, len(counts))

    return rows.fold(tally, merge)


def _distinct(variables: dict[str, Variable], weights: Array | None, n: int) -> Cells:
    sizes = [len(variable.levels) for variable in variables.values()]
    if not sizes or math.prod(sizes) > COUNTED_CELLS:
        cells = group_codes(list(variables.values()), n)
        first = np.unique(cells, return_index=True)[1]
        return Cells({name: v.take(first) for name, v in variables.items()}, np.bincount(cells, weights).astype(float))
    cells = np.ravel_multi_index([variable.codes for variable in variables.values()], sizes, mode="clip")
    counts = np.bincount(cells)
    used = np.flatnonzero(counts)
    codes = np.unravel_index(used, sizes)
    return Cells(
        {name: Variable(variable.levels, each) for (name, variable), each in zip(variables.items(), codes)},
        (counts if weights is None else np.bincount(cells, weights))[used].astype(float),
    )


def counts_at(cells: Cells, variables: Mapping[str, Variable], names: Collection[str], counts: Array) -> Array:
    """For each row of a grid, the total of `counts` over the cells that agree with it in these variables."""
    n = len(next(iter(variables.values())).codes) if variables else 1
    joint = []
    for name in names:
        known = cells.variables[name]
        position = {level: code for code, level in enumerate(known.levels)}
        codes = np.array([position.get(level, len(position)) for level in variables[name].levels])
        joint.append(Variable((*known.levels, None), np.concatenate([codes[variables[name].codes], known.codes])))
    groups = group_codes(joint, n + len(counts))
    return np.bincount(groups[n:], counts, groups.max() + 1)[groups[:n]]


def grid_columns(predictors: Mapping[str, Predictor], variables: Mapping[str, Variable], n: int) -> dict[str, Column]:
    """A grid as data. A matrix stands at the means of its columns."""
    columns: dict[str, Column] = {}
    for name, predictor in predictors.items():
        key = name if isinstance(predictor.node, Name) or name == STATIC_OFFSET else deparse(predictor.node)
        if name in variables:
            columns[key] = predictor.column(variables[name])
        elif isinstance(predictor.empty, Matrix):
            columns[key] = replace(predictor.empty, values=np.tile([each.mean for each in predictor.moments], (n, 1)))
    return columns


def linear_functions(
    rows: Rows, columns: Mapping[str, Column], n: int, spread: Collection[str] = ()
) -> tuple[Array, Array]:
    """The model's rows and offsets at a grid's `columns`.

    Where a main effect lacks a cell's level, its first stands in, and `unseen_effects` has the difference. Where a
    factor within an interaction does, the offset is NaN.
    """
    formula, plain = rows.spec.formula, rows.with_design(rows.design)
    # A factor that is a column of the grid needs no evaluating, and may be none of the data's.
    bare = {label: columns.get(label) for label, node in formula.used_variables.items() if node == Name(label)}
    stand_ins = {label: column for label, column in bare.items() if isinstance(column, Factor)}
    terms = tuple(tuple(label for label in term if label not in stand_ins) for term in formula.terms)
    plain.spec = replace(rows.spec, formula=replace(formula, terms=terms), row_arguments={})
    is_known = np.ones(n, dtype=bool)
    for label, factor in _with_unseen_levels(rows, columns).items():
        factor = factor.with_levels(rows.design.levels_of(label))
        is_known &= (factor.codes >= 0) | _is_additive(label, rows)
        stand_ins[label] = replace(factor, codes=np.maximum(factor.codes, 0))
    known = np.flatnonzero(is_known)
    chosen = [{name: take(column, known) for name, column in each.items()} for each in (columns, stand_ins)]
    try:
        frame = grid_rows(plain, chosen[0], len(known), chosen[1])
    except AncovaError as error:
        raise AncovaError(f"The model cannot be evaluated on the grid; choose other values with at=. {error}") from None
    if frame.n < len(known):
        undefined = " and ".join(frame.selection.missing_in)
        raise AncovaError(f"{undefined} is not defined at some values of the grid. Choose others with at=.")
    linfct, offset = np.zeros((n, frame.matrix.width)), np.full(n, np.nan)
    linfct[known], offset[known] = _design_rows(frame, spread), 0 if frame.offset is None else frame.offset
    return linfct, offset + as_numeric(columns.get(STATIC_OFFSET, np.zeros(n)))


def _design_rows(frame: ModelFrame, spread: Collection[str]) -> Array:
    """The mean of a term over all combinations of the factors in `spread` is the product of their own means."""
    design, matrix = frame.design, frame.matrix.dense()

    def part(label: str) -> Array:
        value = frame.variables[label]
        if not isinstance(value, Factor):
            return array_of(value).reshape(frame.n, -1)
        count = len(value.levels)
        return np.full((1, count), 1 / count) if label in spread else value.codes[:, None] == np.arange(count)

    for term in design.codings:
        if any(label in spread for label in term):
            matrix[:, design.columns_of(term)] = design.term_block(term, {label: part(label) for label in term})
    return matrix


def unseen_effects(rows: Rows, columns: Mapping[str, Column], n: int) -> Array:
    """An indicator for each level of a main effect that the data lacks. Its effect is unknown, but may cancel."""
    indicators = [
        factor.codes == code
        for label, factor in _with_unseen_levels(rows, columns).items()
        for code in np.unique(factor.codes)
        if _is_additive(label, rows) and factor.levels[code] not in (rows.design.levels_of(label))
    ]
    return np.array(indicators, dtype=np.float64).reshape(-1, n).T


def _with_unseen_levels(rows: Rows, columns: Mapping[str, Column]) -> dict[str, Factor]:
    """A factor such as interaction(a, b) has no level for a combination that the data lacks."""
    factors = {}
    for label, node in rows.spec.formula.used_variables.items():
        levels = rows.design.shapes[label].levels
        if levels and len(data_nodes(node, rows)) > 1:
            value = evaluated_at(rows, node, columns)
            if isinstance(value, Factor) and (value.with_levels(levels).codes < 0).any():
                factors[label] = value
    return factors


def _is_additive(label: str, rows: Rows) -> bool:
    return all(len(term) == 1 for term in rows.spec.formula.terms if label in term)
