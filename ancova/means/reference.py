"""Build the reference grid of a fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np

from ancova.core.arguments import check_count, match_choice
from ancova.core.errors import AncovaError, listing
from ancova.design.building import build_rows, grid_rows
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Column
from ancova.fit.protocol import linear_predictor, require_fit
from ancova.formula.formula import Formula
from ancova.means.basis import Basis, basis_of, link_scale
from ancova.means.covariates import Reduction, chosen_levels
from ancova.means.grid import Grid, Nesting, check_entries, crossed
from ancova.means.keywords import as_names, as_numbers
from ancova.means.nesting import detect_nesting, given_nesting
from ancova.means.options import EMM_OPTIONS
from ancova.means.predictors import (
    Cells,
    Predictor,
    cells_of,
    counts_at,
    grid_columns,
    linear_functions,
    predictors_of,
    term_variables,
    unseen_effects,
)
from ancova.means.printing import Variable
from ancova.means.response import response_scale
from ancova.means.scales import Scale
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.aov.strata_means import BIASED, strata_basis
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array


class GridArguments(TypedDict, total=False):
    """The arguments of `ref_grid`, which `emmeans`, `emtrends` and `joint_tests` hand on to it."""

    at: Mapping[str, Any] | None
    cov_reduce: Callable[..., Any] | Mapping[str, Any] | Sequence[Any] | str | bool
    cov_keep: Sequence[str | int] | str | int | None
    nesting: Mapping[str, Any] | Sequence[str] | str | None
    nuisance: Sequence[str] | str | None
    non_nuisance: Sequence[str] | str | None
    wt_nuis: str
    rg_limit: int
    vcov_: Any
    regrid: Any


GRID_ARGUMENTS = tuple(GridArguments.__annotations__)


@dataclass(frozen=True, eq=False)
class Reference:
    """A grid, and what it takes to find the model's rows at other values of its variables."""

    grid: Grid
    rows: Rows
    predictors: dict[str, Predictor]
    nuisance: dict[str, tuple[tuple[Any, ...], Array]]

    def functions_at(self, variables: Mapping[str, Variable]) -> tuple[Array, Array]:
        """Nuisance factors enter additively, so their mean effect is found once and added to each row."""
        n = len(self.grid)
        first = {name: Variable(levels, np.zeros(n, dtype=np.intp)) for name, (levels, _) in self.nuisance.items()}
        variables = {**variables, **first}
        columns = grid_columns(self.predictors, variables, n)
        linfct, offset = linear_functions(self.rows, columns, n)
        for name, (levels, weights) in self.nuisance.items():
            k = len(levels)
            varied = {other: each.take(np.zeros(k, dtype=np.intp)) for other, each in variables.items()}
            varied[name] = Variable(levels, np.arange(k))
            functions, offsets = linear_functions(self.rows, grid_columns(self.predictors, varied, k), k)
            linfct, offset = linfct + weights @ (functions - functions[0]), offset + weights @ (offsets - offsets[0])
        return np.hstack([linfct - self.grid.basis.origin, unseen_effects(self.rows, columns, n)]), offset


def reference_of(function: str, model: Any, arguments: Mapping[str, Any], kind: type[Grid]) -> Reference:
    """`arguments` are among `GRID_ARGUMENTS`; `regrid` is left to the caller."""
    rows, basis, scales = _parts_of(function, model, arguments.get("vcov_"))
    options = EMM_OPTIONS.current
    reduction = Reduction.of(arguments.get("cov_reduce", True), arguments.get("cov_keep", options.cov_keep))
    predictors, terms = predictors_of(rows, reduction.most_values), term_variables(rows)
    reduction.check_names(predictors)
    if "cov_keep" in arguments:
        as_names("cov_keep", [name for name in reduction.most_values if name is not None], predictors)
    at = {} if arguments.get("at") is None else arguments["at"]
    levels = _levels_of(rows, predictors, reduction, at)
    predicted = [name for name in reduction.formulas if name not in at]
    kept = [name for name in levels if reduction.keeps(name, predictors[name]) and name not in predicted]
    kept = [name for name in kept if predictors[name].is_factor or name not in at]
    nuisance = _nuisance_factors(arguments, [name for name in levels if name not in predicted], terms)
    sizes = {name: len(values) for name, values in levels.items() if name not in nuisance}
    _check_size(sizes, check_count("rg_limit", arguments.get("rg_limit", options.rg_limit)), len(basis.beta))

    variables, n = crossed({name: levels[name] for name in sizes}), math.prod(sizes.values())
    cells = cells_of(rows, {name: predictors[name] for name in kept}, _prior_weights(model))
    factors = [name for name in kept if name not in nuisance]
    if "nesting" in arguments:
        nesting = given_nesting(arguments["nesting"], factors)
    else:
        nesting = detect_nesting(rows, cells, [name for name in factors if predictors[name].is_factor])
    for name in predicted:
        variables[name] = _predicted(rows, reduction.formulas[name], grid_columns(predictors, variables, n), n)
    # Rows that differ in a covariate alone share their count, as do those at values that the data never took.
    observed = [name for name in factors if set(levels[name]) <= set(cells.variables[name].levels)]
    grid = kind(
        variables, np.empty((n, 0)), np.zeros(n), counts_at(cells, variables, observed, cells.counts), basis, terms,
        nesting, tuple(predicted), {name: len(levels[name]) for name in nuisance},
        scale=next(iter(scales), None), second_scale=next(iter(scales[1:]), None), is_reference=True,
        notes=(BIASED,) if basis.strata else (),
    )  # fmt: skip
    weights = {name: (levels[name], _shares(cells, name, levels[name], arguments)) for name in nuisance}
    reference = Reference(_occurring(grid, cells, nesting), rows, predictors, weights)
    linfct, offset = reference.functions_at(reference.grid.variables)
    basis = basis.with_unknown(linfct.shape[1] - len(basis.beta))
    return replace(reference, grid=replace(reference.grid, linfct=linfct, offset=offset, basis=basis))


def _parts_of(function: str, model: Any, vcov_: Any) -> tuple[Rows, Basis, list[Scale]]:
    if isinstance(model, StrataFit):
        if vcov_ is not None:
            raise AncovaError("vcov_ does not apply to a fit with Error() strata.")
        rows, basis, link = *strata_basis(model), None
    else:
        fit = require_fit(function, model)
        rows, basis, link = fit.rows, basis_of(fit, vcov_), link_scale(fit)
    return rows, basis, [scale for scale in (link, response_scale(rows)) if scale]


def _prior_weights(model: Any) -> Callable[[ModelFrame], Array | None]:
    """A row of successes and failures counts for all its trials."""
    if isinstance(model, GeneralizedFit):
        return lambda frame: model.outcome_of(frame).weights
    return lambda frame: frame.weights


def _levels_of(
    rows: Rows, predictors: dict[str, Predictor], reduction: Reduction, at: Any
) -> dict[str, tuple[Any, ...]]:
    if not isinstance(at, Mapping):
        raise AncovaError('at must be a dict of values by variable, such as {"income": [5, 10]}.')
    single = {name: predictor for name, predictor in predictors.items() if len(predictor.moments) < 2}
    as_names("at", at, single)
    levels = {}
    for name, predictor in single.items():
        if name in at:
            levels[name] = chosen_levels(name, predictor, at[name], rows)
        elif name in reduction.formulas:
            levels[name] = (predictor.moments[0].mean,)
        else:
            levels[name] = (
                predictor.levels if reduction.keeps(name, predictor) else reduction.reduced(name, predictor, rows)
            )
    return levels


def _nuisance_factors(arguments: Mapping[str, Any], valid: list[str], terms: Sequence[frozenset[str]]) -> list[str]:
    """As in R, a variable that is in an interaction stays in the grid."""
    names = as_names("nuisance", arguments.get("nuisance"), valid)
    if arguments.get("non_nuisance") is not None:
        spared = as_names("non_nuisance", arguments["non_nuisance"], valid)
        names = tuple(name for name in valid if name not in spared)
    return [name for name in names if all(len(term) == 1 for term in terms if name in term)]


def _shares(cells: Cells, name: str, levels: tuple[Any, ...], arguments: Mapping[str, Any]) -> Array:
    counts = np.ones(len(levels))
    if (
        match_choice("wt_nuis", arguments.get("wt_nuis", "equal"), ("equal", "proportional")) != "equal"
        and name in cells.variables
    ):
        counts = counts_at(cells, crossed({name: levels}), [name], cells.counts)
    return counts / counts.sum()


def _check_size(sizes: dict[str, int], limit: int, width: int) -> None:
    n = math.prod(sizes.values())
    if n > limit:
        largest = listing(
            f"{name} ({size:,})" for name, size in sorted(sizes.items(), key=lambda item: -item[1]) if size > 1
        )
        raise AncovaError(
            f"The reference grid would have {n:,} rows, and the limit is {limit:,}. Its variables are {largest}. "
            "Choose fewer values with at=, name factors that are only averaged over in nuisance=, or raise rg_limit=."
        )
    check_entries(n, width)


def _occurring(grid: Grid, cells: Cells, nesting: Nesting) -> Grid:
    """Without the combinations of a nested factor and its groups that the data does not have."""
    if not nesting:
        return grid
    occurs = np.all(
        [counts_at(cells, grid.variables, (inner, *outers), cells.counts) for inner, outers in nesting.items()], axis=0
    )
    if not occurs.any():
        raise AncovaError(
            "None of the combinations of levels in at occurs in the data, in which the factors are nested."
        )
    return grid.take(np.flatnonzero(occurs))


def _predicted(rows: Rows, formula: Formula, columns: dict[str, Column], n: int) -> Variable:
    """A covariate as the grid's other variables predict it, learned on the rows of the fit."""
    spec = replace(rows.spec.with_formula(formula), contrasts={}, implicit_intercept=False)
    unused = replace(formula, variables=rows.spec.formula.variables | formula.variables)
    if rows.spec.formula.response is not None:  # so that rows without a response are left out here too
        unused.variables[rows.spec.formula.response_label] = rows.spec.formula.response
    subset = {name: node for name, node in spec.row_arguments.items() if name == "subset"}
    fit = LinearFit.of(build_rows(replace(spec, formula=unused, row_arguments=subset)))
    values, codes = np.unique(linear_predictor(grid_rows(fit.rows, columns, n), fit.beta), return_inverse=True)
    return Variable(tuple(values.tolist()), codes)


def with_offset(grid: Grid, offset: Any) -> Grid:
    """In place of the model's own."""
    return grid if offset is None else replace(grid, offset=np.resize(as_numbers("offset", offset), len(grid)))
