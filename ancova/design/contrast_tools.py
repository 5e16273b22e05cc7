"""R's functions that give the coding of a factor as a data frame."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ancova.core.arguments import check_number, public
from ancova.core.errors import AncovaError
from ancova.core.settings import OPTIONS
from ancova.core.types import Vector
from ancova.design.codings import coding_of
from ancova.design.columns import to_series, to_value
from ancova.design.design import MAX_COLUMNS
from ancova.design.factor_tools import as_factor, labels_of
from ancova.design.values import Scheme

Levels: TypeAlias = int | Vector
"""A count of levels, or their names."""


@public
def contrasts(x: Vector) -> pd.DataFrame:
    """The coding that a model gives this factor under the current options.

    Parameters
    ----------
    x : Series, Categorical or list
        A factor, or text or flags that would become one.

    Returns
    -------
    DataFrame
        A row for each level, and a column for each coefficient.

    Examples
    --------
    >>> contrasts(["a", "b", "c"]).columns.tolist()
    ['b', 'c']
    """
    if isinstance(to_value(to_series(x)), np.ndarray):
        raise AncovaError("Contrasts apply only to factors. Use factor() on this numeric column first.")
    made = as_factor(x)
    return _named_coding(OPTIONS.current.contrasts[made.ordered], made.levels)


def _level_names(n: Levels) -> list[str]:
    count = int(n) if isinstance(n, int | np.integer) else len(labels_of(n))
    if not 2 <= count <= MAX_COLUMNS:
        raise AncovaError(f"n must be a count of levels from 2 to {MAX_COLUMNS:,}, or a list of their names.")
    names = labels_of(range(1, count + 1) if isinstance(n, int | np.integer) else n)
    if len(set(names)) < count:
        raise AncovaError("The names of the levels must all differ. For a factor, give its levels().")
    return names


def _named_coding(name: str, n: Levels, **settings: Any) -> pd.DataFrame:
    """Where R's rows or columns have no names, they keep pandas' default ones."""
    names = _level_names(n)
    coding = coding_of(Scheme(name, tuple(settings.items())), names, "given")
    columns = None if name in ("contr.sum", "contr.helmert") else list(coding.names)
    return pd.DataFrame(coding.values, None if name == "contr.poly" else names, columns)


@public
def contr_treatment(n: Levels, base: int = 1) -> pd.DataFrame:
    """Compare each level with the one at position `base`.

    Parameters
    ----------
    n : int or list
        The count of levels, or their names.
    base : int
        The position of the reference level, counted from 1.

    Returns
    -------
    DataFrame
        A row for each level, and a column for each comparison.

    Examples
    --------
    >>> contr_treatment(["a", "b", "c"], base=2).columns.tolist()
    ['a', 'c']
    """
    names = _level_names(n)
    if base not in range(1, len(names) + 1):
        raise AncovaError(f"base must be a position from 1 to {len(names)}, not {base!r}.")
    return _named_coding("contr.treatment", n, reference=names[int(base) - 1])


@public
def contr_SAS(n: Levels) -> pd.DataFrame:
    """Compare each level with the last.

    Parameters
    ----------
    n : int or list
        The count of levels, or their names.

    Returns
    -------
    DataFrame
        A row for each level, and a column for each comparison.

    Examples
    --------
    >>> contr_SAS(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]
    """
    return _named_coding("contr.SAS", n)


@public
def contr_sum(n: Levels) -> pd.DataFrame:
    """Compare each level but the last with the mean of all levels.

    Parameters
    ----------
    n : int or list
        The count of levels, or their names.

    Returns
    -------
    DataFrame
        A row for each level, and a column for each comparison.

    Examples
    --------
    >>> contr_sum(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """
    return _named_coding("contr.sum", n)


@public
def contr_helmert(n: Levels) -> pd.DataFrame:
    """Compare each level with the mean of those before it.

    Parameters
    ----------
    n : int or list
        The count of levels, or their names.

    Returns
    -------
    DataFrame
        A row for each level, and a column for each comparison.

    Examples
    --------
    >>> contr_helmert(3).to_numpy().tolist()
    [[-1.0, -1.0], [1.0, -1.0], [0.0, 2.0]]
    """
    return _named_coding("contr.helmert", n)


@public
def contr_poly(n: Levels, scores: Vector | None = None) -> pd.DataFrame:
    """Orthogonal polynomial trends over the levels, which stand at `scores` or at equal steps.

    Parameters
    ----------
    n : int or list
        The count of levels, or their names.
    scores : list of float, optional
        A different number for each level, such as its dose.

    Returns
    -------
    DataFrame
        A row for each level, and a column for each degree: linear, quadratic, cubic and so on.

    Examples
    --------
    >>> contr_poly(4).columns.tolist()
    ['.L', '.Q', '.C']
    """
    numbers = None if scores is None else tuple(check_number("each score", score) for score in scores)
    return _named_coding("contr.poly", n, scores=numbers)
