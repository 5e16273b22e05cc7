"""Slopes in place of predictions: difference quotients of a reference grid along one covariate."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ancova.core.arguments import check_count
from ancova.core.errors import AncovaError, listing, unknown
from ancova.design.building import evaluated_at
from ancova.design.values import as_numeric
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Name, names_in
from ancova.means.families import degree_name
from ancova.means.grid import CANCELLED
from ancova.means.grid_variables import Variable
from ancova.means.reference import Reference
from ancova.means.rescaling import regridded
from ancova.means.results import EmmGrid
from ancova.numerics.factored import Array

MAX_DEGREE = 5
RELATIVE_STEP = 0.001


def trend_grid(reference: Reference, var: Any, delta_var: Any, max_degree: Any, transform: Any) -> EmmGrid:
    """As in R, the step is a thousandth of the covariate's range, and offsets count only on a curved scale."""
    grid, degrees = reference.grid, min(check_count("max_degree", max_degree), MAX_DEGREE)
    covariates = [name for name, each in reference.predictors.items() if name in grid.variables and not each.is_factor]
    node = Name("") if not isinstance(var, str) else Name(var) if var in grid.variables else parse_expression(var)
    names = [name for name in names_in(node) if name in covariates]
    if var is None:
        raise AncovaError(
            f"emtrends() needs var, the covariate to take slopes along. The model has: {listing(covariates) or 'none'}."
        )
    if len(names) != 1:
        raise unknown("covariate in var", var, covariates)
    name, moments = names[0], reference.predictors[names[0]].moments[0]
    step = RELATIVE_STEP * (moments.high - moments.low) if delta_var is None else delta_var
    if not (isinstance(step, Real) and math.isfinite(step) and step):
        raise AncovaError(f"The step along {name} must be a number other than 0, not {step!r}. Give it as delta_var.")
    if degrees > 1 and not isinstance(node, Name):
        raise AncovaError("max_degree above 1 needs a plain covariate in var, not a function of one.")

    variable = grid.variables[name]
    points = [np.array(variable.levels) + (i - degrees // 2) * float(step) for i in range(degrees + 1)]
    shifted, is_curved = [], transform is not None or grid.is_tangent
    for levels in points:
        moved = {name: Variable(tuple(levels), variable.codes)}
        predicted = reference.evaluated(grid, moved, offset=None if is_curved else 0)
        shifted.append(predicted if transform is None else regridded(predicted, transform))
    run = np.full(len(grid), float(step))
    if not isinstance(node, Name):
        run = np.diff([_evaluated(reference, node, var, name, levels) for levels in points], axis=0)[0][variable.codes]
    functions = np.array([np.column_stack([each.linfct, each.offset]) for each in shifted])
    quotients = []
    for degree in range(1, degrees + 1):
        differences = np.diff(functions, axis=0)
        differences[np.abs(differences) <= CANCELLED / 100 * np.abs(functions[1:])] = 0
        with np.errstate(all="ignore"):
            functions = differences / (degree * run[:, None])
        quotients.append(functions[(len(functions) - 1) // 2])
    result = grid.take(np.tile(np.arange(len(grid)), degrees))
    labels = Variable(tuple(map(degree_name, range(1, degrees + 1))), np.arange(degrees).repeat(len(grid)))
    result = replace(result, variables=result.variables | ({"degree": labels} if degrees > 1 else {}))
    stacked = np.vstack(quotients)
    offset = np.where(np.isfinite(stacked).all(axis=1), stacked[:, -1], np.nan)
    linfct = np.nan_to_num(stacked[:, :-1], posinf=0, neginf=0)
    result = replace(result, linfct=linfct, offset=offset, is_tangent=shifted[0].is_tangent)
    return replace(result, scale=None, second_scale=None, trend=name, estimate_name=f"{var}.trend")


def _evaluated(reference: Reference, node: Any, text: str, name: str, values: Array) -> Array:
    result = as_numeric(evaluated_at(reference.rows, node, {name: values}))
    if result.shape != values.shape:
        raise AncovaError(f"var must give one number for each value of {name}, which {text} does not.")
    return result
