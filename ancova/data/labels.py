"""Group labels, which must not split one group in two."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ancova.data.request import Request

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
    keys = [_likeness(tidy_text(label)) for label in labels]
    counts = Counter(keys)
    return [label for label, key in zip(labels, keys) if counts[key] > 1]


def settle_similar(name: str, labels: list[str | None], counts: np.ndarray, request: Request) -> list[str | None]:
    """Deal with labels that differ only in case, letter width or a final full stop. They may be meant: AA, Aa, aa."""
    distinct = {label for label in labels if label is not None}
    if request.similar_labels == "keep" or len(set(map(_likeness, distinct))) == len(distinct):
        return labels
    spellings: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for label, count in zip(labels, counts):
        if label is not None:
            spellings[_likeness(label)][label] += count
    if request.similar_labels == "merge":
        commonest = {key: max(uses, key=uses.__getitem__) for key, uses in spellings.items()}
        return [None if label is None else commonest[_likeness(label)] for label in labels]
    request.doubt_similar(name, [label for uses in spellings.values() if len(uses) > 1 for label in uses])
    return labels
