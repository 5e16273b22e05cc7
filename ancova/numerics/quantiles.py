"""Exact quantiles by R's default rule, of values in memory or in partitions. The values hold no NaN."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ancova.numerics.factored import Array

WORTH_SAMPLING = 30_000
FEW_QUANTILES = 10
SPARE_VALUES = 2**22  # about so many more are kept, in the hope of saving a pass
DEVIATIONS = 4
STEP = 101  # a prime, so that the sample seldom falls in with a pattern of the rows

Fold = Callable[[Callable[[Array], Any], Callable[[Any, Any], Any]], Any]
"""Summarizes the values of each partition, and merges the summaries."""


class _Place(NamedTuple):
    """A quantile lies this `fraction` of the way between the values at two ranks."""

    ranks: list[int]
    fraction: float

    @classmethod
    def of(cls, probability: float, n: int) -> _Place:
        # R counts from 1, and the rounding of that sum decides whether a quantile falls exactly on a value.
        rank, fraction = divmod(1 + probability * (n - 1) - 1, 1)
        return cls([int(rank), int(rank) + (fraction > 0)], fraction)

    def between(self, low: float, high: float) -> float:
        return low + self.fraction * (high - low) if low < high else low


class _Bracket(NamedTuple):
    """The values between two ends. Those that tie with an end are only counted, as there may be any number of them."""

    low: float
    high: float
    below: int
    up_to_low: int
    up_to_high: int
    inside: Array

    @classmethod
    def of(cls, values: Array, low: float, high: float) -> _Bracket:
        reaches = values >= low
        below = len(values) - int(np.count_nonzero(reaches))
        reaches &= values <= high
        near = values[reaches]
        inside = near[(near > low) & (near < high)]
        return cls(low, high, below, below + int(np.count_nonzero(near == low)), below + len(near), inside)

    def merge(self, other: _Bracket) -> _Bracket:
        """Where the two overlap. If they do not, the ends cross, and it holds nothing."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        first, second = self._narrowed(low, high), other._narrowed(low, high)
        below, up_to_low = first.below + second.below, first.up_to_low + second.up_to_low
        up_to_high, inside = first.up_to_high + second.up_to_high, np.append(first.inside, second.inside)
        return _Bracket(low, high, below, up_to_low, up_to_high, inside)

    def _narrowed(self, low: float, high: float) -> _Bracket:
        inner = _Bracket.of(self.inside, low, high)
        return inner._replace(
            below=self.below if low == self.low else self.up_to_low + inner.below,
            up_to_low=self.up_to_high if low == self.high else self.up_to_low + inner.up_to_low,
            up_to_high=self.up_to_high if high == self.high else self.up_to_low + inner.up_to_high,
        )

    def holds(self, ranks: list[int]) -> bool:
        return self.low <= self.high and self.below <= ranks[0] and ranks[-1] < self.up_to_high

    def at(self, ranks: list[int]) -> list[float]:
        candidates = np.concatenate([[self.low], self.inside, [self.high]])
        first, last = np.clip(np.array(ranks) - self.up_to_low + 1, 0, len(candidates) - 1)
        candidates.partition(last)
        return [candidates[: first + 1].max(), candidates[last]]


def quantiles_of(values: Array, probabilities: Sequence[float]) -> Array:
    if len(values) > WORTH_SAMPLING and len(probabilities) <= FEW_QUANTILES:
        return _from_sample(lambda summarize, _: summarize(values), len(values), values[::STEP], probabilities)
    if not len(values):
        return np.full(len(probabilities), np.nan)
    ordered, places = np.sort(values), [_Place.of(probability, len(values)) for probability in probabilities]
    return np.array([place.between(*map(ordered.item, place.ranks)) for place in places])


def quantiles_in_parts(fold: Fold, probabilities: Sequence[float], at_most: float = math.inf) -> Array:
    """Each partition brackets its own quantiles, so one pass will do if they are alike. Otherwise it takes two.

    Knowing that there are `at_most` so many values, it can afford wider brackets.
    """

    def summarize(values: Array) -> tuple[int, Array, list[_Bracket]]:
        marks, spare = _marks(values), len(values) / at_most * SPARE_VALUES / max(1, len(probabilities))
        ends = [_ends(marks, p, _margin(len(marks), p, DEVIATIONS) + 4 * p * (1 - p) * spare) for p in probabilities]
        return len(values), values[::STEP].copy(), _brackets(ends, values)

    n, sample, brackets = fold(summarize, lambda a, b: (a[0] + b[0], np.append(a[1], b[1]), _merge_each(a[2], b[2])))
    if not n:
        return np.full(len(probabilities), np.nan)
    found = _inside(brackets, n, probabilities)
    return _from_sample(fold, n, sample, probabilities) if found is None else found


def _from_sample(fold: Fold, n: int, sample: Array, probabilities: Sequence[float]) -> Array:
    """The sample brackets each quantile, and a pass looks inside. A bracket that missed grows."""
    marks, deviations = _marks(sample), DEVIATIONS
    while True:
        ends = [_ends(marks, p, _margin(len(marks), p, deviations)) for p in probabilities]
        brackets = fold(functools.partial(_brackets, ends), _merge_each)
        if (found := _inside(brackets, n, probabilities)) is not None:
            return found
        if deviations > len(marks):  # nothing but NaN escapes a bracket without ends
            return np.full(len(probabilities), np.nan)
        deviations *= 16


def _inside(brackets: list[_Bracket], n: int, probabilities: Sequence[float]) -> Array | None:
    """The quantiles, unless a bracket missed."""
    places = [_Place.of(probability, n) for probability in probabilities]
    if not all(bracket.holds(place.ranks) for bracket, place in zip(brackets, places)):
        return None
    return np.array([place.between(*bracket.at(place.ranks)) for bracket, place in zip(brackets, places)])


def _marks(values: Array) -> Array:
    return np.concatenate([[-np.inf], np.sort(values), [np.inf]])


def _margin(count: int, probability: float, deviations: int) -> float:
    """So many standard deviations of a sample quantile's rank."""
    return deviations * (1 + math.sqrt(count * probability * (1 - probability)))


def _ends(marks: Array, probability: float, margin: float) -> tuple[float, float]:
    centre = probability * (len(marks) - 1)
    return marks[max(0, int(centre - margin))], marks[min(len(marks) - 1, int(centre + margin))]


def _brackets(ends: list[tuple[float, float]], values: Array) -> list[_Bracket]:
    return [_Bracket.of(values, *pair) for pair in ends]


def _merge_each(first: list[_Bracket], second: list[_Bracket]) -> list[_Bracket]:
    return list(map(_Bracket.merge, first, second))
