"""Estimates, intervals and tests for the rows of a grid. All inference is on the model's scale."""

from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory
from ancova.design.source import Source
from ancova.design.values import as_numeric
from ancova.formula.expressions.parser import parse_expression
from ancova.means.adjustment import Multiplicity, cross_adjusted
from ancova.means.display import Display
from ancova.means.grid import Grid
from ancova.means.grid_variables import plain_column
from ancova.means.options import EMM_OPTIONS
from ancova.means.printing import Columns
from ancova.means.scales import Scale
from ancova.means.table import EmmSummary
from ancova.numerics.factored import Array
from ancova.text.numbers import format_number
from ancova.text.rounding import signif

TESTED = {-1: "nonsuperiority", 0: "equivalence", 1: "noninferiority"}


def summarize(grid: Grid, is_prediction: bool = False) -> EmmSummary:
    """As `grid.display` says. With `is_prediction`, the errors and intervals are those of one new observation."""
    display, estimates = grid.display, grid.estimates()
    scale, notes = grid.back_scale(display.type), _opening_notes(grid)
    bias = bias_sigma(grid) if scale and not is_prediction else 0.0
    name = scale.label if scale else grid.estimate_name
    if is_prediction:
        sigma = _error_sd(grid)
        estimates, name = estimates._replace(errors=np.hypot(estimates.errors, sigma)), "prediction"
        notes.append(f"Prediction intervals and SEs are based on an error SD of {format_number(signif(sigma, 5))}")
    families = Multiplicity(grid, estimates, grid.groups(display.by), grid.is_estimable)
    values, slopes = scale.back(estimates.values, bias) if scale else (estimates.values, np.ones(len(grid)))
    columns: Columns = dict(grid.ratio_variables(" / ") if scale else grid.variables)
    with np.errstate(invalid="ignore"):
        numbers: Columns = {name: values, "SE": np.abs(slopes) * estimates.errors, "df": estimates.df}
    numbers |= _calculated(grid, columns | numbers)
    is_asymptotic = not np.isfinite(estimates.df).any()
    limit_names: tuple[str, ...] = ()
    if display.infer[0]:
        limit_names = ("asymp.LCL", "asymp.UCL") if is_asymptotic else ("lower.CL", "upper.CL")
        limit_names = ("lower.PL", "upper.PL") if is_prediction else limit_names
        numbers |= zip(limit_names, _limits(families, scale, bias, notes))
    if display.infer[1]:
        numbers |= _tests(families, scale, bias, "z.ratio" if is_asymptotic else "t.ratio", notes)
    if bias:
        notes.append(f"Bias adjustment applied based on sigma = {format_number(signif(bias, 5))}")
    # A variable may have the name of a column of numbers; R renames the later one, and this the earlier.
    renamed = {each: f"{each}." if each in numbers else each for each in columns}
    columns = {renamed[each]: column for each, column in columns.items()} | numbers
    by, compared = tuple(renamed[each] for each in display.by), grid.parent.compared if grid.parent else None
    is_adjusted = any(note.startswith("P value adjustment") for note in notes)
    return EmmSummary(columns, name, by, tuple(notes), limit_names, compared, is_adjusted)


def bias_sigma(grid: Grid) -> float:
    """The error SD for which back-transformed estimates are to be adjusted, or 0."""
    display = grid.display
    if not (EMM_OPTIONS.current.back_bias_adj if display.bias_adjust is None else display.bias_adjust):
        return 0.0
    sigma = _sigma(grid)
    if sigma is None and display.bias_adjust and not grid.parent and grid.basis.fit.link == "identity":
        raise AncovaError(
            "bias_adjust needs sigma, as no one error SD is known on this scale. Give it, or leave bias_adjust out."
        )
    if sigma is None:
        warn("Bias adjustment skipped: No valid 'sigma' provided")
    return sigma or 0.0


def _sigma(grid: Grid) -> float | None:
    """The user's; or the model's, for means on the scale of its errors."""
    return grid.display.sigma or (None if grid.parent or grid.is_tangent else grid.basis.traits.error_sd)


def _error_sd(grid: Grid) -> float:
    sigma = _sigma(grid)
    if sigma is None and grid.is_tangent:
        raise AncovaError(
            'The error SD is not on the scale of these means. Give it as sigma, or use plain ones with type="response".'
        )
    if sigma is None or grid.parent or grid.trend:
        raise AncovaError(
            "Prediction intervals are for the means of a model with normal errors of one size. "
            "For those of another model give sigma, after regrid() if it has a link."
        )
    return sigma


def _opening_notes(grid: Grid) -> list[str]:
    notes = []
    if over := [*([f"{len(grid.nuisance)} nuisance factors"] if grid.nuisance else []), *grid.averaged_over]:
        extent = "some or all of the" if grid.is_averaged_unevenly else "the"
        notes.append(f"Results are averaged over {extent} levels of: {', '.join(over)}")
    notes += grid.notes
    if df_method := grid.basis.traits.df_method if grid.display.df is None else "user-specified":
        notes.append(f"Degrees-of-freedom method: {df_method}")
    if grid.scale and grid.scale.announced and grid.display.type == "link":
        notes.append(f"Results are given on the {grid.scale.announced} (not the response) scale.")
    return notes


def _calculated(grid: Grid, columns: Columns) -> Columns:
    if not grid.display.calc:
        return {}
    data = {name: plain_column(column) for name, column in columns.items()} | {".offset.": grid.offset}
    data |= {} if grid.counts is None else {".wgt.": grid.counts}
    for name, text in grid.display.calc.items():
        value = Evaluator(Source(data, outside={}), Memory(), text)(parse_expression(text.strip().removeprefix("~")))
        data[name] = as_numeric(value) + np.zeros(len(grid))
    return {name: data[name] for name in grid.display.calc}


def _limits(families: Multiplicity, scale: Scale | None, bias: float, notes: list[str]) -> tuple[Array, Array]:
    display, estimates = families.grid.display, families.estimates
    critical, adjustment = families.critical_values(display.level, 1 if display.side else 2)
    notes += [f"Confidence level used: {format_number(display.level, 15)}", *adjustment]
    with np.errstate(invalid="ignore"):
        reach = critical * estimates.errors
        low = estimates.values - (np.inf if display.side < 0 else reach)
        high = estimates.values + (np.inf if display.side > 0 else reach)
    if not scale:
        return low, high
    notes.append(f"Intervals are back-transformed from the {scale.name} scale")
    return scale.limits(estimates.values, low, high, bias)


def _tests(families: Multiplicity, scale: Scale | None, bias: float, statistic: str, notes: list[str]) -> Columns:
    display, estimates = families.grid.display, families.estimates
    null = null_values(display, families.groups)
    gaps = estimates.values - null
    is_equivalence = display.delta and not display.side
    side = -1 if is_equivalence else display.side
    with np.errstate(all="ignore"):
        t = ((np.abs(gaps) if is_equivalence else gaps) + side * display.delta) / estimates.errors
    p, adjustment = replace(families, is_counted=~np.isnan(t)).p_values(side * t if side else t, 1 if side else 2)
    p, crossing = cross_adjusted(p, families.groups, display.cross_adjust)
    notes += [*adjustment, *crossing]
    if display.delta:
        threshold = format_number(signif(display.delta, 5))
        notes.append(f"Statistics are tests of {TESTED[display.side]} with a threshold of {threshold}")
    if side:
        notes.append(f"P values are {'left' if side < 0 else 'right'}-tailed")
    if scale:
        notes.append(f"Tests are performed on the {scale.name} scale")
        null = scale.back(null, bias)[0]
    return ({"null": null} if null.any() else {}) | {statistic: t, "p.value": p}


def null_values(display: Display, groups: list[Array]) -> Array:
    """One for all rows, one for each row of a group, or one for each row."""
    null = np.zeros(sum(map(len, groups)))
    for rows in [np.arange(len(null))] if len(display.null) in (1, len(null)) else groups:
        if len(display.null) not in (1, len(rows)):
            raise AncovaError(f"null has {len(display.null)} values, but there are {len(rows)} tests in a group.")
        null[rows] = display.null
    return null


def summary_of(grid: Grid, arguments: dict[str, object], **fixed: object) -> EmmSummary:
    """The arguments outrank `emm_options(summary=...)`, which outranks what the grid carries."""
    return summarize(grid.updated(EMM_OPTIONS.current.summary).updated(arguments).updated(fixed))
