"""Estimates with their intervals, one to a row: TukeyHSD and glht results, and the drawing that emmeans shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, look_up
from ancova.numerics.factored import Array
from ancova.plots.canvas import (
    LITERAL,
    ROW_INCHES,
    SMALL,
    Axes,
    Canvas,
    Drawn,
    Figure,
    height_for,
    inches_for,
    is_crowded,
    name_ticks,
    percent,
    slant_ticks,
    slanted_size,
)
from ancova.plots.style import GREY, PALE, RED, Style, Styling
from ancova.posthoc.agricolae import TreatmentTest
from ancova.posthoc.glht import Glht
from ancova.posthoc.glht_tables import SimultaneousIntervals
from ancova.posthoc.tukey_table import TukeyTables

MAX_ROWS = 20_000
# What each kind of bar shows, and the columns that hold its two ends or its half length.
VARIATIONS = {
    "range": ("the range", "Min", "Max"),
    "IQR": ("the quartiles", "Q25", "Q75"),
    "SD": ("one standard deviation", "std"),
    "SE": ("one standard error", "se"),
}
ARROW_OFFSET = 0.22  # of a row, so that arrows and intervals do not hide each other


class Block(NamedTuple):
    """Rows under one heading. `table` has the estimate and the lower and upper limits of each.

    `letters` go above the estimates, and `arrows` are the two ends of their comparison arrows.
    """

    heading: str
    names: Sequence[str]
    table: Array
    letters: Sequence[str] = ()
    arrows: Array | None = None


def draw_intervals(
    blocks: Sequence[Block],
    null: Any,
    titles: tuple[str, str, str],
    ax: Any,
    fig: Any,
    style: Style,
    is_sideways: bool = True,
) -> Any:
    """`titles` name the values and the rows, and give the note. An interval that covers `null` is grey and hollow."""
    names: list[str] = []
    spots: list[int] = []
    for block in blocks:
        names += [block.heading] if block.heading else []
        spots += range(len(names), len(names) + len(block.names))
        names += block.names
    if not 0 < len(names) <= MAX_ROWS:
        raise AncovaError(f"There are {len(names):,} intervals to draw. A plot takes from 1 to {MAX_ROWS:,}.")
    places, (estimates, lower, upper) = np.array(spots), np.vstack([block.table for block in blocks]).T
    all_letters = [letters for block in blocks for letters in block.letters]
    row = 0.17 if len(names) > 40 else ROW_INCHES + 0.04
    height = height_for(names, row + 0.14 * bool(all_letters)) + len(titles[2]) / 500
    size = (4.8 + inches_for(names), height)
    upright = slanted_size(names, (6.0, 4.0)) if is_crowded(names) else (6.0, 4.2)
    canvas = Canvas.open(ax, fig, style, 1, size if is_sideways else upright)
    panel, turn = canvas.panels[0], 1 if is_sideways else -1
    name_ticks(panel, names, vertical=is_sideways)
    if not is_sideways and is_crowded(names):
        slant_ticks(panel)
    axis, headings = panel.yaxis if is_sideways else panel.xaxis, set(range(len(names))) - set(spots)
    axis.grid(True, color=PALE, linewidth=0.6)
    panel.set_axisbelow(True)
    for place, tick in zip(axis.get_majorticklocs(), axis.get_major_ticks()):
        if place in headings:
            tick.label1.set_fontweight("bold")
            tick.gridline.set_visible(False)

    arrows = np.vstack([np.empty((0, 2)), *(block.arrows for block in blocks if block.arrows is not None)])
    values = np.concatenate([estimates, lower, upper, arrows.ravel(), np.ravel([] if null is None else null)])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 0)
    margin = (0.1 if all_letters else 0.06) * ((high - low) or abs(low) or 1)
    (panel.set_xlim if is_sideways else panel.set_ylim)(low - margin, high + margin)
    ends = np.clip([lower, upper], low - margin, high + margin)
    covers = np.zeros(len(places), dtype=bool) if null is None else (lower <= null) & (null <= upper)
    looks, kinds = style.by_row(len(places))
    for kind, look in enumerate(looks):
        for is_chosen, own in ((~covers, look), (covers, look._replace(colour=GREY, is_hollow=True))):
            rows = is_chosen & (kinds == kind)
            (panel.hlines if is_sideways else panel.vlines)(places[rows], *ends[:, rows], **own.line())
            points = own.points(6) | ({"markerfacecolor": "white"} if own.is_hollow else {})
            panel.plot(*(estimates[rows], places[rows])[::turn], **points, gid="estimate")
    _draw_arrows(panel, places, estimates, arrows, turn)
    tops = estimates if is_sideways else np.fmax(estimates, ends[1])
    for letters, point in zip(all_letters, np.column_stack([tops, places])[:, ::turn]):
        panel.annotate(letters, point, (0, 4), textcoords="offset points", ha="center", va="bottom", **LITERAL)
    for place in places[np.isnan(estimates)][:200]:
        panel.text(
            *((low + high) / 2, place)[::turn],
            "not estimable",
            ha="center",
            va="center",
            color=GREY,
            fontsize=SMALL - 1,
            rotation=0 if is_sideways else 90,
        )
    nulls = np.unique([] if null is None else null)
    if len(nulls) == 1:
        (panel.axvline if is_sideways else panel.axhline)(nulls[0], color=GREY, linestyle="--", linewidth=0.9, zorder=1)
    elif len(nulls):
        panel.plot(*(null, places)[::turn], "|" if is_sideways else "_", color="black", markersize=12)
    hollow = (
        f" Grey intervals cover {f'{nulls[0]:g}' if len(nulls) == 1 else 'their null value'}." if covers.any() else ""
    )
    across, up = titles[:2][::turn]
    canvas.label(across, up, titles[2] + hollow)
    return canvas.result


def _draw_arrows(panel: Any, places: Array, estimates: Array, ends: Array, turn: int) -> None:
    shape = {"arrowstyle": "->", "color": RED, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
    for row, side in np.argwhere(np.isfinite(ends)):
        spot = places[row] + ARROW_OFFSET
        panel.annotate("", (ends[row, side], spot)[::turn], (estimates[row], spot)[::turn], arrowprops=shape)


@public
def plot_tukey(
    x: TukeyTables,
    which: str | Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """The differences of all terms, or of those that `which` names."""
    terms = list(x.terms) if which is None else np.ravel(which).tolist()
    chosen = [(term, look_up("term", term, x.terms)) for term in terms]
    blocks = [Block(term if len(terms) > 1 else "", each.labels, each.table[:, :3]) for term, each in chosen]
    values = "Difference in means" + (f" between levels of {terms[0]}" if len(terms) == 1 else "")
    return draw_intervals(
        blocks, 0, (values, "", f"Tukey's {percent(x.conf_level)} family-wise intervals."), ax, fig, Style.of(style)
    )


@public
def plot_treatments(
    x: TreatmentTest,
    variation: str = "range",
    horiz: bool = False,
    *,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """The means of LSD_test or HSD_test from the highest down, with their letters and a bar for their `variation`."""
    groups, variation = x.groups, match_choice("variation", variation, VARIATIONS)
    table, (note, *columns) = x.means.loc[groups.index], VARIATIONS[variation]
    if x.treatments.pairs.is_adjusted and variation != "SE":
        raise AncovaError('These means are adjusted, so the spread of raw responses does not fit. Give variation="SE".')
    means, spread = table.iloc[:, :1].to_numpy(), table[columns].to_numpy()
    bars = spread if len(columns) == 2 else means + spread * [-1, 1]
    block = Block("", list(groups.index), np.hstack([means, bars]), list(groups.iloc[:, 1]))
    titles = (table.columns[0], x.treatments.name, f"Bars: {note}. Means that share a letter were not shown to differ.")
    return draw_intervals([block], None, titles, ax, fig, Style.of(style), horiz)


@public
def plot_simultaneous(
    x: SimultaneousIntervals, *, ax: Axes | None = None, fig: Figure | None = None, **style: Unpack[Styling]
) -> Drawn:
    """The intervals that confint gives for a glht."""
    note = f"{percent(x.level)} {'family-wise ' if x.familywise else ''}confidence intervals."
    return draw_intervals(
        [Block("", x.family.names(), x.table)], x.family.rhs, ("Estimate", "", note), ax, fig, Style.of(style)
    )


@public
def plot_glht(
    x: Glht, *, level: float = 0.95, ax: Axes | None = None, fig: Figure | None = None, **style: Unpack[Styling]
) -> Drawn:
    """The simultaneous intervals of the hypotheses."""
    return plot_simultaneous(x.confint(level=level), ax=ax, fig=fig, **style)
