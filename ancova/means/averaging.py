"""Marginal means: weighted averages of a grid's rows over the variables that are not asked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError
from ancova.means.grid import G, Grid
from ancova.means.grid_variables import text_variable
from ancova.means.keywords import as_numbers
from ancova.means.nesting import enclosing
from ancova.numerics.factored import Array

WEIGHTS = ("equal", "proportional", "outer", "cells", "flat")
ACTUAL = "actual_{}"  # in a counterfactual grid, the level that the rows really had


def averaged(grid: G, names: Sequence[str], weights: Any = None) -> G:
    """One row for each combination of `names` and of the factors that they are nested in.

    A nested factor is averaged over within each of its groups first, so that a group with more levels counts no more.
    """
    if paired := [name for name in grid.counterfactuals if {name, ACTUAL.format(name)} <= grid.variables.keys()]:
        if not (weights is None or (isinstance(weights, str) and weights.startswith(("cell", "prop")))):
            raise AncovaError("Counterfactual means are averages over the rows of the data. Leave out weights.")
        grid, weights = _as_observed(grid, [name for name in paired if name not in names]), "cells"
    # R's order: the nested factors among `names`, then those that they are nested in, then the rest.
    around = enclosing(grid.nesting, names)
    innermost = [name for name in names if name in grid.nesting and name not in around]
    kept = list(dict.fromkeys([*innermost, *around, *names]))
    outers = enclosing(grid.nesting, [name for name in grid.nesting if name not in kept])
    later = [name for name in outers if name not in kept]
    means = _averaged_once(grid, [*kept, *later], weights, outers)
    return averaged(means, kept, weights) if later else means


def _as_observed(grid: G, names: Sequence[str]) -> G:
    """With counts only where these counterfactuals are at the rows' actual levels."""
    counts = np.array(grid.counts)
    for name in names:
        imposed, actual = grid.variables[name], grid.variables[ACTUAL.format(name)]
        counts *= np.array(imposed.levels)[imposed.codes] == np.array(actual.levels)[actual.codes]
    return replace(grid, counts=counts)


def _averaged_once(grid: G, kept: Sequence[str], weights: Any, within: Sequence[str]) -> G:
    groups = grid.cells(kept)
    over = [name for name, v in grid.variables.items() if name not in (*kept, *grid.predicted) and len(v.levels) > 1]
    shares = _row_weights(grid, groups, over, weights, within)
    totals = np.bincount(groups, shares)
    shares = shares / np.where(totals != 0, totals, 1)[groups]
    firsts = np.unique(groups, return_index=True)[1]
    result = grid.combined(
        sparse.csc_array((shares, groups, np.arange(len(grid) + 1))),
        {name: grid.variables[name].take(firsts) for name in kept} or {"1": text_variable(["overall"])},
        counts=None if grid.counts is None else np.bincount(groups, grid.counts),
        nesting={inner: outers for inner, outers in grid.nesting.items() if inner in kept},
        averaged_over=(*grid.averaged_over, *over),
    )
    return result if totals.all() else replace(result, offset=np.where(totals != 0, result.offset, np.nan))


def _row_weights(grid: Grid, groups: Array, over: Sequence[str], weights: Any, within: Sequence[str]) -> Array:
    if weights is not None and not isinstance(weights, str):
        return _own_weights(groups, grid.cells(over), over, weights)
    kind = match_choice("weights", "equal" if weights is None else weights, WEIGHTS)
    if kind == "equal" or not over:
        return np.ones(len(grid))
    if (counts := grid.counts) is None:
        raise AncovaError(f'These estimates stand for no counts of rows, so weights="{kind}" does not apply.')
    if kind in ("cells", "flat"):
        return counts if kind == "cells" else (counts > 0).astype(np.float64)

    def margin(names: Sequence[str]) -> Array:
        cells = grid.cells([*names, *within])
        return np.bincount(cells, counts)[cells]

    return margin(over) if kind == "proportional" else np.prod([margin([name]) / counts.sum() for name in over], axis=0)


def _own_weights(groups: Array, positions: Array, over: Sequence[str], weights: Any) -> Array:
    """One weight for each combination that is averaged over; or a matrix, whose rows the means take in turn."""
    rows = [as_numbers("weights", row) for row in np.array(weights, dtype=object, ndmin=2).tolist()]
    count = positions.max() + 1
    if any(len(row) != count for row in rows):
        what = f"combination of {', '.join(over)}" if over else "row, as nothing is averaged over"
        raise AncovaError(f"weights has {len(rows[0])} values, but needs {count}: one for each {what}.")
    return np.array(rows)[groups % len(rows), positions]
