"""Survival times, and the counts of rows at each distinct time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.functions.survival import COUNTING_PROCESS, RIGHT_CENSORED
from ancova.design.values import Matrix, Value
from ancova.numerics.factored import Array
from ancova.numerics.sorted_runs import Runs, distinct_values

SAME_TIME = np.finfo(float).eps ** 0.5


def times_and_status(response: Value) -> tuple[Array, Array]:
    """A row of times, or two for (start, stop]; and whether each ends in an event."""
    if isinstance(response, Matrix) and response.names in (RIGHT_CENSORED, COUNTING_PROCESS):
        times, status = response.values.T[:-1], response.values[:, -1]
        if not len(status):
            raise AncovaError("There are no complete rows. Check the subset, and the missing values.")
        if np.array_equal(status, is_event := status == 1):
            return times, is_event
    raise AncovaError(
        'Response must be a survival object, as in "Surv(time, status) ~ age". A data frame cannot hold one.'
    )


def ranked(times: Array, merges_near_ties: bool) -> tuple[Array, Array]:
    """The distinct times, and the place of each time among them."""
    distinct, ranks = distinct_values(times.ravel())
    if merges_near_ties:
        # As in R, a time that is within rounding error of the one before it takes that one's place.
        # The error is judged by the times' size, or by their range where they count from a distant origin.
        size = np.abs(distinct).mean()
        tolerance = SAME_TIME * np.clip(distinct[-1] - distinct[0], size * SAME_TIME**0.5, size)
        is_apart = np.append(True, np.diff(distinct) > tolerance)
        if not is_apart.all():
            distinct, ranks = distinct[is_apart], (np.cumsum(is_apart) - 1).take(ranks)
    ranks = ranks.reshape(times.shape)
    if len(ranks) > 1 and (ranks[0] == ranks[1]).any():
        raise AncovaError("An interval has a length of zero, within rounding error. Mend it, or pass timefix=False.")
    return distinct, ranks


@dataclass(frozen=True, eq=False)
class Timeline:
    """A *point* for each time at which a row of a stratum starts or stops, by stratum and rising time.

    `time` and `strata` describe the points, and `starts` and `stops` are those of each row.
    """

    time: Array
    strata: Array
    starts: Array | None
    stops: Array

    @classmethod
    def of(cls, times: Array, strata: Array | None, merges_near_ties: bool) -> Timeline:
        time, places = ranked(times, merges_near_ties)
        owners = np.zeros(len(time), dtype=np.intp)
        if strata is not None:
            keys, places = distinct_values((np.multiply(strata, len(time), dtype=np.intp) + places).ravel())
            owners, places = keys // len(time), places.reshape(times.shape)
            time = time.take(keys - owners * len(time))
        return cls(time, owners, places[0] if len(places) > 1 else None, places[-1])

    @cached_property
    def lengths(self) -> Array:
        """The count of points in each stratum."""
        return np.bincount(self.strata)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.lengths)

    @cached_property
    def counts(self) -> Array:
        """How many rows stop at each point."""
        return np.bincount(self.stops, minlength=len(self.time))

    def stopping(self, values: Array | None = None) -> Array:
        """At each point, the sum of `values` (by default ones) over the rows that stop there."""
        return self.counts.astype(np.float64) if values is None else np.bincount(self.stops, values, len(self.time))

    def at_risk(self, values: Array | None = None) -> Array:
        """Likewise over the rows that start before the point, and do not stop before it."""
        changes = self.stopping(values)
        if self.starts is not None:
            changes -= np.bincount(self.starts, values, len(self.time))
        return self.runs.sum_backwards(changes)

    def survival_before(self, is_event: Array) -> Array:
        """The plain Kaplan-Meier curve just before each point."""
        with np.errstate(divide="ignore"):
            logs = np.roll(np.log1p(-self.stopping(is_event) / np.maximum(self.at_risk(), 1)), 1)
        logs[np.cumsum(self.lengths) - self.lengths] = 0
        return np.exp(self.runs.sum_forwards(logs))
