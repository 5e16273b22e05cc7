"""Evaluate a model's variables on all rows, and choose the rows that it uses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.evaluation import Evaluator
from ancova.design.functions.arithmetic import NUMPY_SPELLINGS
from ancova.design.memory import Memory
from ancova.design.operators import positions_from_one
from ancova.design.spec import ModelSpec
from ancova.design.values import (
    Column,
    Factor,
    Logical,
    Value,
    array_of,
    as_numeric,
    is_missing,
    kind_of,
    logical_factor,
    row_count,
    take,
)
from ancova.formula.bars import refuse_bars
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Expression, children, is_call_to
from ancova.numerics.factored import Array

SMALLEST, LARGEST = 1e-145, 1e145
RESTRICTED = {"log", "log2", "log10", "log1p", "sqrt", "asin", "acos", "acosh", "atanh", "qlogis", "qnorm", "cut"}
RESTRICTED |= {spelling for spelling, name in NUMPY_SPELLINGS.items() if name in RESTRICTED}
OUTSIDE_DOMAIN = "NaNs produced", "Use another transformation"
OUTSIDE_BREAKS = "values outside the breaks", "Widen the breaks, as with Inf or include.lowest = TRUE"
CHOOSING = ("ifelse", "np.where")  # with these, the user says which rows are missing


@dataclass(frozen=True, eq=False)
class Selection:
    """The complete rows of a model's variables, in which logical predictors have become factors.

    `chosen` are the positions in the data that the subset asks for, and `positions` the complete ones among them.
    None stands for all rows. `missing_in` names the variables that cost rows.
    """

    n: int
    variables: dict[str, Column]
    n_missing: int
    missing_in: tuple[str, ...]
    response: Column | None = None
    weights: Array | None = None
    offset: Array | None = None
    chosen: Array | None = None
    positions: Array | None = None
    is_complete: Array | None = None


def select_rows(spec: ModelSpec, memory: Memory) -> Selection:
    formula, source = spec.formula, spec.source
    refuse_bars(formula.barred_variables)
    evaluate = Evaluator(source, memory, formula.text)
    values: dict[str, Any] = {label: evaluate(node) for label, node in formula.parts.items()}
    for name, node in spec.row_arguments.items():
        values[f"{name}="] = Evaluator(source, memory, deparse(node))(node)
    subset = values.pop("subset=", None)
    if memory.is_partial and not isinstance(subset, Logical | None):
        raise AncovaError('A Dask frame has no row numbers, so subset must be a condition such as "age > 30".')
    n = _common_length(values, spec)
    chosen, gaps = (None, {}) if subset is None else _chosen_rows(subset, n)
    if chosen is not None:
        values, n = {label: take(value, chosen) for label, value in values.items()}, len(chosen)
    doubtful = [label for label, value in values.items() if not _is_ordinary(value)]
    gaps = {label: missing for label in doubtful if (missing := is_missing(values[label])).any()} | gaps
    positions, is_complete, n_chosen = chosen, None, n
    if gaps:
        if spec.na_action == "na.fail":
            raise AncovaError(f"There are missing values in {listing(gaps)}, and na_action is 'na.fail'.")
        if not memory.is_new_data:
            _refuse_undefined(gaps, spec, evaluate, chosen)
        is_complete = ~np.logical_or.reduce(list(gaps.values()))
        kept = np.flatnonzero(is_complete)
        values, n = {label: take(value, kept) for label, value in values.items()}, len(kept)
        positions = kept if chosen is None else chosen[kept]
    for label in doubtful:
        _refuse_extreme(label, values[label], spec, positions)
    variables = {label: _as_predictor(values[label]) for label in formula.variables}
    response = None if formula.response is None else next(iter(values.values()))
    weights = _checked_weights(values["weights="]) if "weights=" in values else None
    offsets = [_numbers(label, values[label]) for label in (*formula.offsets, "offset=") if label in values]
    offset = sum(offsets[1:], offsets[0]) if offsets else None
    return Selection(n, variables, n_chosen - n, tuple(gaps), response, weights, offset, chosen, positions, is_complete)


def _common_length(values: dict[str, Any], spec: ModelSpec) -> int:
    """The count of rows in the data, which every variable must have."""
    index = spec.source.index
    n = None if index is None else len(index)
    for label, value in values.items():
        rows = row_count(value)
        n = rows if n is None else n
        if rows is None or rows != n:
            found = "is a single value" if rows is None else f"has {rows} values"
            raise AncovaError(
                f"Variable lengths differ: {label} {found}, but one is needed for each of {n or 'the'} rows."
                + (" To fit some rows only, use subset=." if "[" in label else "")
            )
    if n is None:
        raise AncovaError("The model has no variables and no data, so it has no rows.")
    return n


def _chosen_rows(subset: Value, n: int) -> tuple[Array, dict[str, Array]]:
    """Positions, and as a gap those of them that a logical subset could not decide on; R counts them as missing."""
    if isinstance(subset, Logical):
        if subset.values.shape not in ((), (n,)):
            raise AncovaError(f"subset has {subset.values.size} values, but the data has {n} rows.")
        truth = np.broadcast_to(subset.values, n)
        chosen = np.flatnonzero(truth != 0)
        return chosen, {"subset=": unknown} if (unknown := np.isnan(truth[chosen])).any() else {}
    return positions_from_one(_numbers("subset=", subset), n, "subset, unless true or false for each row,"), {}


def _is_ordinary(value: Column) -> bool:
    """One quick pass that clears nearly every variable: nothing is missing, infinite, or of an extreme size."""
    if isinstance(value, Factor):
        return not value.codes.size or value.codes.item(value.codes.argmin()) >= 0
    numbers = array_of(value).ravel("K")
    # BLAS would wake its threads for this sum, and wait long for them where other processes are busy.
    return numbers.dtype.kind != "f" or SMALLEST**2 < np.einsum("i,i", numbers, numbers) < LARGEST**2


def _refuse_undefined(gaps: dict[str, Array], spec: ModelSpec, evaluate: Evaluator, chosen: Array | None) -> None:
    """A row must not be lost just because a function has no value there, as log() has none below zero."""
    causes, nodes, is_lost_anyway = [], spec.expressions, np.asarray(False)
    for label, lost in gaps.items():
        n = len(lost) if spec.source.index is None else len(spec.source.index)
        for part, is_undefined in () if label == "subset=" else _undefined_parts(nodes[label], evaluate, n):
            causes.append((part, is_cause := lost & take(is_undefined, chosen)))
            lost = lost & ~is_cause
        is_lost_anyway = is_lost_anyway | lost
    for part, is_cause in causes:
        if (is_cause & ~is_lost_anyway).any():
            cause, remedy = OUTSIDE_BREAKS if is_call_to(part, "cut") else OUTSIDE_DOMAIN
            raise AncovaError(
                f"{deparse(part)} is not defined in some rows ({cause}), which would be lost. "
                f"{remedy}, or leave those rows out with subset=."
            )


def _undefined_parts(node: Expression, evaluate: Evaluator, n: int) -> Iterator[tuple[Expression, Array]]:
    """Each part that may lack a value where its arguments have one, and the rows in which it does."""
    if is_call_to(node, *CHOOSING):
        return
    for child in children(node):
        yield from _undefined_parts(child, evaluate, n)
    if is_call_to(node, *RESTRICTED) or (isinstance(node, Chain) and node.operators[0] == "^"):
        values: list[Any] = [evaluate(part) for part in (node, *children(node))]
        missing = [is_missing(value) for value in values if row_count(value) == n]
        if row_count(values[0]) == n:
            yield node, missing[0] & ~np.any(missing[1:], axis=0)


def _refuse_extreme(label: str, value: Column, spec: ModelSpec, positions: Array | None) -> None:
    if _is_ordinary(value):
        return
    size = np.abs(array_of(value)).max(initial=0)
    if size == np.inf:
        row = int(np.nonzero(np.isinf(array_of(value)))[0][0])
        row = row if positions is None else int(positions[row])
        name = row if spec.source.index is None else spec.source.index[row]
        raise AncovaError(
            f"There are infinite values (Inf) in {label}, first in row {name}. Drop those rows, or recode them."
        )
    if size > LARGEST or 0 < size < SMALLEST:
        raise AncovaError(
            f"The values of {label} are too {'large' if size > 1 else 'small'} to square in double precision "
            f"({size:.0e}; the limits are {SMALLEST:.0e} and {LARGEST:.0e}). Rescale them."
        )


def _numbers(label: str, value: Value) -> Array:
    if isinstance(value, Factor | str):
        raise AncovaError(f"{label} must be numeric, but it is {kind_of(value)}.")
    return as_numeric(value)


def _checked_weights(value: Column) -> Array:
    weights = _numbers("weights=", value)
    if weights.size and weights.min() < 0:
        raise AncovaError(f"weights must not be negative, but the lowest is {weights.min():g}.")
    return weights


def _as_predictor(value: Column) -> Column:
    return logical_factor(value) if isinstance(value, Logical) else value
