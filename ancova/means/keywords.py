"""Checks of the arguments that the emmeans family hands from one function to the next, as R does through `...`."""

import re
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ancova.core.arguments import as_items, with_full_names
from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, ArgumentError, suggestion, unknown
from ancova.numerics.factored import Array


def sort_keywords(given: Mapping[str, Any], *kinds: Collection[str]) -> list[dict[str, Any]]:
    """Deal keyword arguments out to the first kind that has their name. As in R, a name may be shortened."""
    dealt: list[dict[str, Any]] = [{} for _ in kinds]
    if isinstance(given.get("options"), Mapping):  # R's other way to give the same arguments
        given = {**given["options"], **{name: value for name, value in given.items() if name != "options"}}
    owners = {name: share for share, kind in reversed(list(zip(dealt, kinds))) for name in kind}
    for keyword, value in with_full_names(given, owners).items():
        if keyword not in owners:
            advice = suggestion(keyword, owners)
            raise ArgumentError(
                f"{called_function()}(): the argument '{keyword}' is unknown or not supported. "
                f"Besides those in its signature, it takes: {', '.join(sorted(owners))}. {advice}".rstrip()
            )
        owners[keyword][keyword] = value
    return dealt


def as_names(argument: str, value: Any, valid: Collection[str] | None = None) -> tuple[str, ...]:
    """One name or several, without repeats."""
    names = as_items(value)
    for name in names:
        if not isinstance(name, str):
            raise AncovaError(f"{argument} takes names of variables, not {name!r}.")
        if valid is not None and name not in valid:
            raise unknown(f"variable in {argument}", name, valid)
    return tuple(dict.fromkeys(names))


def as_numbers(argument: str, value: Any) -> Array:
    """One finite number or several."""
    items = as_items(value)
    if not items or not all(isinstance(item, Real) and np.isfinite(float(item)) for item in items):
        raise AncovaError(f"{argument} must be one or more finite numbers, not {value!r}.")
    return np.array(items, dtype=np.float64)


def recycled(argument: str, value: Any, count: int) -> Array:
    """Numbers repeated to `count`, which must be a multiple of their own."""
    numbers = as_numbers(argument, value)
    if count % len(numbers):
        raise AncovaError(f"{argument} has {len(numbers)} values, but there are {count} estimates. Give 1 or {count}.")
    return np.resize(numbers, count)


def as_pattern(parens: Any) -> tuple[re.Pattern[str], str, str] | None:
    """R's `parens`: which labels to enclose, and optionally in what."""
    parts = as_items(parens)
    if not parts:
        return None
    try:
        left, right = parts[1:] or "()"
        return re.compile(parts[0]), str(left), str(right)
    except (re.error, TypeError, ValueError):
        raise AncovaError(
            f"parens must be a regular expression, or a list of one and two brackets, not {parens!r}."
        ) from None
