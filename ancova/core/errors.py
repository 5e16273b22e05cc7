"""The one error class and the one warning class that users meet, and the means to keep other warnings from them."""

import contextlib
import difflib
import functools
import importlib
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import ParamSpec, TypeVar

import numpy as np

from ancova.core.caller import depth_of_caller

P = ParamSpec("P")
T = TypeVar("T")

MAX_LISTED = 20

_holding = threading.local()


class AncovaError(ValueError):
    """Bad input. The message names the cause and the way out.

    >>> from ancova import lm, load_dataset
    >>> try:
    ...     lm("gamble ~ incme", load_dataset("teengamb"))
    ... except AncovaError as error:
    ...     print(str(error).splitlines()[-1])
    Did you mean 'income'?
    """


class ArgumentError(AncovaError, TypeError):
    """A call that does not fit the function's signature."""


class AncovaWarning(UserWarning):
    """What R would show as a message or a warning.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", AncovaWarning)
    """


def warn(message: str) -> None:
    """Issue an AncovaWarning that points at the user's own line."""
    if (held := getattr(_holding, "messages", None)) is not None:
        held.append(message)
    else:
        warnings.warn(message, AncovaWarning, stacklevel=depth_of_caller())


@contextlib.contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings, and issue none. Unlike `catch_warnings`, it leaves other threads alone."""
    previous, _holding.messages = getattr(_holding, "messages", None), []
    try:
        yield _holding.messages
    finally:
        _holding.messages = previous


def quietly(function: Callable[P, T]) -> Callable[P, T]:
    """Run without numpy's warnings. As a decorator, `np.errstate` itself is not thread-safe before numpy 2."""

    @functools.wraps(function)
    def quiet(*args: P.args, **kwargs: P.kwargs) -> T:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return quiet


def listing(items: Iterable[object]) -> str:
    """Quote items for a message, cutting a long list short."""
    texts = [f"'{item}'" for item in items]
    rest = f" and {len(texts) - MAX_LISTED} more" if len(texts) > MAX_LISTED else ""
    return ", ".join(texts[:MAX_LISTED]) + rest


def suggestion(word: object, valid: Iterable[object]) -> str:
    """Return "Did you mean ...?" for the nearest valid name, or nothing if none is near."""
    by_folded = {str(name).casefold(): name for name in valid}
    nearest = difflib.get_close_matches(str(word).casefold(), by_folded, n=1)
    return f"Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def unknown(what: str, word: object, valid: Iterable[object]) -> AncovaError:
    """Build the error for a name that is not among the valid ones."""
    valid = list(valid)
    choices = f"Valid: {listing(valid)}." if valid else "There is none to choose from."
    return AncovaError(f"Unknown {what} '{word}'. {choices} {suggestion(word, valid)}".rstrip())


def look_up(what: str, name: object, known: Mapping[str, T]) -> T:
    """The entry that a user names."""
    if not isinstance(name, str) or name not in known:
        raise unknown(what, name, known)
    return known[name]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise AncovaError(
            f'This needs {module.partition(".")[0]}. In your copy of ancova, run: pip install ".[{extra}]"'
        ) from error
