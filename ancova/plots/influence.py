"""car's influencePlot: residual, leverage and Cook's distance in one picture."""

from __future__ import annotations

from typing import Unpack

import numpy as np
import pandas as pd

from ancova.core.arguments import check_positive, public
from ancova.core.errors import AncovaError, quietly
from ancova.fit.influence import require_influence
from ancova.fit.protocol import Fit
from ancova.plots.canvas import GUIDE, Axes, Canvas, Figure
from ancova.plots.labels import count_to_name, label_points, largest
from ancova.plots.points import MAX_DRAWN, scatter
from ancova.plots.straight_lines import keep_view
from ancova.plots.style import Style, Styling

POINTS_PER_SCALE = 3.6  # of the largest circle's diameter


@public
@quietly
def influencePlot(
    model: Fit,
    scale: float = 10,
    *,
    id: int | dict[str, int] = True,
    fill: bool = True,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> pd.DataFrame:
    """Studentized residuals against leverage, in circles whose areas are the Cook's distances.

    Parameters
    ----------
    model : fit
        An lm, aov, glm or lmer fit.
    scale : float, default 10
        The size of the largest circle.
    id : bool, int or {"n": int}, default True
        How many rows to name for each of the three measures; True means 2.
    fill : bool, default True
        Whether to fill the circles.
    ax : Axes, optional
        Where to draw.
    fig : Figure, optional
        An empty figure to draw in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch` and `cex`.

    Returns
    -------
    DataFrame
        `StudRes`, `Hat` and `CookD` of the named rows.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> influencePlot(lm("mpg ~ wt + hp", load_dataset("mtcars")), id=1).index.tolist()
    ['Chrysler Imperial', 'Toyota Corolla', 'Maserati Bora']
    """
    fit, count, scale = require_influence("influencePlot", model), count_to_name(id), check_positive("scale", scale)
    fit.require_testable()
    frame = fit.rows.in_memory("influencePlot()")
    cases = fit.cases(frame)
    residuals, hat, cooks = np.where(cases.has_weight, [cases.studentized(), cases.hat, cases.cooks_distance()], np.nan)
    circled = largest(np.where(np.isfinite(residuals), cooks, np.nan), MAX_DRAWN)
    if not circled.size:
        raise AncovaError("No row has a studentized residual: that needs two residual degrees of freedom.")
    canvas = Canvas.open(ax, fig, Style.of(style).on_rows(frame.selection.positions), 1, (6.0, 4.6))
    panel, (looks, kinds) = canvas.panels[0], canvas.style.by_row(frame.n)
    panel.margins(0.09)
    scatter(panel, hat, residuals, [look._replace(cex=0.5 * look.cex) for look in looks], kinds)
    areas = np.square(POINTS_PER_SCALE * scale) * cooks / cooks[circled[0]]
    for kind, look in enumerate(looks):
        rows, face = circled[kinds[circled] == kind], (look.colour, 0.25) if fill and not look.is_hollow else "none"
        panel.scatter(
            hat[rows], residuals[rows], areas[rows] * look.cex**2, marker=look.marker, facecolors=face,
            edgecolors=look.colour, linewidths=0.7 * look.lwd,
        )  # fmt: skip
    keep_view(panel)
    for times in (2, 3):
        panel.axvline(times * np.nanmean(hat), **GUIDE)
    for height in (-2, 0, 2):
        panel.axhline(height, **GUIDE)
    named = np.unique(np.concatenate([largest(sizes, count) for sizes in (np.abs(residuals), hat, cooks)]))
    label_points(panel, hat[named], residuals[named], frame.index[named])
    note = f"Area: Cook's distance, up to {cooks[circled[0]]:.3g}. Dotted: 2 and 3 times the mean leverage."
    canvas.label("Hat-Values", "Studentized Residuals", note)
    canvas.finish()
    return pd.DataFrame({"StudRes": residuals[named], "Hat": hat[named], "CookD": cooks[named]}, frame.index[named])
