"""What a Cox model takes from its rows: risk sets, strata, clusters and centres."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, warn
from ancova.design.building import build_rows
from ancova.design.functions.survival import COUNTING_PROCESS, RIGHT_CENSORED, is_special, strata_labels
from ancova.design.leveling import occurring_pairs
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec, row_argument
from ancova.design.tables import needs_memory
from ancova.design.values import Matrix, array_of
from ancova.formula.expressions.syntax import Expression, Name, children, names_in
from ancova.models.cox.risk_sets import RiskSets
from ancova.numerics.factored import Array, FactoredMatrix

UNSUPPORTED_TERMS = {
    "tt": "Split the follow-up into Surv(start, stop, status) rows, each with the covariate's value at the time.",
    "pspline": "Use ns() or bs() for a spline with fixed degrees of freedom.",
    "ridge": "Enter the variables without a penalty.",
    **dict.fromkeys(
        ("frailty", "frailty.gamma", "frailty.gaussian", "frailty.t"), "Use strata(), or cluster= for robust errors."
    ),
}


def with_groupings(spec: ModelSpec, groupings: Mapping[str, Any]) -> ModelSpec:
    """Set or remove cluster= and id=. Like weights, they are evaluated on the data, and a missing one costs its row."""
    arguments = dict(spec.row_arguments)
    shown: dict[str, Expression | None] = {}
    for name, value in groupings.items():
        arguments.pop(name, None)
        shown[name] = None
        if value is not None:
            arguments[name], shown[name] = row_argument(spec.source, name, value)
    return replace(spec, row_arguments=arguments, call=spec.call.changed(shown))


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
    return build_rows(replace(_with_cluster_as_argument(spec), implicit_intercept=True), keep_unused_levels=True)


def _with_cluster_as_argument(spec: ModelSpec) -> ModelSpec:
    """R rewrites a cluster(id) term as cluster = id, in the printed call too."""
    formula = spec.formula
    calls = [(label, node) for label, node in formula.variables.items() if is_special(node, "cluster")]
    if not calls:
        return spec
    label, node = calls[0]
    is_alone = [term for term in formula.terms if label in term] == [(label,)]
    if len(calls) > 1 or len(children(node)) != 1 or not is_alone or "cluster" in spec.row_arguments:
        raise AncovaError("A model takes one cluster variable, outside any interaction. Give it as cluster=.")
    formula = formula.with_terms(term for term in formula.terms if term != (label,))
    grouping = {"cluster": children(node)[0]}
    call = spec.call.changed({"formula": formula.expression, **grouping})
    return replace(spec, formula=formula, row_arguments=spec.row_arguments | grouping, call=call)


def risk_sets_of(frame: ModelFrame, timefix: bool) -> RiskSets:
    response = frame.response
    if not isinstance(response, Matrix) or response.names not in (RIGHT_CENSORED, COUNTING_PROCESS):
        raise AncovaError('Response must be a survival object, as in "Surv(time, status) ~ age".')
    if frame.weights is not None and not frame.weights.all():
        raise AncovaError("Invalid weights, must be >0. Leave the rows of zero weight out with subset=.")
    return RiskSets.of(response.values[:, :-1], response.values[:, -1], strata_of(frame), frame.weights, timefix)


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


def argument_codes(frame: ModelFrame, argument: str) -> Array | None:
    """The values of cluster= or id= as codes from 0, if that was given."""
    node = frame.spec.row_arguments.get(argument)
    if node is None:
        return None
    values = array_of(frame.evaluate(node))
    if values.ndim != 1:
        raise AncovaError(f"{argument} must be one column. To combine several, use interaction().")
    return pd.factorize(values)[0]


def clusters_of(frame: ModelFrame, sets: RiskSets, robust: bool | None) -> tuple[bool, Array | None]:
    """Whether the covariance is robust, by R's rule, and the clusters in step order if they are not single rows."""
    has_cluster = "cluster" in frame.spec.row_arguments
    codes = argument_codes(frame, "cluster" if has_cluster else "id")
    codes = None if codes is None else codes[sets.order]
    if robust is None:
        has_fractions = frame.weights is not None and bool((frame.weights != np.floor(frame.weights)).any())
        has_repeated_events = codes is not None and bool(np.bincount(codes, sets.is_event).max() > 1)
        robust = has_cluster or has_fractions or has_repeated_events
    elif has_cluster and not robust:
        warn("cluster specified with robust=FALSE, cluster ignored")
    elif robust and codes is None and sets.exits is not None:
        raise AncovaError("With (start, stop] rows, one of cluster or id is needed for a robust variance.")
    return robust, codes if robust else None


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
