"""Calling a function from a formula: one of the fixed table, or one of the user's own."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import numpy as np

from ancova.core.arguments import with_full_names
from ancova.core.errors import AncovaError
from ancova.design.columns import to_pandas, to_value
from ancova.design.equality import entries, same_entries
from ancova.design.functions.context import Context, Function, Numbers
from ancova.design.leveling import to_factor
from ancova.design.values import (
    Column,
    Factor,
    Held,
    Value,
    array_of,
    as_count,
    as_flag,
    as_label,
    as_labels,
    as_number,
    as_numeric,
    as_vector,
    row_count,
)

Arguments = Mapping[int | str, Value]
"""By position or by name."""

CONVERSIONS: dict[Any, Callable[[Value], Any]] = {bool: as_flag, float: as_number, str: as_label, list[str]: as_labels}
CONVERSIONS |= {Column: as_vector, np.ndarray: as_numeric, Numbers: lambda value: np.atleast_1d(as_numeric(value))}

_signature = functools.cache(inspect.signature)


def call_ours(function: Function, context: Context, positional: list[Value], named: dict[str, Value]) -> Value:
    """Match the arguments as R does: named ones first, which may be shortened, and then the rest in order."""
    signature = _signature(function)
    first = [context] if "context" in signature.parameters else []
    parameters = list(signature.parameters.values())[len(first) :]
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    named = with_full_names(named, names)
    if named and not any(p.kind == p.VAR_POSITIONAL for p in parameters):
        free = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD and p.name not in named]
        named, positional = {**dict(zip(free, positional)), **named}, positional[len(free) :]
    try:
        call = signature.bind(*first, *positional, **named)
    except TypeError as mismatch:
        raise AncovaError(f"{mismatch}. It takes: {', '.join(n.strip('_') for n in names).replace('_', '.')}") from None
    for name, value in call.arguments.items():
        convert = functools.partial(_converted, context, signature.parameters[name])
        call.arguments[name] = list(map(convert, value, range(len(value)))) if type(value) is tuple else convert(value)
    return function(*call.args, **call.kwargs)


def _converted(context: Context, parameter: inspect.Parameter, value: Value, position: int = 0) -> Any:
    """An argument as its annotation asks. `position` counts among those that one starred parameter takes."""
    kind = parameter.annotation
    if value is None and kind != Value and parameter.default is not parameter.empty:
        return parameter.default
    if get_args(kind)[1:] == (NoneType,):
        kind = get_args(kind)[0]
    if kind in CONVERSIONS:
        return CONVERSIONS[kind](value)
    if get_origin(kind) is Annotated:
        return as_count(value, parameter.name.replace("_", "."), *kind.__metadata__)
    return to_factor(value, context.memory, (context.call, parameter.name, position)) if kind is Factor else value


def call_theirs(function: Callable[..., Any], context: Context, arguments: Arguments) -> Held:
    """Nothing says that a user's function works row by row, so on new rows it must show that it does."""
    context.memory.require_whole()
    fitted, result = context.memory.recall((context.call, "own"), lambda: (arguments, _run(function, arguments)))
    others = {} if fitted is arguments else arguments
    changed = [key for key, value in others.items() if not same_entries(entries(fitted[key]), entries(value))]
    n = row_count(result)
    if not changed or all(row_count(fitted[key]) != n for key in changed):
        return result  # the fitted rows again, or a summary of them such as a mean
    alone = _run(function, arguments)
    together = _run(function, {**arguments, **{key: _joined(fitted[key], arguments[key]) for key in changed}})
    apart = [entries(result), entries(alone)]
    if apart[0].shape[1:] != apart[1].shape[1:] or not _close(entries(together), np.concatenate(apart)):
        raise AncovaError(
            "your function's value for a row depends on the other rows, so it cannot be had for new data. "
            "Make it a column before fitting, or use scale(), mean() and the like, which keep what they learn"
        )
    return alone


def _close(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape or object in (first.dtype, second.dtype):
        return same_entries(first, second)
    size = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=1e-10 * size, equal_nan=True)


def _joined(fitted: Any, new: Any) -> Value:
    """The fitted rows, and then the new ones."""
    if isinstance(fitted, Factor):
        levels = tuple(dict.fromkeys((*fitted.levels, *new.levels)))
        return replace(fitted, codes=np.append(fitted.codes, new.with_levels(levels).codes), levels=levels)
    rows = np.concatenate([array_of(fitted), entries(new)])
    return rows if isinstance(fitted, np.ndarray) else replace(fitted, values=rows)


def _run(function: Callable[..., Any], arguments: Arguments) -> Held:
    positional = [_for_user(value) for key, value in arguments.items() if isinstance(key, int)]
    named = {key: _for_user(value) for key, value in arguments.items() if isinstance(key, str)}
    try:
        result = function(*positional, **named)
    except Exception as error:
        raise AncovaError(f"your function raised {type(error).__name__}: {error}") from error
    value = to_value(result)
    return value.copy() if isinstance(value, np.ndarray) else value  # it may be an array that the user holds


def _for_user(value: Value) -> Any:
    """Copies, so that a function which writes to its argument harms neither the data nor the fit."""
    if value is None or isinstance(value, str):
        return value
    converted = to_pandas(value)
    if converted.ndim:
        return converted.astype(np.float64) if getattr(converted.dtype, "kind", "") == "i" else converted.copy()
    number = converted.item()
    return int(number) if isinstance(number, float) and number.is_integer() else number
