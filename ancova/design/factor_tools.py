"""R's functions for factors, on pandas columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import unknown
from ancova.core.types import Vector
from ancova.design import leveling
from ancova.design.columns import label_of, to_pandas, to_series, to_value
from ancova.design.times import Times
from ancova.design.values import Factor

# One level, or several.
Labels: TypeAlias = str | float | Iterable[str | float | None]


def as_factor(x: Any) -> Factor:
    """Any column that a user may hold, as a factor."""
    series = to_series([x] if isinstance(x, str) else x)
    value = to_value(series)
    return as_factor(series.astype("category")) if isinstance(value, Times) else leveling.to_factor(value)


def _like(original: Any, factor: Factor) -> pd.Series:
    """A categorical Series, with the index and name of the original if it had them."""
    is_series = isinstance(original, pd.Series)
    values = to_pandas(factor)
    return pd.Series(values, index=original.index, name=original.name) if is_series else pd.Series(values)


def labels_of(values: Any) -> list[str]:
    items = values if pd.api.types.is_list_like(values) else [values]
    return [leveling.MISSING_LEVEL if pd.isna(item) is True else label_of(item) for item in items]


@public
def factor(
    x: Vector,
    levels: Labels | None = None,
    labels: Labels | None = None,
    exclude: Labels | None = np.nan,
    *,
    ordered: bool | None = None,
) -> pd.Series:
    """Make a categorical column whose levels are text, in R's order.

    Parameters
    ----------
    x : Series, array or list
        A column of any type.
    levels : list, optional
        The values to keep, in their order. Any other becomes missing. By default, those that occur, sorted.
    labels : list or str, optional
        A new name for each level; levels with one name merge. A single name is numbered.
    exclude : list or None
        Values to make missing. Unless NaN is among them, as it is by default, missing values become the level "NA".
    ordered : bool, optional
        Whether the levels are ranked, which gives polynomial contrasts. By default, as in `x`.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> factor([2, 10, 2], labels=["low", "high"]).tolist()
    ['low', 'high', 'low']
    """
    made = as_factor(x)
    excluded = [] if exclude is None else _matching(labels_of(exclude), made.levels)
    given = None if levels is None else _matching(labels_of(levels), made.levels)
    if leveling.MISSING_LEVEL not in excluded and (given is None or leveling.MISSING_LEVEL in given):
        made = leveling.with_missing_level(made)
    wanted = [level for level in given or made.used_levels() if exclude is np.nan or level not in excluded]
    return _like(x, leveling.declare(made, wanted, None if labels is None else labels_of(labels), ordered))


@public
def addNA(x: Vector, ifany: bool = False) -> pd.Series:
    """Make the missing values a level of their own, "NA", so that a model keeps their rows.

    Parameters
    ----------
    x : Series, array or list
        A column of any type.
    ifany : bool
        Whether to add the level only if some value is missing.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> addNA(["a", None, "b"]).tolist()
    ['a', 'NA', 'b']
    """
    made = as_factor(x)
    return _like(x, leveling.with_missing_level(made) if not ifany or (made.codes < 0).any() else made)


def _matching(wanted: list[str], present: Sequence[str]) -> list[str]:
    """The wanted levels, with 100000 spelled as the data spells it: as an integer, or as the double 1e+05."""
    spellings = {label_of(float(label)): label for label in present if label.lstrip("-").isdecimal()}
    doubles = {label: label_of(float(label)) for label in wanted if label.lstrip("-").isdecimal()}
    known = set(present)
    return [w if w in known else doubles[w] if doubles.get(w) in known else spellings.get(w, w) for w in wanted]


@public
def levels(x: Vector) -> list[str]:
    """The levels that a column has, or would have in a model. The first is the baseline.

    Parameters
    ----------
    x : Series, array or list
        A column of any type.

    Returns
    -------
    list of str
        The levels, in order.

    Examples
    --------
    >>> levels(["b", "A", "a"])
    ['a', 'A', 'b']
    """
    return list(as_factor(x).levels)


@public
def relevel(x: Vector, ref: str | int) -> pd.Series:
    """Make one level the baseline.

    Parameters
    ----------
    x : Series, array or list
        A column of any type.
    ref : str or int
        The level's name, or its position counted from 1.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> levels(relevel(["a", "b", "c"], ref="c"))
    ['c', 'a', 'b']
    """
    return _like(x, leveling.relevel(as_factor(x), int(ref) if isinstance(ref, int | np.integer) else label_of(ref)))


@public
def fct_relevel(f: Vector, *levels: Labels, after: float = 0) -> pd.Series:
    """Move some levels to the front, or elsewhere.

    Parameters
    ----------
    f : Series, array or list
        A column of any type.
    *levels : str or list
        The levels to move, in their new order.
    after : int
        How many of the other levels stand before them. `math.inf` puts them last.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> levels(fct_relevel(["a", "b", "c"], "c", "b"))
    ['c', 'b', 'a']
    """
    moved = [label for part in levels for label in labels_of(part)]
    return _like(f, leveling.move_to_front(as_factor(f), moved, after))


@public
def fct_infreq(f: Vector) -> pd.Series:
    """Order the levels from the most frequent to the rarest.

    Parameters
    ----------
    f : Series, array or list
        A column of any type.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> levels(fct_infreq(["a", "b", "b"]))
    ['b', 'a']
    """
    return _like(f, leveling.by_frequency(as_factor(f)))


@public
def fct_rev(f: Vector) -> pd.Series:
    """Reverse the order of the levels.

    Parameters
    ----------
    f : Series, array or list
        A column of any type.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> levels(fct_rev(["a", "b"]))
    ['b', 'a']
    """
    return _like(f, leveling.reverse(as_factor(f)))


@public
def fct_recode(f: Vector, mapping: Mapping[str, Labels] | None = None, /, **new_names: Labels) -> pd.Series:
    """Rename levels, written new=old as in R.

    Parameters
    ----------
    f : Series, array or list
        A column of any type.
    mapping : dict, optional
        The same as `new_names`, for names that cannot be Python keywords.
    **new_names : str or list
        The old level for each new name. Several old levels under one name merge.

    Returns
    -------
    Series
        A categorical column, with the index and name of the one given.

    Examples
    --------
    >>> fct_recode(["f", "m", "f"], Female="f", Male="m").tolist()
    ['Female', 'Male', 'Female']
    """
    made = as_factor(f)
    renamed = {old: str(new) for new, olds in {**(mapping or {}), **new_names}.items() for old in labels_of(olds)}
    for old in renamed.keys() - set(made.levels):
        raise unknown("level", old, made.levels)
    return _like(f, leveling.declare(made, None, [renamed.get(level, level) for level in made.levels]))
