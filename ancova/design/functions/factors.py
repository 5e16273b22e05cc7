"""Formula functions that make or rearrange factors."""

import functools
import itertools
import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design import leveling
from ancova.design.columns import text_factor
from ancova.design.functions.context import Context, Function
from ancova.design.leveling import Labels
from ancova.design.memory import Moments
from ancova.design.operators import same_length
from ancova.design.values import (
    MAX_LEVELS,
    Factor,
    Logical,
    Value,
    as_count,
    as_label,
    as_labels,
    code_type,
    is_missing,
)
from ancova.numerics.factored import Array

NA = Logical(np.asarray(np.nan))


def _factor(
    context: Context,
    x: Factor,
    levels: Value = None,
    labels: Labels = None,
    exclude: Value = NA,
    ordered: bool | None = None,
) -> Factor:
    excluded = [] if exclude is None else as_labels(exclude)
    if leveling.MISSING_LEVEL not in excluded and _has_missing(context, x if levels is None else levels):
        x = leveling.with_missing_level(x)
    wanted = _used_levels(context, x) if levels is None else as_labels(levels)
    return leveling.declare(x, [level for level in wanted if exclude is NA or level not in excluded], labels, ordered)


def _used_levels(context: Context, x: Factor) -> list[str]:
    """On new data a label that the fit never saw must survive, to be refused by name."""
    used = set(context.memory.conform((context.call, "used"), x.with_levels(x.used_levels())).levels)
    return [level for level in x.levels if level in used]


def _droplevels(context: Context, x: Factor) -> Factor:
    return leveling.declare(x, _used_levels(context, x))


def _has_missing(context: Context, x: Value) -> bool:
    """Whether the fitted data has a missing value here, or else the rows at hand."""
    if isinstance(x, str | None):
        return False
    missing = is_missing(x)
    return bool(context.moments(missing.astype(float), "missing").high > 0 or missing.any())


def _add_na(context: Context, x: Factor, ifany: bool = False) -> Value:
    return leveling.with_missing_level(x) if not ifany or _has_missing(context, x) else x


def _as_factor(x: Factor) -> Value:
    return replace(x, is_text=False, is_logical=False)


def _as_ordered(context: Context, x: Factor) -> Value:
    return _factor(context, x, ordered=True)


def as_character(x: Factor) -> Factor:
    return text_factor(x.codes, list(x.levels))


def _relevel(x: Value, ref: Value) -> Value:
    if not isinstance(x, Factor):
        raise AncovaError("relevel() takes a factor; wrap the variable in factor()")
    return leveling.relevel(x, as_label(ref) if isinstance(ref, str | Factor) else as_count(ref, "ref", 1, MAX_LEVELS))


def _fct_relevel(f: Factor, *levels: list[str]) -> Value:
    return leveling.move_to_front(f, list(itertools.chain(*levels)))


def _fct_infreq(context: Context, f: Factor) -> Value:
    return leveling.move_to_front(f, context.memory.recall(context.call, lambda: leveling.by_frequency(f).levels))


def crossed(separator: str, *factors: Factor) -> Factor:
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


def _interaction(context: Context, *parts: Factor, drop: bool = False, sep: str = ".") -> Value:
    return _droplevels(context, crossed(sep, *parts)) if drop else crossed(sep, *parts)


def _paste(*parts: Factor, sep: str = " ") -> Value:
    return as_character(crossed(sep, *parts))


def _paste0(*parts: Factor) -> Value:
    return _paste(*parts, sep="")


def _cut(
    context: Context,
    x: Array,
    breaks: Array,
    labels: Labels = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: Annotated[int, 1, 22] = 3,
    ordered_result: bool = False,
) -> Value:
    edges = _equal_intervals(context.moments(x), breaks) if breaks.size == 1 else np.sort(breaks.ravel())
    if edges.size < 2 or not (edges[1:] > edges[:-1]).all():
        raise AncovaError("the breaks must be distinct numbers")
    codes = np.searchsorted(edges, x, side="left" if right else "right") - 1
    if include_lowest:
        codes = np.where(x == edges[0 if right else -1], 0 if right else len(edges) - 2, codes)
    codes = np.where(codes < len(edges) - 1, codes, -1)
    if labels == ["FALSE"]:
        return np.where(codes < 0, np.nan, codes + 1)
    factor = Factor(codes, _interval_names(edges, dig_lab, right, include_lowest))
    return leveling.declare(factor, None, labels, ordered_result)


def _equal_intervals(moments: Moments, count: Array) -> Array:
    span = (moments.high - moments.low) or abs(moments.low) or 1.0
    low, high = moments.low - span / 1000, moments.high + span / 1000
    inner = (moments.low, moments.high) if moments.high > moments.low else (low, high)
    edges = np.linspace(*inner, as_count(count, "the number of intervals", 2, MAX_LEVELS) + 1)
    return np.array([low, *edges[1:-1], high])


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
    "as.factor": _as_factor,
    "addNA": _add_na,
    "ordered": functools.partial(_factor, ordered=True),
    "as.ordered": _as_ordered,
    "droplevels": _droplevels,
    "as.character": as_character,
    "relevel": _relevel,
    "fct_relevel": _fct_relevel,
    "fct_rev": leveling.reverse,
    "fct_infreq": _fct_infreq,
    "interaction": _interaction,
    "paste": _paste,
    "paste0": _paste0,
    "cut": _cut,
}
