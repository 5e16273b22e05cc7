"""Checks of arguments that all public functions share."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from inspect import Parameter
from math import isfinite
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, ArgumentError, listing, suggestion, unknown

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])

NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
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
    """Match a call's arguments as R does, and make any that does not fit the signature an AncovaError.

    A name may be shortened, except where the keywords are the user's own words: `f(x, /, **names)`.
    Unnamed arguments fill the places that named ones leave, as in `glm(formula, data, family=binomial)`.
    A flag must be one, since the text "FALSE" is true.
    """
    signature = inspect.signature(function)
    kinds = {name: parameter.kind for name, parameter in signature.parameters.items()}
    names = [name for name, kind in kinds.items() if kind in NAMED and name != "self"]
    by_position = [name for name, kind in kinds.items() if kind <= Parameter.POSITIONAL_OR_KEYWORD]
    takes_any_word = {Parameter.POSITIONAL_ONLY, Parameter.VAR_KEYWORD} <= set(kinds.values())
    hints = function.__annotations__.items()
    flags = {name: hint in OPTIONAL_FLAG for name, hint in hints if hint in (bool, "bool", *OPTIONAL_FLAG)}

    def matched(args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        taken = by_position[: len(args)]
        keywords = with_full_names(with_full_names(keywords, names, taken), names)
        unnamed = [name for name in by_position if name not in keywords]
        if keywords.keys() & taken and len(args) <= len(unnamed) and set(by_position) <= {*names, "self"}:
            return (), dict(zip(unnamed, args)) | keywords
        return args, keywords

    @functools.wraps(function)
    def checked(*args: Any, **keywords: Any) -> R:
        if keywords and not takes_any_word:
            args, keywords = matched(args, keywords)
        for name, value in (*zip(by_position, args), *keywords.items()):
            if name in flags and not (value is None and flags[name]):
                check_flag(name, value)
        try:
            return function(*args, **keywords)
        except (TypeError, ValueError, AttributeError) as error:
            if not isinstance(error, AncovaError):
                _refuse_mismatch(signature, args, keywords, names)
                _refuse_wrong_types(function, dict(zip(by_position, args)) | keywords)
            raise

    return _named(checked, function.__name__)


def synonym(name: str, function: Function) -> Function:
    """The same function under a second public name, which its refusals then show."""
    other = functools.wraps(function)(lambda *args, **keywords: function(*args, **keywords))
    other.__name__ = other.__qualname__ = name
    return _named(other, name)


def _named(wrapper: Any, name: str) -> Any:
    """Tracebacks and `called_function` read the name from the code."""
    wrapper.__code__ = wrapper.__code__.replace(co_name=name)
    return wrapper


def with_full_names(keywords: Mapping[str, T], names: Collection[str], taken: Collection[str] = ()) -> dict[str, T]:
    """Complete each keyword that begins just one of the names not yet given. One that begins none stays as it is."""
    completed: dict[str, T] = {}
    for keyword, value in keywords.items():
        longer = [] if keyword in names else [name for name in names if name.startswith(keyword)]
        free = [name for name in longer if name not in (*taken, *keywords, *completed)]
        if "data" in longer:  # R has no data_name to make dat= ambiguous
            free = [name for name in free if name != "data_name"]
        if len(free) > 1:
            raise ArgumentError(f"{called_function()}(): '{keyword}' could be any of {listing(free)}. Write it out.")
        completed[free[0] if free else keyword] = value
    return completed


def _refuse_mismatch(
    signature: inspect.Signature, args: Sequence[object], keywords: Mapping[str, object], names: Sequence[str]
) -> None:
    try:
        signature.bind(*args, **keywords)
    except TypeError as mismatch:
        advice = "".join(suggestion(keyword, names) for keyword in keywords if keyword not in names)
        raise ArgumentError(
            f"{called_function()}(): {mismatch}. It takes: {', '.join(names)}. {advice}".rstrip()
        ) from None


def _refuse_wrong_types(function: Callable[..., Any], given: dict[str, Any]) -> None:
    """Explain a failure by an argument that belies its annotation, if there is one."""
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


def only_given(**arguments: Any) -> dict[str, Any]:
    """Those that are not None."""
    return {name: value for name, value in arguments.items() if value is not None}


def as_items(value: Any) -> list[Any]:
    """R has no scalars: one value is a list of one, and None is an empty list."""
    if value is None:
        return []
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
