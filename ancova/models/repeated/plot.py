"""afex_plot: the means of a repeated-measures analysis over the subjects' own values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_level, match_choice, public
from ancova.core.errors import AncovaError, listing, unknown
from ancova.fit.protocol import Fit, require_kind
from ancova.formula.expressions.syntax import names_in
from ancova.formula.formula import is_formula, split_sides
from ancova.means.marginal import emmeans
from ancova.means.results import EmmGrid
from ancova.models.repeated.fit import RepeatedAnova
from ancova.models.repeated.layout import occasions_of
from ancova.numerics.distributions import t_critical
from ancova.plots import canvas as drawing
from ancova.plots.canvas import Axes, Drawn, Figure
from ancova.plots.style import Style, Styling

ERRORS = {"model": "model-based", "within": "within-subject", "CMO": "within-subject", "between": "between-subject"}
ERRORS |= {"mean": "between-subject", "none": ""}
SPREAD = 0.5  # of the distance between levels, over which the traces are set apart
MAX_POINTS = 300  # of more subjects in a cell, so many are drawn at even steps of rank, the extremes among them
SEED = 1


@public
def afex_plot(
    object: Fit,
    x: str | Sequence[str],
    trace: str | Sequence[str] | None = None,
    panel: str | Sequence[str] | None = None,
    *,
    error: str = "model",
    error_ci: bool = True,
    error_level: float = 0.95,
    data_plot: bool = True,
    emmeans_arg: Mapping[str, object] | None = None,
    return_: str = "plot",
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn | dict[str, pd.DataFrame]:
    """Plot the adjusted means of an `aov_ez` fit with error bars, over each subject's own mean.

    Parameters
    ----------
    object : Fit
        A fit of `aov_ez` or `aov_car`.
    x, trace, panel : str or list of str
        The factors along the x axis, of the lines, and of the panels. The others are averaged over.
    error : {"model", "within", "between", "none"}
        The bars: from the model; Cousineau and Morey's, for comparing occasions (also "CMO"); or from the spread of
        the subjects in each cell (also "mean").
    error_ci : bool
        Draw confidence intervals. False draws one standard error to each side.
    error_level : float
        The confidence level.
    data_plot : bool
        Draw the subjects.
    emmeans_arg : dict, optional
        Further arguments of `emmeans`, such as {"weights": "proportional"}.
    return_ : {"plot", "data"}
        "data" gives the numbers and no plot.
    ax : matplotlib Axes, optional
        Draw in this Axes.
    fig : matplotlib Figure, optional
        Draw in this empty figure.
    **style
        R's graphical arguments, such as `main`, `ylab`, `ylim`, `col` and `pch`.

    Returns
    -------
    Figure, Axes or dict
        The figure; `ax` if that was given; or the tables "means" and "data".

    Examples
    --------
    >>> from ancova import aov_ez, load_dataset
    >>> fit = aov_ez("id", "value", load_dataset("obk"), "treatment", ["phase", "hour"])
    >>> afex_plot(fit, "hour", "phase", "treatment", error="within").axes[0].get_ylabel()
    'value'
    """
    needed = "a fit of aov_ez() or aov_car(); for other models, use emmip()"
    fit = require_kind("afex_plot", object, RepeatedAnova, needed)
    error, level = match_choice("error", error, ERRORS), check_level("error_level", error_level)
    roles = [_names(given) for given in (x, trace, panel)]
    factors = [name for role in roles for name in role]
    if not roles[0] or len(set(factors)) < len(factors):
        raise AncovaError("Give x a factor, and name each factor once among x, trace and panel.")
    subjects = _subject_means(fit, factors)
    means = _means(fit, subjects, factors, ERRORS[error], emmeans_arg or {})
    margins = means["error"] * (t_critical((1 - level) / 2, means["error_df"].to_numpy()) if error_ci else 1)
    means = means.assign(lower=means["y"] - margins, upper=means["y"] + margins).drop(columns="error_df")
    if match_choice("return_", return_, ("plot", "data")) == "data":
        return {"means": means, "data": subjects}
    bars = f"{drawing.percent(level)} confidence intervals" if error_ci else "standard errors"
    note = f"Bars: {ERRORS[error]} {bars}. {_caution(fit, [*roles[0], *roles[1]], error)}" if ERRORS[error] else ""
    shown = subjects if data_plot else subjects[:0]
    return _draw(means, shown, roles, (fit.dv, note.rstrip()), (ax, fig, Style.of(style)))


def _names(given: Any) -> list[str]:
    return names_in(split_sides(given)[1]) if is_formula(given) else as_items(given)


def _subject_means(fit: RepeatedAnova, factors: list[str]) -> pd.DataFrame:
    """A row for each subject and cell of these factors."""
    long = fit.layout.long(fit.id, fit.dv)
    known = [name for name in long.select_dtypes("category") if name != fit.id]
    for name in set(factors) - set(known):
        raise unknown("factor", name, known)
    if clashes := {fit.id, *factors} & {"y", "SE", "df", "error", "lower", "upper"}:
        raise AncovaError(f"The plot's table has its own column {listing(clashes)}. Rename that variable.")
    return long.groupby([fit.id, *factors], observed=True)[fit.dv].mean().reset_index(name="y")


def _means(
    fit: RepeatedAnova, subjects: pd.DataFrame, factors: list[str], kind: str, arguments: Mapping[str, Any]
) -> pd.DataFrame:
    table = cast(EmmGrid, emmeans(fit, factors, **arguments)).to_frame()
    if "emmean" not in table:
        raise AncovaError("The subjects are drawn on the model's scale. For back-transformed means, use emmip().")
    means = table[[*factors, "emmean", "SE", "df"]].rename(columns={"emmean": "y"})
    means = means.astype({name: subjects[name].dtype for name in factors})
    if kind in ("model-based", ""):
        return means.assign(error=means["SE"] if kind else np.nan, error_df=means["df"])
    values, inflation = subjects["y"], 1.0
    if kind == "within-subject":
        count = math.prod(len(levels) for name, levels in fit.layout.within.items() if name in factors)
        if count == 1:
            raise AncovaError('error="within" needs a factor within subjects among x, trace and panel.')
        values, inflation = values - values.groupby(subjects[fit.id]).transform("mean"), math.sqrt(count / (count - 1))
    cells = values.groupby([subjects[name] for name in factors], observed=True)
    errors = pd.DataFrame({"error": cells.sem() * inflation, "error_df": cells.size() - 1})
    return means.merge(errors.reset_index(), how="left", on=factors)


def _caution(fit: RepeatedAnova, compared: list[str], error: str) -> str:
    """Which of the comparisons in a panel the bars do not speak to."""
    is_within = ERRORS[error] == "within-subject"
    others = [name for name in compared if (name in fit.layout.within) != is_within]
    return f"They do not show the precision of comparisons across {', '.join(others)}." if others else ""


def _combined(table: pd.DataFrame, names: list[str]) -> np.ndarray:
    """Each row's cell of these factors."""
    sizes = [len(table[name].cat.categories) for name in names]
    codes = [table[name].cat.codes for name in names]
    return np.ravel_multi_index(codes, sizes) if names else np.zeros(len(table), int)


def _draw(
    means: pd.DataFrame,
    subjects: pd.DataFrame,
    roles: list[list[str]],
    labels: tuple[str, str],
    target: tuple[Any, Any, Style],
) -> Drawn:
    ticks, traces, panels = (
        [", ".join(cell) for cell in occasions_of({name: list(means[name].cat.categories) for name in role})]
        for role in roles
    )
    legend = drawing.Legend(", ".join(roles[1]), traces if roles[1] else ())
    is_slanted = drawing.is_crowded(ticks, 56 if len(panels) == 1 else 30)
    size = drawing.slanted_size(ticks, (5.6, 4.0)) if is_slanted else (5.6, 4.2)
    canvas = drawing.Canvas.open(*target, len(panels), size, legend=legend, share=True)
    looks, step, random = canvas.style.looks(len(traces)), SPREAD / len(traces), np.random.default_rng(SEED)
    offsets = (np.arange(len(traces)) - (len(traces) - 1) / 2) * step
    for (spot, code, place), cell in subjects.groupby([_combined(subjects, role) for role in roles]):
        y = np.sort(cell["y"])[np.linspace(0, len(cell) - 1, min(len(cell), MAX_POINTS)).round().astype(int)]
        x, look = spot + offsets[code] + random.uniform(-0.25, 0.25, len(y)) * step, looks[code]
        canvas.panels[place].plot(x, y, **look.points(4), alpha=0.3, gid="points")
    means = means.iloc[np.argsort(_combined(means, roles[0]), kind="stable")]
    for (code, place), line in means.groupby([_combined(means, role) for role in roles[1:]]):
        x, look, panel = _combined(line, roles[0]) + offsets[code], looks[code], canvas.panels[place]
        panel.plot(x, line["y"], **look.points(6.5) | (look.line(1.8) if roles[1] else {}), gid="estimate")
        panel.vlines(x, line["lower"], line["upper"], color=look.colour, linewidth=1.6)
    for panel, name in zip(canvas.panels, panels):
        drawing.name_ticks(panel, ticks, vertical=False)
        if is_slanted:
            drawing.slant_ticks(panel)
        if roles[2]:
            drawing.set_title(panel, f"{', '.join(roles[2])} = {name}")
    canvas.label(", ".join(roles[0]), *labels)
    canvas.add_legend(legend)
    return canvas.result
