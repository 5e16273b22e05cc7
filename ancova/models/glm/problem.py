"""One run of a generalized linear model's iterations: of the whole model, or of part of it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.models.glm.irls import IrlsControl, Iterated, irls
from ancova.models.glm.response import Response
from ancova.models.glm.sweeps import Observations, Sweep, Sweeper, columns_of
from ancova.numerics.factored import Array


@dataclass(frozen=True, eq=False)
class Problem:
    """What one run of the iterations fits. It is small, and makes the observations of any partition.

    Only `columns` are free, if given. `held` has the values of the other coefficients where they are not zero, and
    the iterations begin at the linear predictor of `begin_at`. Both cover all of the design's columns.
    """

    response: Response
    columns: Array | None = None
    held: Array | None = None
    begin_at: Array | None = None

    def observations(self, frame: ModelFrame) -> Observations:
        family, outcome, offset = self.response.family, self.response.outcome_of(frame), frame.offset
        columns = columns_of(frame.matrix)
        whole = Observations(family, columns, outcome, offset, None)
        if self.columns is None:
            return whole
        return Observations(
            family,
            columns.select(self.columns),
            # R fits part of a model to the proportions and their weights, which changes its starting values.
            outcome if outcome.trials is None else outcome._replace(trials=None),
            offset if self.held is None else whole.predictor(self.held),
            None if self.begin_at is None else whole.predictor(self.begin_at),
        )

    def solve(self, rows: Rows, control: IrlsControl, start: Array | None = None) -> Iterated:
        width = len(rows.design.names if self.columns is None else self.columns)
        return irls(self._sweeper(rows), self.response, width, control, start)

    def _sweeper(self, rows: Rows) -> Sweeper:
        if isinstance(rows, ModelFrame):
            return self.observations(rows).sweep
        return lambda beta, reduces: rows.fold(lambda frame: self.observations(frame).sweep(beta, reduces), Sweep.merge)

    def slopes(self, rows: Rows) -> Callable[[Array], tuple[float, Array]]:
        """From coefficients to the deviance and the score."""
        if isinstance(rows, ModelFrame):
            return self.observations(rows).deviance_and_score
        merge = merge_each(operator.add, np.add)
        return lambda beta: rows.fold(lambda frame: self.observations(frame).deviance_and_score(beta), merge)

    def working_values(self, fit: Iterated, frame: ModelFrame) -> tuple[Array, Array]:
        """R's working residuals and working weights. The weights lag one iteration behind."""
        observations = self.observations(frame)
        return observations.working_residuals(fit.beta), observations.working_weights(fit.weighted_at)
