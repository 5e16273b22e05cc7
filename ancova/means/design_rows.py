"""The rows of the model matrix at a grid's values."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.building import evaluated_at, grid_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Column, Factor, Matrix, array_of, as_numeric, take
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Name
from ancova.means.grid_variables import Variable
from ancova.means.predictors import STATIC_OFFSET, Predictor, data_nodes
from ancova.numerics.factored import Array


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
) -> tuple[Array, Array, list[Array]]:
    """The model's rows and offsets at a grid's `columns`, and an indicator for each unseen level of a main effect.

    A factor such as interaction(a, b) has no level for a combination that the data lacks. In a main effect its first
    level stands in, and the difference is unknown but may cancel. Within an interaction, the offset is NaN.
    """
    formula, plain = rows.spec.formula, rows.with_design(rows.design)
    # A factor that is a column of the grid needs no evaluating, and may be none of the data's.
    bare = {label: columns.get(label) for label, node in formula.used_variables.items() if node == Name(label)}
    stand_ins = {label: column for label, column in bare.items() if isinstance(column, Factor)}
    terms = tuple(tuple(label for label in term if label not in stand_ins) for term in formula.terms)
    plain.spec = replace(rows.spec, formula=replace(formula, terms=terms), row_arguments={})
    is_known, indicators = np.ones(n, dtype=bool), []
    for label, node in formula.used_variables.items():
        levels = rows.design.shapes[label].levels
        factor = evaluated_at(rows, node, columns) if levels and len(data_nodes(node, rows)) > 1 else None
        if levels and isinstance(factor, Factor) and ((seen := factor.with_levels(levels)).codes < 0).any():
            stand_ins[label] = replace(seen, codes=np.maximum(seen.codes, 0))
            if all(len(term) == 1 for term in formula.terms if label in term):
                indicators += [factor.codes == code for code in np.unique(factor.codes[seen.codes < 0])]
            else:
                is_known &= seen.codes >= 0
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
    return linfct, offset + as_numeric(columns.get(STATIC_OFFSET, np.zeros(n))), indicators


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
