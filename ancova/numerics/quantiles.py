"""Exact quantiles by R's default rule, of values in memory or in partitions."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ancova.numerics.factored import Array

STEP = 1024

Fold = Callable[[Callable[[Array], Any], Callable[[Any, Any], Any]], Any]
"""Summarizes the values of each partition, and merges the summaries."""


def quantiles_of(values: Array, probabilities: Sequence[float]) -> Array:
    ordered = np.sort(values)
    return _interpolated(lambda ranks: ordered[ranks].tolist(), len(ordered), probabilities)


def quantiles_in_parts(fold: Fold, probabilities: Sequence[float]) -> Array:
    """Two passes. The first takes one sorted value in STEP, which brackets each rank; the second looks inside."""
    n, part_count, marks = fold(
        lambda values: (len(values), 1, [np.sort(values)[STEP - 1 :: STEP].copy()]), _add_fields
    )
    marks = np.concatenate([[-np.inf], np.sort(np.concatenate(marks)), [np.inf]])

    def at_ranks(ranks: list[int]) -> list[float]:
        # A mark stands for STEP values at or below it. Each partition may hide up to STEP - 1 more.
        lows = marks[np.maximum((np.array(ranks) - part_count * (STEP - 1)) // STEP + 1, 0)]
        highs = marks[np.minimum(np.array(ranks) // STEP + 1, len(marks) - 1)]
        brackets = fold(
            lambda values: [_Bracket.of(values, low, high) for low, high in zip(lows, highs)],
            lambda first, second: [_Bracket(*_add_fields(a, b)) for a, b in zip(first, second)],
        )
        return [bracket.at(rank, low, high) for bracket, rank, low, high in zip(brackets, ranks, lows, highs)]

    return _interpolated(at_ranks, n, probabilities)


class _Bracket(NamedTuple):
    """Values that tie with an end are only counted, as there may be any number of them."""

    up_to_low: int
    inside: list[Array]

    @classmethod
    def of(cls, values: Array, low: float, high: float) -> "_Bracket":
        above = values > low
        return cls(len(values) - np.count_nonzero(above), [values[above & (values < high)]])

    def at(self, rank: int, low: float, high: float) -> float:
        candidates = np.concatenate([[low], np.sort(np.concatenate(self.inside)), [high]])
        return float(candidates[np.clip(rank - self.up_to_low + 1, 0, len(candidates) - 1)])


def _add_fields(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(first, second))


def _interpolated(at_ranks: Callable[[list[int]], list[float]], n: int, probabilities: Sequence[float]) -> Array:
    if not n:
        return np.full(len(probabilities), np.nan)
    # R counts from 1, and the rounding of that sum decides whether a quantile falls exactly on a value.
    places = [1 + probability * (n - 1) - 1 for probability in probabilities]
    values = at_ranks([rank for place in places for rank in (int(place), min(n - 1, int(place) + 1))])
    ends = zip(places, values[::2], values[1::2])
    return np.array([low + place % 1 * (high - low) if place % 1 and low < high else low for place, low, high in ends])
