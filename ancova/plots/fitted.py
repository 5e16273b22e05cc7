"""plot_fit: the data with the model drawn through it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import AncovaError, warn
from ancova.core.types import Covariance
from ancova.design.rows import ModelFrame
from ancova.design.values import Factor, Matrix
from ancova.diagnostics.covariance import bound_vcov, covariance_root, is_robust_type
from ancova.fit.protocol import Fit, refusal
from ancova.fit.variables import plain_name, predictors
from ancova.means.arguments import At
from ancova.means.basis import fit_for_means, link_scale
from ancova.means.response import response_scale
from ancova.means.scales import Scale
from ancova.means.slices import Covariate, Slices
from ancova.numerics.factored import Array
from ancova.plots.boxes import cell_layout, draw_cells
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, Legend, percent, set_title
from ancova.plots.curves import draw_curves
from ancova.plots.roles import choose_roles, has_few_values, rows_by_cell
from ancova.plots.scene import Scene
from ancova.plots.style import COLOURS, MAX_IN_LEGEND, Style
from ancova.plots.units import UnitLines

MAX_CELLS = 5_000


@public
def plot_fit(
    fit: Fit,
    x: str | None = None,
    by: str | bool | None = None,
    panel: str | bool | None = None,
    *,
    interval: str | None = None,
    level: float = 0.95,
    type: str | None = None,
    at: At | None = None,
    vcov_: Covariance | None = None,
    kind: str | None = None,
    unit: str | bool | None = None,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **arguments: object,
) -> Drawn:
    """Draw the data, with the model's line and a band for each group.

    Parameters
    ----------
    fit : Fit
        A fitted model whose response is one number for each row.
    x : str, optional
        The variable on the x axis. By default the first covariate, or else a factor.
    by, panel : str or False, optional
        The variables for colours and for panels. By default the first factor and the second; False for none.
    interval : {"confidence", "prediction", "none"}, optional
        By default confidence bands, unless the lines are too many.
    level : float
        The level of the intervals.
    type : {"response"}, optional
        Take a transformed response such as log(y) back to y.
    at : dict, optional
        One value each for other variables. By default covariates are at their means, and factors are averaged with
        equal weights.
    vcov_ : matrix, function or str, optional
        The covariance of the coefficients, in place of the fit's own: such as `vcovHC` or "HC3".
    kind : {"box", "count"}, optional
        How to draw the data if `x` is a factor.
    unit : str or False, optional
        For a mixed model, the grouping factor whose levels each get a thin line of their own; False for none. By
        default, one with a random slope along `x`, or else that with the most levels.
    ax : matplotlib Axes, optional
        Draw in this Axes.
    fig : matplotlib Figure, optional
        Draw in this empty figure.
    **arguments
        R's `main`, `xlab`, `col` and the like, and further arguments for a `vcov_` function.

    Returns
    -------
    Figure or Axes
        The figure, or `ax` if that was given.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> figure = plot_fit(lm("gamble ~ sex * income", load_dataset("teengamb")))
    >>> figure.axes[0].get_xlabel()
    'income'
    """
    style, arguments = Style.split(arguments)
    if is_robust_type(vcov_, type):
        type, arguments = None, arguments | {"type": type}
    fit = fit_for_means(fit, vcov_, {})
    frame = fit.rows.in_memory("plot_fit()")
    y, y_name, scale = _response(fit, frame, type)
    held = list(at) if isinstance(at, Mapping) else []
    axis, colours, panels = choose_roles(frame, x, by, panel, held, wants_panels=ax is None)
    covariate, factor = (axis, None) if isinstance(axis, Covariate) else (None, axis)
    if covariate and kind is not None:
        raise AncovaError(f"kind applies when x is a factor, and {axis.name} is a covariate.")
    groupings = [grouping for grouping in (panels, factor, colours) if grouping]
    compared = [grouping.labels[0] for grouping in groupings if grouping.is_factor]
    moving = [*([covariate.name] if covariate else []), *(name for each in groupings for name in each.columns)]
    vcov_ = bound_vcov("plot_fit", vcov_, arguments)
    slices = Slices.of(fit, compared, moving, at, root=None if vcov_ is None else covariance_root(fit, vcov_))
    weights = fit.prior_weights_of(frame)
    cells = rows_by_cell(np.ones(frame.n, dtype=bool) if weights is None else weights > 0, panels, factor, colours)
    if len(cells) > MAX_CELLS:
        raise AncovaError(f"There are {len(cells):,} groups to draw, and the limit is {MAX_CELLS:,}. Set by=False.")
    if interval is None:
        interval = "none" if covariate and colours and len(colours.levels) > len(COLOURS) else "confidence"
    units = UnitLines.of(fit, frame, unit, [covariate.name, *covariate.moves] if covariate else [], scale)
    legend = Legend(colours.name, colours.levels) if colours else Legend("", ())
    looks, count = style.looks(len(legend.names) or 1), len(panels.levels) if panels else 1
    scene = Scene(slices, y, scale, *_intervals(fit, interval, level), (panels, factor, colours), cells, looks, units)
    if isinstance(axis, Covariate):
        canvas = Canvas.open(ax, fig, style, count, (5.8, 4.2), legend=legend, share=True)
        names, (note, is_complete) = (plain_name(axis.name), y_name), draw_curves(canvas, scene, axis, frame)
        note += f" A line for each {legend.title}." if len(looks) > MAX_IN_LEGEND else ""
    else:
        kind = match_choice("kind", kind or ("count" if has_few_values(y, 5) else "box"), ("box", "count"))
        is_sideways, layout = cell_layout(axis.levels, count, len(looks))
        canvas = Canvas.open(ax, fig, style, count, **layout, legend=legend, share=True)
        names = (y_name, axis.name) if is_sideways else (axis.name, y_name)
        note, is_complete = draw_cells(canvas, scene, axis, kind, is_sideways)
    note += units.note(canvas.panels) if units else ""
    others = slices.held((label for label in predictors(frame) if label not in compared), moving)
    others += ["a typical offset"] if frame.offset is not None else []
    canvas.label(*names, (f"{note} Held fixed: {', '.join(others)}." if others else note).strip())
    canvas.add_legend(legend, lines=covariate is not None)
    if panels is not None:
        for each, name in zip(canvas.panels, panels.levels):
            set_title(each, f"{panels.name} = {name}")
    if not is_complete:
        warn("some groups are drawn without the model's prediction, which cannot be estimated for them")
    return canvas.result


def _intervals(fit: Fit, interval: str, level: float) -> tuple[float | None, float, str]:
    """Their level, the variance of a new observation, and their name."""
    kind = match_choice("interval", interval, ("confidence", "prediction", "none"))
    level, error_sd = check_level("level", level), fit.means_traits.error_sd if kind == "prediction" else 0.0
    if error_sd is None:
        raise AncovaError(
            'Prediction intervals need normal errors of one size, and no weights or link. Use interval="confidence".'
        )
    return level if kind != "none" and fit.df_test else None, error_sd**2, f"{percent(level)} {kind} intervals"


def _response(fit: Fit, frame: ModelFrame, type: str | None) -> tuple[Array, str, Scale | None]:
    """The values to draw, their name, and the scale that leads from them to the linear predictor."""
    if (y := fit.response_of(frame)) is None:
        raise refusal("plot_fit", fit, "a response with one number for each row")
    name, link = fit.formula.response_label, link_scale(fit)
    if isinstance(frame.response, Factor):
        failure, *others = frame.response.used_levels()
        name = f"Probability that {name} is {others[0] if len(others) == 1 else f'not {failure}'}"
    elif isinstance(frame.response, Matrix) and len(frame.response.names) == 2:
        name = f"Proportion of {frame.response.names[0] or 'successes'}"
    own = type and match_choice("type", type, ["response"]) and response_scale(frame)
    if not isinstance(own, Scale) or fit.formula.response is None:
        return y, name, link
    y = own.linkinv(y)
    columns = [(column, frame.raw(column)) for column in frame.columns_read(fit.formula.response)]
    same = (column for column, raw in columns if isinstance(raw, np.ndarray) and np.allclose(raw, y))
    return y, next(same, f"{name}, back-transformed"), link.after(own) if link else own
