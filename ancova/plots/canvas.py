"""Figures, panels, legends and text. Every style is set on the artist that it concerns, and none in rcParams."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ancova.core.errors import AncovaError, import_extra
from ancova.plots.notation import matplotlib
from ancova.plots.style import COLOURS, GREY, MAX_IN_LEGEND, Style, Styling

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure as Figure
else:
    Axes = Figure = Any

# What a plot returns: the figure or, if one was given, the user's own Axes.
Drawn: TypeAlias = Figure | Any

MAX_PANELS = 36
MAX_NAMED_TICKS = 200
MAX_LINE = 60
SMALL = 9
TICK_GAPS = 5  # enough for a small panel, and ticks take most of the time of drawing one
ROW_INCHES = 0.24
LETTER_INCHES = 0.075
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1, "zorder": 1}
# A label is the user's text, so neither $ nor _ may start mathematics.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# matplotlib's own font has no Chinese, Japanese or Korean. Those of these that are installed stand in for it.
WIDE_FONTS = (
    "Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback", "WenQuanYi Zen Hei", "Hiragino Sans", "PingFang SC",
    "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic",
)  # fmt: skip


class Drawing(Styling, total=False):
    """With the Axes, or the empty figure, to draw in."""

    ax: Axes | None
    fig: Figure | None


class Legend(NamedTuple):
    title: str
    names: Sequence[str]

    @property
    def inches(self) -> tuple[float, float]:
        """Its width, and the height of a figure that has room for it. Both are 0 if it is not shown."""
        texts = [self.title, *self.names]
        lines = sum(wrapped(text).count("\n") + 1 for text in texts)
        return (0.6 + inches_for(texts), 1.2 + 0.19 * lines) if 0 < len(self.names) <= MAX_IN_LEGEND else (0, 0)


@dataclass(frozen=True)
class Canvas:
    """Panels in reading order. `is_borrowed` says that the one panel is the user's, in a figure that is not ours."""

    figure: Any
    panels: list[Any]
    is_borrowed: bool
    style: Style

    @classmethod
    def open(
        cls,
        ax: Any,
        fig: Any,
        style: Style,
        count: int = 1,
        size: tuple[float, float] = (6.4, 4.4),
        *,
        columns: int | None = None,
        margin: float = 0.0,
        legend: Legend | None = None,
        share: bool = False,
    ) -> Canvas:
        """`size` is a lone panel's in inches, and `margin` the further width of long labels.

        pyplot is touched only if neither `ax` nor `fig` is given.
        """
        _check_targets(ax, fig, count)
        if ax is not None:
            return cls(ax.figure, [_styled(ax, style)], True, style)
        width, height = size
        if columns is None:
            columns = count if count <= 3 else 2 if count == 4 else min(5, math.ceil(math.sqrt(count)))
            shrink = 1 if count == 1 else 0.7 if count <= 2 else 0.62 if count <= 4 else 0.55 if count <= 9 else 0.42
            width, height = width * shrink, height * (min(1, shrink + 0.2) if count <= 3 else shrink + 0.08)
        rows = math.ceil(count / columns)
        room = legend.inches if legend else (0, 0)
        inches = (width * columns + margin + room[0], max(height * rows, room[1]))
        if fig is None:
            fig = matplotlib("pyplot").figure(figsize=inches)
        elif _has_default_size(fig):
            fig.set_size_inches(inches)
        if isinstance(fig, matplotlib("figure").Figure) and fig.get_layout_engine() is None:
            fig.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
        grid = fig.subplots(rows, columns, sharex=share, sharey=share, squeeze=False).ravel().tolist()
        for place in range(count, len(grid)):
            grid[place].remove()
            grid[place - columns].tick_params(labelbottom=True)
        if count > 1:
            for panel in grid[:count]:
                panel.locator_params(nbins=TICK_GAPS)
        return cls(fig, [_styled(panel, style) for panel in grid[:count]], False, style)

    def finish(self) -> Drawn:
        """The finished plot. The user's titles and limits replace its own."""
        texts, is_alone = self.style.texts, len(self.panels) == 1
        for panel in self.panels:
            panel.set(**self.style.limits)
            for name, axis in (("xlab", panel.xaxis), ("ylab", panel.yaxis)):
                if name in texts and (is_alone or axis.get_label_text()):
                    axis.set_label_text(texts[name], **LITERAL)
            for axis, side, angle in zip((panel.xaxis, panel.yaxis), ("ha", "va"), self.style.tick_angles):
                for label in axis.get_ticklabels():
                    label.set(rotation=angle, rotation_mode="default", **{side: "center"})
        if "main" in texts:
            (self.panels[0].set_title if is_alone else self.figure.suptitle)(texts["main"], **LITERAL)
        drawn = self.panels[0] if self.is_borrowed else self.figure
        _add_wide_fonts(drawn)
        return drawn

    @property
    def result(self) -> Drawn:
        return self.finish()

    @property
    def _makes_room(self) -> bool:
        """Without a layout engine, what lies outside a user's panel is cut off."""
        return not self.is_borrowed or self.figure.figure.get_layout_engine() is not None

    def label(self, x: str, y: str, note: str = "") -> None:
        """Name the axes, once for all panels. The note goes below, in small print."""
        is_alone = len(self.panels) == 1
        for panel in self.panels:
            place = panel.get_subplotspec()
            is_lowest = is_alone or place.num1 + place.get_gridspec().ncols >= len(self.panels)
            label_axes(panel, x if is_lowest else "", y if is_alone or place.is_first_col() else "")
        if not (note and self._makes_room):
            return
        if self.is_borrowed:
            self.panels[0].annotate(
                textwrap.fill(note, 70), (0.5, 0), (0, -4), xycoords=self.panels[0].xaxis.label,
                textcoords="offset points", ha="center", va="top", fontsize=SMALL - 1, color=GREY, **LITERAL,
            )  # fmt: skip
        else:
            letters = max(30, int(self.figure.bbox.width / self.figure.dpi * 15))
            self.figure.supxlabel(textwrap.fill(note, letters), fontsize=SMALL - 1, color=GREY, **LITERAL)

    def add_legend(self, wanted: Legend, *, lines: bool = True, points: bool = True, order: Sequence[int] = ()) -> None:
        """Beside the panels, where it hides nothing, if there is room."""
        if not any(wanted.inches):
            return
        title, names = wanted
        line, is_alone = matplotlib("lines").Line2D, len(self.panels) == 1
        handles = [
            line([], [], **(look.points() if points else {}) | look.line(1.5))
            if lines
            else line([], [], color=look.colour, marker="s", markersize=8, linestyle="")
            for look in self.style.looks(len(names))
        ]
        if order:
            handles, names = [handles[j] for j in order], [names[j] for j in order]
        settings = {"frameon": False, "fontsize": SMALL, "alignment": "left", "handlelength": 2.6 if lines else 1}
        settings |= {"labelspacing": 0.5 if len(names) < 12 else 0.25, "loc": "best"}
        if self._makes_room or len(names) > len(COLOURS):
            settings |= {"loc": "upper left", "bbox_to_anchor": (1, 1)} if is_alone else {"loc": "outside right upper"}
        # matplotlib drops a name that starts with an underscore, so the names go in afterwards.
        legend = (self.panels[0] if is_alone else self.figure).legend(handles, [" "] * len(names), **settings)
        legend.set_title(" ")
        for text, name in zip([legend.get_title(), *legend.get_texts()], [title, *names]):
            text.set(text=wrapped(name), **LITERAL)


def current_panel(ax: Any) -> Any:
    """Where to add to a plot: in the given Axes, or else in pyplot's current one."""
    if ax is not None:
        _check_targets(ax, None, 1)
        return ax
    pyplot = matplotlib("pyplot")
    if not (pyplot.get_fignums() and pyplot.gcf().axes):
        raise AncovaError("There is no plot to add to. Draw one first (in a notebook, in the same cell), or give ax.")
    return pyplot.gca()


def _check_targets(ax: Any, fig: Any, count: int) -> None:
    axes, figures = matplotlib("axes"), matplotlib("figure")
    if ax is not None and fig is not None:
        raise AncovaError("Give ax or fig, not both.")
    if ax is not None and not isinstance(ax, axes.Axes):
        raise AncovaError(f"ax must be one matplotlib Axes, not {type(ax).__name__}. For several panels, give fig.")
    if fig is not None and not (isinstance(fig, figures.FigureBase) and not fig.axes):
        raise AncovaError("fig must be an empty matplotlib Figure or SubFigure.")
    if ax is not None and count > 1:
        raise AncovaError(
            f"This plot has {count} panels, so it does not fit in one ax. Give fig, or ask for one panel."
        )
    check_panel_count(count)


def check_panel_count(count: int) -> None:
    if count > MAX_PANELS:
        raise AncovaError(f"This plot would have {count:,} panels, and the limit is {MAX_PANELS}. Ask for fewer.")


def _has_default_size(fig: Any) -> bool:
    default = import_extra("matplotlib", "plot").rcParams["figure.figsize"]
    return isinstance(fig, matplotlib("figure").Figure) and list(fig.get_size_inches()) == list(default)


def _styled(panel: Any, style: Style) -> Any:
    panel.set(**style.limits)
    panel.spines[["top", "right"]].set_visible(False)
    panel.tick_params(labelsize=SMALL)
    return panel


def wrapped(name: str, width: int = MAX_LINE) -> str:
    return name if len(name) <= width else textwrap.fill(name, width, max_lines=3, placeholder="…")


def _add_wide_fonts(drawn: Any) -> None:
    texts = [text for text in drawn.findobj(matplotlib("text").Text) if max(text.get_text(), default="") > "\u2e7f"]
    installed = {font.name for font in matplotlib("font_manager").fontManager.ttflist} if texts else set()
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *(name for name in WIDE_FONTS if name in installed)])


def label_axes(panel: Any, x: str, y: str) -> None:
    panel.set_xlabel(wrapped(x), **LITERAL)
    panel.set_ylabel(wrapped(y, 40), **LITERAL)


def set_title(panel: Any, title: str) -> None:
    # A fixed height spares matplotlib a costly search for it at each drawing.
    panel.set_title(wrapped(title, 46), fontsize=SMALL + 1, y=1.0, **LITERAL)


def name_ticks(panel: Any, names: Sequence[str], *, vertical: bool, first: int = 0) -> None:
    """Put the names at `first`, `first + 1`..., downwards on a vertical axis. Of very many, only some are shown."""
    places = range(0, len(names), math.ceil(len(names) / MAX_NAMED_TICKS))
    axis = panel.yaxis if vertical else panel.xaxis
    axis.set_ticks([first + place for place in places], [wrapped(names[place]) for place in places], **LITERAL)
    if vertical:
        panel.set_ylim(first + len(names) - 0.4, first - 0.6)
        panel.tick_params(axis="y", length=0)
    else:
        panel.set_xlim(first - 0.6, first + len(names) - 0.4)


def name_levels(panel: Any, levels: Sequence[str], first: int = 1, room: int = 44) -> None:
    """Put a factor's levels along the bottom: at 1, 2, 3... as R does, and slanted if they lack `room`."""
    name_ticks(panel, levels, vertical=False, first=first)
    if is_crowded(levels, room):
        slant_ticks(panel)


def plain_log_ticks(panel: Any) -> None:
    """Mark a logarithmic axis as R does, with round numbers and not with powers of ten. Its limits must be final."""
    ticker = matplotlib("ticker")
    for axis, limits in ((panel.xaxis, panel.get_xlim()), (panel.yaxis, panel.get_ylim())):
        if axis.get_scale() == "log":
            ratio = max(limits) / min(limits)
            even, spread = ticker.MaxNLocator(TICK_GAPS, steps=[1, 2, 5, 10]), (1, 2, 5) if ratio < 3000 else (1,)
            axis.set_major_locator(even if ratio < 10 else ticker.LogLocator(subs=spread))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_locator(ticker.NullLocator())


def slant_ticks(panel: Any) -> None:
    for label in panel.get_xticklabels():
        label.set(rotation=45, ha="right", rotation_mode="anchor")


def slanted_size(names: Sequence[str], size: tuple[float, float]) -> tuple[float, float]:
    """A panel's size, grown to hold these names at a slant."""
    reach = 0.7 * inches_for(names)
    return min(16, max(size[0], 0.32 * len(names))) + max(0, reach - 0.8), size[1] + reach


def is_crowded(names: Sequence[str], room: int = 56) -> bool:
    """Whether the names would collide side by side on an axis with room for so many letters."""
    return len(names) * (max(map(len, names)) + 2) > room


def inches_for(names: Sequence[str]) -> float:
    """The width that a column of these names takes."""
    return min(max(map(len, names), default=0), MAX_LINE) * LETTER_INCHES


def height_for(names: Sequence[str], row: float = ROW_INCHES) -> float:
    """The height in inches of a panel with a row for each name."""
    lines = max(wrapped(name).count("\n") + 1 for name in names)
    return 1.3 + max(row, 0.16 * lines) * min(max(len(names), 3), MAX_NAMED_TICKS)


def percent(level: float) -> str:
    return f"{100 * level:.6g}%"
