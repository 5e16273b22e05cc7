"""R's plot.lm: six panels that check a fit's assumptions and show its influential rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from ancova.core.arguments import check_count, public
from ancova.core.errors import AncovaError, listing, warn
from ancova.core.types import RowValues
from ancova.design.rows import ModelFrame
from ancova.design.values import Factor, array_of
from ancova.fit.influence import Influence, require_influence
from ancova.fit.protocol import Fit
from ancova.fit.variables import is_factor, plain_name, predictors
from ancova.formula.expressions.syntax import Name
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.plots.canvas import (
    GUIDE,
    SMALL,
    Axes,
    Canvas,
    Drawn,
    Figure,
    label_axes,
    name_levels,
    set_title,
)
from ancova.plots.labels import MAX_LABELS, label_points, largest
from ancova.plots.lowess import lowess
from ancova.plots.points import MAX_DRAWN, scatter
from ancova.plots.quantiles import QUARTILES, plotting_positions, telling_ranks
from ancova.plots.straight_lines import keep_view
from ancova.plots.style import GREY, RED, Look, Style, Styling


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The measures of each row, computed when a panel asks for them. Rows of zero weight are NaN, and so not drawn."""

    cases: Influence
    names: Any
    id_n: int
    add_smooth: bool
    cook_levels: Array
    style: Style

    def weighted(self, values: Array) -> Array:
        return values if self.cases.has_weight.all() else np.where(self.cases.has_weight, values, np.nan)

    @cached_property
    def standardized(self) -> Array:
        return self.weighted(self.cases.standardized(self.cases.pearson))

    @cached_property
    def cooks(self) -> Array:
        return self.weighted(self.cases.cooks_distance())

    def words(self, linear: str, generalized: str) -> str:
        return generalized if self.cases.is_generalized else linear

    @property
    def predicted_name(self) -> str:
        return self.words("Fitted values", "Predicted values (link scale)")

    @property
    def standardized_name(self) -> str:
        return self.words("Standardized residuals", "Std. Pearson resid.")

    def points(self, panel: Any, x: Array, y: Array, sizes: Array) -> None:
        """Draw the rows and their trend, and name those of the greatest `sizes`."""
        scatter(panel, x, y, *self.style.by_row(len(x)))
        is_finite = np.isfinite(x) & np.isfinite(y)
        if self.add_smooth and is_finite.sum() > 2:
            trend = lowess(x[is_finite], y[is_finite], iterations=0 if self.cases.is_generalized else 3)
            panel.plot(*trend, **self.style.look()._replace(colour=RED).line(1.5), gid="smooth")
        self.name(panel, x, y, sizes)

    def name(self, panel: Any, x: Array, y: Array, sizes: Array) -> None:
        rows = largest(sizes, self.id_n)
        label_points(panel, x[rows], y[rows], [self.names[row] for row in rows])


def _against_fitted(panel: Any, rows: Diagnosis) -> tuple[str, str, str]:
    residuals = rows.weighted(rows.cases.plotted)
    panel.axhline(0, **GUIDE)
    rows.points(panel, rows.cases.predicted, residuals, np.abs(residuals))
    return "Residuals vs Fitted", rows.predicted_name, rows.words("Residuals", "Pearson Residuals")


def _quantiles(panel: Any, rows: Diagnosis) -> tuple[str, str, str]:
    """For a glm, a half-normal plot of the deviance residuals."""
    is_linear = not rows.cases.is_generalized
    residuals = rows.standardized if is_linear else rows.weighted(np.abs(rows.cases.standardized(rows.cases.deviance)))
    ordered = np.sort(residuals[np.isfinite(residuals)])
    count = len(ordered)

    def quantile(probability: Any) -> Array:
        return normal_quantile(probability if is_linear else (1 + probability) / 2)

    if count:
        ranks, named = telling_ranks(ordered, MAX_DRAWN), largest(np.abs(residuals), rows.id_n)
        looks, kinds = rows.style.by_row(len(residuals))
        in_order = kinds[np.argsort(residuals)[ranks]] if looks[1:] else None
        scatter(panel, quantile(plotting_positions(ranks, count)), ordered[ranks], looks, in_order)
        quartiles = zip(quantile(np.array(QUARTILES)), np.quantile(ordered, QUARTILES))
        keep_view(panel)
        panel.axline(*quartiles, **rows.style.look(Look(dashes=":"))._replace(colour=GREY).line(1), zorder=1)
        expected = quantile(plotting_positions(np.searchsorted(ordered, residuals[named]), count))
        label_points(panel, expected, residuals[named], [rows.names[row] for row in named])
    return "Q-Q Residuals", "Theoretical Quantiles", rows.words(rows.standardized_name, "|Std. Deviance resid.|")


def _scale_location(panel: Any, rows: Diagnosis) -> tuple[str, str, str]:
    roots = np.sqrt(np.abs(rows.standardized))
    panel.update_datalim([(0, 0)], updatex=False)
    rows.points(panel, rows.cases.predicted, roots, roots)
    return "Scale-Location", rows.predicted_name, f"√|{rows.standardized_name}|"


def _cooks_by_row(panel: Any, rows: Diagnosis) -> tuple[str, str, str]:
    cooks = rows.cooks
    # Of many spikes, the tallest of each run hides the others anyway.
    starts = np.arange(0, len(cooks), -(-len(cooks) // (MAX_DRAWN // 2)))
    panel.vlines(starts + 1, 0, np.fmax.reduceat(cooks, starts), **rows.style.look().line(1))
    rows.name(panel, np.arange(1, len(cooks) + 1), cooks, cooks)
    return "Cook's distance", "Obs. number", "Cook's distance"


def _against_leverage(panel: Any, rows: Diagnosis) -> tuple[str, str, str]:
    hat, frame = rows.weighted(rows.cases.hat), rows.cases.frame
    factors = [label for label in predictors(frame) if is_factor(frame, label)]
    panel.axhline(0, **GUIDE)
    if factors and np.nanmax(hat) - np.nanmin(hat) < 1e-10 * np.nanmean(hat):
        return _against_levels(panel, rows, factors)
    panel.update_datalim([(0, 0)])
    rows.points(panel, hat, rows.standardized, rows.cooks)
    (left, right), (bottom, top) = panel.get_xlim(), panel.get_ylim()
    panel.set(xlim=(left, right), ylim=(bottom, top))
    leverages = np.linspace(0, min(right, 1), 200)[1:]
    for level in rows.cook_levels:
        contour = np.sqrt(level * rows.cases.fit.rank * (1 - leverages) / leverages)
        for side in (contour, -contour):
            panel.plot(leverages, side, color=GREY, linestyle="--", linewidth=0.8, gid="cook")
            if bottom < side[-1] < top and side[-1]:
                panel.annotate(
                    f"D = {level:g}", (leverages[-1], side[-1]), (2, 0), textcoords="offset points", va="center",
                    fontsize=SMALL - 2, color=GREY, annotation_clip=False,
                )  # fmt: skip
    return "Residuals vs Leverage", "Leverage", rows.standardized_name


def _against_levels(panel: Any, rows: Diagnosis, factors: Sequence[str]) -> tuple[str, str, str]:
    """In a balanced design all rows have one leverage, so the axis shows the cells within the first factor."""
    variables: dict[str, Any] = rows.cases.frame.variables
    first, *others = (variables[label] for label in factors)
    within, width = np.zeros(len(first.codes)), 0.8
    for factor in others:
        width /= len(factor.levels)
        within += (factor.codes - (len(factor.levels) - 1) / 2) * width
    name_levels(panel, first.levels, 0, 36)
    rows.points(panel, first.codes + within, rows.standardized, np.abs(rows.standardized))
    name = " : ".join(map(plain_name, factors))
    return "Constant Leverage: Residuals vs Factor Levels", name, rows.standardized_name


def _cooks_against_leverage(panel: Any, rows: Diagnosis) -> tuple[str, str, str]:
    """Rows with the same standardized residual lie on a line through the origin."""
    panel.update_datalim([(0, 0)])
    rows.points(panel, rows.cases.hat / rows.cases.slack, rows.cooks, rows.cooks)
    right, top = panel.get_xlim()[1], panel.get_ylim()[1]
    panel.set(xlim=(0, right), ylim=(0, top))
    for size in range(1, 5):
        slope = size**2 / rows.cases.fit.rank
        end = min(right, top / slope)
        panel.plot([0, end], [0, end * slope], **GUIDE)
        panel.text(end, end * slope, f" {size}", fontsize=SMALL - 2, color=GREY, va="top")
    return "Cook's dist vs Leverage", "h / (1 - h) (dotted: |std. residual|)", "Cook's distance"


PANELS = (_against_fitted, _quantiles, _scale_location, _cooks_by_row, _against_leverage, _cooks_against_leverage)


@public
def plot(
    fit: Fit,
    which: int | Sequence[int] = (1, 2, 3, 5),
    *,
    id_n: int = 3,
    labels_id: RowValues | None = None,
    cook_levels: Sequence[float] = (0.5, 1.0),
    add_smooth: bool = True,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """R's diagnostic panels.

    Parameters
    ----------
    which : int or list of int, default (1, 2, 3, 5)
        The panels: 1 residuals against fitted values, 2 Q-Q, 3 scale-location, 4 Cook's distances, 5 residuals against
        leverage, 6 Cook's distance against leverage.
    id_n : int, default 3
        How many of the most extreme rows to name in each panel.
    labels_id : str or array-like, optional
        The column that names the rows, or a label for each; by default the data's index.
    cook_levels : list of float, default (0.5, 1.0)
        The Cook's distances at which panel 5 has contours.
    add_smooth : bool, default True
        Whether to draw the points' trend.
    ax : Axes, optional
        Where to draw a single panel.
    fig : Figure, optional
        An empty figure to draw the panels in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch`, `lty`, `lwd` and `cex`.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`.
    """
    fit = require_influence("plot", fit)
    numbers = np.ravel(which).tolist()
    if not numbers or not all(isinstance(number, int | float) and number in range(1, 7) for number in numbers):
        raise AncovaError(f"which must be numbers from 1 to 6, not {which!r}.")
    levels = np.ravel(cook_levels)
    if levels.dtype.kind not in "if" or not (levels > 0).all():
        raise AncovaError(f"cook_levels must be positive numbers, not {cook_levels!r}.")
    if not (fit.df_residual and fit.rank):
        raise AncovaError(
            "The fit has no residual degrees of freedom or no coefficients, so there is nothing to check."
        )
    frame, numbers = fit.rows.in_memory("plot()"), sorted(set(numbers))
    names = frame.index if labels_id is None else _row_names(frame, labels_id)
    id_n = check_count("id_n", id_n, 0, MAX_LABELS)
    canvas = Canvas.open(ax, fig, Style.of(style).on_rows(frame.selection.positions), len(numbers), (6.4, 4.6))
    rows = Diagnosis(fit.cases(frame), names, id_n, bool(add_smooth), levels, canvas.style)
    with np.errstate(all="ignore"):
        for number, panel in zip(numbers, canvas.panels):
            title, *axes = PANELS[int(number) - 1](panel, rows)
            set_title(panel, title)
            label_axes(panel, *axes)
    if numbers != [1] and (exact := np.flatnonzero(rows.cases.hat == 1)).size:
        warn(f"not plotting observations with leverage one: {listing(names[row] for row in exact)}")
    return canvas.result


def _row_names(frame: ModelFrame, labels_id: Any) -> Array:
    """From a column's name, or a label for each row."""
    column = frame.evaluate(Name(labels_id)) if isinstance(labels_id, str) else frame.on_rows(labels_id, "labels_id")
    if np.shape(array_of(column)) != (frame.n,):
        raise AncovaError("labels_id must be the name of a column, or have a label for each row.")
    return column.labels() if isinstance(column, Factor) else np.char.mod("%.15g", array_of(column))
