"""Newton's method for the coefficients of a likelihood whose maximum may lie at infinity.

Under separation the deviance settles while the linear predictor of some rows keeps moving by the same amount. So the
search ends only when both have come to rest.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ancova.numerics.factored import Array

MAX_ITERATIONS = 100
MAX_HALVINGS = 40
SETTLED_GAIN = 1e-14  # for each unit of weight
SETTLED_SHIFT = 1e-3
STEPS_TO_SETTLE = 4  # at a finite maximum, each step doubles the digits
ROUNDING = 1e-11
FADING = 2  # each step toward infinity divides the information by e or more, and one near a maximum by about 1


class Step(NamedTuple):
    """From a point with this `deviance`, the full `change` is expected to take `gain` off it."""

    deviance: float
    change: Array
    gain: float


class Summit(NamedTuple):
    """Where the search ended. If that is no maximum, `drift` is the direction in which it was still going."""

    point: Array
    drift: Array | None


class Ascent(ABC):
    total_weight: float

    @abstractmethod
    def deviance(self, point: Array) -> float:
        """NaN or infinite outside the model."""

    @abstractmethod
    def step(self, point: Array) -> Step:
        """Newton's step, or another that leads uphill."""

    @abstractmethod
    def predictor(self, point: Array) -> Array:
        """Each row's linear predictor."""

    def climb(self, point: Array, iterations: int = MAX_ITERATIONS) -> Summit:
        flat_steps = 0
        for _ in range(iterations):
            step = self.step(point)
            flat_steps += step.gain < SETTLED_GAIN * self.total_weight
            if flat_steps and self._is_settled(point, step.change):
                return Summit(point + step.change, None)
            if flat_steps == STEPS_TO_SETTLE or (better := self._halved(point, step)) is None:
                break
            point = better
        return Summit(point, step.change)

    def _is_settled(self, point: Array, change: Array) -> bool:
        before, after = self.predictor(point), self.predictor(point + change)
        return bool((np.abs(after - before) <= SETTLED_SHIFT * (1 + np.abs(before))).all())

    def _halved(self, point: Array, step: Step) -> Array | None:
        ceiling = step.deviance + ROUNDING * (abs(step.deviance) + self.total_weight)
        trials = (point + step.change / 2**halvings for halvings in range(MAX_HALVINGS))
        return next((trial for trial in trials if self.deviance(trial) <= ceiling), None)


def drifting(drift: Array, lengths: Array) -> Array:
    """The coefficients that take a real part in a drift, given the lengths of their columns."""
    shares = np.abs(drift) * lengths
    return np.flatnonzero(shares >= 0.05 * shares.max(initial=0))


def runaway_root(root: Array, earlier_information: Array) -> Array:
    """The part of a covariance's `root` that lies along the directions in which the maximum is at infinity.

    There the scores vanish with the information, so a sandwich makes an infinite coefficient look precise. Adding this
    part mends that, and leaves the finite ones alone. `earlier_information` is root' I root, one step before.
    """
    ratios, directions = np.linalg.eigh(earlier_information)
    return root @ directions[:, ratios > FADING]
