"""Slices of a reference grid: adjusted means at values that the caller chooses later, as for a curve through a plot.

Unlike `emmeans`, which knows the data's columns alone, a slice may set one of the model's own variables, such as
`log(x)` or `cut(x, 3)`. Factors that are only averaged over are not crossed, so no model is too large.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError, held_warnings, unknown
from ancova.design.columns import label_of
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Column, Matrix, as_numeric
from ancova.fit.protocol import Fit
from ancova.fit.variables import is_factor, plain_name, predictors, shared_columns, variables_named
from ancova.formula.expressions.syntax import Call, Name
from ancova.means.averaging import averaged
from ancova.means.basis import Basis
from ancova.means.counts import cells_of
from ancova.means.covariates import Reduction
from ancova.means.grid import Grid, check_entries
from ancova.means.grid_variables import Variable, crossed
from ancova.means.nesting import detect_nesting, enclosing
from ancova.means.predictors import as_columns, predictors_of
from ancova.means.reference import Reference, occurring
from ancova.means.results import EmmGrid
from ancova.numerics.factored import Array
from ancova.text.numbers import format_number

POINT = ".point."


@dataclass(frozen=True)
class Covariate:
    """What varies along a curve: a column of the data, or one of the model's variables such as log(x).

    `moves` are the variables that change with it.
    """

    name: str
    moves: tuple[str, ...]
    is_column: bool

    @classmethod
    def named(cls, rows: Rows, argument: str, name: Any) -> Covariate:
        moves = tuple(variables_named(rows, argument, name))
        name = plain_name(name)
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
class Slices:
    """`compared` has the grid's name for each of the factors whose levels the caller sets."""

    reference: Reference
    compared: dict[str, str]
    chosen: Collection[str]

    @classmethod
    def of(
        cls,
        fit: Fit,
        compared: Sequence[str],
        moving: Collection[str] = (),
        at: Any = None,
        *,
        root: Array | None = None,
        differenced: Collection[str] = (),
        cov_keep: Any = None,
    ) -> Slices:
        """The caller will set the variables `compared`, and the numeric columns or variables `moving`.

        If only differences in the variables `differenced` are wanted, what cancels in them is left out. `root` is that
        of the covariance to use.
        """
        rows, at = fit.rows, _checked_at(fit.rows, at, [*compared, *moving])
        own = {_grid_name(rows, label) for label in compared}
        idle, free = _idle(rows, differenced, own), _free_factors(rows, {*moving, *at})
        view = as_columns(rows, predictors(rows).keys() & {*own, *moving, *idle, *free}, not differenced)
        names = {label: _grid_name(view, label) for label in compared}
        reduction = Reduction.of({"cov_keep": cov_keep})
        found = predictors_of(rows, reduction.most_values, view)
        levels = replace(reduction, at={k: at[k] for k in at if k in found}).levels(rows, found, fit.grid_variables)
        factors = {name: each for name, each in found.items() if each.is_factor and name not in moving}
        # Without aliased columns no combination is missing, and nesting makes no difference.
        cells = cells_of(rows, factors, fit.prior_weights_of) if fit.has_aliased else None
        with held_warnings():
            nesting = detect_nesting(view, cells, list(factors)) if cells else {}
        kept = {*names.values(), *nesting, *enclosing(nesting, nesting)}
        spread = [label for label in free if _grid_name(view, label) not in kept]
        single = {*moving, *(_grid_name(view, label) for label in (*spread, *idle))} - kept
        levels = {name: values[:1] if name in single else values for name, values in levels.items()}
        n = math.prod(map(len, levels.values()))
        check_entries(n, len(fit.beta))
        traits = fit.means_traits._replace(has_z_tests=False)
        basis = Basis(fit, traits, fit.beta, fit.covariance_root if root is None else root, fit.null_space)
        grid = EmmGrid(crossed(levels), np.empty((n, 0)), np.zeros(n), None, basis, nesting=nesting)
        return cls(Reference(occurring(grid, cells) if cells else grid, view, found, {}, spread), names, at)

    def means(self, values: Mapping[str, Any], codes: Mapping[str, int]) -> Grid:
        """A row for each of the `values` of what moves, and for each cell of the compared factors not in `codes`.

        `codes` are positions among a factor's levels. A single value serves all rows.
        """
        base = self.reference.grid
        is_wanted = np.ones(len(base), dtype=bool)
        for label, code in codes.items():
            is_wanted &= base.variables[self.compared[label]].codes == code
        rows, count = np.flatnonzero(is_wanted), max(map(np.size, values.values()), default=1)
        check_entries(count * len(rows), len(base.basis.beta))
        grid, points = base.take(np.tile(rows, count)), np.arange(count).repeat(len(rows))
        moved = {name: Variable(tuple(np.resize(each, count).tolist()), points) for name, each in values.items()}
        grid = self.reference.evaluated(grid, moved)
        nesting = {name: outers for name, outers in base.nesting.items() if name not in self.compared.values()}
        grid = replace(grid, variables=grid.variables | {POINT: Variable(tuple(range(count)), points)}, nesting=nesting)
        return averaged(grid, [POINT, *self.compared.values()])

    def cell_functions(self) -> Array:
        """Each cell's mean as weights on the coefficients, or NaN. The first factor varies fastest."""
        grid, width = self.means({}, {}), len(self.reference.grid.basis.beta)
        factors = [grid.variables[name] for name in self.compared.values()]
        sizes = [len(factor.levels) for factor in factors]
        functions = np.full((math.prod(sizes), width), np.nan)
        cells = np.ravel_multi_index([factor.codes for factor in factors], sizes, order="F")
        is_known = ~(np.isnan(grid.offset) | grid.linfct[:, width:].any(axis=1))
        functions[cells[is_known]] = grid.linfct[is_known, :width]
        return functions

    def held(self, labels: Iterable[str], moving: Collection[str]) -> list[str]:
        """In words, where these variables stand."""
        grid = self.reference.grid
        rows, phrases = grid.basis.fit.rows, {}
        reads = predictors(rows)
        for label, columns in ((label, reads[label]) for label in labels if label not in moving):
            for name in (name for name in columns if name not in moving):
                if name in self.chosen and name in grid.variables:
                    phrases[name] = f"{name} = {_words(grid.variables[name].levels[0])}"
                elif is_factor(rows, label) or name not in grid.variables or self.reference.predictors[name].is_factor:
                    phrases.setdefault(name, f"averaged over {name}")
                else:
                    phrases[name] = f"{name} = {_words(grid.variables[name].levels[0])} (mean)"
        return [*phrases.values(), *(f"averaged over {name}" for name in grid.basis.fit.grid_variables)]


def _idle(rows: Rows, differenced: Collection[str], columns: set[str]) -> set[str]:
    """The variables that cancel: they share no term with those differenced, and read none of these columns."""
    involved = {label for term in rows.design.codings if not set(term).isdisjoint(differenced) for label in term}
    unmoved = {label for label, read in predictors(rows).items() if columns.isdisjoint(read)}
    return unmoved - involved if differenced else set()


def _free_factors(rows: Rows, taken: set[str]) -> list[str]:
    """Those whose columns nothing else reads or sets, so that they can be averaged over on their own."""
    reads = {label: columns for label, columns in predictors(rows).items() if is_factor(rows, label)}
    return [label for label in reads if not shared_columns(rows, label) and taken.isdisjoint(reads[label])]


def _checked_at(rows: Rows, at: Any, taken: Sequence[str]) -> Mapping[str, Any]:
    if not isinstance(at, Mapping | None):
        raise AncovaError('at must be a dict with one value for each variable, such as {"age": 40}.')
    reads = predictors(rows)
    valid = [name for name in rows.raw_names() if not any(name in reads.get(each, [each]) for each in taken)]
    for name, value in (at or {}).items():
        if name not in valid:
            raise unknown("variable in at", name, valid)
        if np.size(value) != 1:
            raise AncovaError(f"at takes one value for {name}, not {np.size(value)}.")
    return at or {}


def _grid_name(rows: Rows, label: str) -> str:
    """The column whose values are a factor's levels, so that other terms that read it follow; or else its label."""
    match rows.spec.formula.variables[label]:
        case Name(name) | Call("factor" | "as.factor" | "ordered" | "as.ordered", ((_, Name(name)),)):
            return name
    return label


def _words(value: Any) -> str:
    return format_number(value, 4) if isinstance(value, float) else label_of(value)
