"""The user's side of a call: the variables that R would find in the calling environment."""

import contextlib
import sys
import threading
import weakref
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

_confined = threading.local()
_latest = threading.local()


def _is_ours(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__") or ""
    # A doctest runs under the name of its module, but is a user's code.
    return module.startswith("ancova.") and not frame.f_code.co_filename.startswith("<doctest")


def _first_outside_frame() -> tuple[FrameType, int]:
    frame, depth = sys._getframe(2), 1
    while frame.f_back and _is_ours(frame):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def depth_of_caller() -> int:
    """The `stacklevel` at which the user's code stands, seen from the function that calls this one."""
    return _first_outside_frame()[1]


def caller_variables() -> Mapping[str, Any]:
    """The user's local and global variables, without builtins."""
    return ChainMap(*_scopes(_first_outside_frame()[0]))


def _scopes(frame: FrameType) -> list[Any]:
    if (variables := getattr(_confined, "variables", None)) is not None:
        return [variables]
    scopes = [frame.f_locals]
    # Before Python 3.12 a comprehension has a frame of its own, which hides the enclosing function's variables.
    while frame.f_code.co_name in ("<listcomp>", "<dictcomp>", "<setcomp>") and frame.f_back:
        frame = frame.f_back
        scopes.append(frame.f_locals)
    return [*scopes, frame.f_globals]


@contextlib.contextmanager
def only_variables(variables: Mapping[str, Any]) -> Iterator[None]:
    """Let formulas in this thread see these variables and no others, as text from the command line must."""
    previous, _confined.variables = getattr(_confined, "variables", None), variables
    try:
        yield
    finally:
        _confined.variables = previous


def name_of(value: object, must_be_mentioned: bool = False) -> str | None:
    """The user's own name for an object, which R would print in a call. Names in the calling code come first."""
    frame = _first_outside_frame()[0]
    scopes, code = _scopes(frame), frame.f_code
    mentioned = (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names)
    searches: list[tuple[Mapping[str, Any], Iterable[str]]] = [(scope, mentioned) for scope in scopes]
    for scope, names in searches + ([] if must_be_mentioned else [(scope, scope) for scope in scopes]):
        # Copied, as another thread may add a global meanwhile. Notebooks keep past outputs under "_" names.
        for name in tuple(names):
            if scope.get(name, scope) is value and not name.startswith(("_", ".", "@")):
                return name
    return None


def note_origin(value: T, function: Callable[..., Any], fit: object) -> T:
    """Remember that `function(fit)` gave this value, since R would print a test of it under that name."""
    _latest.origin = (weakref.ref(value), function, weakref.ref(fit))
    return value


def origin_of(value: object) -> str | None:
    """Such as "residuals(m)", for the latest value that was noted."""
    if not hasattr(_latest, "origin"):
        return None
    noted, function, fit = _latest.origin
    if noted() is not value or fit() is None or not (name := name_of(fit())):
        return None
    return f"{name_of(function, must_be_mentioned=True) or function.__name__}({name})"
