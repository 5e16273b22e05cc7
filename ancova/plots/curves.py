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
from ancova.plots.scene import Drawing, Scene
from ancova.plots.style import MAX_IN_LEGEND

CURVE_POINTS = 101


def draw_curves(scene: Scene, covariate: Covariate, given_ax: Any, fig: Any) -> Drawing:
    """Each line spans its own group's data, and no more."""
    by, panel, cells, names = scene.by, scene.panel, scene.cells, scene.group_names
    frame = scene.frame
    x, per_day = covariate.values(frame), _units_in_a_day(frame, plain_name(covariate.name))
    canvas = Canvas.open(given_ax, fig, scene.style, scene.panel_count, (5.8, 4.2), legend=scene.legend, share=True)
    styles, is_complete = scene.style.looks(len(names) or 1), True
    is_many = len(styles) > MAX_IN_LEGEND
    outline = [matplotlib("patheffects").withStroke(linewidth=4, foreground="white")] if len(x) > MAX_DRAWN / 8 else []
    bands: list[Any] = []
    units, has_unit_lines = scene.units, False
    for place, ax in enumerate(canvas.panels):
        own = {code: rows for (where, code), rows in cells.items() if where == place}
        if not own:
            continue
        shown = slice(None) if sum(map(len, own.values())) == len(x) else np.concatenate(list(own.values()))
        scatter(ax, x[shown] / (per_day or 1), scene.y[shown], styles, by.codes[shown] if by else None)
        for code, rows in own.items():
            values, look = _along(x[rows]), styles[code]
            middle, lower, upper = scene.predicted({covariate.name: values}, (by, code), (panel, place))
            if units:
                curve = scene.on_link({covariate.name: values}, (by, code), (panel, place))[0]
                paths = units.curves(rows, x, (values, curve))
                has_unit_lines |= units.draw(ax, [path / [per_day or 1, 1] for path in paths], look)
            values = values / (per_day or 1)
            is_complete &= not np.isnan(middle).all()
            style = look.line(0.5) | {"color": "black"} if is_many else look.line(2) | {"path_effects": outline}
            ax.plot(values, middle, **style, zorder=3, gid="fit")
            bands.append((ax, values, lower, upper, look.colour))
    if scene.level is not None:
        _draw_bands(canvas, bands, is_over_points=len(x) > MAX_DRAWN)
    if per_day:
        for ax in canvas.panels:
            ax.xaxis.set_major_locator(ticks := matplotlib("dates").AutoDateLocator())
            ax.xaxis.set_major_formatter(matplotlib("dates").ConciseDateFormatter(ticks))
    note = f"Bands: {scene.interval_name}." if scene.level is not None else ""
    note += f" A line for each {by.name}." if by and is_many else ""
    note += units.note if units and has_unit_lines else ""
    return Drawing(canvas, (plain_name(covariate.name), scene.y_name), note, is_complete)


def _units_in_a_day(frame: ModelFrame, name: str) -> int | None:
    """None unless the column holds dates. The model counts days or seconds from 1970, and matplotlib counts days."""
    source = frame.spec.source
    times = source.columns.get(name)
    if (
        not isinstance(times, Times)
        or not source.table
        or getattr(source.table.column(name), "dtype", np.dtype("O")).kind != "M"
    ):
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
