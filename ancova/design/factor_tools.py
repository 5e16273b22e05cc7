"""R's functions for factors and their contrasts, on pandas columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.arguments import check_number, public
from ancova.design import leveling
from ancova.design.codings import coding_frame, coding_of, polynomial_coding, treatment_coding
from ancova.design.columns import Times, label_of, to_pandas, to_series, to_value
from ancova.design.design import MAX_COLUMNS
from ancova.design.memory import Memory
from ancova.design.values import Factor
from ancova.errors import AncovaError, unknown
from ancova.settings import OPTIONS

Levels = int | Sequence[Any]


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


def _labels(values: Any) -> list[str]:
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
    wanted = made.used_levels() if levels is None else _matching(_labels(levels), made.levels)
    return _like(x, leveling.declare(made, wanted, None if labels is None else _labels(labels), ordered))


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
    return _like(f, leveling.move_to_front(as_factor(f), [label for part in levels for label in _labels(part)], after))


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
    renamed = {old: str(new) for new, olds in {**(mapping or {}), **new_names}.items() for old in _labels(olds)}
    for old in renamed.keys() - set(made.levels):
        raise unknown("level", old, made.levels)
    return _like(f, leveling.declare(made, None, [renamed.get(level, level) for level in made.levels], None))


@public
def contrasts(x: Any) -> pd.DataFrame:
    """The coding that a model gives this factor under the current options.

    >>> contrasts(["a", "b", "c"]).columns.tolist()
    ['b', 'c']
    """
    if isinstance(to_value(to_series(x)), np.ndarray):
        raise AncovaError("Contrasts apply only to factors. Use factor() on this numeric column first.")
    made = as_factor(x)
    return _named_coding(OPTIONS.current.contrasts[made.ordered], made.levels)


def _level_names(n: Levels) -> list[str]:
    count = int(n) if isinstance(n, int | np.integer) else len(_labels(n))
    if not 2 <= count <= MAX_COLUMNS:
        raise AncovaError(f"n must be a count of levels from 2 to {MAX_COLUMNS:,}, or a list of their names.")
    return _labels(range(1, count + 1) if isinstance(n, int | np.integer) else n)


def _named_coding(name: str, n: Levels) -> pd.DataFrame:
    names = _level_names(n)
    frame = coding_frame(coding_of(name, names, "given"), names, is_named=name not in ("contr.sum", "contr.helmert"))
    return frame.reset_index(drop=True) if name == "contr.poly" else frame


@public
def contr_treatment(n: Levels, base: int = 1) -> pd.DataFrame:
    """Compare each level with the one at position `base`. `n` is the count of levels, or their names.

    >>> contr_treatment(["a", "b", "c"], base=2).columns.tolist()
    ['a', 'c']
    """
    names = _level_names(n)
    if base not in range(1, len(names) + 1):
        raise AncovaError(f"base must be a position from 1 to {len(names)}, not {base!r}.")
    return coding_frame(treatment_coding(names, int(base) - 1), names, is_named=True)


@public
def contr_SAS(n: Levels) -> pd.DataFrame:
    """Compare each level with the last.

    >>> contr_SAS(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]
    """
    return _named_coding("contr.SAS", n)


@public
def contr_sum(n: Levels) -> pd.DataFrame:
    """Compare each level but the last with the mean of all levels.

    >>> contr_sum(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """
    return _named_coding("contr.sum", n)


@public
def contr_helmert(n: Levels) -> pd.DataFrame:
    """Compare each level with the mean of those before it.

    >>> contr_helmert(3).to_numpy().tolist()
    [[-1.0, -1.0], [1.0, -1.0], [0.0, 2.0]]
    """
    return _named_coding("contr.helmert", n)


@public
def contr_poly(n: Levels, scores: Sequence[float] | None = None) -> pd.DataFrame:
    """Orthogonal polynomial trends over the levels, which stand at `scores` or at equal steps.

    >>> contr_poly(4).columns.tolist()
    ['.L', '.Q', '.C']
    """
    names = _level_names(n)
    if scores is not None and not len({check_number("each score", s) for s in scores}) == len(scores) == len(names):
        raise AncovaError(f"scores must be {len(names)} different numbers, one for each level.")
    return coding_frame(polynomial_coding(len(names), scores), names, is_named=True).reset_index(drop=True)
