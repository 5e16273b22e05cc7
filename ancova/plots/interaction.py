"""R's interaction.plot: the raw means of two crossed factors."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Unpack

import numpy as np
import pandas as pd

from ancova.classical.samples import aligned, as_factor, numbers, vector_names
from ancova.core.arguments import finite_numbers, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.numerics.factored import Array
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, Legend, name_levels
from ancova.plots.style import Style, Styling

MAX_CELLS = 20_000


@public
def interaction_plot(
    x_factor: Vector,
    trace_factor: Vector,
    response: Vector,
    fun: Callable[[Array], float] = np.mean,
    type: str = "b",
    legend: bool = True,
    trace_label: str | None = None,
    fixed: bool = False,
    *,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """The mean response at each level of one factor, with a line for each level of another.

    Parameters
    ----------
    x_factor, trace_factor : array-like
        The factors along the x axis and for the lines. An ordered one with numbers for levels is spaced by them.
    response : array-like
        The numbers. Rows with a missing value are left out.
    fun : function, default mean
        What to draw of each cell's numbers, such as `np.median`.
    type : str, default "b"
        "l" for lines, "p" for points, "b" or "o" for both.
    legend : bool, default True
        Whether to name the lines.
    trace_label : str, optional
        The legend's title.
    fixed : bool, default False
        Keep the legend in the order of the levels, and not of the lines' right ends.
    ax : Axes, optional
        Where to draw.
    fig : Figure, optional
        An empty figure to draw in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`; and `col`, `pch`, `lty`, `lwd` and `cex` for each line.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`. For a model's adjusted means, use `emmip`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> teeth = load_dataset("ToothGrowth")
    >>> interaction_plot(teeth["dose"], teeth["supp"], teeth["len"]).axes[0].get_ylabel()
    'mean of teeth$len'
    """
    kind, y = match_choice("type", type, ("l", "p", "b", "o")), numbers("response", response)
    along = as_factor("x_factor", aligned(response, x_factor))
    traces = as_factor("trace_factor", aligned(response, trace_factor))
    if not len(along.codes) == len(traces.codes) == len(y):
        raise AncovaError("x_factor, trace_factor and response must have the same length.")
    is_complete, shape = (along.codes >= 0) & (traces.codes >= 0) & (y == y), (len(traces.levels), len(along.levels))
    if not is_complete.any() or shape[0] * shape[1] > MAX_CELLS:
        raise AncovaError(f"The plot needs some complete rows, and factors with at most {MAX_CELLS:,} cells.")
    cells = np.full(shape, np.nan)
    for cell, values in pd.Series(y[is_complete]).groupby([traces.codes[is_complete], along.codes[is_complete]]):
        if not (callable(fun) and isinstance(height := fun(values.to_numpy()), Real)):
            raise AncovaError("fun must be a function that gives one number for each cell, such as np.median.")
        cells[cell] = height
    order = np.arange(shape[0]) if fixed else np.argsort(-cells[:, -1], kind="stable")
    title = vector_names(trace_factor=trace_factor) if trace_label is None else str(trace_label)
    key = Legend(title, traces.levels if legend else ())
    canvas = Canvas.open(ax, fig, Style.of(style), 1, (5.6, 4.2), legend=key)
    panel, spots = canvas.panels[0], finite_numbers(along.levels) if along.ordered else None
    if spots is None:
        spots = np.arange(1, shape[1] + 1)
        name_levels(panel, along.levels)
    else:
        panel.set_xticks(spots)
    for row, look in zip(cells, canvas.style.looks(shape[0])):
        drawn = ({} if kind == "l" else look.points(6)) | ({} if kind == "p" else look.line())
        panel.plot(spots, row, **drawn, gid="estimate")
    summary = getattr(fun, "__name__", "fun").strip("<>")
    canvas.label(vector_names(x_factor=x_factor), f"{summary} of {vector_names(response=response)}")
    canvas.add_legend(key, points=kind != "l", order=order.tolist())
    return canvas.result
