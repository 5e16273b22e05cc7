"""Numbers as people write them, with either decimal mark and with grouped thousands."""

import re
from collections.abc import Iterable

MARKS = (".", ",")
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


def is_number(text: str, marks: Iterable[str] = MARKS) -> bool:
    return any(_PATTERNS[mark].fullmatch(text) for mark in marks)


def resembles_number(text: str) -> bool:
    """Whether a number is left without the currency, percent sign, brackets or trailing minus."""
    return is_number(text.strip("$€£¥%()- "))


def is_zero_padded(text: str) -> bool:
    return text.startswith("0") and bool(_ZERO_PADDED.fullmatch(text))


def parse_number(text: str, mark: str) -> int | float:
    plain = text.translate(_TO_PYTHON[mark])
    fits_int64 = len(plain) <= 18 and plain.lstrip("+-").isdigit()
    return int(plain) if fits_int64 else float(plain)


def fitting_marks(texts: list[str], marks: Iterable[str] = MARKS) -> list[str]:
    """The decimal marks under which every text is a number."""
    return [mark for mark in marks if all(map(_PATTERNS[mark].fullmatch, texts))]


def evident_mark(cells: Iterable[str], sep: str | None) -> str | None:
    """The decimal mark of a file, if its cells show one: 1,5 does, but 1,500 could be read both ways."""
    readings = [fitting_marks([cell]) for cell in set(cells) if "." in cell or "," in cell]
    shown = {marks[0] for marks in readings if len(marks) == 1}
    if sep == ",":
        shown.discard(",")  # a quoted "1,2" may as well be a list of answers
    return shown.pop() if len(shown) == 1 else None
