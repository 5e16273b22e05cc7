"""A fit's prediction along one covariate, with all else held where emmeans holds it.

Other covariates stand at their means and other factors are averaged with equal weights. No grid of levels is built: a
term's average is the product of its variables' averages.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError, unknown
from ancova.design.building import evaluated_at
from ancova.design.columns import label_of
from ancova.design.memory import Moments
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import (
    LOGICAL_LEVELS,
    Column,
    Factor,
    Logical,
    Matrix,
    array_of,
    as_labels,
    as_numeric,
    logical_factor,
    take,
)
from ancova.fit.protocol import Fit
from ancova.fit.variables import is_factor, predictors, shared_columns, variables_named
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, names_in
from ancova.numerics.factored import Array
from ancova.text.numbers import format_number


@dataclass(frozen=True)
class Covariate:
    """What varies along a transect: a column of the data, or one of the model's variables such as log(x).

    `moves` are the variables that change with it.
    """

    name: str
    moves: tuple[str, ...]
    is_column: bool

    @classmethod
    def named(cls, rows: Rows, argument: str, name: Any) -> Covariate:
        moves = tuple(variables_named(rows, argument, name))
        is_column = name in predictors(rows)[moves[0]]
        if not rows.fold(lambda f: _is_numeric(f.raw(name) if is_column else f.variables[moves[0]]), operator.and_):
            raise AncovaError(f"{argument} must be one numeric covariate, and {name} is not.")
        if not is_column and (shared := shared_columns(rows, moves[0])):
            raise AncovaError(
                f'{name} cannot change alone, as other terms read {shared[0]}. Use {argument}="{shared[0]}".'
            )
        return cls(name if is_column else moves[0], moves, is_column)

    def values(self, frame: ModelFrame) -> Array:
        return as_numeric(frame.raw(self.name) if self.is_column else frame.variables[self.name])


def _is_numeric(value: Column) -> bool:
    return isinstance(value, np.ndarray) or (isinstance(value, Matrix) and len(value.names) == 1)


@dataclass(frozen=True, eq=False)
class Transect:
    """`chosen` holds the columns of data that have been given a value, and `means` those that stand at their mean.

    `fixed` holds the variables that have been set as such: a row of weights on a factor's levels, or a row of values.
    """

    rows: Rows
    covariate: Covariate | None
    chosen: dict[str, Column]
    means: dict[str, Column]
    fixed: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Rows, covariate: Covariate | None, at: Any = None, compared: Iterable[str] = ()) -> Transect:
        """`compared` are the variables that the caller will set, and that `at` therefore may not."""
        if not isinstance(at, Mapping | None):
            raise AncovaError('at must be a dict with one value for each variable, such as {"age": 40}.')
        reads, names = predictors(rows), rows.raw_names()
        taken = {column for label in compared for column in reads[label]}
        if covariate is not None:
            taken |= {covariate.name} if covariate.is_column else set(reads[covariate.name])
        for name in at or ():
            if name not in names or name in taken:
                raise unknown("variable in at", name, [other for other in names if other not in taken])
        columns = rows.fold(lambda frame: {name: _summary(frame.raw(name)) for name in names}, _merge_summaries)
        chosen = {name: _one_value(name, value, columns[name]) for name, value in (at or {}).items()}
        means: dict[str, Column] = {n: np.array([s.mean]) for n, s in columns.items() if isinstance(s, Moments)}
        return cls(rows, covariate, chosen, means)

    def setting(self, variables: Mapping[str, Array], columns: Mapping[str, Column] | None = None) -> Transect:
        return replace(self, fixed={**self.fixed, **variables}, chosen={**self.chosen, **(columns or {})})

    def design_rows(self, values: Array, containing: str | None = None) -> Array:
        """A row for each value of the covariate. With `containing`, only terms with that variable are filled in."""
        design, parts = self.rows.design, dict(self.fixed)
        matrix = np.zeros((len(values), len(design.names)))
        matrix[:, : design.has_intercept and containing is None] = 1
        for term in design.codings:
            if containing is None or containing in term:
                parts |= {label: self._variable(label, values) for label in term if label not in parts}
                matrix[:, design.columns_of(term)] = design.term_block(term, parts)
        return matrix

    def offset(self, values: Array) -> Array:
        spec = self.rows.spec
        nodes = [*spec.formula.offsets.values(), *filter(None, [spec.row_arguments.get("offset")])]
        return sum((self._numbers(node, values)[:, 0] for node in nodes), np.zeros(len(values)))

    def held(self, labels: Iterable[str]) -> list[str]:
        """In words, where these variables stand."""
        reads, phrases = predictors(self.rows), {}
        for label in labels:
            for name in reads[label]:
                if self.covariate is not None and self.covariate.name in (name, label):
                    continue
                if name in self.chosen:
                    phrases[name] = f"{name} = {_words(self.chosen[name])}"
                elif is_factor(self.rows, label) or name not in self.means:
                    phrases.setdefault(name, f"averaged over {name}")
                else:
                    phrases[name] = f"{name} = {_words(self.means[name])} (mean)"
        return list(phrases.values())

    def _variable(self, label: str, values: Array) -> Array:
        if self.covariate is not None and not self.covariate.is_column and label == self.covariate.name:
            return values[:, None]
        node, levels = self.rows.spec.formula.variables[label], self.rows.design.shapes[label].levels
        if levels is None:
            return self._numbers(node, values)
        if self._given(values).keys().isdisjoint(names_in(node)):
            return np.full((1, len(levels)), 1 / len(levels))
        value = self._evaluate(node, values)
        codes = (logical_factor(value) if isinstance(value, Logical) else value).with_levels(levels).codes
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(levels)))

    def _numbers(self, node: Expression, values: Array) -> Array:
        return np.asarray(array_of(self._evaluate(node, values)), dtype=np.float64).reshape(len(values), -1)

    def _given(self, values: Array) -> dict[str, Column]:
        return self.chosen | ({self.covariate.name: values} if self.covariate and self.covariate.is_column else {})

    def _evaluate(self, node: Expression, values: Array) -> Any:
        known, names = self.means | self._given(values), self.rows.columns_read(node)
        for name in names:
            if name not in known:
                raise AncovaError(f'{deparse(node)} needs a value for {name}. Give one in at={{"{name}": ...}}.')
        return evaluated_at(self.rows, node, {name: _repeated(known[name], len(values)) for name in names})


def estimates_of(fit: Fit, weights: Array, root: Array) -> tuple[Array, Array]:
    """Estimates and standard errors for rows of weights on the coefficients, NaN where there are none."""
    with np.errstate(all="ignore"):
        estimates, errors = weights @ fit.beta, np.linalg.norm(weights @ root, axis=1)
        is_known = np.isfinite(estimates) & (not fit.has_aliased or fit.null_space.is_estimable(weights))
    return np.where(is_known, estimates, np.nan), np.where(is_known, errors, np.nan)


def _repeated(value: Column, count: int) -> Column:
    return value if len(array_of(value)) == count else take(value, np.zeros(count, dtype=np.intp))


def _summary(column: Column) -> Any:
    """The moments of numbers. Of anything else, no rows, which still show its kind and levels."""
    return Moments.of(column) if isinstance(column, np.ndarray) else take(column, slice(0))


def _merge_summaries(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    return {name: one.merge(second[name]) if isinstance(one, Moments) else one for name, one in first.items()}


def _one_value(name: str, value: Any, kind: Any) -> Column:
    if np.ndim(value):
        if np.size(value) != 1:
            raise AncovaError(f"at takes one value for {name}, not {np.size(value)}.")
        value = np.ravel(value).tolist()[0]
    if isinstance(kind, Factor):
        if label_of(value) not in kind.levels:
            raise unknown(f"level of {name}", value, kind.levels)
        return replace(kind, codes=np.array([kind.levels.index(label_of(value))]))
    if isinstance(kind, Logical) and label_of(value) in LOGICAL_LEVELS:
        return Logical(np.array([float(LOGICAL_LEVELS.index(label_of(value)))]))
    if not (isinstance(kind, Moments) and isinstance(value, Real) and np.isfinite(float(value))):
        wanted = "True or False" if isinstance(kind, Logical) else "a finite number"
        raise AncovaError(f"at needs {wanted} for {name}, not {value!r}.")
    return np.array([float(value)])


def _words(value: Column) -> str:
    return format_number(float(value[0]), 4) if isinstance(value, np.ndarray) else as_labels(value)[0]
