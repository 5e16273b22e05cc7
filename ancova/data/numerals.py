"""Numbers as people write them, with either decimal mark and with grouped thousands."""

import re
from collections.abc import Collection, Iterable

MARKS = (".", ",")
MAX_EXACT_INTEGER = 2**53
# Among labels, any of these could name a real group, so they are missing only among numbers, dates and booleans.
MISSING_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null", "#null!", "."})
_OTHER_GROUP_SEPARATORS = " '’"


def _pattern(mark: str, group_separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group_separator}{_OTHER_GROUP_SEPARATORS}]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", "," + _OTHER_GROUP_SEPARATORS),
    ",": str.maketrans("−,", "-.", "." + _OTHER_GROUP_SEPARATORS),
}
_ZERO_PADDED = re.compile(r"0\d+")
_EITHER = re.compile("|".join(pattern.pattern for pattern in _PATTERNS.values()), re.IGNORECASE)
# Most columns are of this kind, which one match can tell for all their lines at once.
_SIMPLE_LINES = re.compile(r"(?:-?(?:[1-9][0-9]*|0)(?:[.,][0-9]+|)(?:e[-+]?[0-9]+|)\n)*")


def is_number(text: str, mark: str | None = None) -> bool:
    return bool((_PATTERNS[mark] if mark else _EITHER).fullmatch(text))


def are_unpadded_numbers(texts: Collection[str]) -> bool:
    """Whether all are numbers under some mark, and none has leading zeros. They hold no line break."""
    if _SIMPLE_LINES.fullmatch("\n".join([*texts, ""])):
        return True
    return all(map(_EITHER.fullmatch, texts)) and not any(map(_ZERO_PADDED.fullmatch, texts))


def resembles_number(text: str) -> bool:
    """Whether a number is left without the currency, percent sign, brackets or trailing minus."""
    return is_number(text.strip("$€£¥%()- "))


def is_zero_padded(text: str) -> bool:
    return bool(_ZERO_PADDED.fullmatch(text))


def parse_number(text: str, mark: str) -> int | float:
    plain = text.translate(_TO_PYTHON[mark])
    return int(plain) if len(plain) <= 40 and plain.lstrip("+-").isdigit() else float(plain)


def fitting_marks(texts: list[str], marks: Iterable[str] = MARKS) -> list[str]:
    """The decimal marks under which every text is a number."""
    return [mark for mark in marks if all(map(_PATTERNS[mark].fullmatch, texts))]


def evident_mark(cells: Iterable[str], sep: str | None) -> str | None:
    """The decimal mark of a file, if its cells show one: 1,5 does, but 1,500 could be read both ways."""
    marked = [cell for cell in cells if "." in cell or "," in cell]

    def shows(mark: str, other: str) -> bool:
        return any(is_number(cell, mark) and not is_number(cell, other) for cell in marked)

    # Between commas, a quoted "1,2" may as well be a list of answers.
    points, commas = shows(".", ","), sep != "," and shows(",", ".")
    return None if points == commas else "." if points else ","
