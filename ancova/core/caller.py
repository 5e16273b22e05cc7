"""The user's side of a call: the variables that R would find in the calling environment."""

import contextlib
import dis
import functools
import inspect
import itertools
import operator
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any, TypeVar

T = TypeVar("T")

# Packages whose frames may stand between the user's code and ours, as in `data.pipe(...)`, or among ours.
GO_BETWEENS = {"ancova", "pandas", "polars", "numpy", "scipy", "functools", "contextlib"}
# The value of a variable of an enclosing function that has returned, or runs in another thread.
OUT_OF_REACH = object()
LOADS_OF_VARIABLES = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF")

_confined: ContextVar[Mapping[str, Any] | None] = ContextVar("confined", default=None)


def _module(frame: FrameType) -> str:
    # A doctest runs under the name of its module, but is a user's code.
    return "" if frame.f_code.co_filename.startswith("<doctest") else frame.f_globals.get("__name__") or ""


def _frames_to_user() -> list[FrameType]:
    """From the function that calls this one, out to the user's code."""
    frames = [frame := sys._getframe(1)]
    while frame.f_back and _module(frame).partition(".")[0] in GO_BETWEENS:
        frames.append(frame := frame.f_back)
    return frames


def depth_of_caller() -> int:
    """The `stacklevel` at which the user's code stands, seen from the function that calls this one."""
    return len(_frames_to_user()) - 1


def called_function() -> str:
    """The name of the function or method that the user called, however deep the present one lies."""
    ours = [frame for frame in _frames_to_user() if _module(frame).startswith("ancova.")]
    return [frame for frame in ours if not _module(frame).startswith("ancova.cli")][-1].f_code.co_name


def caller_scopes() -> dict[str, Mapping[str, Any]]:
    """The user's variables, without builtins, by the name of each function or module, from the innermost outwards."""
    return _scopes(_frames_to_user()[-1])


def _scopes(frame: FrameType) -> dict[str, Mapping[str, Any]]:
    if (variables := _confined.get()) is not None:
        return {"": variables}
    code, module = frame.f_code, _module(frame)
    if (own := frame.f_locals) is frame.f_globals:
        return {module: own}
    functions = {code: own} | (_enclosing(frame) if "<" in code.co_qualname else {})
    named = {f"{module}:{code.co_qualname}:{code.co_firstlineno}": scope for code, scope in functions.items()}
    return named | {module: frame.f_globals}


def _enclosing(frame: FrameType) -> dict[CodeType, Mapping[str, Any]]:
    """A closure holds only the variables that its code names, and a formula is text. The rest are on the stack."""
    inner, outer = frame.f_code, frame.f_back
    scopes: dict[CodeType, Mapping[str, Any]] = {}
    while outer:
        is_function = outer.f_globals is frame.f_globals and outer.f_locals is not outer.f_globals
        if is_function and _holds(outer.f_code, inner):
            scopes.setdefault(outer.f_code, outer.f_locals)
        outer = outer.f_back
    for code in _definitions_round(inner, frame.f_globals):
        scopes.setdefault(code, dict.fromkeys((*code.co_varnames, *code.co_cellvars), OUT_OF_REACH))
    return dict(sorted(scopes.items(), key=lambda item: -len(item[0].co_qualname)))


def _definitions_round(inner: CodeType, module: Mapping[str, Any]) -> Iterator[CodeType]:
    first, *rest = inner.co_qualname.partition(".<locals>")[0].split(".")
    outermost: Any = module.get(first)
    for name in rest:
        outermost = getattr(outermost, name, None)
    candidates = [getattr(inspect.unwrap(outermost), "__code__", None)]
    while code := next((code for code in candidates if _holds(code, inner)), None):
        yield code
        candidates = list(code.co_consts)


def _holds(outer: object, inner: CodeType) -> bool:
    return isinstance(outer, CodeType) and any(part is inner or _holds(part, inner) for part in outer.co_consts)


@contextlib.contextmanager
def only_variables(variables: Mapping[str, Any]) -> Iterator[None]:
    """Let formulas in this thread see these variables and no others, as text from the command line must."""
    token = _confined.set(variables)
    try:
        yield
    finally:
        _confined.reset(token)


def name_of(value: object, must_be_mentioned: bool = False) -> str | None:
    """The user's own name for an object, which R would print in a call. Names in the calling code come first."""
    frame = _frames_to_user()[-1]
    scopes, code = _scopes(frame).values(), frame.f_code
    mentioned = (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names)
    names = [name for scope in scopes for name in mentioned if scope.get(name, OUT_OF_REACH) is value]
    for name in names if must_be_mentioned else itertools.chain(names, _all_names(value, scopes)):
        if not name.startswith(("_", ".", "@")):  # notebooks keep past outputs under "_" names
            return name
    return None


def _all_names(value: object, scopes: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for scope in map(dict, scopes):  # copied, as another thread may add a global meanwhile
        yield from itertools.compress(scope, map(operator.is_, scope.values(), itertools.repeat(value)))


def frames_passed(column: str) -> list[str]:
    """The `d` of each argument of the user's call that is written `d["x"]` or `d.x`, for the column x."""
    frame = _frames_to_user()[-1]
    return [owner for owner, name in _members_passed(frame.f_code, frame.f_lasti) if name == column]


@functools.lru_cache(maxsize=64)
def _members_passed(code: CodeType, call_offset: int) -> list[tuple[str, object]]:
    """From the compiled call, since a prompt keeps no source. Only its own load and one step cover such a `d`."""
    steps: list[Any] = [step for step in dis.get_instructions(code) if step.offset <= call_offset]
    inside = [step for step in steps if _covers(steps[-1], step) and not _covers(step, steps[-1])]
    working = [step for step in inside if step.opname not in ("BUILD_LIST", "BUILD_TUPLE", "EXTENDED_ARG")]
    return [
        (owner.argval, key.argval)
        for owner, key in itertools.pairwise(working)
        if owner.opname.startswith(LOADS_OF_VARIABLES) and key.opname in ("LOAD_CONST", "LOAD_ATTR")
        if sum(_covers(step, owner) for step in working) == 2 and isinstance(owner.argval, str)
    ]


def _covers(outer: Any, inner: Any) -> bool:
    if None in (*outer.positions, *inner.positions):
        return False
    (line, end_line, start, end), (first, last, left, right) = outer.positions, inner.positions
    return (line, start) <= (first, left) and (last, right) <= (end_line, end)


def labelled(values: T, function: str, fit: object) -> T:
    """Let a Series say that it is `function(fit)`, since R prints a test of it under that name."""
    if isinstance(attributes := getattr(values, "attrs", None), dict):
        attributes["label"] = f"{function}({name_of(fit) or 'fit'})"
    return values
