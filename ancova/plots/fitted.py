"""plot_fit: the data with the model drawn through it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ancova.arguments import check_level, match_choice, public
from ancova.diagnostics.cases import require_regression
from ancova.errors import AncovaError, warn
from ancova.hypotheses.covariance import covariance_root
from ancova.inference.transects import Covariate, Transect, plain_name, predictors
from ancova.models.fit import Fit
from ancova.models.generalized import GeneralizedFit
from ancova.models.linear import LinearFit, numeric_response
from ancova.numerics.distributions import t_critical
from ancova.numerics.links import LINKS
from ancova.plots.boxes import draw_cells
from ancova.plots.canvas import COLOURS, Canvas, height_for, inches_for, is_crowded, legend_inches, percent, set_title
from ancova.plots.curves import draw_curves
from ancova.plots.scene import Grouping, Scene, choose_roles, has_few_values, rows_by_cell

MOST_CELLS = 5_000


@public
def plot_fit(
    fit: Fit,
    x: str | None = None,
    by: str | bool | None = None,
    panel: str | bool | None = None,
    *,
    interval: str | None = None,
    level: float = 0.95,
    at: Mapping[str, Any] | None = None,
    vcov_: Any = None,
    kind: str | None = None,
    ax: Any = None,
    fig: Any = None,
) -> Any:
    """Draw the data, with a line and a band for each group. Returns the figure, or `ax` if that was given.

    By default `x` is the first covariate, `by` the first factor and `panel` the second; False leaves one out. Other
    covariates stand where `at` puts them, else at their means, and other factors are averaged with equal weights.
    `interval` is "confidence", "prediction" or "none". If `x` is a factor, `kind` is "box" or "count".

    >>> from ancova import lm, load_dataset
    >>> figure = plot_fit(lm("gamble ~ sex * income", load_dataset("teengamb")))
    >>> figure.axes[0].get_xlabel()
    'income'
    """
    fit = require_regression("plot_fit", fit)
    frame = fit.rows.in_memory("plot_fit()")
    held = list(at) if isinstance(at, Mapping) else []
    axis, colours, panels = choose_roles(frame, x, by, panel, held, wants_panels=ax is None)
    groupings = [each for each in (panels, axis, colours) if isinstance(each, Grouping)]
    compared = [label for grouping in groupings for label in grouping.labels]
    transect = Transect.of(frame, axis if isinstance(axis, Covariate) else None, at, compared)
    names = colours.levels if colours else ()
    if interval is None:
        interval = "none" if isinstance(axis, Covariate) and len(names) > len(COLOURS) else "confidence"
    interval, level = (
        match_choice("interval", interval, ("confidence", "prediction", "none")),
        check_level("level", level),
    )
    scene = _scene(fit, transect, interval, level, vcov_)
    has_weight = None if frame.weights is None else frame.weights > 0
    cells = rows_by_cell(frame.n, panels, *([axis] if isinstance(axis, Grouping) else []), colours, among=has_weight)
    if len(cells) > MOST_CELLS:
        raise AncovaError(f"There are {len(cells):,} groups to draw, and the limit is {MOST_CELLS:,}. Set by=False.")
    count, margin = len(panels.levels) if panels else 1, legend_inches(colours.name if colours else "", names)
    titles = [plain_name(axis.name), fit.formula.response_label]

    if isinstance(axis, Covariate):
        if kind is not None:
            raise AncovaError(f"kind applies when x is a factor, and {axis.name} is a covariate.")
        canvas = Canvas.open(ax, fig, count, (5.8, max(4.2, 0.19 * len(names[:28]) + 0.8)), margin=margin, share=True)
        is_complete = draw_curves(canvas, scene, axis.values(frame), colours, panels, cells)
        note = "" if interval == "none" else f"Bands: {percent(level)} {interval} intervals."
    else:
        kind = match_choice("kind", kind or ("count" if has_few_values(scene.y, 5) else "box"), ("box", "count"))
        is_sideways = is_crowded(axis.levels, 56 if count == 1 else 30)
        height = height_for(axis.levels, 0.1 + 0.14 * min(len(names) or 1, 4)) if is_sideways else 4.2
        margin += inches_for(axis.levels) if is_sideways else 0
        size, columns = ((5.4 if count == 1 else 3.2, height), min(count, 4)) if is_sideways else ((5.4, height), None)
        canvas = Canvas.open(ax, fig, count, size, columns=columns, margin=margin, share=True)
        is_complete = draw_cells(canvas, scene, (panels, axis, colours), cells, kind, is_sideways)
        titles = titles[::-1] if is_sideways else titles
        note = "Diamonds: the model's means" + (
            "." if interval == "none" else f", with {percent(level)} {interval} intervals."
        )
        note += " A point's area shows its count." if kind == "count" else ""

    others = transect.held(label for label in predictors(frame) if label not in compared)
    others += ["a typical offset"] if frame.offset is not None else []
    canvas.label(titles[0], titles[1], f"{note} Held fixed: {', '.join(others)}.".strip() if others else note)
    if colours is not None:
        canvas.legend(colours.name, names, lines=isinstance(axis, Covariate))
    for each, name in zip(canvas.panels, panels.levels if panels else ()):
        set_title(each, f"{panels.name if panels else ''} = {name}")
    if not is_complete:
        warn("some groups are drawn without the model's prediction, which cannot be estimated for them")
    return canvas.result


def _scene(fit: Fit, transect: Transect, interval: str, level: float, vcov_: Any) -> Scene:
    frame, noise = fit.rows.in_memory("plot_fit()"), 0.0
    if interval == "prediction":
        if not isinstance(fit, LinearFit):
            raise AncovaError('A glm has no prediction intervals. Use interval="confidence".')
        if fit.is_weighted:
            warn("the prediction intervals are for a new observation of weight 1")
        noise = fit.sigma**2
    has_interval = interval != "none" and (fit.df_test > 0 or vcov_ is not None)
    root = covariance_root(fit, vcov_) if has_interval else np.zeros((len(fit.beta), 1))
    critical = float(t_critical((1 - level) / 2, fit.df_test)) if has_interval else None
    y = fit.outcome_of(frame).values if isinstance(fit, GeneralizedFit) else numeric_response(frame)
    return Scene(fit, transect, y, LINKS[fit.link].mean, root, critical, noise)
