"""Whether two values hold the same rows, to notice data that changed and functions that look across rows."""

from typing import Any

import numpy as np
import pandas as pd

from ancova.design.times import Times
from ancova.design.values import Factor, array_of


def entries(value: Any) -> np.ndarray:
    """A value's labels or numbers."""
    if isinstance(value, Factor):
        return np.atleast_1d(value.labels())
    if isinstance(value, Times):
        return np.atleast_1d(value.seconds)
    return np.array([value], dtype=object) if isinstance(value, str | None) else np.atleast_1d(array_of(value))


def same_values(first: Any, second: Any) -> bool:
    """Alike in kind, in every row, and in a factor's order of levels."""
    if type(first) is not type(second):
        return False
    if isinstance(first, Factor):
        same_levels = (first.levels, first.ordered) == (second.levels, second.ordered)
        return same_levels and np.array_equal(first.codes, second.codes)
    return same_entries(entries(first), entries(second))


def same_entries(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and bool(((first == second) | ((first != first) & (second != second))).all())


def is_rearranged(new: Any, old: Any, rows: np.ndarray | None) -> bool:
    """Whether `new` holds only values of `old`, and yet is not these rows of it."""
    now, before = entries(new), entries(old)
    if same_entries(now, before if rows is None else before[rows]):
        return False
    return bool(pd.Series(now.ravel()).isin(before.ravel()).all())
