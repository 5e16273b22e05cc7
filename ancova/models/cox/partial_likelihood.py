"""Cox's partial likelihood and its derivatives, from running sums over the risk sets.

Let S be the total risk at a step and M the risk-weighted mean of its rows. Efron's rule takes d tied events in turn,
and at the j-th leaves out the share f = j / d of each of them. If they hold the share q of the risk, the total is then
S (1 - f q) and the mean M + v G, where v = f / (1 - f q) and G is q times the distance of M from their own mean. So
the mean and variance of v over a step's events are all that ties add. Breslow's rule is the case v = 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ancova.core.errors import AncovaError
from ancova.models.cox.risk_sets import RiskSets
from ancova.numerics.factored import MIN_BLOCK_ROWS, Array, FactoredMatrix, runs_of
from ancova.numerics.triangles import triangle_of

PIECE_NUMBERS = 2**15
MAX_SUMS = 200_000_000
MAX_HELD = 2**24  # numbers; a larger matrix is built anew, a block at a time, at each pass


def add_by(sums: Array, bins: Array, block: Array) -> None:
    """Add each row of a block to its bin. numpy is quick at this only for one column at a time."""
    for totals, column in zip(sums.T, block.T):
        np.add.at(totals, bins, column)


class PartialLikelihood:
    """The data of a fit in step order, less `centres`."""

    def __init__(
        self, sets: RiskSets, matrix: FactoredMatrix, centres: Array, offset: Array | None, is_efron: bool
    ) -> None:
        if sets.size * matrix.width > MAX_SUMS:
            raise AncovaError(
                f"The model has {matrix.width:,} columns and {np.count_nonzero(sets.deaths):,} distinct event times, "
                f"and the limit on their product is {MAX_SUMS:,}. Put a factor with many levels in strata(), or round "
                "the times."
            )
        self.sets, self.matrix, self.centres = sets, matrix.take(sets.order), centres
        self.offset = None if offset is None else offset[sets.order] - offset.mean()
        self.held = _centred(self.matrix, centres) if matrix.n * matrix.width <= MAX_HELD else None
        self.tied = np.flatnonzero((sets.deaths > 1) & is_efron)
        self.tie_sizes = sets.deaths[self.tied]
        self.tie_starts = np.cumsum(self.tie_sizes) - self.tie_sizes
        turns = np.arange(self.tie_sizes.sum()) - self.tie_starts.repeat(self.tie_sizes)
        self.left_out = turns / self.tie_sizes.repeat(self.tie_sizes)
        ends = np.searchsorted(sets.steps, self.tied, side="right")  # a step's events are its last rows
        self.tie_bounds = np.column_stack([ends - self.tie_sizes, ends]).ravel()

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        for rows in self.matrix.block_slices():
            yield rows, _centred(self.matrix.take(rows), self.centres) if self.held is None else self.held[rows]

    def column(self, j: int) -> Array:
        return (
            _centred(self.matrix.select(np.array([j])), self.centres[j])[:, 0] if self.held is None else self.held[:, j]
        )

    def sum_over_ties(self, values: Array) -> Array:
        """The sum over the events of each tied step."""
        bounds = self.tie_bounds
        return np.add.reduceat(values[: bounds[-1]], bounds[:-1])[::2] if len(bounds) else values[:0]

    def mean_over_ties(self, values: Array) -> Array:
        return np.add.reduceat(values, self.tie_starts) / self.tie_sizes if len(values) else values

    def at(self, beta: Array) -> Evaluation:
        predictor = np.empty(self.matrix.n)
        for rows, block in self.blocks():
            np.matmul(block, beta, out=predictor[rows])
        return self.evaluation(predictor if self.offset is None else predictor + self.offset)

    def evaluation(self, predictor: Array) -> Evaluation:
        return Evaluation(self, predictor)


@dataclass(frozen=True, eq=False)
class Information:
    """`matrix` is a difference of two sums of squares. `gross` is the diagonal of the first, which sets its noise."""

    score: Array
    matrix: Array
    gross: Array


class Evaluation:
    """The likelihood at one value of the coefficients. Call it with numpy's warnings off: a wild step overflows."""

    def __init__(self, data: PartialLikelihood, predictor: Array) -> None:
        self.data, self.sets = data, data.sets
        sets, tied = data.sets, data.tied
        # Only risks within a stratum are compared, so each has its own level, which keeps them from overflowing.
        self.levels = np.zeros(1)
        if len(sizes := sets.stratum_sizes) > 1:
            self.levels = np.add.reduceat(predictor, np.cumsum(sizes) - sizes) / sizes
            predictor = predictor - np.repeat(self.levels, sizes)
        self.risks = np.exp(predictor)
        self.weighted_risks = sets.weighted(self.risks)
        self.splits = sets.splits_for(self.weighted_risks)
        self.totals = np.where(sets.deaths > 0, sets.at_risk(self.weighted_risks, self.splits), 1.0)
        self.tied_shares = data.sum_over_ties(self.weighted_risks) / self.totals[tied]
        remaining = 1 - data.left_out * self.tied_shares.repeat(data.tie_sizes)
        shifts = data.left_out / remaining
        self.shift = data.mean_over_ties(shifts)
        self.shift_variance = data.mean_over_ties(shifts * shifts) - self.shift**2
        self.predictor, self.log_remaining = predictor, data.mean_over_ties(np.log(remaining))

    @property
    def log_likelihood(self) -> float:
        log_totals = np.log(self.totals)
        log_totals[self.data.tied] += self.log_remaining
        return float((self.sets.event_weights * self.predictor).sum() - (self.sets.weighted_deaths * log_totals).sum())

    @cached_property
    def hazards(self) -> tuple[Array, Array]:
        """Each step's baseline hazard, and the part of it that its own events are spared."""
        hazards, spared, tied = self.sets.weighted_deaths / self.totals, np.zeros(self.sets.size), self.data.tied
        spared[tied] = hazards[tied] * self.shift
        hazards[tied] += spared[tied] * self.tied_shares
        return hazards, spared

    @cached_property
    def expected(self) -> Array:
        """Each row's expected count of events."""
        return self.risks * self.sets.look_up(self.sets.while_at_risk(*self.hazards, self.splits))

    @cached_property
    def means(self) -> tuple[Array, Array]:
        """The mean row at each step, averaged over the turns of tied events; and G at the tied steps."""
        data, sets, tied = self.data, self.sets, self.data.tied
        means, of_events = (np.empty((count, data.matrix.width), order="F") for count in (sets.size, len(tied)))
        for j in range(data.matrix.width):
            weighted = data.column(j) * self.weighted_risks
            means[:, j], of_events[:, j] = sets.at_risk(weighted, self.splits), data.sum_over_ties(weighted)
        means /= self.totals[:, None]
        gaps = means[tied] * self.tied_shares[:, None] - of_events / self.totals[tied, None]
        means[tied] += self.shift[:, None] * gaps
        return means, gaps

    def information(self, multipliers: Array | None = None) -> Information:
        """The score and the information, in which each step may count by a multiplier."""
        sets, tied, width = self.sets, self.data.tied, self.data.matrix.width
        observed, deaths = sets.event_weights, sets.weighted_deaths
        if multipliers is None:
            expected = sets.weighted(self.expected)
        else:
            tables = sets.while_at_risk(self.hazards[0] * multipliers, self.hazards[1] * multipliers, self.splits)
            expected = self.weighted_risks * sets.look_up(tables)
            observed, deaths = observed * multipliers[sets.steps], deaths * multipliers
        score, gross, residuals = np.zeros(width), np.zeros((width, width)), observed - expected
        for rows, block in self.data.blocks():
            score += residuals[rows] @ block
            gross += _squares(block, expected[rows])
        means, gaps = self.means
        between = _squares(means, deaths) + _squares(gaps, deaths[tied] * self.shift_variance)
        return Information(score, gross - between, gross.diagonal())

    def hazard_variances(self) -> Array:
        """The variance of each step's hazard, were the coefficients known."""
        sets, tied, hazards = self.sets, self.data.tied, self.hazards[0]
        variances = hazards**2 / np.where(sets.deaths > 0, sets.weighted_deaths, 1)
        variances[tied] += self._spread * self.tied_shares**2 / self.totals[tied]
        return variances

    def hazard_moments(self) -> tuple[Array, Array]:
        """Like `hazards`, with each part multiplied by the mean row at the time."""
        (means, gaps), tied = self.means, self.data.tied
        moments, spared = (part[:, None] * means for part in self.hazards)
        moments[tied] += (self._spread * self.tied_shares)[:, None] * gaps
        spared[tied] += self._spread[:, None] * gaps
        return moments, spared

    @property
    def _spread(self) -> Array:
        return (self.sets.weighted_deaths / self.totals)[self.data.tied] * self.shift_variance

    def score_residuals(self) -> Iterator[tuple[slice, Array]]:
        """Each row's share of the score, before weighting, a block at a time."""
        sets, means = self.sets, self.means[0]
        tables = sets.while_at_risk(*self.hazard_moments(), self.splits)
        martingale = sets.is_event - self.expected
        for rows, block in self.data.blocks():
            residuals = block * martingale[rows, None] + sets.look_up(tables, rows) * self.risks[rows, None]
            yield rows, residuals - means[sets.steps[rows]] * sets.is_event[rows, None]

    def score_triangle(self, clusters: Array | None) -> tuple[Array, Array]:
        """A triangle with the cross-products of the clusters' scores (by default the rows'), and the score itself."""
        weights, width = self.sets.weighted(np.ones(self.data.matrix.n)), self.data.matrix.width
        score, triangle = np.zeros(width), np.zeros((width, width))
        by_cluster = np.zeros((0 if clusters is None else clusters.max() + 1, width))
        for rows, residuals in self.score_residuals():
            score += weights[rows] @ residuals
            if clusters is None:
                triangle = triangle_of(np.vstack([triangle, residuals * weights[rows, None]]))
            else:
                add_by(by_cluster, clusters[rows], residuals * weights[rows, None])
        return (triangle if clusters is None else triangle_of(by_cluster)), score

    def schoenfeld_residuals(self) -> Array:
        """How far each event's row lies from the mean of its risk set."""
        is_event = self.sets.is_event
        events = np.concatenate([block[is_event[rows]] for rows, block in self.data.blocks()])
        return events - self.means[0][self.sets.steps[is_event]]


def _centred(matrix: FactoredMatrix, centres: Array) -> Array:
    block = matrix.dense()
    block -= centres
    return block


def _squares(block: Array, weights: Array) -> Array:
    """The weighted cross-products, from pieces that stay in the processor's nearest cache."""
    size = max(MIN_BLOCK_ROWS, PIECE_NUMBERS // max(1, block.shape[1]))
    return sum(((block[rows].T * weights[rows]) @ block[rows] for rows in runs_of(len(block), size)), np.zeros(()))
