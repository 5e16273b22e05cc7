"""Formula functions that make or rearrange factors."""

import functools
import itertools
import math
from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design import leveling
from ancova.design.columns import text_factor
from ancova.design.functions.context import Context, Function
from ancova.design.operators import same_length
from ancova.design.values import (
    MAX_LEVELS,
    Factor,
    Logical,
    Value,
    as_count,
    as_flag,
    as_label,
    as_labels,
    as_numeric,
    code_type,
    is_missing,
)
from ancova.numerics.factored import Array

NA = Logical(np.asarray(np.nan))


def as_factor(context: Context, x: Value, tag: object = None) -> Factor:
    return leveling.to_factor(x, context.memory, (context.call, tag))


def _factor(
    context: Context, x: Value, levels: Value = None, labels: Value = None, exclude: Value = NA, ordered: Value = None
) -> Value:
    factor = as_factor(context, x)
    excluded = [] if exclude is None else as_labels(exclude)
    if leveling.MISSING_LEVEL not in excluded and _has_missing(context, factor if levels is None else levels):
        factor = leveling.with_missing_level(factor)
    if levels is None:
        # On new data a label that the fit never saw must survive, to be refused by name.
        used = context.memory.conform((context.call, "used"), factor.with_levels(factor.used_levels()))
        kept = set(used.levels)
        wanted = [level for level in factor.levels if level in kept]
    else:
        wanted = as_labels(levels)
    return leveling.declare(
        factor,
        [level for level in wanted if exclude is NA or level not in excluded],
        None if labels is None else as_labels(labels),
        None if ordered is None else as_flag(ordered),
    )


def _has_missing(context: Context, x: Value) -> bool:
    """Whether the fitted data has a missing value here, or else the rows at hand."""
    if isinstance(x, str | None):
        return False
    missing = is_missing(x)
    return bool(context.moments(missing.astype(float), "missing").high > 0 or missing.any())


def _add_na(context: Context, x: Value, ifany: Value = None) -> Value:
    factor = as_factor(context, x)
    return leveling.with_missing_level(factor) if not as_flag(ifany) or _has_missing(context, factor) else factor


def _ordered(context: Context, x: Value, levels: Value = None, labels: Value = None, exclude: Value = NA) -> Value:
    return _factor(context, x, levels, labels, exclude, np.asarray(1.0))


def _as_character(context: Context, x: Value) -> Value:
    factor = as_factor(context, x)
    return text_factor(factor.codes, list(factor.levels))


def _relevel(_: Context, x: Value, ref: Value) -> Value:
    if not isinstance(x, Factor):
        raise AncovaError("relevel() takes a factor; wrap the variable in factor()")
    return leveling.relevel(x, as_label(ref) if isinstance(ref, str | Factor) else as_count(ref, "ref", 1, MAX_LEVELS))


def _fct_infreq(context: Context, f: Value) -> Value:
    factor = as_factor(context, f)
    order = context.memory.recall(context.call, lambda: leveling.by_frequency(factor).levels)
    return leveling.move_to_front(factor, order)


def crossed(factors: list[Factor], separator: str) -> Factor:
    """Every combination of levels, the first factor varying fastest."""
    if not factors:
        raise AncovaError("at least one factor is needed")
    sizes = [len(factor.levels) for factor in factors]
    if math.prod(sizes) > MAX_LEVELS:
        raise AncovaError(f"there would be more than {MAX_LEVELS:,} combinations of levels, which is the limit")
    columns = np.broadcast_arrays(*same_length(*(factor.codes for factor in factors)))
    codes = sum(column.astype(np.int64) * math.prod(sizes[:position]) for position, column in enumerate(columns))
    codes = np.where(functools.reduce(np.minimum, columns) < 0, -1, codes)
    levels = [separator.join(parts[::-1]) for parts in itertools.product(*(f.levels for f in reversed(factors)))]
    if len(set(levels)) < len(levels):
        raise AncovaError(f"two combinations of levels get the same name; choose another sep than '{separator}'")
    return Factor(codes.astype(code_type(len(levels))), tuple(levels))


def _interaction(context: Context, *parts: Value, drop: Value = None, sep: Value = ".") -> Value:
    factor = crossed([as_factor(context, part, position) for position, part in enumerate(parts)], as_label(sep))
    return _factor(context, factor) if as_flag(drop) else factor


def _paste(context: Context, *parts: Value, sep: Value = " ") -> Value:
    return _as_character(context, _interaction(context, *parts, sep=sep))


def _cut(
    context: Context,
    x: Value,
    breaks: Value,
    labels: Value = None,
    include_lowest: Value = None,
    right: Value = None,
    dig_lab: Value = None,
    ordered_result: Value = None,
) -> Value:
    numbers = as_numeric(x)
    edges = _breaks(context, numbers, breaks)
    is_right = as_flag(right, True)
    closes_end = as_flag(include_lowest)
    codes = np.searchsorted(edges, numbers, side="left" if is_right else "right") - 1
    if closes_end:
        codes = np.where(numbers == edges[0 if is_right else -1], 0 if is_right else len(edges) - 2, codes)
    codes = np.where(codes < len(edges) - 1, codes, -1)
    if labels is not None and as_labels(labels) == ["FALSE"]:
        return np.where(codes < 0, np.nan, codes + 1)
    digits = 3 if dig_lab is None else as_count(dig_lab, "dig.lab", 1, 22)
    factor = Factor(codes, _interval_names(edges, digits, is_right, closes_end))
    return leveling.declare(factor, None, None if labels is None else as_labels(labels), as_flag(ordered_result))


def _breaks(context: Context, x: Array, breaks: Value) -> Array:
    edges = np.sort(as_numeric(breaks).ravel())
    if edges.size == 1:
        moments = context.moments(x)
        span = (moments.high - moments.low) or abs(moments.low) or 1.0
        low, high = moments.low - span / 1000, moments.high + span / 1000
        inner = (moments.low, moments.high) if moments.high > moments.low else (low, high)
        edges = np.linspace(*inner, as_count(breaks, "the number of intervals", 2, MAX_LEVELS) + 1)
        edges[[0, -1]] = low, high
    if edges.size < 2 or not (edges[1:] > edges[:-1]).all():
        raise AncovaError("the breaks must be distinct numbers")
    return edges


def _interval_names(edges: Array, least_digits: int, is_right: bool, closes_end: bool) -> tuple[str, ...]:
    for digits in range(least_digits, max(12, least_digits) + 1):
        texts = [{"inf": " Inf", "-inf": "-Inf"}.get(text, text) for text in (f"{e + 0:.{digits}g}" for e in edges)]
        if len(set(texts)) == len(texts):
            break
    else:
        return tuple(f"Range_{number}" for number in range(1, len(edges)))
    names = [f"({low},{high}]" if is_right else f"[{low},{high})" for low, high in itertools.pairwise(texts)]
    if closes_end and is_right:
        names[0] = "[" + names[0][1:]
    elif closes_end:
        names[-1] = names[-1][:-1] + "]"
    return tuple(names)


FUNCTIONS: dict[str, Function] = {
    "factor": _factor,
    "as.factor": lambda context, x: replace(as_factor(context, x), is_text=False, is_logical=False),
    "addNA": _add_na,
    "ordered": _ordered,
    "as.ordered": lambda context, x: _ordered(context, x),
    "droplevels": lambda context, x: _factor(context, x),
    "as.character": _as_character,
    "relevel": _relevel,
    "fct_relevel": lambda context, f, *levels: leveling.move_to_front(
        as_factor(context, f), [label for level in levels for label in as_labels(level)]
    ),
    "fct_rev": lambda context, f: leveling.reverse(as_factor(context, f)),
    "fct_infreq": _fct_infreq,
    "interaction": _interaction,
    "paste": _paste,
    "paste0": lambda context, *parts: _paste(context, *parts, sep=""),
    "cut": _cut,
}
