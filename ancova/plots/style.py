"""The styling arguments that every plot takes, and how each group of points or lines looks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_count, check_positive, finite_numbers
from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, ArgumentError, suggestion
from ancova.core.types import Numbers, Vector
from ancova.numerics.factored import Array
from ancova.plots import notation

# Okabe and Ito's palette, which holds up under every common colour blindness. Its yellow is too pale for lines.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
MARKERS = "o^sDvPX<"
DASHES = ("-", "--", ":", "-.")
BLUE, RED, INK, GREY, PALE = COLOURS[0], COLOURS[1], "#222222", "#666666", "#e8e8e8"
MAX_IN_LEGEND = len(COLOURS) * len(DASHES)
TICK_ANGLES = ((0, 90), (0, 0), (90, 0), (90, 90))  # on the x and the y axis, for each of R's `las`
MAX_LOOKS = 2_000


class Marks(TypedDict, total=False):
    """R's arguments for points and lines. Several values are recycled over the groups, or else over the rows."""

    col: str | int | Vector | None
    pch: str | int | Vector | None
    lty: str | int | Vector | None
    lwd: Numbers | None
    cex: Numbers | None


class Styling(Marks, total=False):
    """With those for the frame of a whole plot."""

    main: str | None
    xlab: str | None
    ylab: str | None
    xlim: Vector | None
    ylim: Vector | None
    las: int | None


class Look(NamedTuple):
    """`lwd` and `cex` multiply the width of lines and the size of points."""

    colour: str = BLUE
    marker: Any = "o"
    dashes: Any = "-"
    is_hollow: bool = False
    lwd: float = 1.0
    cex: float = 1.0

    def line(self, width: float = 1.8) -> dict[str, Any]:
        """Keywords for matplotlib's `plot`, `step`, `axline` or `vlines`."""
        return {"color": self.colour, "linestyle": self.dashes, "linewidth": width * self.lwd}

    def points(self, size: float = 5.0, inside: str = "none") -> dict[str, Any]:
        """Keywords for matplotlib's `plot`, to which `| look.line()` adds lines. `inside` fills a hollow point."""
        is_letter = not (self.is_hollow or isinstance(self.marker, str))  # whose thin strokes vanish without an edge
        edge: dict[str, Any] = {"markeredgewidth": 0.9 if self.is_hollow else 0.4 if is_letter else 0}
        edge |= {"markerfacecolor": inside} if self.is_hollow else {}
        size *= self.cex * (1 if self.marker in ("o", "s", "D") else 1.4 if is_letter else 1.2)
        return {"color": self.colour, "linestyle": "", "marker": self.marker, "markersize": size, **edge}


# What one value of each argument sets in a Look.
READERS = {
    "col": lambda col: {"colour": notation.colour(col)},
    "pch": lambda pch: dict(zip(("marker", "is_hollow"), notation.symbol(pch))),
    "lty": lambda lty: {"dashes": notation.dashes(lty)},
    "lwd": lambda lwd: {"lwd": check_positive("lwd", lwd)},
    "cex": lambda cex: {"cex": check_positive("cex", cex)},
}


Recycled = tuple[list[dict[str, Any]], Array]
"""An argument's distinct settings, and which of them each of its values is."""


@dataclass(frozen=True, eq=False)
class Style:
    """The styling arguments of one call, checked. `Canvas` applies all but the marks."""

    texts: Mapping[str, str]
    limits: Mapping[str, Array]
    marks: Mapping[str, Recycled]
    tick_angles: tuple[int, ...]

    @classmethod
    def of(cls, arguments: Mapping[str, Any], known: type = Styling) -> Style:
        """From a plot's `**style`. What only adds to a plot knows `Marks` alone."""
        names = list(known.__annotations__)
        for name in arguments.keys() - names:
            raise ArgumentError(
                f"{called_function()}() has no argument '{name}'. It takes those that its help lists, and for styling "
                f"{', '.join(names)}. {suggestion(name, names)}".rstrip()
            )
        given = {name: value for name, value in arguments.items() if value is not None}
        return cls(
            {name: _text(name, given[name]) for name in given.keys() & {"main", "xlab", "ylab"}},
            {name: _limits(name, given[name]) for name in given.keys() & {"xlim", "ylim"}},
            {name: _recycled(name, given[name]) for name in given.keys() & READERS},
            TICK_ANGLES[check_count("las", given["las"], 0, 3)] if "las" in given else (),
        )

    @classmethod
    def split(cls, arguments: Mapping[str, Any]) -> tuple[Style, dict[str, Any]]:
        """The style among these keywords, and the others."""
        others = {name: value for name, value in arguments.items() if name not in Styling.__annotations__}
        return cls.of({name: arguments[name] for name in arguments.keys() - others}), others

    def on_rows(self, positions: Array | None) -> Style:
        """Of an argument with a value for each row of the data, keep those of the rows that are drawn."""
        if positions is None:
            return self
        marks = {
            name: (settings, codes[positions] if len(codes) > positions.max(initial=0) else codes)
            for name, (settings, codes) in self.marks.items()
        }
        return replace(self, marks=marks)

    def look(self, default: Look = Look(), place: int = 0) -> Look:  # noqa: B008 (immutable)
        """The default, with what the user has set for the group in this place."""
        for settings, codes in self.marks.values():
            default = default._replace(**settings[codes[place % len(codes)]])
        return default

    def looks(self, count: int) -> list[Look]:
        """By default groups differ in shape as well as colour, unless they are more than a legend can tell apart."""
        places = range(count) if count <= MAX_IN_LEGEND else [0] * count
        own = (Look(COLOURS[j % len(COLOURS)], MARKERS[j % len(MARKERS)], DASHES[j // len(COLOURS)]) for j in places)
        return [self.look(default, place) for place, default in enumerate(own)]

    def by_row(self, count: int) -> tuple[list[Look], Array]:
        """For points without groups: the distinct looks, and which of them each row has."""
        kinds = np.zeros(count, dtype=np.intp)
        for settings, codes in self.marks.values():
            kinds = pd.factorize(kinds * len(settings) + np.resize(codes, count))[0]
        firsts = pd.Series(kinds).drop_duplicates().index
        _check_few("The styling", len(firsts))
        return [self.look(place=first) for first in firsts], kinds


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise AncovaError(f"{name} must be text, not {type(value).__name__}.")
    return value


def _limits(name: str, value: object) -> Array:
    limits = finite_numbers(value)
    if limits is None or limits.shape != (2,) or limits[0] == limits[1]:
        raise AncovaError(f"{name} must be two different numbers, such as [0, 10], not {value!r}.")
    return limits


def _recycled(name: str, value: Any) -> Recycled:
    """As in R, a factor stands for the numbers of its levels, and a missing value for nothing to see."""
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        factor = pd.Categorical(value)
        value = np.where(factor.isna(), np.nan, factor.codes + 1.0)
    values = as_items(value)
    if not values or np.ndim(values[0]):
        raise AncovaError(f"{name} must be one value, or a list of them.")
    codes, distinct = pd.factorize(np.array(values, dtype=object))
    _check_few(name, len(distinct))
    return [*map(READERS[name], distinct), {"colour": "none"}], codes % (len(distinct) + 1)


def _check_few(name: str, count: int) -> None:
    if count > MAX_LOOKS:
        raise AncovaError(f"{name} has {count:,} different values, and the limit is {MAX_LOOKS:,}. Round them.")
