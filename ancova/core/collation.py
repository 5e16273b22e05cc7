"""The order of text levels: R's in an English locale, whatever this machine's locale is."""

import functools
import unicodedata
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

# Spaces and signs come before digits and letters, in this order.
SIGNS = "\t\n\r _-–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%‰`^°©®+±÷×<=>¬|~−≤≥¤¢$£¥€"
SIGN_RANK = {sign: rank for rank, sign in enumerate(SIGNS)}
# Letters that sort with others although Unicode gives them no decomposition, each with a mark that ranks the variant.
VARIANTS = {"ß": "s\u036fs", "æ": "a\u036fe", "œ": "o\u036fe", "ø": "o\u0338", "ł": "l\u0335", "đ": "d\u0335"}
VARIANTS |= {"ð": "d\u036f", "ς": "σ"}
ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
SYMBOL_RANK = len(SIGNS)
LETTER_RANK = SYMBOL_RANK + 0x110000


def sorted_as_r(labels: Iterable[str]) -> list[str]:
    """Sort by letters first, then by accents, then lower case before upper: a A b B."""
    return sorted(labels, key=_key)


def _rank(character: str) -> float:
    if character in SIGN_RANK:
        return SIGN_RANK[character]
    if character == "ı":
        return LETTER_RANK + ord("i") + 0.5
    return ord(character) + (LETTER_RANK if character.isalnum() else SYMBOL_RANK)


@functools.lru_cache(maxsize=4096)
def _weights(character: str) -> tuple[tuple[float, ...], tuple[int, ...], tuple[int, ...]]:
    lower = character.lower()
    parts = unicodedata.normalize("NFKD", VARIANTS.get(lower, lower))
    letters = tuple(_rank(part) for part in parts if not unicodedata.combining(part))
    accents = tuple((ACCENTS.find(part) + 1 or ord(part)) if unicodedata.combining(part) else 0 for part in parts)
    return letters, accents, (character != lower,) * len(letters)


def _key(label: str) -> tuple[Any, ...]:
    letters_accents_cases = zip(((), (), ()), *map(_weights, label))
    return *(list(chain.from_iterable(weights)) for weights in letters_accents_cases), label


def agreed_order(orders: Sequence[Sequence[str]]) -> tuple[str, ...] | None:
    """The order of all levels that agrees with that of each part of the data, if there is just one."""
    steps = {pair for order in orders for pair in pairwise(order)}
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(chain.from_iterable(orders), ()))
    for before, after in steps:
        sorter.add(after, before)
    try:
        order = tuple(sorter.static_order())
    except CycleError:
        return None
    return order if steps.issuperset(pairwise(order)) else None
