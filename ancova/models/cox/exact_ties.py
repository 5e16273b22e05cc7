"""The exact partial likelihood: the chance that just these d rows have the tied events, given that d of them do.

Its denominator is the sum, over all sets of d rows at risk, of the product of their risks r: the coefficient of z^d in
the product of all (1 + r z). The risks are scaled so that independent events with the odds r would number about d. That
coefficient is then near the largest, and a discrete Fourier transform on a few points of the unit circle gives it to
rounding error. The derivatives come from the same points.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ancova.core.errors import AncovaError
from ancova.models.cox.partial_likelihood import Evaluation, Information, PartialLikelihood
from ancova.numerics.factored import BLOCK_NUMBERS, Array, runs_of

MAX_WORK = 6e7  # rows times points, at each pass: a second or two
WORK_FOR_STEP = 5_000


class ExactLikelihood(PartialLikelihood):
    """Breslow's likelihood, in which each step with ties is replaced."""

    @cached_property
    def tied_steps(self) -> list[tuple[int, int, int]]:
        """Each such step, with the span of the rows that have entered its stratum by then."""
        sets = self.sets
        tied = np.flatnonzero(sets.deaths > 1)
        firsts = np.searchsorted(sets.steps, np.searchsorted(sets.step_strata, sets.step_strata[tied]))
        ends = np.searchsorted(sets.steps, tied, side="right")
        points = _point_count(sets.deaths[tied], ends - firsts) / 2
        if ((ends - firsts) * points * max(1, self.matrix.width / 10) + WORK_FOR_STEP).sum() > MAX_WORK:
            raise AncovaError(
                f'ties="exact" would take too long for {len(tied):,} tied times among {self.matrix.n:,} rows. '
                'Use Efron\'s approximation, ties="efron".'
            )
        return list(zip(tied.tolist(), firsts.tolist(), ends.tolist()))

    def evaluation(self, predictor: Array) -> Evaluation:
        return ExactEvaluation(self, predictor)


class ExactEvaluation(Evaluation):
    data: ExactLikelihood

    def _tied_terms(self) -> Iterator[tuple[int, float, Information]]:
        """For each step with ties, what it adds to Breslow's log-likelihood, and its own score and information."""
        sets, steps = self.sets, self.data.tied_steps
        whole = np.concatenate([block for _, block in self.data.blocks()])
        for step, first, end in steps:
            rows = slice(first, end) if sets.exits is None else first + np.flatnonzero(sets.exits[first:end] > step)
            count, shares = int(sets.deaths[step]), self.risks[rows] / self.totals[step]
            # The step's events are the last to enter. Measured from their mean, their own rows sum to zero.
            log_sum, mean, second = _over_sets(shares, whole[rows] - whole[end - count : end].mean(axis=0), count)
            yield step, -log_sum, Information(-mean, second - np.outer(mean, mean), second.diagonal())

    def _summed(self, multipliers: Array) -> tuple[float, Information]:
        untied = super().information(multipliers * (self.sets.deaths == 1))
        gain, score, matrix, gross = 0.0, untied.score, untied.matrix, untied.gross.copy()
        for step, change, own in self._tied_terms():
            gain += change
            for total, part in zip((score, matrix, gross), (own.score, own.matrix, own.gross)):
                total += multipliers[step] * part
        return gain, Information(score, matrix, gross)

    @cached_property
    def _plain(self) -> tuple[float, Information]:
        return self._summed(np.ones(self.sets.size))

    @property
    def log_likelihood(self) -> float:
        return super().log_likelihood + self._plain[0]

    def information(self, multipliers: Array | None = None) -> Information:
        return (self._plain if multipliers is None else self._summed(multipliers))[1]


def _point_count(count: Array | int, size: Array | int) -> Array:
    """Odd, so that -1 is not a point; and so large that a count that far from `count` has a chance under 1e-17."""
    return np.minimum(size + 1, 10 * np.sqrt(count) + 15).astype(int) | 1


def _over_sets(risks: Array, rows: Array, count: int) -> tuple[float, Array, Array]:
    """The log of the denominator; and the mean and the mean square of a set's sum of rows, as its product weighs it."""
    scale = count / risks.sum()
    # The expected count is concave in the scale, so Newton's steps rise towards the root.
    while (shortfall := count - (chances := scale * risks / (1 + scale * risks)).sum()) > 0.5:
        scale *= 1 + shortfall / (chances @ (1 - chances))
    size, width = int(_point_count(count, len(risks))), rows.shape[1]
    total, by_row, squares = 0.0, np.zeros((2, len(risks))), np.zeros((width, width))
    for run in runs_of(size // 2 + 1, max(1, BLOCK_NUMBERS // len(risks))):
        turns = np.arange(run.start, run.stop)
        taken = np.exp(2j * np.pi * turns / size)[:, None] * chances
        factors = taken + (1 - chances)
        # Each point but the first stands for its conjugate too.
        weights = factors.prod(axis=1) * np.exp(-2j * np.pi * (turns * count % size) / size) * (1 + (turns > 0))
        taken /= factors
        sums = taken @ rows
        total += weights.sum().real
        by_row += (weights @ taken).real, (weights @ np.square(taken)).real
        squares += ((sums.T * weights) @ sums).real
    log_sum = np.log(total / size) + np.log1p(scale * risks).sum() - count * np.log(scale)
    return log_sum, by_row[0] @ rows / total, (squares + (rows.T * (by_row[0] - by_row[1])) @ rows) / total
