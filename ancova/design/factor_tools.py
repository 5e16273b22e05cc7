"""R's functions for factors, on pandas columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import unknown
from ancova.design import leveling
from ancova.design.columns import label_of, to_pandas, to_series, to_value
from ancova.design.memory import Memory
from ancova.design.times import Times
from ancova.design.values import Factor


def as_factor(x: Any) -> Factor:
    """Any column that a user may hold, as a factor."""
    series = to_series([x] if isinstance(x, str) else x)
    value = to_value(series)
    return (
        as_factor(series.astype("category")) if isinstance(value, Times) else leveling.to_factor(value, Memory(), None)
    )


def _like(original: Any, factor: Factor) -> pd.Series:
    """A categorical Series, with the index and name of the original if it had them."""
    is_series = isinstance(original, pd.Series)
    values = to_pandas(factor)
    return pd.Series(values, index=original.index, name=original.name) if is_series else pd.Series(values)


def labels_of(values: Any) -> list[str]:
    return [label_of(value) for value in (values if pd.api.types.is_list_like(values) else [values])]


@public
def factor(
    x: Any, levels: Iterable[Any] | None = None, labels: Iterable[Any] | None = None, *, ordered: bool | None = None
) -> pd.Series:
    """Make a categorical column whose levels are text, in R's order. A value outside `levels` becomes missing.

    >>> factor([2, 10, 2], labels=["low", "high"]).tolist()
    ['low', 'high', 'low']
    """
    made = as_factor(x)
    wanted = made.used_levels() if levels is None else _matching(labels_of(levels), made.levels)
    return _like(x, leveling.declare(made, wanted, None if labels is None else labels_of(labels), ordered))


def _matching(wanted: list[str], present: Sequence[str]) -> list[str]:
    """The wanted levels, with 100000 spelled as the data spells it: as an integer, or as the double 1e+05."""
    spellings = {label_of(float(label)): label for label in present if label.lstrip("-").isdecimal()}
    doubles = {label: label_of(float(label)) for label in wanted if label.lstrip("-").isdecimal()}
    known = set(present)
    return [w if w in known else doubles[w] if doubles.get(w) in known else spellings.get(w, w) for w in wanted]


@public
def levels(x: Any) -> list[str]:
    """The levels that a column has, or would have in a model. The first is the baseline.

    >>> levels(["b", "A", "a"])
    ['a', 'A', 'b']
    """
    return list(as_factor(x).levels)


@public
def relevel(x: Any, ref: str | int) -> pd.Series:
    """Make `ref` the baseline. An integer is a position, counted from 1.

    >>> levels(relevel(["a", "b", "c"], ref="c"))
    ['c', 'a', 'b']
    """
    return _like(x, leveling.relevel(as_factor(x), int(ref) if isinstance(ref, int | np.integer) else label_of(ref)))


@public
def fct_relevel(f: Any, *levels: Any, after: float = 0) -> pd.Series:
    """Move levels to the front, or behind the first `after` of the others.

    >>> levels(fct_relevel(["a", "b", "c"], "c", "b"))
    ['c', 'b', 'a']
    """
    return _like(
        f, leveling.move_to_front(as_factor(f), [label for part in levels for label in labels_of(part)], after)
    )


@public
def fct_infreq(f: Any) -> pd.Series:
    """Order the levels from the most frequent to the rarest.

    >>> levels(fct_infreq(["a", "b", "b"]))
    ['b', 'a']
    """
    return _like(f, leveling.by_frequency(as_factor(f)))


@public
def fct_rev(f: Any) -> pd.Series:
    """Reverse the order of the levels.

    >>> levels(fct_rev(["a", "b"]))
    ['b', 'a']
    """
    return _like(f, leveling.reverse(as_factor(f)))


@public
def fct_recode(f: Any, mapping: Mapping[str, Any] | None = None, /, **new_names: Any) -> pd.Series:
    """Rename levels, written new=old as in R. Several old levels under one new name merge.

    >>> fct_recode(["f", "m", "f"], Female="f", Male="m").tolist()
    ['Female', 'Male', 'Female']
    """
    made = as_factor(f)
    renamed = {old: str(new) for new, olds in {**(mapping or {}), **new_names}.items() for old in labels_of(olds)}
    for old in renamed.keys() - set(made.levels):
        raise unknown("level", old, made.levels)
    return _like(f, leveling.declare(made, None, [renamed.get(level, level) for level in made.levels], None))
