"""Formula functions that work by position or by group: indexing, sequences, and summaries within groups."""

import functools
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, look_up
from ancova.design import leveling
from ancova.design.columns import numbered, text_factor
from ancova.design.functions.context import Context, Function, Numbers
from ancova.design.functions.factors import as_character, crossed
from ancova.design.leveling import Labels
from ancova.design.operators import MAX_SEQUENCE, positions_from_one, same_length, sequence
from ancova.design.values import (
    MAX_LEVELS,
    Column,
    Factor,
    Logical,
    Matrix,
    Value,
    array_of,
    as_count,
    as_labels,
    as_numeric,
    as_vector,
    is_missing,
    kind_of,
    logical,
    take,
)
from ancova.numerics.factored import Array

# What FUN= may name, and pandas' name for it.
GROUP_SUMMARIES = {name: name for name in ("mean", "median", "sum", "min", "max", "var")}
GROUP_SUMMARIES |= {"sd": "std", "length": "size"}

Count = Annotated[int, 1, MAX_SEQUENCE]


def _size(x: Column) -> int:
    return len(array_of(x))


def in_fitted_order(context: Context, x: Value) -> Column:
    """Refuse new rows, for a function whose result depends on where in the data a row stands."""
    vector = as_vector(x)
    fitted = context.memory.recall(context.call, lambda: array_of(vector))
    if not np.array_equal(fitted, array_of(vector), equal_nan=True):
        raise AncovaError("this depends on the order of the fitted rows. For new data, make it a column before fitting")
    return vector


def _elements(context: Context, x: Column, i: Column) -> Value:
    """x[i]. A single element, as in x - x[1], stays that of the fitted data."""
    if isinstance(i, Logical):
        if _size(i) != _size(x) or np.isnan(i.values).any():
            raise AncovaError("the condition in brackets must be TRUE or FALSE for each value")
        return take(x, i.values != 0)
    if isinstance(i, Factor) and i.is_text:
        raise AncovaError("brackets take row numbers or a condition; for a column, write data$name")
    numbers = i.codes + 1 if isinstance(i, Factor) else as_numeric(i)
    if context.memory.recall((context.call, "is single"), lambda: numbers.size == 1 and numbers[0] > 0):
        return context.memory.recall(context.call, lambda: take(x, positions_from_one(numbers, _size(x), "the index")))
    return take(in_fitted_order(context, x), positions_from_one(numbers, _size(x), "the index"))


def _columns(x: Value, j: Value) -> Value:
    """x[, j]."""
    if not isinstance(x, Matrix):
        raise AncovaError(f"only a matrix has columns, and this is {kind_of(x)}")
    chosen = column_positions(x.names, j)
    values = x.values[:, chosen]
    return values[:, 0] if len(chosen) == 1 else Matrix(values, tuple(x.names[column] for column in chosen))


def column_positions(names: Sequence[str], j: Value) -> list[int]:
    """The columns that x[, j] means: by name, or by number from 1."""
    if not isinstance(j, str | Factor):
        return positions_from_one(as_numeric(j), len(names), "the column").tolist()
    positions = {name: position for position, name in enumerate(names)}
    return [look_up("column", name, positions) for name in as_labels(j)]


def _across_columns(is_mean: bool, x: Value, na_rm: bool = False) -> Value:
    if not isinstance(x, Matrix):
        raise AncovaError(f"this needs a matrix, such as cbind(a, b), but was given {kind_of(x)}")
    counted = ~np.isnan(x.values) | (not na_rm)
    sums = x.values.sum(axis=1, where=counted)
    return sums / counted.sum(axis=1) if is_mean else sums


def _complete_cases(first: Value, *others: Value) -> Value:
    missing = [is_missing(x if isinstance(x, Matrix) else as_vector(x)) for x in (first, *others)]
    return logical(~functools.reduce(np.logical_or, same_length(*missing)))


def _which(context: Context, x: Value) -> Value:
    if not isinstance(x, Logical):
        raise AncovaError(f"this needs a condition, but was given {kind_of(x)}")
    return np.flatnonzero(as_numeric(in_fitted_order(context, x)) == 1) + 1


def _which_extreme(find: Callable[[Array], np.intp], context: Context, x: Array) -> Value:
    def position() -> Array:
        if np.isnan(x).all():
            raise AncovaError("all values are missing")
        return np.asarray(find(x) + 1)

    return context.memory.recall(context.call, position)


def _seq(from_: float, to: float, by: float | None = None, length_out: Count | None = None) -> Value:
    if by is not None and length_out is not None:
        raise AncovaError("give by or length.out, not both")
    return sequence(from_, to, by) if length_out is None else np.linspace(from_, to, length_out)


def _rep(context: Context, x: Column, times: Array | None = None, *, each: Count = 1) -> Value:
    counts = [1] if times is None else [as_count(n, "times", 0, MAX_SEQUENCE) for n in times.ravel()]
    size = _size(x) * each
    if len(counts) not in (1, size) or max(size, sum(counts) * (size if len(counts) == 1 else 1)) > MAX_SEQUENCE:
        raise AncovaError(f"times must be one count, or one for each value, and give at most {MAX_SEQUENCE:,} values")
    context.memory.require_fitted_rows()
    positions = np.arange(_size(x)).repeat(each)
    return take(x, np.tile(positions, counts[0]) if len(counts) == 1 else positions.repeat(counts))


def _gl(
    context: Context, n: Annotated[int, 1, MAX_LEVELS], k: Count, length: Count | None = None, labels: Labels = None
) -> Value:
    context.memory.require_fitted_rows()
    size = length or as_count(n * k, "length", 1, MAX_SEQUENCE)
    return leveling.declare(Factor(np.arange(size) // k % n, numbered(n)), None, labels)


def _levels(x: Value) -> Value:
    if not isinstance(x, Factor):
        raise AncovaError(f"this needs a factor, but was given {kind_of(x)}")
    return text_factor(np.arange(len(x.levels)), list(x.levels))


def _by_level(context: Context, x: Array, groups: Factor, summary: str) -> Array:
    """A summary for each level, of the fitted data. As in R, one missing value makes its group's missing."""
    method = look_up("FUN", summary, GROUP_SUMMARIES)

    def summarize() -> pd.Series:
        numbers, codes = np.broadcast_arrays(*same_length(x, groups.codes))
        values = pd.Series(numbers).groupby(codes).agg(method).astype(float)
        if method != "size":
            values[np.unique(codes[np.isnan(numbers)])] = np.nan
        return values.reindex(range(len(groups.levels))).set_axis(groups.levels)

    return context.memory.recall(context.call, summarize).reindex(groups.levels).to_numpy()


def _ave(context: Context, x: Numbers, first: Factor, *others: Factor, FUN: str = "mean") -> Value:
    groups = crossed("\r", first, *others)
    summaries = np.append(_by_level(context, x, groups, FUN), np.nan)[groups.codes]
    return np.where(groups.codes < 0, x, summaries)  # R leaves a row without a group as it is


def _reorder(context: Context, x: Factor, X: Numbers, FUN: str = "mean", *, decreasing: bool = False) -> Value:
    scores = _by_level(context, X, x, FUN)
    order = np.argsort(-scores if decreasing else scores, kind="stable")
    return leveling.declare(x, [x.levels[code] for code in order])


def _unclass(x: Value) -> Value:
    is_coded = isinstance(x, Factor) and not x.is_text
    return np.where(x.codes < 0, np.nan, x.codes + 1.0) if is_coded else x  # type: ignore[union-attr]


FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(("[", "[["), _elements),
    "[,": _columns,
    "rowMeans": functools.partial(_across_columns, True),
    "rowSums": functools.partial(_across_columns, False),
    "complete.cases": _complete_cases,
    "which": _which,
    "which.max": functools.partial(_which_extreme, np.nanargmax),
    "which.min": functools.partial(_which_extreme, np.nanargmin),
    "seq": _seq,
    "seq_along": lambda context, x: np.arange(1, _size(in_fitted_order(context, x)) + 1),
    "rep": _rep,
    "gl": _gl,
    "rev": lambda context, x: take(in_fitted_order(context, x), slice(None, None, -1)),
    "cumsum": lambda context, x: np.cumsum(as_numeric(in_fitted_order(context, x))),
    "levels": _levels,
    "ave": _ave,
    "reorder": _reorder,
    "as.vector": lambda x: as_character(x) if isinstance(x, Factor) else as_vector(x),
    "as.matrix": lambda x: as_character(x) if isinstance(x, Factor) else x,
    "unclass": _unclass,
}
