"""car's added-variable plots: each coefficient as the slope of a simple regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from ancova.core.arguments import check_count, public
from ancova.core.errors import AncovaError, unknown
from ancova.design.design import INTERCEPT
from ancova.fit.influence import require_regression
from ancova.fit.protocol import Fit
from ancova.formula.formula import is_formula
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, label_axes
from ancova.plots.labels import MAX_LABELS, label_extremes
from ancova.plots.points import scatter
from ancova.plots.style import RED, Style, Styling


@public
def avPlots(
    model: Fit,
    terms: str | Sequence[str] | None = None,
    intercept: bool = False,
    *,
    id_n: int = 2,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """A panel for each column of the model: the response against it, both freed of all other columns.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.
    terms : str or list of str, optional
        A formula such as "~ income + sex" or "~ . - sex", or names of terms or coefficients; by default all.
    intercept : bool, default False
        Whether the intercept gets a panel too.
    id_n : int, default 2
        How many rows to name: of those furthest from the line, and of those furthest to the sides.
    ax : Axes, optional
        Where to draw a single panel.
    fig : Figure, optional
        An empty figure to draw the panels in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch`, `lty`, `lwd` and `cex`.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`. In each panel, the line's slope is the coefficient.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> figure = avPlots(lm("mpg ~ wt + hp", load_dataset("mtcars")))
    >>> [panel.get_xlabel() for panel in figure.axes]
    ['wt | others', 'hp | others']
    """
    fit, count = require_regression("avPlots", model), check_count("id_n", id_n, 0, MAX_LABELS)
    columns = _columns(fit, terms, intercept)
    frame = fit.rows.in_memory("avPlots()")
    cases = fit.cases(frame)
    canvas = Canvas.open(ax, fig, Style.of(style).on_rows(frame.selection.positions), len(columns), (5.8, 4.4))
    residuals = np.where(cases.has_weight, cases.working, np.nan)
    for column, panel in zip(columns, canvas.panels):
        # A column of the inverse of X'WX holds the regression of that column on the others, so nothing is refitted.
        inverse = fit.solved.unscaled[:, column]
        x = np.where(cases.has_weight, frame.matrix.dot(inverse / inverse[column]), np.nan)
        y = residuals + fit.beta[column] * x
        scatter(panel, x, y, *canvas.style.by_row(frame.n))
        ends = np.array([np.nanmin(x), np.nanmax(x)])
        panel.plot(ends, fit.beta[column] * ends, **canvas.style.look()._replace(colour=RED).line(), gid="fit")
        label_extremes(panel, x, y, residuals, count, frame.index)
        label_axes(panel, f"{fit.design.names[column]} | others", f"{fit.formula.response_label} | others")
    return canvas.result


def _columns(fit: Fit, terms: Any, intercept: bool) -> list[int]:
    names, formula = fit.design.names, fit.formula
    owners = [INTERCEPT if number == 0 else formula.term_labels[number - 1] for number in fit.design.assign]
    if is_formula(terms):
        by_members = {frozenset(term): label for term, label in zip(formula.terms, formula.term_labels)}
        wanted = [by_members.get(frozenset(term), ":".join(term)) for term in formula.updated(terms).terms]
    else:
        wanted = list(formula.term_labels) if terms is None else np.ravel(terms).tolist()
    for name in wanted:
        if name not in owners and name not in names:
            raise unknown("term", name, dict.fromkeys([*formula.term_labels, *names]))
    wanted += [INTERCEPT] if intercept else []
    columns = [int(column) for column in fit.kept if owners[column] in wanted or names[column] in wanted]
    if not columns:
        raise AncovaError("There is no estimated coefficient among these terms to plot.")
    return columns
