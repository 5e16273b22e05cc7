"""car's qqPlot: a quantile plot with a line and a pointwise confidence envelope."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ancova.classical.samples import aligned, as_factor, numbers, vector_names
from ancova.core.arguments import check_count, check_level, check_number, match_choice, public
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError, look_up, quietly, unknown
from ancova.core.types import Data, RowValues, Vector
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.least_squares import LeastSquaresFit, require_least_squares
from ancova.fit.protocol import Fit
from ancova.fit.variables import plain_name
from ancova.formula.formula import FormulaLike
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, check_panel_count, percent, set_title
from ancova.plots.labels import count_to_name, label_points, largest
from ancova.plots.points import scatter
from ancova.plots.quantiles import QUARTILES, SIZE, plotting_positions, ranked, row_names, telling_ranks
from ancova.plots.style import RED, Style

DISTRIBUTIONS: dict[str, Callable[..., Any]] = {
    "norm": lambda mean=0, sd=1: stats.norm(mean, sd),
    "t": lambda df: stats.t(df),
    "chisq": lambda df: stats.chi2(df),
    "f": lambda df1, df2: stats.f(df1, df2),
    "exp": lambda rate=1: stats.expon(scale=np.reciprocal(float(rate))),
    "gamma": lambda shape, rate=1: stats.gamma(shape, scale=np.reciprocal(float(rate))),
    "lnorm": lambda meanlog=0, sdlog=1: stats.lognorm(sdlog, scale=np.exp(meanlog)),
    "weibull": lambda shape, scale=1: stats.weibull_min(shape, scale=scale),
    "unif": lambda min=0, max=1: stats.uniform(min, max - min),
}
HUBER = 1.345
ROBUST_STEPS = 20
MAX_REPS = 10_000
ENVELOPE_POINTS = 400


@public
@quietly
def qqPlot(
    x: Fit | Vector | FormulaLike,
    distribution: str | Data | None = None,
    groups: Vector | None = None,
    *,
    data: Data | None = None,
    subset: RowValues | None = None,
    envelope: float = 0.95,
    line: str | None = None,
    simulate: bool = True,
    reps: int = 100,
    id: int | dict[str, int] = True,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **arguments: object,
) -> pd.Series | Drawn:
    """A quantile plot of a sample, or of a linear model's studentized residuals, with a confidence envelope.

    Parameters
    ----------
    x : fit, array-like or str
        An lm or aov fit, a sample, or a formula: "~ y", or "y ~ group" for a panel each.
    distribution : str, optional
        "norm", "t", "chisq", "f", "exp", "gamma", "lnorm", "weibull" or "unif". By default "norm", and "t" for a fit.
    groups : array-like, optional
        The group of each of a sample's values, for a panel each.
    data, subset : optional
        As in `lm`, for a formula. The data may also follow the formula.
    envelope : float or bool, default 0.95
        The envelope's pointwise level, or False for none.
    line : str, optional
        "quartiles", "robust" or "none". By default "quartiles", and "robust" for a fit.
    simulate, reps : optional
        Whether a fit's envelope comes from simulated responses, and from how many. They are the same at each call.
    id : bool, int or {"n": int}, default True
        How many of the most extreme points to name; True means 2.
    ax : Axes, optional
        Where to draw a single panel.
    fig : Figure, optional
        An empty figure to draw in.
    **arguments
        The distribution's parameters by R's names, such as `df`; and R's `main`, `xlab`, `col` and the like.

    Returns
    -------
    Series, Figure or Axes
        The named points' positions from 1, under their labels. With groups, the figure or `ax`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> qqPlot(lm("mpg ~ wt + hp", load_dataset("mtcars"))).to_dict()
    {'Chrysler Imperial': 17, 'Toyota Corolla': 20}
    """
    style, parameters = Style.split(arguments)
    if isinstance(x, FormulaLike) and data is None and not isinstance(distribution, str):
        data, distribution = distribution, None
    fit = require_least_squares("qqPlot", x) if isinstance(x, Fit) else None
    name, labels, positions, samples = _samples(x, groups, data, subset)
    family = ("t" if fit else "norm") if distribution is None else distribution
    if fit and match_choice("distribution", family, ("t", "norm")) == "t":
        parameters = {"df": fit.df_studentized} | parameters
    law, count = _distribution(family, parameters), count_to_name(id)
    kind = match_choice("line", line or ("robust" if fit else "quartiles"), ("quartiles", "robust", "none"))
    level = None if envelope is False else 0.95 if envelope is True else check_level("envelope", envelope)
    reps = check_count("reps", reps, 20, MAX_REPS)
    canvas = Canvas.open(ax, fig, style.on_rows(positions), len(samples), SIZE, share=True)
    look, marks = style.look()._replace(colour=RED), []
    for panel, (title, values) in zip(canvas.panels, samples.items()):
        ranks, n = ranked(name, values)
        expected, is_known = law.ppf(plotting_positions(ranks, n)), ranks == ranks
        scatter(panel, expected, values, *canvas.style.by_row(len(values)))
        slope, intercept = np.polyfit(law.ppf(QUARTILES), np.quantile(values[is_known], QUARTILES), 1)
        if kind == "robust":
            intercept, slope = _robust_line(expected[is_known], values[is_known])
        shown = telling_ranks(np.sort(expected[is_known]), ENVELOPE_POINTS)
        p = plotting_positions(shown, n)
        z = law.ppf(p)
        if kind != "none":
            panel.plot(z, intercept + slope * z, **look.line(1.5), gid="line")
        if level is not None:
            margin = normal_quantile((1 + level) / 2) * slope / law.pdf(z) * np.sqrt(p * (1 - p) / n)
            limits = intercept + slope * z + np.outer([-1, 1], margin)
            if fit and simulate:
                limits = np.quantile(_simulated(fit, shown, reps), [(1 - level) / 2, (1 + level) / 2], axis=0)
            panel.fill_between(z, *limits, color=RED, alpha=0.15, linewidth=0, zorder=1, gid="envelope")
        named = largest(np.abs(values if fit else values - np.nanmean(values)), count)
        marks.append((panel, expected[named], values[named], labels[named]))
        set_title(panel, title)
    for mark in marks:  # once the panels' common limits are settled
        label_points(*mark)
    canvas.label(f"{family} quantiles", name, "" if level is None else f"{percent(level)} pointwise envelope.")
    drawn, named = canvas.result, np.sort(named) if fit else named
    return pd.Series(positions[named] + 1, labels[named]) if "" in samples else drawn


def _samples(x: Any, groups: Any, data: Any, subset: Any) -> tuple[str, pd.Index, Array, dict[str, Array]]:
    """The values' name, labels and positions in the data; and by its title each group's values, NaN elsewhere."""
    if not isinstance(x, FormulaLike) and not (data is None and subset is None):
        raise AncovaError('data and subset go with a formula, such as "~ y".')
    if isinstance(x, Fit | FormulaLike) and groups is not None:
        raise AncovaError('groups goes with a sample. In a formula, write "y ~ group".')
    group_name = vector_names(groups=groups)
    if isinstance(x, LeastSquaresFit):
        x.require_testable()
        if x.df_residual < 2:
            raise AncovaError("Studentized residuals need two residual degrees of freedom. Leave out a term.")
        frame = x.rows.in_memory("qqPlot()")
        cases = x.cases(frame)
        name, values = f"Studentized Residuals({name_of(x) or 'fit'})", cases.studentized()
        values = np.where(cases.has_weight & np.isfinite(values), values, np.nan)
        labels, positions = frame.index, frame.selection.positions
    elif isinstance(x, FormulaLike):
        frame = build_rows(model_spec("qqPlot", (), x, data, "data", subset=subset)).in_memory("qqPlot()")
        formula, labels, positions = frame.spec.formula, frame.index, frame.selection.positions
        if len(formula.used_variables) != 1:
            raise AncovaError(f'The formula should be of the form "~ y" or "y ~ group", not "{formula}".')
        (name,) = formula.used_variables
        column = frame.variables[name]
        if frame.response is not None:
            group_name, groups, name, column = plain_name(name), column, formula.response_label, frame.response
        name, values = plain_name(name), numbers(name, column)
    else:
        name, values, labels, positions = vector_names(x=x), numbers("x", x), row_names(x), None
    positions = np.arange(len(values)) if positions is None else positions
    if groups is None:
        return name, labels, positions, {"": values}
    factor = as_factor("groups", aligned(x, groups))
    if factor.codes.shape != values.shape:
        raise AncovaError(f"groups must have a label for each of the {len(values)} values.")
    codes = np.unique(factor.codes[(factor.codes >= 0) & (values == values)])
    check_panel_count(len(codes))
    parts = {f"{group_name} = {factor.levels[code]}": np.where(factor.codes == code, values, np.nan) for code in codes}
    return name, labels, positions, parts or {"": np.full(len(values), np.nan)}


def _distribution(name: object, parameters: dict[str, Any]) -> Any:
    make = look_up("distribution", name, DISTRIBUTIONS)
    known = inspect.signature(make).parameters
    for word in parameters.keys() - known.keys():
        raise unknown(f"argument of qqPlot() or of the {name} distribution:", word, known)
    for word, parameter in known.items():
        if parameter.default is parameter.empty and word not in parameters:
            raise AncovaError(f"The {name} distribution needs {word}=.")
    law = make(**{word: check_number(word, value) for word, value in parameters.items()})
    if not np.isfinite(law.median()):
        raise AncovaError(f"There is no {name} distribution with {parameters}.")
    return law


def _robust_line(x: Array, y: Array) -> tuple[float, float]:
    """Huber's regression, by reweighting, with the scale taken from the median absolute residual."""
    weights = np.ones(len(x))
    for _ in range(ROBUST_STEPS):
        x_mean, y_mean = np.average(x, weights=weights), np.average(y, weights=weights)
        slope = weights @ ((x - x_mean) * (y - y_mean)) / (weights @ np.square(x - x_mean))
        misses = np.abs(y - y_mean - slope * (x - x_mean))
        if not (bound := HUBER * np.median(misses) / normal_quantile(0.75)) > 0:
            break
        weights = np.minimum(1, bound / misses)
    return y_mean - slope * x_mean, slope


def _simulated(fit: LeastSquaresFit, ranks: Array, reps: int) -> Array:
    """These order statistics of the studentized residuals, for each of many normal responses (Atkinson, 1985)."""
    frame, generator = fit.rows.in_memory("qqPlot()"), np.random.default_rng(0)
    cases, root, df = fit.cases(frame), fit.solved.root, fit.df_residual
    roots = 1.0 if frame.weights is None else np.sqrt(frame.weights)
    draws = np.empty((reps, len(ranks)))
    for draw in draws:
        errors = generator.normal(size=frame.n) * cases.has_weight
        residuals = errors - roots * frame.matrix.dot(root @ (frame.matrix.transposed_dot(roots * errors) @ root))
        standardized = (residuals / np.sqrt(cases.slack * (residuals @ residuals) / df))[cases.has_weight]
        ordered = np.sort(standardized)[ranks]
        draw[:] = ordered * np.sqrt((df - 1) / (df - ordered**2))
    return draws
