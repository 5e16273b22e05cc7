"""The least-squares fit that bptest and dwtest examine, and its name in their output."""

from dataclasses import replace
from typing import Any

from ancova.core.caller import name_of
from ancova.core.errors import AncovaError, warn
from ancova.design.building import build_rows
from ancova.design.rows import ModelFrame
from ancova.design.spec import model_spec
from ancova.design.values import Factor, Matrix
from ancova.diagnostics.cases import Regression, require_regression, require_residuals
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Formula, parse_formula
from ancova.models.lm.fit import LinearFit


def linear_subject(function: str, formula: Any, data: Any, weights: Any = None) -> tuple[LinearFit, str]:
    """`formula` is a fit, or a formula to be fitted to `data`."""
    if isinstance(formula, str | Formula):
        spec = model_spec(function, (), formula, data, weights=weights)
        fit, name = LinearFit.of(build_rows(spec)), parse_formula(formula).text
    elif weights is not None:
        raise AncovaError("weights goes with a formula. A fit brings its own.")
    else:
        fit = _least_squares(function, require_regression(function, formula))
        name = name_of(formula) or deparse(formula.spec.call.as_typed)
    require_residuals(function, fit)
    return fit, name


def _least_squares(function: str, fit: Regression) -> LinearFit:
    if isinstance(fit, LinearFit):
        return fit
    spec = fit.spec
    if fit.family.name == "gaussian" and fit.link == "identity":
        return LinearFit.of(fit.rows)
    if not fit.rows.fold(_has_one_numeric_response, min):
        raise AncovaError(f"{function}() tests a least-squares fit, which needs a response of one numeric column.")
    warn(f"{function}() tests the least-squares fit of the glm's response, as in R, and not the glm itself")
    arguments = {name: node for name, node in spec.row_arguments.items() if name != "offset"}
    return LinearFit.of(build_rows(replace(spec, formula=replace(spec.formula, offsets={}), row_arguments=arguments)))


def _has_one_numeric_response(frame: ModelFrame) -> bool:
    return not isinstance(frame.response, Factor | Matrix)
