"""Numbers as people write them, with either decimal mark and with grouped thousands."""

import re
from collections.abc import Iterable

OTHER_MARK = {".": ",", ",": "."}
MAX_EXACT_INTEGER = 2**53
MAX_SHARE_OF_TYPOS = 0.1  # a word that is not rare may be a group, as in 0, 10, 20, control
# Among labels, any of these could name a real group, so they are missing only among numbers, dates and booleans.
MISSING_NUMBER = frozenset({"na", "n/a", "#n/a", "nan", "null", "#null!", "."})
_SPACERS = " '’"  # these group thousands under either mark


def _pattern(mark: str, group_separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group_separator}{_SPACERS}]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)


_PATTERNS = {mark: _pattern(mark, other) for mark, other in OTHER_MARK.items()}
_TO_PYTHON = {mark: str.maketrans("−" + mark, "-.", other + _SPACERS) for mark, other in OTHER_MARK.items()}
_EITHER = re.compile("|".join(pattern.pattern for pattern in _PATTERNS.values()), re.IGNORECASE)
AMOUNT = re.compile(rf"[-$€£¥%( ]*(?:{_EITHER.pattern})[-$€£¥%) ]*", re.IGNORECASE)


def is_number(text: str, mark: str | None = None) -> bool:
    return bool((_PATTERNS[mark] if mark else _EITHER).fullmatch(text))


def kind_of(cell: str) -> str:
    return "number" if is_number(cell) else "word" if cell and cell.lower() not in MISSING_NUMBER else "gap"


def is_zero_padded(text: str) -> bool:
    return text[:1] == "0" and text[1:].rstrip().isdigit()


def parse_number(text: str, mark: str) -> int | float:
    plain = text.translate(_TO_PYTHON[mark])
    return int(plain) if len(plain) <= 40 and plain.lstrip("+-").isdigit() else float(plain)


def evident_mark(cells: Iterable[str], sep: str | None) -> str | None:
    """The decimal mark of a file, if its cells show one: 1,5 does, but 1,500 could be read both ways."""
    marked = [cell for cell in cells if "." in cell or "," in cell]
    # Between commas, a quoted "1,2" may as well be a list of answers.
    rivals = {mark: other for mark, other in OTHER_MARK.items() if mark != sep}
    shown = [mark for mark in rivals if any(not is_number(cell, rivals[mark]) and is_number(cell) for cell in marked)]
    if len(shown) == 1:
        return shown[0]
    # Decimal commas are the reason for using semicolons.
    return "," if sep == ";" and any("," in cell and is_number(cell) for cell in marked) else None
