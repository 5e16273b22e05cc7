"""R's abbreviate()."""

import itertools
from collections import Counter
from collections.abc import Sequence


def abbreviate(names: Sequence[str], length: int) -> list[str]:
    """Shorten names to `length`, or as little further as keeps them distinct.

    >>> abbreviate(["(Intercept)", "SexFemale", "age"], 6)
    ['(Intr)', 'SexFml', 'age']
    >>> abbreviate(["groupHigh dose", "treatmentB:timeweek 12", "treatmentB:timeweek 18"], 6)
    ['grpHgd', 'trB:12', 'trB:18']
    """
    short = {name: _shortened(name, length) for name in names}
    for longer in range(length + 1, max(map(len, names), default=0) + 1):
        counts = Counter(short.values())
        short |= {name: _shortened(name, longer) for name, text in short.items() if counts[text] > 1}
    return [short[name] for name in names]


# What is dropped, in turn, and whether only at the end of a word: vowels, other small letters, and then anything.
_DISPENSABLE = [*itertools.product((lambda letter: letter in "aeiou", str.islower), (True, False)), (bool, False)]


def _shortened(name: str, length: int) -> str:
    """Characters go from the right, but never the first of a word. Spaces do not count, and go last."""
    characters, spaces = list(name.strip()), name.strip().count(" ")
    for is_dispensable, only_last in _DISPENSABLE:
        for place in range(len(characters) - 1, 0, -1):
            if len(characters) - spaces <= length:
                break
            is_inside = " " not in characters[place - 1 : place + 1]
            is_last = characters[place + 1 : place + 2] in ([], [" "])
            if is_inside and is_dispensable(characters[place]) and (is_last or not only_last):
                del characters[place]
    short = "".join(characters)
    return short.replace(" ", "") if len(short) > length else short
