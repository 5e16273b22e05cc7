"""Which of a model's variables go on plot_fit's axis, into its colours and into its panels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame
from ancova.design.values import Factor, as_labels
from ancova.fit.variables import is_factor, plain_name, predictors, shared_columns, variables_named
from ancova.formula.expressions.syntax import Name, children, is_call_to
from ancova.means.slices import Covariate
from ancova.numerics.factored import Array
from ancova.plots.style import COLOURS, MAX_IN_LEGEND

MAX_DEFAULT_PANELS = 12
RELABELLING = ("factor", "as.factor", "ordered", "as.ordered", "C", "relevel", "fct_relevel", "fct_rev", "fct_infreq")


@dataclass(frozen=True, eq=False)
class Grouping:
    """A factor, or a numeric column with few values. `labels` are the model's variables that it sets.

    `columns` has a typical value of the underlying numbers for each level, for the sake of other terms that read it.
    """

    name: str
    levels: tuple[str, ...]
    codes: Array
    labels: tuple[str, ...]
    is_factor: bool
    columns: dict[str, Array]


def grouping_named(frame: ModelFrame, argument: str, name: Any) -> Grouping:
    labels, reads = variables_named(frame, argument, name), predictors(frame)
    factors = [label for label in labels if is_factor(frame, label)]
    if factors:
        factor: Any = frame.variables[factors[0]]
        shared = {column: frame.raw(column) for column in shared_columns(frame, factors[0])}
        columns = {name: _typical(values, factor) for name, values in shared.items() if isinstance(values, np.ndarray)}
        return Grouping(factor_name(frame, factors[0]), factor.levels, factor.codes, (factors[0],), True, columns)
    values = frame.raw(name) if name in reads[labels[0]] else None
    if not isinstance(values, np.ndarray) or not has_few_values(values, MAX_IN_LEGEND):
        raise AncovaError(
            f"{argument} must be a factor, or a column with at most {MAX_IN_LEGEND} values, and {name} is not. "
            "To hold it at one value, use at."
        )
    distinct = np.unique(values)
    codes = np.searchsorted(distinct, values)
    return Grouping(name, tuple(as_labels(distinct)), codes, tuple(labels), False, {name: distinct})


def factor_name(frame: ModelFrame, label: str) -> str:
    """dose for factor(dose), as a reader has no use for the wrapping."""
    columns, node = predictors(frame)[label], frame.spec.formula.variables[label]
    is_wrapped = is_call_to(node, *RELABELLING) and len(columns) == 1 and Name(columns[0]) in children(node)
    return columns[0] if is_wrapped else plain_name(label)


def _typical(values: Array, factor: Factor) -> Array:
    """The mean in each level, exact where the level has one value."""
    some = np.zeros(len(factor.levels))
    some[factor.codes] = values
    return some + np.bincount(factor.codes, values - some[factor.codes], len(some)) / np.maximum(factor.counts(), 1)


def has_few_values(values: Array, most: int) -> bool:
    return len(np.unique(values[: 50 * most])) <= most and len(np.unique(values)) <= most


def choose_roles(
    frame: ModelFrame, x: Any, by: Any, panel: Any, held: Sequence[str], wants_panels: bool
) -> tuple[Covariate | Grouping, Grouping | None, Grouping | None]:
    """What goes on the axis, into colours and into panels. None asks for the default, and False for none."""
    reads = predictors(frame)
    named = {role: name for role, name in (("by", by), ("panel", panel)) if name is not None and name is not False}
    given: dict[str, Any] = {role: grouping_named(frame, role, name) for role, name in named.items()}
    taken = set(held).union(*(reads[label] for grouping in given.values() for label in grouping.labels))
    free = [label for label, columns in reads.items() if taken.isdisjoint(columns)]
    axis = _axis(frame, _default_axis(frame, free) if x is None else x)
    on_axis = axis.moves if isinstance(axis, Covariate) else axis.labels
    labels = [*on_axis, *(label for grouping in given.values() for label in grouping.labels)]
    if len(set(labels)) < len(labels):
        raise AncovaError("x, by and panel must be different variables.")
    names = [
        label if is_factor(frame, label) else reads[label][0]
        for label in sorted(free, key=lambda label: not _interacts(frame, label, on_axis))
        if label not in on_axis and (is_factor(frame, label) or _is_dummy(frame, label))
    ]
    spare = (grouping_named(frame, "by", name) for name in dict.fromkeys(names))
    if by is None:
        given["by"] = next(spare, None)
    if panel is None and wants_panels and by is not False:
        given["panel"] = next((each for each in spare if len(each.levels) <= MAX_DEFAULT_PANELS), None)
    return axis, given.get("by"), given.get("panel")


def _default_axis(frame: ModelFrame, free: Sequence[str]) -> str:
    """The first covariate, as the model has it if that is one column such as log(x).

    Else the first factor, unless another has too many levels for colours.
    """
    reads = predictors(frame)
    numeric = [label for label in free if not is_factor(frame, label) and reads[label]]
    for label in sorted(numeric, key=lambda label: _is_dummy(frame, label)):
        if not shared_columns(frame, label) and len(frame.design.shapes[label].suffixes) == 1:
            return label
        for name in reads[label]:
            if isinstance(frame.raw(name), np.ndarray):
                return name
    factors = [label for label in free if is_factor(frame, label)]
    if not factors:
        raise AncovaError("The model has no variable left to put on the x axis.")
    sizes = {label: len(frame.design.levels_of(label)) for label in factors}
    return factors[0] if max(sizes.values()) <= len(COLOURS) else max(sizes, key=sizes.__getitem__)


def _axis(frame: ModelFrame, name: Any) -> Covariate | Grouping:
    if all(is_factor(frame, label) for label in variables_named(frame, "x", name)):
        return grouping_named(frame, "x", name)
    return Covariate.named(frame, "x", name)


def _is_dummy(frame: ModelFrame, label: str) -> bool:
    values = frame.variables[label]
    is_bare = predictors(frame)[label] == [plain_name(label)]
    return is_bare and isinstance(values, np.ndarray) and has_few_values(values, 2)


def _interacts(frame: ModelFrame, label: str, others: Sequence[str]) -> bool:
    return any(label in term and not set(term).isdisjoint(others) for term in frame.spec.formula.terms)


def rows_by_cell(among: Array, *groupings: Grouping | None) -> dict[tuple[int, ...], Array]:
    """The rows of each combination of levels that has any, in level order. A missing grouping has the one level 0."""
    shape = [len(grouping.levels) if grouping else 1 for grouping in groupings]
    cells = np.zeros(len(among), dtype=np.min_scalar_type(int(np.prod(shape))))
    for grouping, size in zip(groupings, shape):
        if grouping is not None:
            cells = cells * size + grouping.codes.astype(cells.dtype)
    order = np.argsort(cells, kind="stable")
    order = order[among[order]]
    parts = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    return {tuple(map(int, np.unravel_index(cells[rows[0]], shape))): rows for rows in parts}
