"""The plot of cox_zph: each coefficient over time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ancova.core.arguments import check_count, public
from ancova.core.errors import AncovaError
from ancova.design.functions.splines import natural_splines
from ancova.fit.coefficients import chosen_columns
from ancova.numerics.factored import Array
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, label_axes, plain_log_ticks
from ancova.plots.points import scatter
from ancova.plots.style import GREY, Look, Style, Styling
from ancova.text.numbers import format_number


@dataclass(frozen=True, repr=False, eq=False)
class Traces:
    """`y` holds the scaled Schoenfeld residuals, which trace each coefficient over time.

    They have a row for each event, at `time`, which `transform` turns into `x`. `var` is their covariance.
    """

    transform: str
    time: Array
    x: Array
    y: pd.DataFrame
    var: Array


@public
def plot_trends(
    x: Traces,
    resid: bool = True,
    se: bool = True,
    df: int = 4,
    nsmo: int = 40,
    var: str | int | Sequence[str | int] | None = None,
    *,
    hr: bool = False,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """Draw each term's scaled Schoenfeld residuals and their smooth, which is level if its hazards are proportional.

    Parameters
    ----------
    resid, se : bool, default True
        Whether to draw the residuals, and a band of two standard errors.
    df, nsmo : int, default 4 and 40
        The degrees of freedom of the natural spline, and the count of points at which it is drawn.
    var : str, int or list, optional
        The terms, by name or by number from 1; by default all.
    hr : bool, default False
        Whether to show hazard ratios, on a log scale.
    ax, fig : Axes or Figure, optional
        Where to draw.
    **style
        `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `lty`, `lwd`, `pch` and `cex`.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`.
    """
    chosen, shown = chosen_columns(list(x.y.columns), var), np.exp if hr else np.asarray
    grid = np.linspace(x.x.min(), x.x.max(), check_count("nsmo", nsmo, 2, 10_000))
    places = np.append(grid, x.x)
    knots = np.quantile(places, np.linspace(0, 1, check_count("df", df, 2, 100)))
    basis = natural_splines(places, knots[1:-1], knots[[0, -1]], has_intercept=True)
    smooths = [_smooth(basis[len(grid) :], x.y.iloc[:, j].to_numpy(), basis[: len(grid)]) for j in chosen]
    canvas = Canvas.open(ax, fig, Style.of(style), len(chosen))
    look = canvas.style.look()
    for j, (smooth, spread), panel in zip(chosen, smooths, canvas.panels):
        if resid:
            scatter(panel, x.x, shown(x.y.iloc[:, j].to_numpy()), [canvas.style.look(Look(GREY, cex=0.7))])
        if se:
            limits = shown(smooth + np.outer([-2, 2], spread * np.sqrt(x.var[j, j])))
            panel.fill_between(grid, *limits, color=look.colour, alpha=0.22, linewidth=0, gid="band")
        panel.plot(grid, shown(smooth), gid="fit", **look.line(2))
        panel.set_yscale("log" if hr else "linear")
        plain_log_ticks(panel)
        label_axes(panel, "Time", f"{'HR' if hr else 'Beta'}(t) for {x.y.columns[j]}")
        if x.transform != "identity":
            _mark_times(panel, x)
    return canvas.result


def _smooth(basis: Array, residuals: Array, wanted: Array) -> tuple[Array, Array]:
    """The least-squares curve at the `wanted` rows, and its standard error for residuals of variance 1."""
    is_known = ~np.isnan(residuals)
    if np.linalg.matrix_rank(basis[is_known]) < basis.shape[1]:
        raise AncovaError("The spline fit is singular, as there are too few distinct event times. Try a smaller df.")
    orthogonal, triangle = np.linalg.qr(basis[is_known])
    loadings = np.linalg.solve(triangle.T, wanted.T)
    return residuals[is_known] @ orthogonal @ loadings, np.linalg.norm(loadings, axis=0)


def _mark_times(panel: Any, x: Traces) -> None:
    """Put round times where they fall on the transformed axis."""
    times, firsts = np.unique(x.time, return_index=True)
    scaled, order = x.x[firsts], np.argsort(x.x[firsts])
    evenly = np.interp(np.linspace(scaled.min(), scaled.max(), 11)[1::2], scaled[order], times[order])
    digits = 2 + int(np.log10(max(1, np.abs(times).max() / np.ptp(times))))
    marks = np.unique([float(f"{time:.{digits}g}") for time in evenly])
    panel.set_xticks(np.interp(marks, times, scaled), [format_number(mark) for mark in marks])
