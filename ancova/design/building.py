"""From a model's spec to its rows, and from a fit's rows to new ones."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.dask.partitioned_rows import PartitionedRows
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory
from ancova.design.row_choice import Selection, select_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.source import Source
from ancova.design.spec import ModelSpec
from ancova.design.tables import needs_memory
from ancova.design.values import Column, Value
from ancova.design.variable_levels import learned_design
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, Name


def build_rows(spec: ModelSpec, keep_unused_levels: bool = False) -> Rows:
    """Evaluate the variables, drop incomplete rows and unused levels, and learn the design."""
    if spec.source.partitioned is not None:
        return PartitionedRows.learned(spec, keep_unused_levels)
    selection = select_rows(spec, memory := Memory())
    return ModelFrame(spec, memory, learned_design(spec, selection, keep_unused_levels), selection)


def select_in_memory(spec: ModelSpec, purpose: str) -> Selection:
    """The variables on their complete rows, with no coding: all that a test such as t_test needs."""
    if spec.source.partitioned is not None:
        raise needs_memory(purpose)
    return select_rows(spec, Memory())


def new_rows(rows: Rows, data: Any) -> Rows:
    """New data, coded as the fitted rows were. It needs no response, and its incomplete rows come back as NaN."""
    if rows.spec.row_arguments.get("offset") == Name("(offset)"):
        raise AncovaError("The offset was given as an array, so new data has none. Put offset(...) in the formula.")
    spec = _predictor_spec(rows, rows.spec.source.for_new_data(data), "offset")
    if spec.source.partitioned is None:
        return _coded_like(rows, spec)
    return PartitionedRows(spec, replace(rows.memory.for_new_data(), is_partial=True)).with_design(rows.design)


def rows_of_own_data(frame: ModelFrame) -> ModelFrame:
    """Like `new_rows` on the fit's own data and subset, so that rows with a missing response are among them."""
    return _coded_like(frame, _predictor_spec(frame, frame.spec.source, "subset", "offset"))


def grid_rows(
    rows: Rows, columns: Mapping[str, Column], n: int, stand_ins: Mapping[str, Column] | None = None
) -> ModelFrame:
    """Like `new_rows`, from R values for each of `rows.raw_names()`. It skips pandas, and so suits reference grids.

    `stand_ins` take the place of some of the formula's variables, by label.
    """
    source = rows.spec.source.for_new_data(None, columns)
    source.index = pd.RangeIndex(n)
    return _coded_like(rows, _predictor_spec(rows, source, "offset"), stand_ins)


def evaluated_at(rows: Rows, node: Expression, columns: Mapping[str, Column]) -> Value:
    """An expression on made-up columns, with what the formula learned from the data."""
    return Evaluator(rows.spec.source.for_new_data(None, columns), rows.memory.for_new_data(), deparse(node))(node)


def _coded_like(rows: Rows, spec: ModelSpec, stand_ins: Mapping[str, Column] | None = None) -> ModelFrame:
    memory = rows.memory.for_new_data()
    selection = select_rows(spec, memory)
    if stand_ins and selection.positions is None:
        selection = replace(selection, variables={**selection.variables, **stand_ins})
    return ModelFrame(spec, memory, rows.design, selection)


def _predictor_spec(rows: Rows, source: Source, *row_arguments: str) -> ModelSpec:
    formula = replace(rows.spec.formula, response=None, variables=rows.spec.formula.used_variables)
    kept = {name: node for name, node in rows.spec.row_arguments.items() if name in row_arguments}
    return replace(rows.spec, formula=formula, source=source, na_action="na.exclude", row_arguments=kept)
