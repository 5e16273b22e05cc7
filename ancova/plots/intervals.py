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
    MAX_NAMED_TICKS,
    ROW_INCHES,
    SMALL,
    Canvas,
    Drawing,
    Drawn,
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
ARROW = {"arrowstyle": "->", "color": RED, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
REMARK = {"ha": "center", "va": "center", "color": GREY, "fontsize": SMALL - 1}


class Intervals(NamedTuple):
    """`blocks` has each heading with the names of its rows, and `table` the estimate and the two limits of every row.

    `titles` name the values and the rows, and give the note. An interval that covers `null` is grey and hollow.
    `letters` go above the estimates, and `arrows` are the two ends of their comparison arrows.
    """

    blocks: Sequence[tuple[str, Sequence[str]]]
    table: Array
    titles: tuple[str, str, str]
    null: float | Array = np.nan
    letters: Sequence[str] = ()
    arrows: Array = np.empty((0, 2))


def draw_intervals(
    rows: Intervals, is_sideways: bool = True, /, ax: Any = None, fig: Any = None, **style: Unpack[Styling]
) -> Drawn:
    names: list[str] = []
    spots: list[int] = []
    for heading, labels in rows.blocks:
        names += [heading] if heading else []
        spots += range(len(names), len(names) + len(labels))
        names += labels
    if not 0 < len(names) <= MAX_ROWS:
        raise AncovaError(f"There are {len(names):,} intervals to draw. A plot takes from 1 to {MAX_ROWS:,}.")
    places, (estimates, lower, upper), note = np.array(spots), rows.table.T, rows.titles[2]
    row = (0.17 if len(names) > 40 else ROW_INCHES + 0.04) + 0.14 * bool(rows.letters)
    sideways = (4.8 + inches_for(names), height_for(names, row) + len(note) / 500)
    upright = slanted_size(names, (6.0, 4.0)) if is_crowded(names) else (6.0, 4.2)
    canvas = Canvas.open(ax, fig, Style.of(style), 1, sideways if is_sideways else upright)
    panel, turn = canvas.panels[0], 1 if is_sideways else -1
    _name_rows(panel, names, set(spots), is_sideways)

    values = np.hstack([rows.table.ravel(), rows.arrows.ravel(), rows.null])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 0)
    margin = (0.1 if rows.letters else 0.06) * ((high - low) or abs(low) or 1)
    (panel.set_xlim if is_sideways else panel.set_ylim)(low - margin, high + margin)
    ends, covers = np.clip([lower, upper], low - margin, high + margin), (lower <= rows.null) & (rows.null <= upper)
    looks, kinds = canvas.style.by_row(len(places))
    for kind, look in enumerate(looks):
        for is_chosen, own in ((~covers, look), (covers, look._replace(colour=GREY, is_hollow=True))):
            alike = is_chosen & (kinds == kind)
            (panel.hlines if is_sideways else panel.vlines)(places[alike], *ends[:, alike], **own.line())
            panel.plot(*(estimates[alike], places[alike])[::turn], **own.points(6, inside="white"), gid="estimate")
    for each, side in np.argwhere(np.isfinite(rows.arrows)):
        spot = places[each] + ARROW_OFFSET
        panel.annotate("", (rows.arrows[each, side], spot)[::turn], (estimates[each], spot)[::turn], arrowprops=ARROW)
    tops = estimates if is_sideways else np.fmax(estimates, ends[1])
    for letters, point in zip(rows.letters, np.column_stack([tops, places])[:, ::turn]):
        panel.annotate(letters, point, (0, 4), textcoords="offset points", ha="center", va="bottom", **LITERAL)
    for place in places[np.isnan(estimates)][:MAX_NAMED_TICKS]:
        panel.text(*((low + high) / 2, place)[::turn], "not estimable", rotation=0 if is_sideways else 90, **REMARK)
    nulls = np.unique(rows.null)
    if len(nulls) > 1:
        panel.plot(*(rows.null, places)[::turn], "|" if is_sideways else "_", color="black", markersize=12)
    elif not np.isnan(nulls[0]):
        (panel.axvline if is_sideways else panel.axhline)(nulls[0], color=GREY, linestyle="--", linewidth=0.9, zorder=1)
    if covers.any():
        note += f" Grey intervals cover {f'{nulls[0]:g}' if len(nulls) == 1 else 'their null value'}."
    across, up = rows.titles[:2][::turn]
    canvas.label(across, up, note)
    return canvas.result


def _name_rows(panel: Any, names: list[str], spots: set[int], is_sideways: bool) -> None:
    """The rows, at `spots`, have grid lines. The other names are headings."""
    name_ticks(panel, names, vertical=is_sideways)
    if not is_sideways and is_crowded(names):
        slant_ticks(panel)
    axis = panel.yaxis if is_sideways else panel.xaxis
    axis.grid(True, color=PALE, linewidth=0.6)
    panel.set_axisbelow(True)
    for place, tick in zip(axis.get_majorticklocs(), axis.get_major_ticks()):
        if place not in spots:
            tick.label1.set_fontweight("bold")
            tick.gridline.set_visible(False)


@public
def plot_tukey(x: TukeyTables, which: str | Sequence[str] | None = None, **drawing: Unpack[Drawing]) -> Drawn:
    """The differences of all terms, or of those that `which` names."""
    terms = list(x.terms) if which is None else np.ravel(which).tolist()
    chosen = [look_up("term", term, x.terms) for term in terms]
    blocks = [(term if len(terms) > 1 else "", each.labels) for term, each in zip(terms, chosen)]
    table = np.array([row[:3] for each in chosen for row in each.table])
    values = "Difference in means" + (f" between levels of {terms[0]}" if len(terms) == 1 else "")
    titles = (values, "", f"Tukey's {percent(x.conf_level)} family-wise intervals.")
    return draw_intervals(Intervals(blocks, table, titles, null=0), **drawing)


@public
def plot_treatments(
    x: TreatmentTest, variation: str = "range", horiz: bool = False, **drawing: Unpack[Drawing]
) -> Drawn:
    """The means of LSD_test or HSD_test from the highest down, with their letters and a bar for their `variation`."""
    groups, variation = x.groups, match_choice("variation", variation, VARIATIONS)
    table, (note, *columns) = x.means.loc[groups.index], VARIATIONS[variation]
    if x.treatments.pairs.is_adjusted and variation != "SE":
        raise AncovaError('These means are adjusted, so the spread of raw responses does not fit. Give variation="SE".')
    means, spread = table.iloc[:, :1].to_numpy(), table[columns].to_numpy()
    bars = spread if len(columns) == 2 else means + spread * [-1, 1]
    titles = (table.columns[0], x.treatments.name, f"Bars: {note}. Means that share a letter were not shown to differ.")
    rows = Intervals([("", list(groups.index))], np.hstack([means, bars]), titles, letters=list(groups.iloc[:, 1]))
    return draw_intervals(rows, horiz, **drawing)


@public
def plot_simultaneous(x: SimultaneousIntervals, **drawing: Unpack[Drawing]) -> Drawn:
    """The intervals that confint gives for a glht."""
    note = f"{percent(x.level)} {'family-wise ' if x.familywise else ''}confidence intervals."
    return draw_intervals(Intervals([("", x.family.names())], x.table, ("Estimate", "", note), x.family.rhs), **drawing)


@public
def plot_glht(x: Glht, *, level: float = 0.95, **drawing: Unpack[Drawing]) -> Drawn:
    """The simultaneous intervals of the hypotheses."""
    return plot_simultaneous(x.confint(level=level), **drawing)
