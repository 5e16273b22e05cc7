"""Sorting values into runs, and running sums within runs."""

import numpy as np
import pandas as pd

from ancova.numerics.factored import Array

SAMPLE = 4_000
WORTH_RADIX = 1_000
PIECE_ROWS = 2_048
DIGIT_BITS = 16  # numpy sorts whole numbers of this size in linear time


def is_first_of_run(values: Array) -> Array:
    """Whether each value differs from the one before it."""
    is_first = np.ones(len(values), dtype=bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return is_first


def distinct_values(values: Array) -> tuple[Array, Array]:
    """The distinct values in rising order, and each value's position among them. The values hold no NaN."""
    if len(values) > 4 * SAMPLE and len(pd.unique(values[:: len(values) // SAMPLE])) < 0.8 * SAMPLE:
        # Where values repeat, hashing leaves far fewer to sort.
        codes, found = pd.factorize(values)
        distinct, places = np.unique(found, return_inverse=True)
        return distinct, places.take(codes)
    order = rising_order(values)
    ordered, places = values.take(order), np.empty(len(values), dtype=np.intp)
    is_first = is_first_of_run(ordered)
    places[order] = np.cumsum(is_first) - 1
    return ordered[is_first], places


def rising_order(values: Array) -> Array:
    """A stable argsort. A radix sort in single precision leaves numpy's adaptive sort almost nothing to do."""
    if len(values) < WORTH_RADIX:
        return np.argsort(values, kind="stable")
    with np.errstate(over="ignore"):
        bits = (values.astype(np.float32) + 0).view(np.int32)  # adding zero makes -0 and 0 alike
    # With the sign flipped, and all other bits of a negative number too, the bits rise as the numbers do.
    order = stable_order((bits ^ (bits >> 31 | np.int32(-(2**31)))).view(np.uint32))
    return order.take(np.argsort(values.take(order), kind="stable"))


def stable_order(keys: Array) -> Array:
    """A radix sort of whole numbers from 0."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")
    for shift in range(DIGIT_BITS, int(keys.max()).bit_length(), DIGIT_BITS):
        order = order.take(np.argsort((keys >> shift).astype(np.uint16).take(order), kind="stable"))
    return order


class Runs:
    """Consecutive stretches of an array, each with its own running sum.

    Taking differences of one running sum over all of them would let a large stretch swamp the digits of a small one.
    """

    def __init__(self, lengths: Array) -> None:
        ends = np.cumsum(lengths)
        starts = ends - lengths
        # Long runs are summed one by one, and short ones side by side: a few hundred numpy calls at most either way.
        is_long = lengths > min(len(ends), np.sqrt(ends[-1]))
        # Pieces that fit the cache overlap by a row, which carries the sum from one to the next.
        self.long = [
            slice(first, min(end, first + PIECE_ROWS + 1))
            for start, end in zip(starts[is_long].tolist(), ends[is_long].tolist())
            for first in range(start, end - 1, PIECE_ROWS)
        ]
        starts, lengths = starts[~is_long], lengths[~is_long]
        self.side_by_side = [starts[lengths > place] + place for place in range(1, lengths.max(initial=0))]

    def sum_forwards(self, values: Array) -> Array:
        """Replace each value (or row) by its sum with those before it in its run."""
        for run in self.long:
            np.cumsum(values[run], axis=0, out=values[run])
        for places in self.side_by_side:
            values[places] += values[places - 1]
        return values

    def sum_backwards(self, values: Array) -> Array:
        """Replace each value (or row) by its sum with those after it in its run."""
        for run in reversed(self.long):
            np.cumsum(values[run][::-1], axis=0, out=values[run][::-1])
        for places in reversed(self.side_by_side):
            values[places - 1] += values[places]
        return values
