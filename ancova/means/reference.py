"""Build the reference grid of a fit."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ancova.core.arguments import check_count, match_choice
from ancova.core.errors import AncovaError, listing
from ancova.design.building import build_rows, grid_rows, new_rows
from ancova.design.rows import Rows
from ancova.design.values import Column
from ancova.fit.least_squares import reduced_rows
from ancova.fit.protocol import linear_predictor
from ancova.formula.formula import Formula
from ancova.means.basis import Basis, fit_for_means, link_scale
from ancova.means.counts import Cells, cells_of, counts_at
from ancova.means.covariates import Reduction
from ancova.means.design_rows import grid_columns, linear_functions
from ancova.means.grid import G, check_entries
from ancova.means.grid_variables import Variable, crossed
from ancova.means.keywords import as_names, as_numbers
from ancova.means.nesting import detect_nesting, given_nesting
from ancova.means.options import EMM_OPTIONS
from ancova.means.predictors import Predictor, predictors_of, term_variables
from ancova.means.response import response_scale
from ancova.means.results import EmmGrid
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import least_squares


@dataclass(frozen=True, eq=False)
class Reference:
    """A grid, and what it takes to find the model's rows at other values of its variables.

    `nuisance` has the levels and weights of the variables that are averaged out of the grid. `spread` are factors among
    the model's variables that stand at all their levels equally, whatever the grid says.
    """

    grid: EmmGrid
    rows: Rows
    predictors: dict[str, Predictor]
    nuisance: dict[str, tuple[tuple[Any, ...], Array]]
    spread: Sequence[str] = ()

    def evaluated(self, grid: G, moved: Mapping[str, Variable], offset: Any = None) -> G:
        """Rows of the grid with their predictions, where some variables have `moved`. `offset` replaces the model's."""
        fit, n, variables = grid.basis.fit, len(grid), {**grid.variables, **moved}
        design_rows, own, unseen = linear_functions(self.rows, self._columns(variables, n), n, self.spread)
        effects, shift = self._nuisance_effects
        offset = own + shift if offset is None else replaced_offset(own + shift, offset)
        added = {
            name: np.array([levels.index(level) for level in variables[name].levels])[variables[name].codes]
            for name, levels in fit.grid_variables.items()
        }
        functions, constants = fit.grid_functions(design_rows + effects, offset, added)
        linfct, is_tangent = np.column_stack([functions, *unseen]), not np.array_equal(constants, offset, True)
        basis = grid.basis.with_unknown(linfct.shape[1] - len(grid.basis.beta))
        return replace(grid, linfct=linfct, offset=constants, basis=basis, is_tangent=is_tangent)

    def _columns(self, variables: Mapping[str, Variable], n: int) -> dict[str, Column]:
        first = {name: Variable(levels, np.zeros(n, dtype=np.intp)) for name, (levels, _) in self.nuisance.items()}
        return grid_columns(self.predictors, {**first, **variables}, n)

    @cached_property
    def _nuisance_effects(self) -> tuple[Array | float, float]:
        """They enter additively, so what their mean adds to their first level is the same in each row."""
        effects, shift = 0.0, 0.0
        for name, (levels, weights) in self.nuisance.items():
            k = len(levels)
            varied = {other: each.take(np.zeros(k, dtype=np.intp)) for other, each in self.grid.variables.items()}
            varied[name] = Variable(levels, np.arange(k))
            functions, offsets, _ = linear_functions(self.rows, self._columns(varied, k), k)
            effects, shift = effects + weights @ (functions - functions[0]), shift + weights @ (offsets - offsets[0])
        return effects, shift


def reference_of(model: Any, arguments: Mapping[str, Any]) -> Reference:
    """`arguments` are `offset`, `GRID_ARGUMENTS` and the model's `means_options`; `regrid` is left to the caller."""
    fit = fit_for_means(model, arguments.get("vcov_"), arguments)
    basis, data = Basis.of(fit, arguments.get("vcov_")), arguments.get("data")
    rows = fit.rows if data is None else new_rows(fit.rows, data)
    scales = [scale for scale in (link_scale(fit), response_scale(fit.rows, bool(fit.grid_variables))) if scale]
    reduction = Reduction.of(arguments)
    predictors, terms = predictors_of(rows, reduction.most_values), term_variables(rows)
    reduction.check_names(predictors)
    if "cov_keep" in arguments:
        as_names("cov_keep", [name for name in reduction.most_values if name is not None], predictors)
    levels, at = reduction.levels(rows, predictors, fit.grid_variables), reduction.at
    predicted = [name for name in reduction.formulas if name not in at]
    free = [name for name in levels if name in predictors and name not in predicted]
    kept = [name for name in free if reduction.keeps(name, predictors[name])]
    kept = [name for name in kept if predictors[name].is_factor or name not in at]
    nuisance = _nuisance_factors(arguments, free, terms)
    variables, n = checked_crossing({k: levels[k] for k in levels if k not in nuisance}, arguments, len(basis.beta))

    weights_of = fit.prior_weights_of if data is None else lambda _: None
    cells = cells_of(rows, {name: predictors[name] for name in kept}, weights_of)
    factors = [name for name in kept if name not in nuisance]
    if "nesting" in arguments:
        nesting = given_nesting(arguments["nesting"], factors)
    else:
        nesting = detect_nesting(rows, cells, [name for name in factors if predictors[name].is_factor])
    for name in predicted:
        variables[name] = _predicted(rows, reduction.formulas[name], grid_columns(predictors, variables, n), n)
    # Rows that differ in a covariate alone share their count, as do those at values that the data never took.
    observed = [name for name in factors if set(levels[name]) <= set(cells.variables[name].levels)]
    grid = EmmGrid(
        variables, np.empty((n, 0)), np.zeros(n), counts_at(cells, variables, observed), basis, terms,
        nesting, tuple(predicted), {name: len(levels[name]) for name in nuisance},
        scale=next(iter(scales), None), second_scale=next(iter(scales[1:]), None), is_reference=True,
        estimate_name=basis.traits.estimate_name, notes=basis.traits.notes,
    )  # fmt: skip
    weights = {name: (levels[name], _shares(cells, name, levels[name], arguments)) for name in nuisance}
    reference = Reference(occurring(grid, cells), fit.rows, predictors, weights)
    return replace(reference, grid=reference.evaluated(reference.grid, {}, arguments.get("offset")))


def _nuisance_factors(arguments: Mapping[str, Any], valid: list[str], terms: Sequence[frozenset[str]]) -> list[str]:
    """As in R, a variable that is in an interaction stays in the grid."""
    names = as_names("nuisance", arguments.get("nuisance"), valid)
    if arguments.get("non_nuisance") is not None:
        spared = as_names("non_nuisance", arguments["non_nuisance"], valid)
        names = tuple(name for name in valid if name not in spared)
    return [name for name in names if all(len(term) == 1 for term in terms if name in term)]


def _shares(cells: Cells, name: str, levels: tuple[Any, ...], arguments: Mapping[str, Any]) -> Array:
    is_equal = match_choice("wt_nuis", arguments.get("wt_nuis", "equal"), ("equal", "proportional")) == "equal"
    if is_equal or name not in cells.variables:
        return np.full(len(levels), 1 / len(levels))
    counts = counts_at(cells, crossed({name: levels}), [name])
    return counts / counts.sum()


def checked_crossing(
    levels: Mapping[str, Sequence[Any]], arguments: Mapping[str, Any], width: int
) -> tuple[dict[str, Variable], int]:
    """All combinations and their count, unless they are too many."""
    n, limit = math.prod(map(len, levels.values())), arguments.get("rg_limit", EMM_OPTIONS.current.rg_limit)
    if n > check_count("rg_limit", limit):
        by_size = sorted(levels, key=lambda name: -len(levels[name]))
        largest = listing(f"{name} ({len(levels[name]):,})" for name in by_size if len(levels[name]) > 1)
        raise AncovaError(
            f"The reference grid would have {n:,} rows, and the limit is {limit:,.0f}. Its variables are {largest}. "
            "Choose fewer values with at=, name factors that are only averaged over in nuisance=, or raise rg_limit=."
        )
    check_entries(n, width)
    return crossed(levels), n


def occurring(grid: EmmGrid, cells: Cells) -> EmmGrid:
    """Without the combinations of a nested factor and its groups that the data does not have."""
    if not (nesting := grid.nesting):
        return grid
    occurs = np.all([counts_at(cells, grid.variables, (inner, *outers)) for inner, outers in nesting.items()], axis=0)
    if not occurs.any():
        raise AncovaError("None of the combinations of levels in at occurs in the data, where the factors are nested.")
    return grid.take(np.flatnonzero(occurs))


def _predicted(rows: Rows, formula: Formula, columns: dict[str, Column], n: int) -> Variable:
    """A covariate as the grid's other variables predict it, learned on the rows of the fit."""
    spec = replace(rows.spec.with_formula(formula), contrasts={}, implicit_intercept=False)
    unused = replace(formula, variables=rows.spec.formula.variables | formula.variables)
    if rows.spec.formula.response is not None:  # so that rows without a response are left out here too
        unused.variables[rows.spec.formula.response_label] = rows.spec.formula.response
    subset = {name: node for name, node in spec.row_arguments.items() if name == "subset"}
    learned = build_rows(replace(spec, formula=unused, row_arguments=subset))
    solved = least_squares(reduced_rows(learned))
    predictions = linear_predictor(grid_rows(learned, columns, n), solved.spread(solved.solution))
    values, codes = np.unique(predictions, return_inverse=True)
    return Variable(tuple(values.tolist()), codes)


def replaced_offset(own: Array, given: Any) -> Array:
    """A row whose own is NaN cannot be estimated, and stays so."""
    return np.where(np.isnan(own), np.nan, np.resize(as_numbers("offset", given), len(own)))
