"""Sorting values into runs, and running sums within runs."""

import numpy as np
import pandas as pd

from ancova.numerics.factored import Array

SAMPLE = 4_000
WORTH_RADIX = 1_000
PIECE_ROWS = 2_048
PART_ROWS = 32_768
WORTH_DEALING = 4 * PART_ROWS
MAX_PARTS = 255  # so that one byte numbers them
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
    (order, ordered), places = in_rising_order(values), np.empty(len(values), dtype=np.intp)
    is_first = is_first_of_run(ordered)
    places[order] = np.cumsum(is_first) - 1
    return ordered[is_first], places


def in_rising_order(values: Array) -> tuple[Array, Array]:
    """A stable argsort, and the sorted values. A radix sort in single precision leaves numpy's sort little to do."""
    if len(values) < WORTH_RADIX:
        order = np.argsort(values, kind="stable")
        return order, values.take(order)
    (order, parts), ordered = _dealt(_rough_keys(values)), np.empty_like(values)
    for part in parts:
        own = values.take(order[part])
        rough = _radix_order(_rough_keys(own))
        exact = rough.take(np.argsort(own.take(rough), kind="stable"))
        order[part], ordered[part] = order[part].take(exact), own.take(exact)
    return order, ordered


def stable_order(keys: Array) -> Array:
    """A stable argsort of whole numbers from 0."""
    if len(keys) < WORTH_DEALING or keys.max() < 2**DIGIT_BITS:
        return _radix_order(keys)
    order, parts = _dealt(keys)
    for part in parts:
        own = keys.take(order[part])
        order[part] = order[part].take(_radix_order(own - own.min()))
    return order


def places_among(keys: Array, sought: Array) -> Array:
    """numpy's searchsorted for whole numbers from 0. Many are found several times as fast in rising order."""
    if len(sought) < WORTH_RADIX:
        return np.searchsorted(keys, sought)
    order, places = stable_order(sought), np.empty(len(sought), dtype=np.intp)
    places[order] = np.searchsorted(keys, sought.take(order))
    return places


def _rough_keys(values: Array) -> Array:
    """Whole numbers that never fall as the values rise, with NaN last."""
    # Values far from zero, such as dates, would all look alike in single precision.
    origin = np.nan_to_num(np.clip(0, np.fmin.reduce(values), np.fmax.reduce(values)))
    with np.errstate(over="ignore"):
        single = np.subtract(values, origin, out=np.empty(len(values), np.float32), casting="unsafe")
    single += 0  # makes -0 and 0 alike
    single[single != single] = np.nan  # some NaN have a minus sign
    # With the sign flipped, and all other bits of a negative number too, the bits rise as the numbers do.
    bits = single.view(np.int32)
    bits ^= bits >> 31 | np.int32(-(2**31))
    return bits.view(np.uint32)


def _dealt(keys: Array) -> tuple[Array, list[slice]]:
    """Deal the rows, by their keys' leading digit, into rising parts that fit the cache. Each keeps its rows' order."""
    if len(keys) < WORTH_DEALING:
        return np.arange(len(keys)), [slice(None)]
    leading = (keys >> max(0, int(keys.max()).bit_length() - DIGIT_BITS)).astype(np.intp, copy=False)
    ends = np.cumsum(np.bincount(leading))
    part_of_digit = (ends // max(PART_ROWS, len(keys) // MAX_PARTS + 1)).astype(np.uint8)
    edges = np.unique([0, *ends[:-1][part_of_digit[1:] != part_of_digit[:-1]], len(keys)])
    return np.argsort(part_of_digit.take(leading), kind="stable"), list(map(slice, edges[:-1], edges[1:]))


def _radix_order(keys: Array) -> Array:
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
            np.add.accumulate(values[run], out=values[run])
        for places in self.side_by_side:
            values[places] += values[places - 1]
        return values

    def sum_backwards(self, values: Array) -> Array:
        """Replace each value (or row) by its sum with those after it in its run."""
        for run in reversed(self.long):
            np.add.accumulate(backwards := values[run][::-1], out=backwards)
        for places in reversed(self.side_by_side):
            values[places - 1] += values[places]
        return values
