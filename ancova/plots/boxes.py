"""Box plots; and plot_fit across a factor, with boxes or counted points and the model's means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.design.values import Factor
from ancova.numerics.factored import Array
from ancova.plots.canvas import MAX_NAMED_TICKS, Canvas, height_for, inches_for, is_crowded, name_levels, name_ticks
from ancova.plots.notation import matplotlib
from ancova.plots.roles import Grouping
from ancova.plots.scene import Scene
from ancova.plots.style import INK, PALE, Look, Style

BOX_PARTS = ("whislo", "q1", "med", "q3", "whishi")
SLOT = 0.8
MAX_MARKS = 400  # in one cell; beyond that, near values share a mark
MAX_MARK = 260
MAX_BOXES = 5_000


def cell_layout(levels: Sequence[str], panels: int, groups: int) -> tuple[bool, dict[str, Any]]:
    """Whether the factor runs down the side, as its names would not fit along the bottom; and the canvas for that."""
    if not is_crowded(levels, 56 if panels == 1 else 30):
        return False, {"size": (5.4, 4.2)}
    size = (5.4 if panels == 1 else 3.2, height_for(levels, 0.1 + 0.14 * min(groups, 4)))
    return True, {"size": size, "margin": inches_for(levels), "columns": min(panels, 4)}


def draw_cells(canvas: Canvas, scene: Scene, axis: Grouping, kind: str, is_sideways: bool) -> tuple[str, bool]:
    """Gives the note, and whether every mean could be estimated."""
    cells, looks, is_complete = scene.cells, scene.looks, True
    width, span = SLOT / len(looks), float(np.ptp(scene.y))
    marks = {cell: _counted(scene.y[rows], span) for cell, rows in cells.items()} if kind == "count" else {}
    most = max((counts.max() for _, counts in marks.values()), default=1)
    mean = canvas.style.look(Look(marker="D", is_hollow=True))._replace(colour=INK)
    for place, panel in enumerate(canvas.panels):
        own = [cell for cell in cells if cell[0] == place]
        name_ticks(panel, axis.levels, vertical=is_sideways)
        if is_sideways and scene.groupings[2] and len(axis.levels) <= MAX_NAMED_TICKS:
            borders = np.arange(len(axis.levels) - 1) + 0.5
            panel.hlines(borders, 0, 1, color=PALE, linewidth=0.8, transform=panel.get_yaxis_transform(), zorder=0)
        if not own:
            continue
        spots = np.array([code + (shade - (len(looks) - 1) / 2) * width for _, code, shade in own])
        pen = Pen(panel, is_sideways, [looks[cell[2]] for cell in own])
        if kind == "box":
            _draw_boxes(pen, spots, 0.8 * min(width, 0.6), [scene.y[cells[cell]] for cell in own], span)
        else:
            counts = np.concatenate([marks[cell][1] for cell in own])
            pen.dots(spots, [marks[cell][0] for cell in own], np.maximum(6, counts * min(24, MAX_MARK / most)))
        if scene.units:
            for shade, look in enumerate(looks):
                alike = [k for k, cell in enumerate(own) if cell[2] == shade]
                paths = scene.units.profiles([cells[own[k]] for k in alike], spots[alike])
                scene.units.draw(panel, [np.column_stack(pen.turned(*path.T)) for path in paths], look)
        middle, lower, upper = np.hstack([scene.predicted(*scene.on_link(cell, {})) for cell in own])
        is_complete &= not np.isnan(middle).any()
        beside = spots + (0.18 if kind == "box" else 0.3) * min(width, 0.6)
        limits = np.clip([lower, upper], scene.y.min() - span, scene.y.max() + span)
        pen.segments((beside, limits[0]), (beside, limits[1]), 1.4, colors=INK, zorder=4)
        panel.plot(*pen.turned(beside, middle), **mean.points(inside="white"), zorder=5, gid="fit")
        panel.autoscale(axis="x" if is_sideways else "y")
    note = ("Marks" if "pch" in canvas.style.marks else "Diamonds") + ": the model's means"
    note += "." if scene.level is None else f", with {scene.interval_name}."
    return note + " A point's area shows its count." * (kind == "count"), is_complete


def draw_by_level(panel: Any, factor: Factor, y: Array, style: Style) -> None:
    """A box for each level that has values. As in R, the user's `col` fills it."""
    is_known = (factor.codes >= 0) & np.isfinite(y)
    samples = {code: each.to_numpy() for code, each in pd.Series(y[is_known]).groupby(factor.codes[is_known])}
    if not 0 < len(samples) <= MAX_BOXES:
        raise AncovaError(f"There are {len(samples):,} boxes to draw. A plot takes from 1 to {MAX_BOXES:,}.")
    looks = [style.look(place=code) for code in samples]
    fills = [look.colour for look in looks] if "col" in style.marks else None
    pen = Pen(panel, False, [look._replace(colour=INK) for look in looks] if fills else looks)
    _draw_boxes(pen, np.array(list(samples)) + 1.0, 0.6, list(samples.values()), float(np.ptp(y[is_known])), fills)
    panel.autoscale_view()
    name_levels(panel, factor.levels)


class Pen:
    """Draws one thing for each cell, at a spot on the factor's axis, whichever way that runs."""

    def __init__(self, ax: Any, is_sideways: bool, styles: list[Look]) -> None:
        self.ax, self.is_sideways, self.looks = ax, is_sideways, styles
        self.colours = np.array([look.colour for look in styles])

    def turned(self, spots: Any, values: Any) -> tuple[Any, Any]:
        return (values, spots) if self.is_sideways else (spots, values)

    def paths(self, *corners: tuple[Array, Array]) -> Array:
        return np.stack([np.column_stack(self.turned(*corner)) for corner in corners], axis=1)

    def segments(self, starts: tuple[Array, Array], ends: tuple[Array, Array], width: float, **style: Any) -> None:
        style = {"colors": self.colours, "linewidths": [width * look.lwd for look in self.looks], **style}
        self.ax.add_collection(matplotlib("collections").LineCollection(self.paths(starts, ends), **style))

    def dots(self, spots: Array, values: list[Array], sizes: Any) -> None:
        owners = np.repeat(np.arange(len(spots)), [len(part) for part in values])
        colours = matplotlib("colors").to_rgba_array(self.colours, 0.55)[owners]
        sizes = sizes * np.square([look.cex for look in self.looks])[owners]
        self.ax.scatter(*self.turned(spots[owners], np.concatenate(values)), sizes, colours, linewidths=0)


def _draw_boxes(pen: Pen, spots: Array, width: float, samples: list[Array], span: float, fills: Any = None) -> None:
    boxes = matplotlib("cbook").boxplot_stats(samples)
    low, first, median, third, high = np.array([[box[key] for box in boxes] for key in BOX_PARTS])
    left, right = spots - width / 2, spots + width / 2
    fills = fills or matplotlib("colors").to_rgba_array(pen.colours, 0.22)
    corners = pen.paths((left, first), (right, first), (right, third), (left, third))
    pen.ax.add_collection(matplotlib("collections").PolyCollection(corners, facecolors=fills, edgecolors=pen.colours))
    dashes = [look.dashes for look in pen.looks]
    pen.segments((spots, low), (spots, first), 1, linestyles=dashes)
    pen.segments((spots, third), (spots, high), 1, linestyles=dashes)
    pen.segments((left, median), (right, median), 2)
    pen.dots(spots, [_counted(box["fliers"], span)[0] for box in boxes], 18)


def _counted(values: Array, span: float) -> tuple[Array, Array]:
    if len(values) <= MAX_MARKS or not span:
        return np.unique(values, return_counts=True)
    bins = ((values - values.min()) * (MAX_MARKS / span)).astype(np.intp)
    counts = np.bincount(bins)
    return np.bincount(bins, values)[counts > 0] / counts[counts > 0], counts[counts > 0]
