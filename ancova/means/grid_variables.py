"""The variables that label a grid's rows, and the groups that they form."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.settings import OPTIONS
from ancova.text.numbers import format_numbers
from ancova.text.rounding import zapsmall
from ancova.text.strings import pad


class Variable(NamedTuple):
    """A column of labels: each row's position among `levels`, which are all text, all numbers or all flags."""

    levels: tuple[Any, ...]
    codes: np.ndarray

    @property
    def is_text(self) -> bool:
        return not self.levels or isinstance(self.levels[0], str)

    def take(self, rows: Any) -> "Variable":
        return Variable(self.levels, self.codes[rows])

    def in_order(self) -> "Variable":
        """With numbers and flags sorted."""
        if self.is_text:
            return self
        levels, codes = np.unique(self.levels, return_inverse=True)
        return Variable(tuple(levels.tolist()), codes[self.codes])

    def texts(self, digits: int, is_exact: bool = False) -> list[str]:
        """The levels as they print in a column."""
        if self.is_text:
            return list(self.levels)
        if isinstance(self.levels[0], bool):
            return pad([str(level).upper() for level in self.levels], right=True)
        return format_numbers(self.levels if is_exact else zapsmall(self.levels, OPTIONS.current.digits), digits)


def group_codes(variables: Sequence[Variable], n: int) -> np.ndarray:
    """Number the rows' combinations of levels from 0, the first variable varying fastest."""
    codes = np.zeros(n, dtype=np.intp)
    for variable in reversed(variables):
        codes = np.unique(codes * len(variable.levels) + variable.codes, return_inverse=True)[1]
    return codes


def group_rows(variables: Sequence[Variable], n: int) -> list[np.ndarray]:
    """The rows of each combination of levels that occurs. As in R, numbers go by size, whatever their order in `at`."""
    if not variables or not n:
        return [np.arange(n)]
    codes = np.array([variable.in_order().codes for variable in variables])
    order = np.lexsort(codes)
    return np.split(order, np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1)


def text_variable(labels: Sequence[str]) -> Variable:
    """Labels as a variable whose levels are in order of appearance."""
    positions = dict(zip(dict.fromkeys(labels), itertools.count()))
    return Variable(tuple(positions), np.fromiter(map(positions.get, labels), np.intp, len(labels)))


def crossed(levels: Mapping[str, Sequence[Any]]) -> dict[str, Variable]:
    """All combinations, the first variable varying fastest."""
    sizes = [len(values) for values in levels.values()]
    rows = np.arange(math.prod(sizes))
    codes = [rows // math.prod(sizes[:place]) % size for place, size in enumerate(sizes)]
    return {name: Variable(tuple(values), each) for (name, values), each in zip(levels.items(), codes)}


def plain_column(column: Variable | np.ndarray) -> Any:
    if isinstance(column, np.ndarray):
        return column.copy()
    if column.is_text:
        return pd.Categorical.from_codes(column.codes, pd.Index(column.levels), validate=False)
    return np.array(column.levels)[column.codes]
