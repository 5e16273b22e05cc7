"""Group labels, which must not split one group in two, and the factors that `factors=` makes of them."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.collation import sorted_as_r
from ancova.core.errors import look_up

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))


def tidy_text(text: str) -> str:
    """Remove differences that nobody can see: stray spaces, and two encodings of one accent."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def level_label(value: object) -> str:
    """A value as R labels it, but with every digit of a whole number."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if 1e15 <= abs(value) < 1e20 else f"{value:.15g}"
    return str(value)


def _likeness(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def look_alikes(labels: Sequence[str]) -> list[str]:
    """The labels that differ from another only in case, spacing or the like."""
    keys = pd.Index([_likeness(tidy_text(label)) for label in labels], dtype=object)
    return list(itertools.compress(labels, keys.duplicated(keep=False)))


def merge_alike(labels: list[str | None], counts: Iterable[int]) -> list[str | None]:
    """Give each label the commonest spelling among those that look like it."""
    uses: Counter[str] = Counter()
    for label, count in zip(labels, counts):
        uses[label or ""] += count
    commonest = {_likeness(label): label for label, _ in reversed(uses.most_common()) if label}
    return [label and commonest[_likeness(label)] for label in labels]


def to_factor(column: pd.Series, distinct: Iterable[Any]) -> pd.Series:
    """A factor in R's order, with one level for each of the values, or for those of them that print alike."""
    values = list(distinct)
    values = sorted_as_r(values) if all(isinstance(value, str) for value in values) else sorted(values)
    shown = [float(str(np.float32(value))) for value in values] if column.dtype == np.float32 else values
    codes, levels = pd.factorize(pd.Index(map(level_label, shown), dtype=object))
    factor = pd.Categorical.from_codes(np.append(codes, -1)[pd.Index(values).get_indexer(column)], list(levels))
    return pd.Series(factor, index=column.index, name=column.name)


def make_factors(frame: pd.DataFrame, names: Sequence[str] | None) -> pd.DataFrame:
    for name in names or ():
        column = look_up("column", name, frame)
        if not isinstance(column.dtype, pd.CategoricalDtype):
            frame[name] = to_factor(column, column.dropna().unique().tolist())
    return frame
