"""emmeans' interaction plot."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, warn
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike
from ancova.means.arguments import Setting
from ancova.means.marginal import emmeans
from ancova.means.results import EmmGrid
from ancova.means.specs import formula_roles
from ancova.numerics.factored import Array
from ancova.plots.canvas import (
    Axes,
    Canvas,
    Drawn,
    Figure,
    Legend,
    is_crowded,
    name_levels,
    set_title,
    slanted_size,
)
from ancova.plots.marginal import axis_name, combined, estimates_of, note_of, variable_of, with_limits
from ancova.plots.style import Look, Style

MAX_MARKED = 8  # of more values along a numeric axis, a trace is a curve with a band


@public
def emmip(
    object: Fit | EmmGrid,
    formula: FormulaLike,
    type: str | None = None,
    CIs: bool = False,
    PIs: bool = False,
    *,
    plotit: bool = True,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **arguments: Setting,
) -> Drawn | pd.DataFrame:
    """An interaction plot of adjusted means.

    Parameters
    ----------
    object : Fit or EmmGrid
        A fitted model, or a grid.
    formula : str
        "lines ~ x axis" or "lines ~ x axis | panels".
    type : str, optional
        "response" to back-transform.
    CIs, PIs : bool
        Draw confidence intervals, or prediction intervals.
    plotit : bool
        False gives the numbers and no plot.
    ax : matplotlib Axes, optional
        Draw in this Axes.
    fig : matplotlib Figure, optional
        Draw in this empty figure.
    **arguments
        Those of `emmeans`, such as `at`; and R's `main`, `xlab`, `col` and the like.

    Returns
    -------
    Figure, Axes or DataFrame
        The figure; `ax` if that was given; the numbers if not `plotit`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("breaks ~ wool * tension", load_dataset("warpbreaks"))
    >>> emmip(fit, "wool ~ tension", CIs=True).axes[0].get_xlabel()
    'tension'
    """
    traces, along, panels = _roles(formula)
    style, settings = Style.split(arguments | ({} if type is None else {"type": type}))
    means = cast(EmmGrid, emmeans(object, [*traces, *along, *panels], **settings))
    table = with_limits(means.update(by=None), PIs)
    if not plotit:
        return table.to_frame()
    (trace_codes, trace_names), (panel_codes, panel_names) = combined(table, traces), combined(table, panels, True)
    spots, ticks = combined(table, along)
    first = variable_of(table, along[0])
    is_numeric = len(along) == 1 and not isinstance(first.levels[0], str | bool)
    if is_numeric and len(ticks) == 1:
        warn(f'{along[0]} is held at one value. To draw lines, give several: at={{"{along[0]}": [...]}}')
        is_numeric = False
    is_curve = is_numeric and len(ticks) > MAX_MARKED
    spots = np.array(first.levels, dtype=np.float64)[first.codes] if is_numeric else spots
    places = np.unique(spots)
    step = np.diff(places).min() if len(places) > 1 else 1
    title, styles, values = ", ".join(traces), style.looks(len(trace_names)), estimates_of(table)
    room = 56 if len(panel_names) == 1 else 30
    is_slanted = not is_numeric and is_crowded(ticks, room)
    size = slanted_size(ticks, (5.6, 4.0)) if is_slanted else (5.6, 4.2)
    legend = Legend(title, trace_names if traces else ())
    has_limits = CIs or PIs
    dodge = min(0.08, 0.5 / len(styles)) * step if has_limits and not is_curve else 0
    canvas = Canvas.open(ax, fig, style, len(panel_names), size, legend=legend, share=True)
    for place, panel in enumerate(canvas.panels):
        for code, look in enumerate(styles):
            rows = np.flatnonzero((panel_codes == place) & (trace_codes == code))
            rows = rows[np.argsort(spots[rows])]
            x = spots[rows] + (code - (len(styles) - 1) / 2) * dodge
            _draw_trace(panel, x, values[rows], look, is_curve, has_limits)
        if not is_numeric:
            name_levels(panel, ticks, 0, room)
        elif not is_curve:
            panel.set_xticks(places)
        if panels:
            set_title(panel, panel_names[place])
    canvas.label(", ".join(along), axis_name(table), note_of(table, with_intervals=has_limits))
    canvas.add_legend(legend)
    return canvas.result


def _draw_trace(panel: Any, x: Array, table: Array, look: Look, is_curve: bool, has_limits: bool) -> None:
    middle, lower, upper = table.T
    panel.plot(x, middle, **({} if is_curve else look.points(6.5)) | look.line(), gid="estimate")
    if has_limits:
        is_finite = np.isfinite(table)
        reach = np.ptp(table[is_finite]) if is_finite.any() else 0
        lower, upper = np.clip([lower, upper], middle - 2 * reach, middle + 2 * reach)
        if is_curve:
            panel.fill_between(x, lower, upper, color=look.colour, alpha=0.16, linewidth=0)
        else:
            panel.vlines(x, lower, upper, color=look.colour, linewidth=1.4 * look.lwd, alpha=0.7)


def _roles(formula: Any) -> tuple[list[str], list[str], list[str]]:
    roles = formula_roles(formula)
    names = [name for role in roles for name in role]
    if not roles[1] or len(set(names)) < len(names):
        raise AncovaError('formula must name each variable once, as in "lines ~ x" or "lines ~ x | panels".')
    return roles
