"""The groups of rows: those that a formula's right side makes, and subjects and clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.caller import called_function
from ancova.core.errors import AncovaError, warn
from ancova.design.evaluation import Evaluator
from ancova.design.functions.survival import crossed, is_special
from ancova.design.leveling import to_factor
from ancova.design.memory import Memory
from ancova.design.row_choice import Selection
from ancova.design.spec import ModelSpec, row_argument
from ancova.design.values import Factor, array_of, take
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, children
from ancova.formula.formula import Formula
from ancova.models.survival.timeline import times_and_status
from ancova.numerics.factored import Array


def grouping_variables(formula: Formula) -> list[str]:
    if formula.offsets or any(len(term) > 1 for term in formula.terms):
        raise AncovaError(
            f"Interaction terms and offsets are not valid for {called_function()}(). "
            "For a group for each combination, join the variables with +."
        )
    return [term[0] for term in formula.terms]


def groups_of(rows: Selection, labels: Sequence[str]) -> Factor:
    """The combinations of these variables that occur. With no variable, one group without a name."""
    if not labels:
        return Factor(np.zeros(rows.n, dtype=np.int8), ("",))
    return crossed([to_factor(rows.variables[label], Memory(), label) for label in labels], labels)


def with_groupings(spec: ModelSpec, groupings: Mapping[str, Any]) -> ModelSpec:
    """Set or remove cluster= and id=. Like weights, they are evaluated on the data, and a missing one costs its row."""
    arguments = dict(spec.row_arguments)
    shown: dict[str, Expression | None] = {}
    for name, value in groupings.items():
        arguments.pop(name, None)
        shown[name] = None
        if value is not None:
            arguments[name], shown[name] = row_argument(spec.source, name, value)
    return _with_cluster_as_argument(replace(spec, row_arguments=arguments, call=spec.call.changed(shown)))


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


def argument_codes(spec: ModelSpec, rows: Selection, argument: str) -> Array | None:
    """The values of cluster= or id= as codes from 0, if that was given."""
    node = spec.row_arguments.get(argument)
    if node is None:
        return None
    values = array_of(take(Evaluator(spec.source, Memory(), deparse(node))(node), rows.positions))
    if values.ndim != 1:
        raise AncovaError(f"{argument} must be one column. To combine several, use interaction().")
    return pd.factorize(values)[0]


def clusters_of(spec: ModelSpec, rows: Selection, robust: bool | None) -> tuple[bool, Array | None]:
    """Whether errors are robust, by R's rule, and the clusters if they are not single rows."""
    has_cluster, (times, is_event) = "cluster" in spec.row_arguments, times_and_status(rows.response)
    codes = argument_codes(spec, rows, "cluster" if has_cluster else "id")
    if robust is None:
        has_fractions = rows.weights is not None and bool((rows.weights != np.floor(rows.weights)).any())
        has_repeated_events = codes is not None and bool(np.bincount(codes, is_event).max() > 1)
        robust = has_cluster or has_fractions or has_repeated_events
    elif has_cluster and not robust:
        warn("cluster specified with robust=FALSE, cluster ignored")
    elif robust and codes is None and len(times) > 1:
        raise AncovaError("With (start, stop] rows, one of cluster or id is needed for a robust variance.")
    return robust, codes if robust else None
