"""Options, kept apart for each thread and asyncio task."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from ancova.core.arguments import check_count, public
from ancova.core.errors import AncovaError, unknown

T = TypeVar("T")

CAR_CONTRASTS = ("contr.Treatment", "contr.Sum", "contr.Helmert")
CONTRAST_NAMES = ("contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS", *CAR_CONTRASTS)
NA_ACTIONS = ("na.omit", "na.exclude", "na.fail")


class Settings(Generic[T]):
    """A frozen dataclass of options. A thread starts from the defaults, and an asyncio task from its creator's."""

    def __init__(self, defaults: T) -> None:
        self._variable = ContextVar(type(defaults).__name__, default=defaults)

    @property
    def current(self) -> T:
        return self._variable.get()

    @current.setter
    def current(self, settings: T) -> None:
        self._variable.set(settings)

    def change(self, **changes: Any) -> "Change[T]":
        """Apply the changes that are not None."""
        previous: Any = self.current
        self.current = replace(previous, **{name: value for name, value in changes.items() if value is not None})
        return Change(self, previous, self.current)


@dataclass(frozen=True)
class Change(Generic[T]):
    """Settings that are already in force. As a context manager, it restores the earlier ones on leaving."""

    store: Settings[T]
    previous: T
    current: T

    def __enter__(self) -> T:
        return self.current

    def __exit__(self, *exception: object) -> None:
        self.store.current = self.previous

    def __repr__(self) -> str:
        return repr(self.current)


@dataclass(frozen=True)
class Options:
    width: int = 80
    digits: int = 7
    scipen: int = 0
    max_print: int = 99_999
    show_signif_stars: bool = True
    useFancyQuotes: bool = False
    contrasts: tuple[str, str] = ("contr.treatment", "contr.poly")
    na_action: str = "na.omit"
    asked_digits: int | None = field(default=None, repr=False)  # the `digits` argument of R's print methods

    def digits_less(self, fewer: int, fewest: int = 3) -> int:
        """Those asked for, or the default of a print method that shows fewer than the option says."""
        return self.asked_digits or (max(fewest, self.digits - fewer) if fewer else self.digits)


OPTIONS = Settings(Options())


def r_name(argument: str, value: object, names: Sequence[str]) -> str:
    """Accept R's dotted name, its spelling with an underscore, or the function of that name."""
    name = str(getattr(value, "__name__", value)).replace("_", ".")
    if name not in names:
        raise unknown(argument, value, names)
    return name


@public
def options(
    *,
    width: int | None = None,
    digits: int | None = None,
    scipen: int | None = None,
    max_print: int | None = None,
    show_signif_stars: bool | None = None,
    useFancyQuotes: bool | None = None,
    contrasts: Sequence[str | Callable[..., object]] | None = None,
    na_action: str | None = None,
) -> Change[Options]:
    """Set R's options for the calling thread or asyncio task: from now on, or for a `with` block.

    An option that is left out stays as it is.

    Parameters
    ----------
    width : int
        The characters in a printed line, at first 80.
    digits : int
        The significant digits to print, at first 7. Tables of models show a few fewer, as in R.
    scipen : int
        How many characters wider than scientific notation a fixed number may be, at first 0.
    max_print : int
        The most entries that `rprint` shows, at first 99,999.
    show_signif_stars : bool
        Whether tables mark small p-values with stars, as they do at first.
    useFancyQuotes : bool
        Whether the legend of the stars has curly quotes. At first they are straight.
    contrasts : list of two names or functions
        The coding of plain and of ordered factors, at first `["contr.treatment", "contr.poly"]`.
    na_action : {"na.omit", "na.exclude", "na.fail"}
        What a fit does with incomplete rows: drop them, drop them but pad its residuals with NaN, or refuse.

    Returns
    -------
    Change
        The options now in force. In a `with` statement, it restores the earlier ones at the end.

    Examples
    --------
    >>> from ancova import rprint
    >>> with options(digits=3):
    ...     rprint([3.14159, 2.71828])
    [1] 3.14 2.72
    """
    if contrasts is not None:
        if not isinstance(contrasts, list | tuple) or len(contrasts) != 2:
            raise AncovaError('contrasts takes two names, for plain and ordered factors: ["contr.sum", "contr.poly"].')
        contrasts = tuple(r_name("contrasts", name, CONTRAST_NAMES) for name in contrasts)
    return OPTIONS.change(
        width=None if width is None else check_count("width", width, 10, 10_000),
        digits=None if digits is None else check_count("digits", digits, 1, 22),
        scipen=None if scipen is None else check_count("scipen", scipen, -9, 9_999),
        max_print=None if max_print is None else check_count("max_print", max_print),
        show_signif_stars=show_signif_stars,
        useFancyQuotes=useFancyQuotes,
        contrasts=contrasts,
        na_action=None if na_action is None else r_name("na_action", na_action, NA_ACTIONS),
    )
