"""Checks of arguments that all public functions share."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import isfinite
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from ancova.core.errors import AncovaError, ArgumentError, suggestion, unknown

P = ParamSpec("P")
R = TypeVar("R")

OPTIONAL_FLAG = (bool | None, "bool | None")
KINDS: dict[Any, tuple[Any, str]] = {
    bool: (int | np.bool_, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    Mapping: (Mapping, "a dict"),
    Sequence: (list | tuple | range | np.ndarray, "a list"),
    NoneType: (NoneType, "None"),
}


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Make an unknown or missing argument an AncovaError that lists the arguments there are.

    So is a flag that is not one (the text "FALSE" is true), and any failure on an argument that belies its annotation.
    As in R, a name may be cut after its first word: `test=` for `test_statistic=`, `p_adj=` for `p_adjust_method=`.
    """
    hints = function.__annotations__.items()
    flags = {name: hint in OPTIONAL_FLAG for name, hint in hints if hint in (bool, "bool", *OPTIONAL_FLAG)}
    by_position = function.__code__.co_varnames[: function.__code__.co_argcount]

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for name, value in (*zip(by_position, args), *kwargs.items()) if flags else ():
            if name in flags and not (value is None and flags[name]):
                check_flag(name, value)
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError, AttributeError) as error:
            completed = _completed_keywords(function, args, kwargs)
            if completed.keys() == kwargs.keys():
                if not isinstance(error, AncovaError):
                    _refuse_wrong_types(function, dict(zip(by_position, args)) | kwargs)
                raise
        return checked(*args, **completed)

    return checked


def _refuse_wrong_types(function: Callable[..., Any], given: dict[str, Any]) -> None:
    try:
        hints = get_type_hints(function)
    except NameError:  # an annotation names an optional dependency
        return
    for name, value in given.items():
        hint = hints.get(name)
        parts = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
        if all((get_origin(part) or part) in KINDS for part in parts):
            classes, words = zip(*(KINDS[get_origin(part) or part] for part in parts))
            if not isinstance(value, classes):
                raise ArgumentError(f"{name} must be {' or '.join(words)}, not {type(value).__name__}.") from None


def _completed_keywords(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    signature = inspect.signature(function)
    names = [name for name in signature.parameters if name not in ("self", "fit")]
    completed = {}
    for keyword, value in kwargs.items():
        start = keyword if "_" in keyword else f"{keyword}_"  # weight= is more likely a slip than short for weights=
        longer = [name for name in names if name.startswith(start) and name not in kwargs]
        completed[longer[0] if len(longer) == 1 and keyword not in names else keyword] = value
    try:
        signature.bind(*args, **completed)
    except TypeError as mismatch:
        hints = "".join(suggestion(keyword, names) for keyword in completed if keyword not in names)
        raise ArgumentError(
            f"{function.__name__}(): {mismatch}. It takes: {', '.join(names)}. {hints}".rstrip()
        ) from None
    return completed


def match_choice(argument: str, value: object, choices: Iterable[str]) -> str:
    """Complete a possibly shortened choice, as R does: "conf" means "confidence"."""
    choices = list(choices)
    if isinstance(value, str):
        matches = [value] if value in choices else [choice for choice in choices if choice.startswith(value)]
        if len(matches) == 1:
            return matches[0]
    raise unknown(argument, value, choices)


def check_level(argument: str, value: object) -> float:
    """Return a confidence level or a probability that lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise AncovaError(f"{argument} must be a number between 0 and 1, such as 0.95, not {value!r}.")
    return float(value)


def check_flag(argument: str, value: object) -> bool:
    """Refuse what is neither True nor False, such as the string "FALSE"."""
    if not isinstance(value, int | np.bool_):
        raise AncovaError(f"{argument} must be True or False, not {value!r}.")
    return bool(value)


def check_number(argument: str, value: object) -> float:
    """Refuse what is not one finite number."""
    if not isinstance(value, Real) or not isfinite(value):
        raise AncovaError(f"{argument} must be a single number, not {value!r}.")
    return float(value)


def check_positive(argument: str, value: object, *, may_be_infinite: bool = False) -> float:
    """Refuse what is not one number above zero."""
    if not (isinstance(value, Real) and float(value) > 0 and (may_be_infinite or isfinite(value))):
        raise AncovaError(f"{argument} must be a number above zero, not {value!r}.")
    return float(value)


def check_count(argument: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Refuse what is not a whole number in this range. As in R, 3.0 is one."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else np.nan
    if not (number.is_integer() and low <= number and (high is None or number <= high)):
        span = f"from {low} up" if high is None else f"from {low} to {high}"
        raise AncovaError(f"{argument} must be a whole number {span}, not {value!r}.")
    return int(number)


def finite_numbers(value: Any) -> np.ndarray | None:
    """A number or an array of them as doubles of our own, or None if any is not a finite number."""
    try:
        numbers = np.array(value, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        return None
    return numbers if np.isfinite(numbers).all() else None


def as_items(value: Any) -> list[Any]:
    """R has no scalars: one value is a list of one, and None is an empty list."""
    if value is None:
        return []
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
