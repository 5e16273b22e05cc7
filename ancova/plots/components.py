"""Each term's share of the fit, against its variable: termplot, and car's crPlots with the residuals added."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_positive, public
from ancova.core.errors import AncovaError, listing, look_up
from ancova.design.rows import ModelFrame
from ancova.design.values import Factor, Matrix, as_numeric
from ancova.fit.coefficients import chosen_columns
from ancova.fit.influence import require_regression
from ancova.fit.prediction import term_shares
from ancova.fit.protocol import Fit, refusal, require_fit
from ancova.fit.variables import plain_name, predictors
from ancova.formula.formula import is_formula
from ancova.numerics.factored import Array
from ancova.plots.boxes import draw_by_level
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, label_axes, name_levels
from ancova.plots.labels import count_to_name, label_extremes
from ancova.plots.lowess import SPAN, lowess
from ancova.plots.points import evenly_chosen, scatter
from ancova.plots.roles import factor_name
from ancova.plots.style import BLUE, GREY, INK, RED, Look, Style, Styling

SIZE = (5.6, 4.4)


class Component(NamedTuple):
    """A term's share of each row's linear predictor, centred, and the variable to draw it against."""

    label: str
    x_name: str
    x: Array | Factor
    share: Array

    @property
    def places(self) -> Array:
        return self.x.codes + 1.0 if isinstance(self.x, Factor) else self.x

    @property
    def distinct_rows(self) -> Array:
        """A row for each value of the variable, rising."""
        return np.unique(self.places, return_index=True)[1]

    @property
    def drawn_rows(self) -> Array:
        rows = self.distinct_rows
        return rows[evenly_chosen(len(rows))]


@public
def termplot(
    model: Fit,
    *,
    partial_resid: bool = False,
    rug: bool = False,
    terms: str | int | Sequence[str] | Sequence[int] | None = None,
    se: bool = False,
    smooth: bool = False,
    span_smth: float = SPAN,
    plot: bool = True,
    transform_x: bool = False,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn | dict[str, pd.DataFrame]:
    """A panel for each term: its share of the linear predictor, against its variable.

    Parameters
    ----------
    model : fit
        A fitted model. The terms drawn must be in no interaction.
    partial_resid : bool, default False
        Draw the rows, as the share plus their residual. For lm, aov and glm fits.
    rug : bool, default False
        Mark the variable's values along the x axis.
    terms : str, int or list, optional
        The terms, by name or by number from 1; by default all.
    se : bool, default False
        Draw two standard errors either side.
    smooth : bool, default False
        Draw the partial residuals' trend: R's `smooth = panel.smooth`.
    span_smth : float, default 2/3
        The share of the points that each part of the trend uses.
    plot : bool, default True
        False gives the numbers and no plot.
    transform_x : bool, default False
        Draw a term such as log(x) against itself, and not against x.
    ax : Axes, optional
        Where to draw a single panel.
    fig : Figure, optional
        An empty figure to draw the panels in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`; `col`, `lty` and `lwd` for the term; `pch` and `cex` for the rows.

    Returns
    -------
    Figure, Axes or dict
        The figure, or `ax`. If not `plot`, a DataFrame of `x`, `y` and any `se` for each variable.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> termplot(lm("mpg ~ wt + factor(cyl)", load_dataset("mtcars")), plot=False)["cyl"]["y"].round(2).tolist()
    [3.59, -0.67, -2.48]
    """
    fit, looks = require_fit("termplot", model), Style.of(style)
    if fit.names != fit.design.names:
        raise refusal("termplot", fit, "one coefficient for each column of the model matrix")
    frame, span = fit.rows.in_memory("termplot()"), check_positive("span_smth", span_smth)
    parts = _components(fit, frame, terms, transform_x)
    errors = term_shares(fit, [part.label for part in parts], True)(frame) if se else {}
    if not plot:
        is_repeated = len({part.x_name for part in parts}) < len(parts)
        return {part.label if is_repeated else part.x_name: _table(part, errors.get(part.label)) for part in parts}
    residuals = _residuals("termplot", fit, frame) if partial_resid or smooth else np.nan
    canvas = Canvas.open(ax, fig, looks, len(parts), SIZE)
    for panel, part in zip(canvas.panels, parts):
        if panel is not canvas.panels[0]:
            panel.sharey(canvas.panels[0])
        if partial_resid:
            scatter(panel, part.places, part.share + residuals, [looks.look()._replace(colour=GREY)])
        if smooth:
            _draw_trend(panel, part, residuals, span, Look(INK, dashes="--"))
        _draw_share(panel, part, looks.look(Look(BLUE)), errors.get(part.label))
        if rug:
            places = part.places[part.drawn_rows]
            panel.plot(places, np.full(len(places), 0.015), "|", color=INK, transform=panel.get_xaxis_transform())
        label_axes(panel, part.x_name, f"Partial for {part.label}")
    return canvas.result


@public
def crPlots(
    model: Fit,
    terms: str | Sequence[str] | None = None,
    *,
    line: bool = True,
    smooth: bool = True,
    span: float = SPAN,
    id: int | dict[str, int] = False,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """Component-plus-residual plots: where the rows' trend leaves the dashed line, the term needs another shape.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit. The terms drawn must be in no interaction.
    terms : str or list of str, optional
        A formula such as "~ . - sex", or names of terms; by default all. A factor gets box plots.
    line, smooth : bool, default True
        Whether to draw the fitted component, dashed, and the rows' trend.
    span : float, default 2/3
        The share of the points that each part of the trend uses.
    id : bool, int or {"n": int}, default False
        How many rows to name, of those furthest from the line and of those furthest to the sides; True means 2.
    ax : Axes, optional
        Where to draw a single panel.
    fig : Figure, optional
        An empty figure to draw the panels in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch`, `lty`, `lwd` and `cex`.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`. The points' heights are `residuals(model, type="partial")`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> [panel.get_xlabel() for panel in crPlots(lm("mpg ~ log(wt) + hp", load_dataset("mtcars"))).axes]
    ['log(wt)', 'hp']
    """
    fit, count, span = require_regression("crPlots", model), count_to_name(id), check_positive("span", span)
    frame = fit.rows.in_memory("crPlots()")
    parts, residuals = _components(fit, frame, terms, True), _residuals("crPlots", fit, frame)
    canvas = Canvas.open(ax, fig, Style.of(style).on_rows(frame.selection.positions), len(parts), SIZE)
    for panel, part in zip(canvas.panels, parts):
        x, y = part.x, part.share + residuals
        label_axes(panel, part.x_name, f"Component + Residual({fit.formula.response_label})")
        if isinstance(x, Factor):
            draw_by_level(panel, x, y, canvas.style)
            continue
        scatter(panel, x, y, *canvas.style.by_row(frame.n))
        if line:
            _draw_share(panel, part, canvas.style.look(Look(dashes="--"))._replace(colour=INK), None)
        if smooth:
            _draw_trend(panel, part, residuals, span, canvas.style.look()._replace(colour=RED), 3 * fit.is_linear)
        label_extremes(panel, x, y, residuals, count, frame.index)
    return canvas.result


def _components(fit: Fit, frame: ModelFrame, terms: Any, is_transformed: bool) -> list[Component]:
    formula = fit.formula
    known = {label: term for label, term in zip(formula.term_labels, formula.terms) if term in fit.design.codings}
    if is_formula(terms):
        labels = list(formula.updated(terms).term_labels)
    else:
        labels = [list(known)[j] for j in chosen_columns(list(known), None if terms is None else as_items(terms))]
    if not labels:
        raise AncovaError("There is no term to plot.")
    crossed = {variable for term in known.values() if len(term) > 1 for variable in term}
    if involved := [label for label in labels if crossed & set(look_up("term", label, known))]:
        raise AncovaError(
            f"{listing(involved)} cannot be drawn alone, because of an interaction. Choose other terms with terms=, "
            "or use plot_fit() or emmip()."
        )
    shares = term_shares(fit, labels, False)(frame)
    return [Component(label, *_carrier(frame, known[label][0], is_transformed), shares[label]) for label in labels]


def _carrier(frame: ModelFrame, label: str, is_transformed: bool) -> tuple[str, Array | Factor]:
    """The one column of data that a term reads; or the term itself, if that is asked for or it reads several."""
    value, reads = frame.variables[label], predictors(frame)[label]
    if isinstance(value, Factor):
        return factor_name(frame, label), value
    is_one_column = not isinstance(value, Matrix) or len(value.names) == 1
    if len(reads) == 1 and not (is_transformed and is_one_column) and isinstance(x := frame.raw(reads[0]), np.ndarray):
        return reads[0], as_numeric(x)
    if not is_one_column:
        raise AncovaError(f"{label} has no one variable to be drawn against. Choose other terms with terms=.")
    return plain_name(label), as_numeric(value)


def _residuals(function: str, fit: Fit, frame: ModelFrame) -> Array:
    cases = require_regression(function, fit).cases(frame)
    return np.where(cases.has_weight, cases.working, np.nan)


def _table(part: Component, errors: Array | None) -> pd.DataFrame:
    rows, x = part.distinct_rows, part.x
    values = pd.Categorical.from_codes(x.codes[rows], pd.Index(x.levels)) if isinstance(x, Factor) else x[rows]
    table = {"x": values, "y": part.share[rows]} | ({} if errors is None else {"se": errors[rows]})
    return pd.DataFrame(table, index=pd.RangeIndex(1, len(rows) + 1))


def _draw_share(panel: Any, part: Component, look: Look, errors: Array | None) -> None:
    """A curve, or for a factor a step at each level."""
    rows = part.drawn_rows
    x = part.places[rows]
    if isinstance(part.x, Factor):
        name_levels(panel, part.x.levels)
        x, rows = (x[:, None] + [-0.35, 0.35, np.nan]).ravel(), np.repeat(rows, 3)
    y = part.share[rows]
    panel.plot(x, y, **look.line(), gid="fit")
    if errors is not None:
        panel.fill_between(x, y - 2 * errors[rows], y + 2 * errors[rows], color=look.colour, alpha=0.16, linewidth=0)


def _draw_trend(panel: Any, part: Component, residuals: Any, span: float, look: Look, iterations: int = 3) -> None:
    y = part.share + residuals
    if not isinstance(part.x, Factor) and (is_known := np.isfinite(y)).sum() > 2:
        panel.plot(*lowess(part.x[is_known], y[is_known], iterations, span), **look.line(1.5), gid="smooth")
