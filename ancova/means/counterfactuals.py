"""G-computation: what the model predicts for the rows of the data, if they all had certain values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.building import grid_rows, new_rows
from ancova.design.rows import ModelFrame
from ancova.fit.protocol import Fit
from ancova.means.averaging import ACTUAL
from ancova.means.basis import Basis, fit_for_means, link_scale
from ancova.means.covariates import Reduction
from ancova.means.design_rows import grid_columns
from ancova.means.grid_variables import crossed
from ancova.means.keywords import as_names
from ancova.means.predictors import Predictor, predictors_of, term_variables
from ancova.means.reference import checked_crossing
from ancova.means.response import response_scale
from ancova.means.results import EmmGrid
from ancova.means.scales import Scale
from ancova.numerics.factored import Array, FactoredMatrix

NOT_TAKEN = ("nesting", "nuisance", "non_nuisance", "wt_nuis", "tran", "bias_adjust", "submodel", "offset")

Levels = dict[str, tuple[Any, ...]]


class World(NamedTuple):
    """The model matrix of rows in which some columns were replaced, and each row's predicted mean with its slope."""

    matrix: FactoredMatrix
    predictions: Array
    slopes: Array

    @classmethod
    def each(
        cls, fit: Fit, frame: ModelFrame, predictors: Mapping[str, Predictor], levels: Levels, scale: Scale | None
    ) -> Iterator[World]:
        """One for each combination of `levels`. An offset is left out, so that a count becomes a rate."""
        columns, settings = {name: frame.raw(name) for name in frame.raw_names()}, crossed(levels)
        for setting in range(math.prod(map(len, levels.values()))):
            everyone = {name: variable.take(np.full(frame.n, setting)) for name, variable in settings.items()}
            matrix = grid_rows(frame, columns | grid_columns(predictors, everyone, frame.n), frame.n).matrix
            linear = matrix.dot(fit.beta)
            yield cls(matrix, *(scale.back(linear) if scale else (linear, np.ones(frame.n))))

    def take(self, rows: Array) -> World:
        return World(self.matrix.take(rows), self.predictions[rows], self.slopes[rows])

    def gradient(self, shares: Array | float) -> Array:
        """Of `shares @ predictions`, in the coefficients."""
        return self.matrix.transposed_dot(shares * self.slopes)

    def is_estimable(self, fit: Fit) -> bool:
        """Under uneven weights, so that what is unknown in one row cannot cancel against another."""
        return bool(fit.null_space.is_estimable(self.matrix.transposed_dot(np.sqrt(np.arange(self.matrix.n) + 2.0))))


def counterfactual_grid(model: Any, arguments: Mapping[str, Any]) -> EmmGrid:
    """A row for each combination of imposed levels and of actual ones: the mean over the rows that have the latter."""
    for name in NOT_TAKEN:
        if arguments.get(name) is not None:
            raise AncovaError(f"{name} does not go with counterfactuals, which average over the rows. Leave it out.")
    fit, data = fit_for_means(model, arguments.get("vcov_"), arguments), arguments.get("data")
    if fit.names != fit.design.names or fit.spec.implicit_intercept:
        raise AncovaError('counterfactuals need a model of one mean response. For this fit, use weights="cells".')
    frame = (fit.rows if data is None else new_rows(fit.rows, data)).in_memory("counterfactuals=")
    predictors, imposed, actual = _levels(frame, arguments)
    levels = {ACTUAL.format(name): predictors[name].levels for name in actual}
    variables, n = checked_crossing(levels | imposed, arguments, len(fit.beta))

    weights = fit.prior_weights_of(frame) if data is None else None
    weights = np.ones(frame.n) if weights is None else weights
    cells = np.where(weights > 0, cell_codes(frame, [predictors[name] for name in actual]), -1)
    members = [np.flatnonzero(cells == cell) for cell in range(math.prod(map(len, levels.values())))]
    counts, scale = np.array([weights[rows].sum() for rows in members]), _mean_scale(fit)
    functions, constants = [], []
    for world in World.each(fit, frame, predictors, imposed, scale):
        for rows, count in zip(members, counts):
            part, shares = world.take(rows), weights[rows] / count
            functions.append(part.gradient(shares))
            is_known = count and part.is_estimable(fit)
            constants.append(shares @ part.predictions - functions[-1] @ fit.beta if is_known else np.nan)
    basis = Basis.of(fit, arguments.get("vcov_"))
    return EmmGrid(
        variables, np.array(functions), np.array(constants), np.resize(counts, n), basis, term_variables(frame),
        estimate_name=scale.label if scale else "prediction", is_reference=True, is_tangent=True,
        counterfactuals=tuple(actual), notes=basis.traits.notes,
    )  # fmt: skip


def _levels(frame: ModelFrame, arguments: Mapping[str, Any]) -> tuple[dict[str, Predictor], Levels, list[str]]:
    """The variables with the levels to impose, and those of them that have few enough actual ones to keep apart."""
    reduction = Reduction.of(arguments)
    known = {name: each for name, each in predictors_of(frame, reduction.most_values).items() if len(each.moments) < 2}
    predictors = {name: known[name] for name in as_names("counterfactuals", arguments["counterfactuals"], known)}
    if not predictors or reduction.formulas or reduction.at.keys() & known.keys() - set(predictors):
        raise AncovaError(
            "at and cov_reduce can set only the variables that counterfactuals names, and it must name one. "
            "Each row keeps its own values of the others."
        )
    actual = [name for name, predictor in predictors.items() if reduction.keeps(name, predictor)]
    return predictors, reduction.levels(frame, predictors, {}), actual


def cell_codes(frame: ModelFrame, factors: Sequence[Predictor]) -> Array:
    """Each row's combination of the factors, the first varying fastest."""
    codes, sizes = [factor.codes_in(frame) for factor in factors], [len(factor.levels) for factor in factors]
    return np.asarray(np.ravel_multi_index(codes, sizes, order="F") if factors else np.zeros(frame.n, dtype=np.intp))


def _mean_scale(fit: Fit) -> Scale | None:
    link, transformation = link_scale(fit), response_scale(fit.rows)
    return link.after(transformation) if link and transformation else link or transformation
