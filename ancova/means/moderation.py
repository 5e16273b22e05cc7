"""The effect of one variable, as it changes along a numeric moderator."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ancova.fit.variables import plain_name
from ancova.means.grid import Grid
from ancova.means.slices import Slices
from ancova.numerics.factored import Array

UNKNOWN = 2  # the state of an effect that cannot be estimated, beside the signs -1, 0 and 1


@dataclass(frozen=True, eq=False)
class Trace:
    """The prediction along the moderator, where the variable `label` has this level or value."""

    slices: Slices
    modx: str
    label: str
    setting: int
    is_straight: bool

    def _evaluated(self, values: Array) -> Grid:
        if self.slices.compared:
            return self.slices.means({self.modx: values}, {self.label: self.setting})
        return self.slices.means({self.modx: values, plain_name(self.label): float(self.setting)}, {})

    @cached_property
    def _at_zero_and_one(self) -> Grid:
        return self._evaluated(np.arange(2.0))

    def grid(self, values: Array) -> Grid:
        """A row for each of these values of the moderator."""
        if not self.is_straight:
            return self._evaluated(values)
        ends = self._at_zero_and_one
        linfct = ends.linfct[0] + values[:, None] * (ends.linfct[1] - ends.linfct[0])
        return replace(ends.take(np.zeros(len(values), dtype=np.intp)), linfct=linfct)


@dataclass(frozen=True, eq=False)
class Effect:
    """What the prediction gains when a variable goes from one setting to another, along the moderator."""

    high: Trace
    low: Trace

    def grid(self, values: Array) -> Grid:
        high, low = self.high.grid(values), self.low.grid(values)
        return replace(high, linfct=high.linfct - low.linfct, offset=high.offset - low.offset)

    def at(self, values: Array) -> tuple[Array, Array]:
        """Estimates and standard errors, NaN where there are none."""
        return self.grid(values).estimates()[:2]

    def states(self, values: Array, critical: float) -> Array:
        estimates, errors = self.at(values)
        return np.where(np.isnan(estimates), UNKNOWN, np.sign(estimates) * (np.abs(estimates) > critical * errors))
