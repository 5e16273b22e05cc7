"""Formula functions that work by position or by group: indexing, sequences, and summaries within groups."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, look_up
from ancova.design import leveling
from ancova.design.columns import text_factor
from ancova.design.functions.context import Context, Function
from ancova.design.functions.factors import as_factor, crossed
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
    as_flag,
    as_label,
    as_labels,
    as_number,
    as_numeric,
    is_missing,
    kind_of,
    logical,
    take,
)
from ancova.numerics.factored import Array

# What FUN= may name, and pandas' name for it.
GROUP_SUMMARIES = {name: name for name in ("mean", "median", "sum", "min", "max", "var")}
GROUP_SUMMARIES |= {"sd": "std", "length": "size"}


def _vector(x: Value) -> Column:
    if x is None or (isinstance(x, Matrix) and len(x.names) > 1):
        raise AncovaError(f"this needs a vector, but was given {kind_of(x)}")
    x = as_numeric(x) if isinstance(x, Matrix) else leveling.to_factor(x) if isinstance(x, str) else x
    return x if array_of(x).ndim else take(x, np.s_[..., None])  # type: ignore[arg-type]


def _size(x: Column) -> int:
    return len(array_of(x))


def in_fitted_order(context: Context, x: Value) -> Column:
    """Refuse new rows, for a function whose result depends on where in the data a row stands."""
    vector = _vector(x)
    fitted = context.memory.recall(context.call, lambda: array_of(vector))
    if not np.array_equal(fitted, array_of(vector), equal_nan=True):
        raise AncovaError("this depends on the order of the fitted rows. For new data, make it a column before fitting")
    return vector


def _elements(context: Context, x: Value, i: Value) -> Value:
    """x[i]. A single element, as in x - x[1], stays that of the fitted data."""
    vector, chooser = _vector(x), _vector(i)
    if isinstance(chooser, Logical):
        if _size(chooser) != _size(vector) or np.isnan(chooser.values).any():
            raise AncovaError("the condition in brackets must be TRUE or FALSE for each value")
        return take(vector, chooser.values != 0)
    if isinstance(chooser, Factor) and chooser.is_text:
        raise AncovaError("brackets take row numbers or a condition; for a column, write data$name")
    numbers = chooser.codes + 1 if isinstance(chooser, Factor) else as_numeric(chooser)

    def picked() -> Value:
        return take(vector, positions_from_one(numbers, _size(vector), "the index"))

    if context.memory.recall((context.call, "is single"), lambda: numbers.size == 1 and numbers[0] > 0):
        return context.memory.recall(context.call, picked)
    in_fitted_order(context, vector)
    return picked()


def _columns(_: Context, x: Value, j: Value) -> Value:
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


def _across_columns(is_mean: bool, _: Context, x: Value, na_rm: Value = None) -> Value:
    if not isinstance(x, Matrix):
        raise AncovaError(f"this needs a matrix, such as cbind(a, b), but was given {kind_of(x)}")
    counted = ~np.isnan(x.values) | (not as_flag(na_rm))
    sums = x.values.sum(axis=1, where=counted)
    return sums / counted.sum(axis=1) if is_mean else sums


def _complete_cases(_: Context, first: Value, *others: Value) -> Value:
    missing = [is_missing(x if isinstance(x, Matrix) else _vector(x)) for x in (first, *others)]
    return logical(~functools.reduce(np.logical_or, same_length(*missing)))


def _which(context: Context, x: Value) -> Value:
    if not isinstance(x, Logical):
        raise AncovaError(f"this needs a condition, but was given {kind_of(x)}")
    return np.flatnonzero(as_numeric(in_fitted_order(context, x)) == 1) + 1


def _which_extreme(find: Callable[[Array], np.intp], context: Context, x: Value) -> Value:
    def position() -> Array:
        numbers = as_numeric(x)
        if np.isnan(numbers).all():
            raise AncovaError("all values are missing")
        return np.asarray(find(numbers) + 1)

    return context.memory.recall(context.call, position)


def _seq(_: Context, from_: Value, to: Value, by: Value = None, length_out: Value = None) -> Value:
    if length_out is None:
        return sequence(as_number(from_), as_number(to), None if by is None else as_number(by))
    if by is not None:
        raise AncovaError("give by or length.out, not both")
    return np.linspace(as_number(from_), as_number(to), as_count(length_out, "length.out", 1, MAX_SEQUENCE))


def _rep(context: Context, x: Value, times: Value = None, *, each: Value = None) -> Value:
    vector = _vector(x)
    repeats = 1 if each is None else as_count(each, "each", 1, MAX_SEQUENCE)
    counts = [1] if times is None else [as_count(n, "times", 0, MAX_SEQUENCE) for n in as_numeric(times).ravel()]
    size = _size(vector) * repeats
    if len(counts) not in (1, size) or max(size, sum(counts) * (size if len(counts) == 1 else 1)) > MAX_SEQUENCE:
        raise AncovaError(f"times must be one count, or one for each value, and give at most {MAX_SEQUENCE:,} values")
    context.memory.require_fitted_rows()
    positions = np.arange(_size(vector)).repeat(repeats)
    return take(vector, np.tile(positions, counts[0]) if len(counts) == 1 else positions.repeat(counts))


def _gl(context: Context, n: Value, k: Value, length: Value = None, labels: Value = None) -> Value:
    count, run = as_count(n, "n", 1, MAX_LEVELS), as_count(k, "k", 1, MAX_SEQUENCE)
    size = as_count(count * run if length is None else length, "length", 1, MAX_SEQUENCE)
    context.memory.require_fitted_rows()
    factor = Factor(np.arange(size) // run % count, tuple(map(str, range(1, count + 1))))
    return leveling.declare(factor, None, None if labels is None else as_labels(labels), False)


def _levels(_: Context, x: Value) -> Value:
    if not isinstance(x, Factor):
        raise AncovaError(f"this needs a factor, but was given {kind_of(x)}")
    return text_factor(np.arange(len(x.levels)), list(x.levels))


def _by_level(context: Context, x: Value, groups: Factor, summary: Value) -> Array:
    """A summary for each level, of the fitted data. As in R, one missing value makes its group's missing."""
    method = look_up("FUN", as_label(summary), GROUP_SUMMARIES)

    def summarize() -> pd.Series:
        numbers, codes = np.broadcast_arrays(*same_length(as_numeric(_vector(x)), groups.codes))
        values = pd.Series(numbers).groupby(codes).agg(method).astype(float)
        if method != "size":
            values[np.unique(codes[np.isnan(numbers)])] = np.nan
        return values.reindex(range(len(groups.levels))).set_axis(groups.levels)

    return context.memory.recall(context.call, summarize).reindex(groups.levels).to_numpy()


def _ave(context: Context, x: Value, first: Value, *others: Value, FUN: Value = "mean") -> Value:
    groups = crossed([as_factor(context, part, position) for position, part in enumerate((first, *others))], "\r")
    summaries = np.append(_by_level(context, x, groups, FUN), np.nan)[groups.codes]
    return np.where(groups.codes < 0, as_numeric(x), summaries)  # R leaves a row without a group as it is


def _reorder(context: Context, x: Value, X: Value, FUN: Value = "mean", *, decreasing: Value = None) -> Value:
    factor = as_factor(context, x, "levels")
    scores = _by_level(context, X, factor, FUN)
    order = np.argsort(-scores if as_flag(decreasing) else scores, kind="stable")
    return leveling.declare(factor, [factor.levels[code] for code in order])


def _as_vector(_: Context, x: Value) -> Value:
    return text_factor(x.codes, list(x.levels)) if isinstance(x, Factor) else _vector(x)


def _unclass(_: Context, x: Value) -> Value:
    is_coded = isinstance(x, Factor) and not x.is_text
    return np.where(x.codes < 0, np.nan, x.codes + 1.0) if is_coded else x  # type: ignore[union-attr]


FUNCTIONS: dict[str, Function] = {
    "[": _elements,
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
    "as.vector": _as_vector,
    "unclass": _unclass,
}
