"""Checks of arguments that all public functions share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from numbers import Real
from typing import ParamSpec, TypeVar

from ancova.errors import AncovaError, ArgumentError, suggestion, unknown

P = ParamSpec("P")
R = TypeVar("R")


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Make an unknown or missing argument an AncovaError that lists the arguments there are."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except TypeError:
            signature = inspect.signature(function)
            try:
                signature.bind(*args, **kwargs)
            except TypeError as mismatch:
                names = [name for name in signature.parameters if name != "self"]
                hints = "".join(suggestion(name, names) for name in kwargs if name not in names)
                message = f"{function.__name__}(): {mismatch}. It takes: {', '.join(names)}. {hints}"
                raise ArgumentError(message.rstrip()) from None
            raise

    return checked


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
