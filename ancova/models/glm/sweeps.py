"""One pass over the rows of a generalized linear model.

A sweep gives the deviance at some coefficients, and the reduced rows of the weighted regression that leads to the next
ones. It needs nothing but those coefficients, and sweeps of runs or partitions merge.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ancova.core.errors import quietly
from ancova.models.glm.cell_runs import SortedRows
from ancova.models.glm.distributions import Family, Outcome
from ancova.numerics.factored import Array, FactoredMatrix
from ancova.numerics.links import extremes
from ancova.numerics.reduction import FEW_NUMBERS, reduce_rows
from ancova.numerics.triangles import merge_triangles, triangle_of


class Columns(Protocol):
    """All that the iterations ask of a model matrix."""

    def dot(self, coefficients: Array) -> Array: ...

    def reduce(self, response: Array, weights: Array) -> Array: ...


class CodedColumns(NamedTuple):
    """A small matrix, coded once for all iterations. `transposed` has a spare row for the response."""

    transposed: Array

    def select(self, columns: Array) -> CodedColumns:
        return CodedColumns(self.transposed.take([*columns.tolist(), -1], axis=0))

    def dot(self, coefficients: Array) -> Array:
        return coefficients.dot(self.transposed[:-1])

    def transposed_dot(self, values: Array) -> Array:
        return self.transposed[:-1].dot(values)

    def reduce(self, response: Array, weights: Array) -> Array:
        roots = np.sqrt(weights)
        rows = np.empty_like(self.transposed)
        np.multiply(self.transposed[:-1], roots, out=rows[:-1])
        np.multiply(response, roots, out=rows[-1])
        return triangle_of(rows.T)


class FactoredColumns(NamedTuple):
    matrix: FactoredMatrix

    def select(self, columns: Array) -> FactoredColumns:
        return FactoredColumns(self.matrix.select(columns))

    def dot(self, coefficients: Array) -> Array:
        return self.matrix.dot(coefficients)

    def transposed_dot(self, values: Array) -> Array:
        return self.matrix.transposed_dot(values)

    def reduce(self, response: Array, weights: Array) -> Array:
        return reduce_rows(self.matrix, response, weights)


def columns_of(matrix: FactoredMatrix) -> CodedColumns | FactoredColumns:
    is_small = matrix.n * (matrix.width + 1) <= FEW_NUMBERS
    return CodedColumns(matrix.dense(spare_columns=1).T) if is_small else FactoredColumns(matrix)


class Sweep(NamedTuple):
    """`lowest` and `highest` are the extreme means. `reduced` is None if not asked for, or if a mean is not valid."""

    deviance: float
    is_valid: bool
    lowest: float
    highest: float
    reduced: Array | None

    def merge(self, *others: Sweep) -> Sweep:
        deviances, valid, lowest, highest, parts = zip(self, *others)
        reduced = None if any(rows is None for rows in parts) else merge_triangles(*parts)
        return Sweep(sum(deviances), all(valid), min(lowest), max(highest), reduced)


Sweeper = Callable[[Array | None, bool], Sweep]
"""Takes the coefficients (None for the starting values), and whether to reduce the rows."""


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows of one partition. `first_predictor` replaces the family's own starting values."""

    family: Family
    columns: Columns
    outcome: Outcome
    offset: Array | None
    first_predictor: Array | None

    def predictor(self, beta: Array | None) -> Array:
        """The linear predictor. No coefficients stand for the starting values."""
        if beta is None:
            first = self.first_predictor
            return self.family.starting_predictor(self.outcome) if first is None else first
        predictor = self.columns.dot(beta)
        if self.offset is not None:
            predictor += self.offset
        return predictor

    @quietly
    def sweep(self, beta: Array | None, reduces: bool) -> Sweep:
        if not self._runs:
            return self._sweep_at_once(beta, reduces)
        return Sweep.merge(*(run._sweep_at_once(beta, reduces) for run in self._runs))

    def _sweep_at_once(self, beta: Array | None, reduces: bool) -> Sweep:
        family, outcome, distribution = self.family, self.outcome, self.family.distribution
        predictor = self.predictor(beta)
        mean, slope = family.link.mean_and_slope(predictor)
        lowest, highest = extremes(mean)
        is_valid = family.admits(predictor, lowest, highest)
        is_valid = is_valid and (beta is not None or math.isfinite(np.add.reduce(predictor)))
        deviance = distribution.deviance(outcome if is_valid else outcome._replace(is_binary=False), mean)
        reduced = None
        if reduces and is_valid:
            response = outcome.values - mean
            response /= slope
            response += predictor if self.offset is None else predictor - self.offset
            reduced = self.columns.reduce(response, family.working_weights(outcome, mean, slope))
        return Sweep(deviance, is_valid, lowest, highest, reduced)

    @quietly
    def deviance_and_score(self, beta: Array) -> tuple[float, Array]:
        """The score is the gradient of the deviance, times -1/2. The deviance is NaN if a mean is not valid."""
        assert isinstance(self.columns, CodedColumns | FactoredColumns)
        family, outcome, predictor = self.family, self.outcome, self.predictor(beta)
        mean, slope = family.link.mean_and_slope(predictor)
        pulls = outcome.values - mean
        pulls *= slope
        pulls /= family.variance(mean)
        is_valid = family.admits(predictor, *extremes(mean))
        deviance = family.distribution.deviance(outcome, mean) if is_valid else math.nan
        return deviance, self.columns.transposed_dot(outcome.weighted(pulls))

    @cached_property
    def _runs(self) -> list[Observations]:
        """The same rows sorted by cell and cut into runs, where that pays."""
        ordered = SortedRows.of(self.columns.matrix) if isinstance(self.columns, FactoredColumns) else None
        if ordered is None:
            return []
        outcome, runs = self.outcome.each(ordered.sort), []
        others = [None if values is None else ordered.sort(values) for values in (self.offset, self.first_predictor)]
        for run in ordered.runs:
            offset, first = (None if values is None else values[run.rows] for values in others)
            runs.append(Observations(self.family, run, outcome.take(run.rows), offset, first))
        return runs

    @quietly
    def working_weights(self, beta: Array | None) -> Array:
        return self.family.working_weights(self.outcome, *self.family.link.mean_and_slope(self.predictor(beta)))

    @quietly
    def working_residuals(self, beta: Array) -> Array:
        mean, slope = self.family.link.mean_and_slope(self.predictor(beta))
        return (self.outcome.values - mean) / slope
