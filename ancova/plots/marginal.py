"""Plots of adjusted means, trends and contrasts: their intervals, and emmeans' interaction plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, warn
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike
from ancova.means.arguments import Setting
from ancova.means.lists import EmmList
from ancova.means.marginal import emmeans
from ancova.means.printing import Variable, group_codes
from ancova.means.results import EmmGrid
from ancova.means.specs import formula_roles
from ancova.means.table import EmmSummary
from ancova.numerics.factored import Array
from ancova.plots.canvas import (
    Axes,
    Canvas,
    Drawn,
    Figure,
    Legend,
    is_crowded,
    name_ticks,
    set_title,
    slant_ticks,
    slanted_size,
)
from ancova.plots.intervals import Block, draw_intervals
from ancova.plots.style import Look, Style, Styling

LETTERS = ".group"
MAX_MARKED = 8  # of more values along a numeric axis, a trace is a curve with a band
AXIS_NAMES = {"emmean": "Adjusted mean", "estimate": "Estimate", "prediction": "Prediction", "prob": "Probability"}
RATIOS = ("ratio", "odds.ratio")


@public
def plot_grid(
    x: EmmGrid,
    *,
    PIs: bool = False,
    horizontal: bool = True,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **arguments: Any,
) -> Drawn:
    """Estimates with their confidence intervals.

    Parameters
    ----------
    x : EmmGrid
        Adjusted means, trends or contrasts.
    PIs : bool
        Draw prediction intervals.
    horizontal : bool
        Let the intervals run across.
    ax : matplotlib Axes, optional
        Draw in this Axes.
    fig : matplotlib Figure, optional
        Draw in this empty figure.
    **arguments
        Those of `EmmGrid.summary`, such as `adjust`, `level` and `type`; and R's `main`, `xlab`, `col` and the like.

    Returns
    -------
    Figure or Axes
        The figure, or `ax` if that was given.
    """
    style, settings = Style.split(arguments)
    return _draw_table(_with_limits(x.update(**settings), PIs), horizontal, ax, fig, style)


@public
def plot_list(x: EmmList, which: int | str = 1, **arguments: Any) -> Drawn:
    """One part of the list, by name or by its place from 1."""
    if not isinstance(which, str) and which not in range(1, len(x) + 1):
        raise AncovaError(f"which must be a number from 1 to {len(x)}, or one of: {', '.join(x.parts)}.")
    part = x[which if isinstance(which, str) else int(which) - 1]
    return plot_grid(part, **arguments) if isinstance(part, EmmGrid) else plot_summary(part, **arguments)


@public
def plot_summary(
    x: EmmSummary,
    *,
    horizontal: bool = True,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """The intervals of a finished table, such as confint gives. That of cld shows its letters too."""
    return _draw_table(x, horizontal, ax, fig, Style.of(style))


def _draw_table(x: EmmSummary, is_sideways: bool, ax: Any, fig: Any, style: Style) -> Drawn:
    if not (x.estimate_name and x.limit_names):
        raise AncovaError("This table has no intervals to plot. Plot the means or contrasts themselves, or confint().")
    variables = [name for name, column in x.columns.items() if isinstance(column, Variable)]
    names = [name for name in variables if name not in (*x.by, LETTERS)]
    varying = [name for name in names if len(_variable(x, name).levels) > 1 or name == "contrast"] or names
    constant, names = _combined(x, [name for name in names if name not in varying], named=True)[1][0], varying
    (row_codes, row_names), (by_codes, headings) = _combined(x, names), _combined(x, x.by, named=True)
    labels = np.array(row_names, dtype=object)[row_codes]
    if LETTERS in variables:
        letters = _variable(x, LETTERS)
        labels = (
            labels + np.array([f"  ({''.join(each.split())})" for each in letters.levels], dtype=object)[letters.codes]
        )
    table = _table(x)
    blocks = [Block(heading, list(labels[by_codes == j]), table[by_codes == j]) for j, heading in enumerate(headings)]
    is_effect = x.compared is not None or x.estimate_name.endswith((".trend", "effect.size"))
    null: Any = float(x.estimate_name in RATIOS) if is_effect else None
    if "null" in x.columns:
        null = np.asarray(x.columns["null"])[np.argsort(by_codes, kind="stable")]
    rows_title = ", ".join(name for name in names if name not in ("contrast", "1"))
    note = f"At {constant}. {_note(x)}" if constant else _note(x)
    return draw_intervals(blocks, null, (_axis_name(x), rows_title, note), ax, fig, style, is_sideways)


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
    table = _with_limits(means.update(by=None), PIs)
    if not plotit:
        return table.to_frame()
    (trace_codes, trace_names), (panel_codes, panel_names) = _combined(table, traces), _combined(table, panels, True)
    spots, ticks = _combined(table, along)
    first = _variable(table, along[0])
    is_numeric = len(along) == 1 and not isinstance(first.levels[0], str | bool)
    if is_numeric and len(ticks) == 1:
        warn(f'{along[0]} is held at one value. To draw lines, give several: at={{"{along[0]}": [...]}}')
        is_numeric = False
    is_curve = is_numeric and len(ticks) > MAX_MARKED
    spots = np.array(first.levels, dtype=np.float64)[first.codes] if is_numeric else spots
    places = np.unique(spots)
    step = np.diff(places).min() if len(places) > 1 else 1
    title, styles, values = ", ".join(traces), style.looks(len(trace_names)), _table(table)
    is_slanted = not is_numeric and is_crowded(ticks, 56 if len(panel_names) == 1 else 30)
    size = slanted_size(ticks, (5.6, 4.0)) if is_slanted else (5.6, 4.2)
    legend = Legend(title, trace_names if traces else ())
    canvas = Canvas.open(ax, fig, style, len(panel_names), size, legend=legend, share=True)
    for place, panel in enumerate(canvas.panels):
        for code, look in enumerate(styles):
            rows = np.flatnonzero((panel_codes == place) & (trace_codes == code))
            rows = rows[np.argsort(spots[rows])]
            dodge = (
                (code - (len(styles) - 1) / 2) * min(0.08, 0.5 / len(styles)) * step * ((CIs or PIs) and not is_curve)
            )
            _draw_trace(panel, spots[rows] + dodge, values[rows], look, is_curve, CIs or PIs)
        if not is_numeric:
            name_ticks(panel, ticks, vertical=False)
        elif not is_curve:
            panel.set_xticks(places)
        if is_slanted:
            slant_ticks(panel)
        if panels:
            set_title(panel, panel_names[place])
    canvas.label(", ".join(along), _axis_name(table), _note(table, with_intervals=CIs or PIs))
    canvas.add_legend(legend)
    return canvas.result


def _draw_trace(panel: Any, x: Array, table: Array, look: Look, is_curve: bool, with_limits: bool) -> None:
    middle, lower, upper = table.T
    panel.plot(x, middle, **({} if is_curve else look.points(6.5)) | look.line(), gid="estimate")
    if with_limits:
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


def _with_limits(grid: EmmGrid, is_prediction: bool) -> EmmSummary:
    kind = "prediction" if is_prediction else "confidence"
    return cast(EmmSummary, grid.predict(interval=kind, level=grid.display.level))


def _variable(table: EmmSummary, name: str) -> Variable:
    """A variable that has the name of a column of numbers has been given a dot."""
    column = table.columns[name]
    return column if isinstance(column, Variable) else _variable(table, f"{name}.")


def _combined(table: EmmSummary, names: Sequence[str], named: bool = False) -> tuple[Array, list[str]]:
    """Each row's combination of these variables' levels, and a label for each combination."""
    variables = [_variable(table, name) for name in names]
    codes = group_codes(variables, len(table[str(table.estimate_name)]))
    texts = [[f"{name} = " * named + text.strip() for text in each.texts(5)] for name, each in zip(names, variables)]
    firsts = np.unique(codes, return_index=True)[1]
    return codes, [", ".join(own[each.codes[row]] for own, each in zip(texts, variables)) for row in firsts]


def _table(table: EmmSummary) -> Array:
    return np.column_stack([table[name] for name in (str(table.estimate_name), *table.limit_names)])


def _axis_name(table: EmmSummary) -> str:
    name = str(table.estimate_name)
    if name.endswith(".trend"):
        return f"Slope of {name.removesuffix('.trend')}"
    return AXIS_NAMES.get(name, name.replace(".", " ").capitalize())


def _note(table: EmmSummary, with_intervals: bool = True) -> str:
    """The table's own footnotes, less those on what is not drawn."""
    hidden = ("P value", "Tests", "NOTE", " ", *(() if with_intervals else ("Conf", "Intervals")))
    return " ".join(
        note[0].upper() + note[1:].rstrip(". ") + "." for note in table.notes if note and not note.startswith(hidden)
    )
