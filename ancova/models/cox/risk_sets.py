"""Who is at risk at each event time of survival data.

Time runs backwards here, so that a risk set is a running sum. Each stratum has a *step* for each of its event times,
latest first, and a last step without events. A row enters at the first step that is not after its time, and a
(start, stop] row leaves at the first that is not after its start. For the times 9, 7+, 4, 4, 2+ (+ is censored):

    step    time    entering     deaths
    0       9       9            1
    1       4       7+, 4, 4     2
    2       none    2+           0
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ancova.models.survival.timeline import ranked
from ancova.numerics.compensated import layers
from ancova.numerics.factored import Array
from ancova.numerics.sorted_runs import Runs, distinct_values, is_first_of_run, places_among, stable_order

LONG_STEP = 8  # rows, beyond which a step is quicker summed as a whole
SAFE_SPAN = 20  # bits between two risks, of which the larger is added to the smaller and taken away again


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Arrays over rows are in step order: `order` gives their positions in the data.

    A row's slot is twice its step, plus 1 for an event. So the rows that outlive an event are those of its stratum in
    earlier slots. `keys` tell each step's stratum and the rank of its time among `distinct_times`, and increase.
    """

    order: Array
    steps: Array
    is_event: Array
    exits: Array | None
    weights: Array | None
    keys: Array
    distinct_times: Array
    time_ranks: Array
    start_ranks: Array | None

    @classmethod
    def of(
        cls, times: Array, status: Array, strata: Array | None, weights: Array | None, merges_near_ties: bool = True
    ) -> RiskSets:
        """`times` has one row, or two for (start, stop]. `strata` are codes from 0."""
        distinct, ranks = ranked(times, merges_near_ties)
        return cls._from_ranks(distinct, ranks + 1, status, strata, weights)

    def in_periods(self) -> RiskSets:
        """The same likelihood, with a new stratum wherever no row carries over from one event time to the next.

        A row leaves a running sum by subtraction, which would let the high risks of one period swamp the next.
        """
        if self.exits is None or self.start_ranks is None:
            return self
        is_used = self.exits > self.steps
        firsts, exits = self.steps[is_used], self.exits[is_used]
        carried = np.cumsum(np.bincount(firsts + 1, minlength=self.size) - np.bincount(exits, minlength=self.size))
        periods = np.cumsum(carried == 0)[self.steps]
        # Periods are numbered by stratum and rising time. Rows that are never at risk go into one of their own.
        codes = np.where(is_used, (self.step_strata[self.steps] + 1) * (self.size + 1) - periods, 0)
        ranks = np.array([self.in_data_order(self.start_ranks), self.in_data_order(self.time_ranks)])
        status, strata = self.in_data_order(self.is_event), self.in_data_order(distinct_values(codes)[1])
        weights = None if self.weights is None else self.in_data_order(self.weights)
        return self._from_ranks(self.distinct_times, ranks, status, strata, weights)

    @classmethod
    def _from_ranks(
        cls, distinct: Array, ranks: Array, status: Array, strata: Array | None, weights: Array | None
    ) -> RiskSets:
        span = len(distinct) + 1
        bases = span - 1 if strata is None else strata.astype(np.int64) * span + (span - 1)
        row_keys = 2 * (bases - ranks[-1]) + status.astype(np.int64)
        order = stable_order(row_keys)
        row_keys = row_keys[order]
        is_event = (row_keys & 1).astype(bool)
        ends_step = is_event & is_first_of_run(row_keys[::-1])[::-1]
        last_keys = np.arange(1, 2 + (0 if strata is None else int(strata.max()))) * span - 1
        keys = np.sort(np.concatenate([row_keys[ends_step] >> 1, last_keys]), kind="stable")
        steps = np.cumsum(ends_step) - ends_step + (0 if strata is None else strata[order])
        exits = starts = None
        if len(ranks) > 1:
            exits, starts = places_among(keys, (bases - ranks[0])[order]), ranks[0][order]
        weights = None if weights is None else weights[order]
        return cls(order, steps, is_event, exits, weights, keys, distinct, ranks[-1][order], starts)

    @property
    def size(self) -> int:
        """The count of steps."""
        return len(self.keys)

    @cached_property
    def step_strata(self) -> Array:
        return self.keys // (len(self.distinct_times) + 1)

    @cached_property
    def stratum_sizes(self) -> Array:
        return np.bincount(self.step_strata.take(self.steps)) if self.step_strata[-1] else np.array([len(self.steps)])

    @cached_property
    def runs(self) -> Runs:
        return Runs(np.bincount(self.step_strata), in_pairs=True)

    @cached_property
    def slots(self) -> Array:
        return 2 * self.steps + self.is_event

    @cached_property
    def event_weights(self) -> Array:
        """Each row's weight, or zero if it is censored."""
        return self.weighted(self.is_event.astype(np.float64))

    @cached_property
    def deaths(self) -> Array:
        """The count of events at each step."""
        return np.bincount(self.steps[self.is_event], minlength=self.size)

    @cached_property
    def weighted_deaths(self) -> Array:
        return self.by_step(self.event_weights)

    @cached_property
    def _step_starts(self) -> Array:
        return np.flatnonzero(is_first_of_run(self.steps))

    def by_step(self, values: Array) -> Array:
        """The sum over the rows that enter at each step."""
        if LONG_STEP * self.size > len(values):
            return np.bincount(self.steps, values, self.size)
        sums = np.zeros(self.size)
        sums[self.steps[self._step_starts]] = np.add.reduceat(values, self._step_starts)
        return sums

    def splits_for(self, risks: Array, power: int = 1) -> int:
        """How often to split sums into `layers`, so that a row that leaves a risk set takes no digits of the rest."""
        if self.exits is None:
            return 0
        excess = power * (np.log2(risks.max()) - np.log2(risks[self.is_event].min(initial=np.inf))) - SAFE_SPAN
        return math.ceil(excess / (50 - math.log2(len(risks)))) if 0 < excess < math.inf else 0

    def at_risk(self, values: Array, splits: int) -> Array:
        """The sum over each step's risk set."""
        if self.exits is None:
            return self.runs.sum_forwards(self.by_step(values))
        changes = (self.by_step(layer) - np.bincount(self.exits, layer, self.size) for layer in layers(values, splits))
        return reduce(np.add, map(self.runs.sum_forwards, changes))

    @property
    def times(self) -> Array:
        """Each row's (stop) time, with near ties merged."""
        return self.distinct_times[self.time_ranks - 1]

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def in_data_order(self, values: Array) -> Array:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def step_at(self, times: Array, strata: Array | None) -> Array:
        """For other rows: the first step of their stratum that is not after their time."""
        span = len(self.distinct_times) + 1
        bases = span - 1 if strata is None else strata.astype(np.int64) * span + (span - 1)
        return places_among(self.keys, bases - np.searchsorted(self.distinct_times, times, side="right"))

    def so_far(self, increments: Array, splits: int) -> list[Array]:
        """Layers of the sum of `increments` up to each step's time."""
        return [self.runs.sum_backwards(layer) for layer in layers(increments.copy(order="K"), splits)]

    def while_at_risk(self, increments: Array, spared: Array, splits: int) -> list[Array]:
        """Tables by slot, from which `look_up` reads each row's sum of `increments` over its steps at risk.

        An event is spared `spared` at its own step.
        """
        tables = [totals.repeat(2, axis=0) for totals in self.so_far(increments, splits)]
        tables[-1][1::2] -= spared
        return tables

    def look_up(self, tables: list[Array], rows: slice = slice(None)) -> Array:
        """The sums that `while_at_risk` has tabulated, for some rows."""
        if self.exits is None:
            return tables[0].take(self.slots[rows], axis=0)
        return between(tables, self.slots[rows], 2 * self.exits[rows])


def between(tables: list[Array], stops: Array, starts: Array) -> Array:
    """What the layers of a running sum gain from some places to others."""
    return reduce(np.add, (table.take(stops, axis=0) - table.take(starts, axis=0) for table in tables))
