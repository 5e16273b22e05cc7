"""Exact quantiles by R's default rule, of values in memory or in partitions. The values hold no NaN."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ancova.numerics.factored import Array

WORTH_SAMPLING = 30_000
FEW_QUANTILES = 10
STEP = 101  # a prime, so that the sample seldom falls in with a pattern of the rows

Fold = Callable[[Callable[[Array], Any], Callable[[Any, Any], Any]], Any]
"""Summarizes the values of each partition, and merges the summaries."""


class _Place(NamedTuple):
    """A quantile lies this `fraction` of the way between the values at two ranks."""

    ranks: list[int]
    fraction: float

    @classmethod
    def of(cls, probability: float, n: int) -> "_Place":
        # R counts from 1, and the rounding of that sum decides whether a quantile falls exactly on a value.
        rank, fraction = divmod(1 + probability * (n - 1) - 1, 1)
        return cls([int(rank), int(rank) + (fraction > 0)], fraction)

    def between(self, low: float, high: float) -> float:
        return low + self.fraction * (high - low) if low < high else low


class _Bracket(NamedTuple):
    """The values between two ends. Those that tie with an end are only counted, as there may be any number of them."""

    below: int
    up_to_low: int
    up_to_high: int
    inside: list[Array]

    @classmethod
    def of(cls, values: Array, low: float, high: float) -> "_Bracket":
        reaches = values >= low
        below = len(values) - int(np.count_nonzero(reaches))
        reaches &= values <= high
        near = values[reaches]
        inside = near[(near > low) & (near < high)]
        return cls(below, below + int(np.count_nonzero(near == low)), below + len(near), [inside])

    def holds(self, ranks: list[int]) -> bool:
        return self.below <= ranks[0] and ranks[-1] < self.up_to_high

    def at(self, ranks: list[int], low: float, high: float) -> list[float]:
        candidates = np.concatenate([[low], *self.inside, [high]])
        first, last = np.clip(np.array(ranks) - self.up_to_low + 1, 0, len(candidates) - 1)
        candidates.partition(last)
        return [candidates[: first + 1].max(), candidates[last]]


def quantiles_of(values: Array, probabilities: Sequence[float]) -> Array:
    if len(values) > WORTH_SAMPLING and len(probabilities) <= FEW_QUANTILES:
        return quantiles_in_parts(lambda summarize, _: summarize(values), probabilities)
    if not len(values):
        return np.full(len(probabilities), np.nan)
    ordered, places = np.sort(values), [_Place.of(probability, len(values)) for probability in probabilities]
    return np.array([place.between(ordered[place.ranks[0]], ordered[place.ranks[1]]) for place in places])


def quantiles_in_parts(fold: Fold, probabilities: Sequence[float]) -> Array:
    """One pass takes a sample, which brackets each quantile. The next looks inside; a bracket that missed grows."""
    n, samples = fold(lambda values: (len(values), [values[::STEP].copy()]), _add_fields)
    if not n:
        return np.full(len(probabilities), np.nan)
    marks = np.concatenate([[-np.inf], np.sort(np.concatenate(samples)), [np.inf]])
    places, deviations = [_Place.of(probability, n) for probability in probabilities], 4
    while True:
        ends = [_ends(marks, probability, deviations) for probability in probabilities]
        brackets = fold(
            lambda values, ends=ends: [_Bracket.of(values, *pair) for pair in ends],  # type: ignore[misc]
            lambda first, second: [_Bracket(*_add_fields(a, b)) for a, b in zip(first, second)],
        )
        if all(bracket.holds(place.ranks) for bracket, place in zip(brackets, places)):
            found = zip(places, brackets, ends)
            return np.array([place.between(*bracket.at(place.ranks, *pair)) for place, bracket, pair in found])
        if deviations > len(marks):  # nothing but NaN escapes a bracket without ends
            return np.full(len(probabilities), np.nan)
        deviations *= 16


def _ends(marks: Array, probability: float, deviations: int) -> tuple[float, float]:
    """So many standard deviations of a sample quantile's rank, either way."""
    centre = probability * (len(marks) - 1)
    margin = deviations * (1 + math.sqrt(len(marks) * probability * (1 - probability)))
    return marks[max(0, int(centre - margin))], marks[min(len(marks) - 1, int(centre + margin))]


def _add_fields(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(first, second))
