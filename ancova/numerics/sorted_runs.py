"""Sorting values into runs, and running sums within runs."""

import numpy as np
import pandas as pd

from ancova.numerics.factored import Array

SAMPLE = 4_000
SHORT_SUM = 2_048


def is_first_of_run(values: Array) -> Array:
    """Whether each value differs from the one before it."""
    is_first = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def distinct_values(values: Array) -> tuple[Array, Array]:
    """The distinct values in rising order, and each value's position among them. The values hold no NaN."""
    are_small = values.min() >= 0 and (largest := values.max()) < 8 * len(values)
    if are_small and ((whole := values.astype(np.intp, copy=False)) is values or (whole == values).all()):
        is_present = np.zeros(int(largest) + 1, dtype=bool)
        is_present[whole] = True
        distinct, places = np.flatnonzero(is_present), np.empty(len(is_present), dtype=np.intp)
        places[distinct] = np.arange(len(distinct))
        return distinct.astype(values.dtype, copy=False), places.take(whole)
    if len(values) > 4 * SAMPLE and len(pd.unique(values[:: len(values) // SAMPLE])) < 0.8 * SAMPLE:
        # Where values repeat, hashing leaves far fewer to sort.
        codes, found = pd.factorize(values)
        distinct, places = np.unique(found, return_inverse=True)
        return distinct, places.take(codes)
    return np.unique(values, return_inverse=True)


def stable_order(keys: Array) -> Array:
    """A stable argsort of whole numbers from 0."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # With its position in the low bits no key has a tie, so numpy's much quicker unstable sort serves.
    return np.sort(keys.astype(np.int64) << bits | np.arange(len(keys))) & (2**bits - 1)


def places_among(keys: Array, sought: Array) -> Array:
    """numpy's searchsorted for whole numbers from 0. Many are found several times as fast in rising order."""
    order, places = stable_order(sought), np.empty(len(sought), dtype=np.intp)
    places[order] = np.searchsorted(keys, sought.take(order))
    return places


class Runs:
    """Consecutive stretches of an array, each with its own running sum.

    Taking differences of one running sum over all of them would let a large stretch swamp the digits of a small one.
    Sums `in_pairs` are three times as fast, but may differ in their last bit where only zeros have been added.
    """

    def __init__(self, lengths: Array, in_pairs: bool = False) -> None:
        ends = np.cumsum(lengths)
        starts, self.in_pairs = ends - lengths, in_pairs
        # Long runs are summed one by one, and short ones side by side: a few hundred numpy calls at most either way.
        is_long = lengths > min(len(ends), np.sqrt(ends[-1]))
        self.long = list(map(slice, starts[is_long].tolist(), ends[is_long].tolist()))
        starts, lengths = starts[~is_long], lengths[~is_long]
        self.side_by_side = [starts[lengths > place] + place for place in range(1, lengths.max(initial=0))]

    def sum_forwards(self, values: Array) -> Array:
        """Replace each value (or row) by its sum with those before it in its run."""
        for run in self.long:
            self._accumulate(values[run])
        for places in self.side_by_side:
            values[places] += values[places - 1]
        return values

    def sum_backwards(self, values: Array) -> Array:
        """Replace each value (or row) by its sum with those after it in its run."""
        for run in self.long:
            self._accumulate(values[run][::-1])
        for places in reversed(self.side_by_side):
            values[places - 1] += values[places]
        return values

    def _accumulate(self, values: Array, halvings: int = 3) -> None:
        """A plain running sum makes each addition wait for the one before it."""
        if self.in_pairs and halvings and len(values) > SHORT_SUM:
            values[1::2] += values[:-1:2]
            self._accumulate(values[1::2], halvings - 1)
            values[2::2] += values[1:-1:2]
        else:
            np.add.accumulate(values, out=values)
