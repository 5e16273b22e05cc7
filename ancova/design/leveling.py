"""Making factors and rearranging their levels: the logic shared by the public functions and those in a formula."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, unknown
from ancova.design.memory import Memory
from ancova.design.values import MAX_LEVELS, Factor, Logical, Value, as_labels, as_numeric, code_type, logical_factor
from ancova.numerics.factored import Array

MISSING_LEVEL = "NA"
Labels = list[str] | None


def to_factor(value: Value, memory: Memory | None = None, key: Hashable = None) -> Factor:
    """Any column as a factor. Numbers become levels in numeric order, which a `memory` keeps under `key`."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        return logical_factor(value)
    if isinstance(value, str):
        return Factor(np.asarray(0), (value,), is_text=True)
    numbers = value if isinstance(value, np.ndarray) else as_numeric(value)
    codes, present = pd.factorize(numbers.ravel())
    known = (memory or Memory()).distinct(key, present, MAX_LEVELS, "levels. Is it an ID, or a measurement?")
    # Equal numbers keep the fitted data's label, whether they now come as integers or as doubles.
    names = dict(zip(known.tolist(), as_labels(known)))
    labels = [names.get(number) or as_labels(np.asarray(number))[0] for number in present.tolist()]
    factor = Factor(codes.astype(code_type(len(labels))).reshape(numbers.shape), tuple(labels))
    return factor.with_levels(tuple(dict.fromkeys([*names.values(), *labels])))


def declare(factor: Factor, levels: Sequence[str] | None, labels: Labels = None, ordered: bool | None = None) -> Factor:
    """R's factor(): choose the levels, then rename them. Levels given one label merge."""
    if levels is not None:
        if len(set(levels)) < len(levels):
            raise AncovaError(f"The levels must all differ: {listing(levels)}.")
        factor = factor.with_levels(levels)
    if labels is not None:
        count = len(factor.levels)
        if len(labels) == 1 and count > 1:
            labels = [f"{labels[0]}{number}" for number in range(1, count + 1)]
        if len(labels) != count:
            raise AncovaError(f"There are {len(labels)} labels for the {count} levels {listing(factor.levels)}.")
        factor = replace(factor, levels=tuple(labels)).with_levels(tuple(dict.fromkeys(labels)))
    return Factor(factor.codes, factor.levels, factor.ordered if ordered is None else bool(ordered))


def with_missing_level(factor: Factor) -> Factor:
    """R's addNA(): the missing values become a last level."""
    if MISSING_LEVEL in factor.levels:
        if (factor.codes < 0).any():
            raise AncovaError("A level is already called NA, so the missing values cannot take that name. Rename it.")
        return factor
    codes = np.where(factor.codes < 0, np.intp(len(factor.levels)), factor.codes)
    return Factor(codes, (*factor.levels, MISSING_LEVEL), factor.ordered)


def move_to_front(factor: Factor, levels: Sequence[str], after: float = 0) -> Factor:
    for level in set(levels).difference(factor.levels):
        raise unknown("level", level, factor.levels)
    if not after >= 0:
        raise AncovaError(f"after must be a count of levels, from 0 up, not {after}.")
    moved = dict.fromkeys(levels)
    rest = [level for level in factor.levels if level not in moved]
    position = int(min(after, len(rest)))
    return declare(factor, [*rest[:position], *moved, *rest[position:]])


def relevel(factor: Factor, ref: str | int) -> Factor:
    """`ref` is a level, or its position counted from 1."""
    if factor.ordered:
        raise AncovaError("relevel() is only for unordered factors. Use fct_relevel(), or factor() with levels.")
    if isinstance(ref, int) and not 1 <= ref <= len(factor.levels):
        raise AncovaError(f"ref = {ref} must be a position from 1 to {len(factor.levels)}, or a level's name as text.")
    return move_to_front(factor, [factor.levels[ref - 1] if isinstance(ref, int) else ref])


def reverse(f: Factor) -> Factor:
    return declare(f, f.levels[::-1])


def by_frequency(factor: Factor) -> Factor:
    order = np.argsort(-factor.counts(), kind="stable")
    return declare(factor, [factor.levels[code] for code in order])


def occurring_pairs(first: Array, second: Array, second_count: int) -> tuple[Array, list[int]]:
    """Codes for the pairs that occur, and each such pair as `first * second_count + second`."""
    is_present = (first >= 0) & (second >= 0)
    codes = np.full(first.shape, -1)
    pairs, codes[is_present] = np.unique(
        first[is_present].astype(np.int64) * second_count + second[is_present], return_inverse=True
    )
    return codes, pairs.tolist()
