"""What a Cox model takes from its rows: risk sets, strata and centres."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.design.building import build_rows
from ancova.design.functions.survival import is_special, strata_labels
from ancova.design.leveling import occurring_pairs
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec
from ancova.design.tables import needs_memory
from ancova.design.values import array_of
from ancova.formula.expressions.syntax import Name, names_in
from ancova.models.cox.risk_sets import RiskSets
from ancova.models.survival.timeline import times_and_status
from ancova.numerics.factored import Array, FactoredMatrix

UNSUPPORTED_TERMS = {
    "tt": "Split the follow-up into Surv(start, stop, status) rows, each with the covariate's value at the time.",
    "pspline": "Use ns() or bs() for a spline with fixed degrees of freedom.",
    "ridge": "Enter the variables without a penalty.",
    **dict.fromkeys(
        ("frailty", "frailty.gamma", "frailty.gaussian", "frailty.t"), "Use strata(), or cluster= for robust errors."
    ),
}


def cox_rows(spec: ModelSpec) -> Rows:
    """Unlike lm, R's coxph keeps a factor's unused levels, and reports them as aliased."""
    if spec.source.partitioned is not None:
        raise needs_memory("coxph()")
    formula = spec.formula
    on_left = () if formula.response is None else names_in(formula.response)
    for label, node in formula.variables.items():
        for function in (function for function in UNSUPPORTED_TERMS if is_special(node, function)):
            raise AncovaError(f"{function}() terms are not supported. {UNSUPPORTED_TERMS[function]}")
        if isinstance(node, Name) and node.name in on_left and label in formula.used_variables:
            warn(f"a variable appears on both the left and right sides of the formula: {label}")
    return build_rows(replace(spec, implicit_intercept=True), keep_unused_levels=True)


def risk_sets_of(frame: ModelFrame, timefix: bool) -> RiskSets:
    times, is_event = times_and_status(frame.response)
    if frame.weights is not None and not frame.weights.all():
        raise AncovaError("Invalid weights, must be >0. Leave the rows of zero weight out with subset=.")
    return RiskSets.of(times, is_event, strata_of(frame), frame.weights, timefix)


def strata_of(frame: ModelFrame, fitted: ModelFrame | None = None) -> Array | None:
    """Each row's stratum, in the order of the levels. New rows get the codes of the `fitted` ones."""
    labels = strata_labels(frame.spec.formula)
    if not labels:
        return None
    frames = [frame] if fitted is None or fitted is frame else [fitted, frame]
    columns = [np.concatenate([array_of(each.variables[label]) for each in frames]) for label in labels]
    codes = columns[0].astype(np.intp)
    for column in columns[1:]:
        codes = occurring_pairs(codes, column, int(column.max()) + 1)[0]
    is_fitted = np.bincount(codes[: frames[0].n], minlength=codes.max() + 1) > 0
    if not is_fitted[codes].all():
        raise AncovaError("New data has a stratum not found in the original model.")
    return (np.cumsum(is_fitted) - 1)[codes[len(codes) - frame.n :]]


def centres_of(matrix: FactoredMatrix, weights: Array | None, nocenter: tuple[float, ...]) -> Array:
    """The columns' weighted means; but zero for a column, such as an indicator, with only the values `nocenter`."""

    def is_within(values: Array) -> Array:
        return (values[..., None] == nocenter).any(axis=-1).all(axis=0)

    weights = np.ones(matrix.n) if weights is None else weights
    with np.errstate(all="ignore"):
        centres = matrix.transposed_dot(weights) / weights.sum()
        is_doubtful = is_within(matrix.take(slice(100)).dense())
    is_plain = is_doubtful.copy()
    for group in matrix.groups:
        is_doubtful[group.columns] &= (group.numeric > 0) | ~is_within(group.table.T)
    if matrix.n > 100 and is_doubtful.any():
        for _, block in matrix.select(np.flatnonzero(is_doubtful)).blocks():
            is_plain[is_doubtful] &= is_within(block)
    return np.where(is_plain, 0.0, centres)
