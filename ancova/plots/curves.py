"""plot_fit along a covariate: points, and a line with a band for each group."""

from __future__ import annotations

from typing import Any

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.design.times import SECONDS_A_DAY, Times
from ancova.fit.variables import plain_name
from ancova.means.slices import Covariate
from ancova.numerics.factored import Array
from ancova.plots.canvas import Canvas
from ancova.plots.notation import matplotlib
from ancova.plots.points import MAX_DRAWN, scatter
from ancova.plots.scene import Scene
from ancova.plots.style import MAX_IN_LEGEND

CURVE_POINTS = 101


def draw_curves(canvas: Canvas, scene: Scene, covariate: Covariate, frame: ModelFrame) -> tuple[str, bool]:
    """Each line spans its own group's data, and no more. Gives the note, and whether every line could be estimated."""
    x, per_day, by = covariate.values(frame), _units_in_a_day(frame, plain_name(covariate.name)), scene.groupings[2]
    is_many, is_complete, bands = len(scene.looks) > MAX_IN_LEGEND, True, []
    outline = [matplotlib("patheffects").withStroke(linewidth=4, foreground="white")] if len(x) > MAX_DRAWN / 8 else []
    for place, ax in enumerate(canvas.panels):
        if per_day:
            ax.xaxis.set_major_locator(ticks := matplotlib("dates").AutoDateLocator())
            ax.xaxis.set_major_formatter(matplotlib("dates").ConciseDateFormatter(ticks))
        own = {cell: rows for cell, rows in scene.cells.items() if cell[0] == place}
        if not own:
            continue
        shown = slice(None) if sum(map(len, own.values())) == len(x) else np.concatenate(list(own.values()))
        scatter(ax, x[shown] / (per_day or 1), scene.y[shown], scene.looks, by.codes[shown] if by else None)
        for cell, rows in own.items():
            values, look = _along(x[rows]), scene.looks[cell[2]]
            on_link = scene.on_link(cell, {covariate.name: values})
            if scene.units:
                paths = scene.units.curves(rows, x, (values, on_link[0]))
                scene.units.draw(ax, [path / [per_day or 1, 1] for path in paths], look)
            values, (middle, lower, upper) = values / (per_day or 1), scene.predicted(*on_link)
            is_complete &= not np.isnan(middle).all()
            style = look.line(0.5) | {"color": "black"} if is_many else look.line(2) | {"path_effects": outline}
            ax.plot(values, middle, **style, zorder=3, gid="fit")
            bands.append((ax, values, lower, upper, look.colour))
    if scene.level is None:
        return "", is_complete
    _draw_bands(canvas, bands, is_over_points=len(x) > MAX_DRAWN)
    return f"Bands: {scene.interval_name}.", is_complete


def _units_in_a_day(frame: ModelFrame, name: str) -> int | None:
    """None unless the column holds dates. The model counts days or seconds from 1970, and matplotlib counts days."""
    times, table = frame.spec.source.columns.get(name), frame.spec.source.table
    if not (isinstance(times, Times) and table and getattr(table.column(name), "dtype", np.dtype("O")).kind == "M"):
        return None
    return SECONDS_A_DAY if (times.seconds % SECONDS_A_DAY > 0).any() else 1


def _along(x: Array) -> Array:
    """Even steps, and more of them near the low end if the values span a wide ratio, where a logarithm bends."""
    low, high = x.min(), x.max()
    values = np.linspace(low, high, CURVE_POINTS)
    return np.union1d(values, np.geomspace(low, high, CURVE_POINTS)) if 0 < 5 * low < high else values


def _draw_bands(canvas: Canvas, bands: list[Any], is_over_points: bool) -> None:
    """A band may widen the view by its own height at most, or a wild one would flatten the data."""
    floor = min(ax.dataLim.y0 for ax in canvas.panels)
    ceiling = max(ax.dataLim.y1 for ax in canvas.panels)
    reach = ceiling - floor
    for ax, values, lower, upper, colour in bands:
        limits = np.clip([lower, upper], floor - reach, ceiling + reach)
        ax.fill_between(values, *limits, color=colour, alpha=0.16, linewidth=0, zorder=2.5 if is_over_points else 1)
        if is_over_points:
            ax.plot(values, limits.T, color=colour, linewidth=0.8, zorder=2.5)
        if limits.min() == floor - reach or limits.max() == ceiling + reach:
            ax.collections[-1].sticky_edges.y[:] = floor - reach, ceiling + reach
