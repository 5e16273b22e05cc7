"""How many rows of the data have each combination of factors, and so stand behind each row of a grid."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from ancova.design.rows import ModelFrame, Rows
from ancova.means.grid_variables import Variable, group_codes
from ancova.means.predictors import Predictor
from ancova.numerics.factored import Array

COUNTED_CELLS = 2**20


class Cells(NamedTuple):
    """The combinations of factors that occur in the data, and the sum of the weights in each."""

    variables: dict[str, Variable]
    counts: Array


def cells_of(rows: Rows, factors: Mapping[str, Predictor], weights_of: Callable[[ModelFrame], Array | None]) -> Cells:
    """A second pass over the data."""
    levels = {name: predictor.levels for name, predictor in factors.items()}

    def tally(frame: ModelFrame) -> Cells:
        variables = {name: Variable(levels[name], factors[name].codes_in(frame)) for name in factors}
        return _distinct(variables, weights_of(frame), frame.n)

    def merge(first: Cells, second: Cells) -> Cells:
        codes = {name: np.concatenate([first.variables[name].codes, second.variables[name].codes]) for name in factors}
        counts = np.concatenate([first.counts, second.counts])
        return _distinct({name: Variable(levels[name], codes[name]) for name in factors}, counts, len(counts))

    return rows.fold(tally, merge)


def _distinct(variables: dict[str, Variable], weights: Array | None, n: int) -> Cells:
    sizes = [len(variable.levels) for variable in variables.values()]
    if not sizes or math.prod(sizes) > COUNTED_CELLS:
        cells = group_codes(list(variables.values()), n)
        first = np.unique(cells, return_index=True)[1]
        return Cells({name: v.take(first) for name, v in variables.items()}, np.bincount(cells, weights).astype(float))
    cells = np.ravel_multi_index([variable.codes for variable in variables.values()], sizes, mode="clip")
    counts = np.bincount(cells)
    used = np.flatnonzero(counts)
    codes = np.unravel_index(used, sizes)
    return Cells(
        {name: Variable(variable.levels, each) for (name, variable), each in zip(variables.items(), codes)},
        (counts if weights is None else np.bincount(cells, weights))[used].astype(float),
    )


def counts_at(cells: Cells, variables: Mapping[str, Variable], names: Collection[str]) -> Array:
    """For each row of a grid, the total count of the cells that agree with it in these variables."""
    n = len(next(iter(variables.values())).codes) if variables else 1
    joint = []
    for name in names:
        known = cells.variables[name]
        position = {level: code for code, level in enumerate(known.levels)}
        codes = np.array([position.get(level, len(position)) for level in variables[name].levels])
        joint.append(Variable((*known.levels, None), np.concatenate([codes[variables[name].codes], known.codes])))
    groups = group_codes(joint, n + len(cells.counts))
    return np.bincount(groups[n:], cells.counts, groups.max() + 1)[groups[:n]]
