"""Harrell's concordance with its infinitesimal-jackknife error, in n log n time.

A pair counts if one row has an event and the other, in the same stratum, outlives it. It is concordant if the event has
the higher risk. With the rows sorted by risk, that is a count of the earlier rows that lie in earlier or later slots.
"""

import math
from collections.abc import Sequence

import numpy as np

from ancova.models.cox.risk_sets import RiskSets
from ancova.numerics.factored import Array
from ancova.numerics.sorted_runs import is_first_of_run, stable_order


def concordance(sets: RiskSets, predictor: Array, clusters: Array | None = None) -> tuple[float, float]:
    """The statistic and its standard error. `predictor` and `clusters` are in step order."""
    order, is_new_value = _by_risk(sets, predictor)
    slots = sets.slots.astype(np.int32).take(order)
    # Whole numbers are quicker to move and to add up.
    weights = np.ones(len(order), dtype=np.int32) if sets.weights is None else sets.weights.take(order)
    if sets.exits is None:
        balance, pairs = _pair_sums(sets, slots, weights, is_new_value)
    else:
        balance, pairs = _pair_sums_with_exits(
            sets, slots, 2 * sets.exits.astype(np.int32)[order], weights, is_new_value
        )
    balance, pairs = balance * weights, pairs * weights
    total = pairs.sum()
    if not total > 0:
        return math.nan, math.nan
    somers = balance.sum() / total
    influence = (balance - somers * pairs) / total
    if clusters is not None:
        influence = np.bincount(clusters[order], influence)
    return float(somers + 1) / 2, math.sqrt(np.square(influence).sum())


def _pair_sums_with_exits(sets: RiskSets, slots: Array, exits: Array, weights: Array, is_new: Array) -> list[Array]:
    """A row that leaves the risk sets is cancelled from there on by a censored copy of negative weight.

    The copy stands next to it. The two make no pair, so only true ties in risk need sorting by slot.
    """
    slots, weights = np.column_stack([slots, exits]).ravel(), np.column_stack([weights, -weights]).ravel()
    if is_new.all():
        sums = _pair_sums(sets, slots, weights, is_new.repeat(2))
    else:
        values = np.cumsum(is_new).repeat(2)
        order, restored = stable_order(values * (2 * sets.size) + slots), np.empty((2, len(slots)))
        restored[:, order] = _pair_sums(sets, slots[order], weights[order], is_first_of_run(values))
        sums = list(restored)
    return [part[::2] - part[1::2] for part in sums]


def _pair_sums(sets: RiskSets, slots: Array, weights: Array, is_new_value: Array) -> Sequence[Array]:
    """For each row, the weight of its concordant less its discordant partners, and the weight of all its partners."""
    is_event = slots & 1
    by_slot = np.bincount(slots, weights, 2 * sets.size)
    below = np.cumsum(by_slot) - by_slot
    events_above = np.cumsum(by_slot[::-2])[::-1]
    lengths = np.bincount(sets.step_strata)
    first_steps = (np.cumsum(lengths) - lengths).repeat(lengths)
    next_strata = np.append(events_above, 0)[np.cumsum(lengths)].repeat(lengths)
    # Tables by slot: the rows of earlier strata, which sort first; those that outlive an event; the events outlived.
    foreign, outliving, outlived = np.zeros((3, len(by_slot)))
    foreign[1::2] = below[2 * first_steps]
    outliving[1::2] = below[1::2] - foreign[1::2]
    outlived[::2] = events_above - next_strata
    outlived[1::2] = outlived[::2] - by_slot[1::2]
    balance = 2.0 * _inversions(slots, weights) + (outlived - outliving - 2 * foreign).take(slots)
    if not is_new_value.all():
        is_new_slot = is_new_value | is_first_of_run(slots)
        before, events_before = _sums_before(weights), _sums_before(weights * is_event)
        (value_start, value_end), (slot_start, slot_end) = _run_bounds(is_new_value), _run_bounds(is_new_slot)
        balance -= is_event * (before[slot_start] - before[value_start])
        balance -= events_before[value_end] - events_before[slot_end]
    return balance, (outliving + outlived).take(slots)


def _by_risk(sets: RiskSets, predictor: Array) -> tuple[Array, Array]:
    """The order by stratum, risk and slot, and whether each row in it starts a new stratum or risk."""
    order = np.argsort(predictor)
    is_new = is_first_of_run(predictor.take(order))
    if is_new.all() and not sets.step_strata[-1]:
        return order, is_new
    values, ranks = np.empty(len(order), dtype=np.int64), np.cumsum(is_new)
    values[order] = ranks
    values += sets.step_strata[sets.steps] * (ranks[-1] + 1)
    order = stable_order(values)
    return order, is_first_of_run(values.take(order))


def _inversions(slots: Array, weights: Array) -> Array:
    """The weight before each event in lower slots, less the weight of events before each row in higher slots.

    Two slots differ first at some bit. From the top bit down, the rows are split stably by that bit, so that those
    which agree so far stand together. One running sum then counts the rows of the other kind before each row. It also
    takes in the groups that stand earlier, but that surplus depends on the group alone, and is tabulated.
    """
    n, bits = len(slots), int(slots.max(initial=1)).bit_length()
    sizes, ramp = _sizes_after_splits(slots, bits), np.arange(n)
    surplus, event_surplus = np.zeros((2, 1), dtype=weights.dtype)
    sums, places, is_unweighted = np.zeros_like(weights), ramp.astype(np.int32), bool((weights == 1).all())
    for bit in reversed(range(bits)):
        is_high = (slots & (1 << bit)) != 0
        low, high = np.flatnonzero(~is_high), np.flatnonzero(is_high)
        order, split = np.concatenate([low, high]), len(low)
        # No place is out of range, and "wrap" is numpy's quickest way to take.
        slots, sums, places = (values.take(order, mode="wrap") for values in (slots, sums, places))
        weights = weights if is_unweighted else weights.take(order, mode="wrap")
        is_event = slots[split:] & 1
        low_weight = ramp if is_unweighted else _sums_before(weights[:split])
        high_events = _sums_before(weights[split:] * is_event)
        high -= ramp[: n - split]
        low -= ramp[:split]
        sums[split:] += is_event * (high.astype(sums.dtype) if is_unweighted else low_weight.take(high, mode="wrap"))
        sums[:split] -= high_events.take(low, mode="wrap")
        earlier_low, earlier_high = np.cumsum(sizes[bit], axis=1) - sizes[bit]
        surplus = np.concatenate([surplus - high_events.take(earlier_high), surplus])
        event_surplus = np.concatenate([event_surplus, event_surplus + low_weight.take(earlier_low, mode="clip")])
    surplus[len(surplus) // 2 :] += event_surplus[len(surplus) // 2 :]  # the last split put the events second
    restored = np.empty_like(sums)
    # The surplus may overflow a whole number on the way, but the count that is left does not.
    restored[places] = sums - np.repeat(surplus.astype(sums.dtype), sizes[0].ravel())
    return restored


def _sizes_after_splits(slots: Array, bits: int) -> list[Array]:
    """For each bit, the sizes of the low and the high groups once it has split them, in the order that they stand."""
    # They stand in the order of their bits read backwards.
    sizes = [np.bincount(slots, minlength=1 << bits).astype(np.int32).reshape((2,) * bits).T.reshape(2, -1)]
    while len(sizes) < bits:
        sizes.append((sizes[-1][0] + sizes[-1][1]).reshape(2, -1))
    return sizes


def _sums_before(values: Array) -> Array:
    """The sum of the first 0, 1, ..., n values."""
    sums = np.zeros(len(values) + 1, dtype=values.dtype)
    np.cumsum(values, dtype=values.dtype, out=sums[1:])
    return sums


def _run_bounds(is_first: Array) -> tuple[Array, Array]:
    """Where each row's run starts and ends."""
    edges = np.append(np.flatnonzero(is_first), len(is_first))
    lengths = np.diff(edges)
    return np.repeat(edges[:-1], lengths), np.repeat(edges[1:], lengths)
