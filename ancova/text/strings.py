"""Strings as a terminal shows them: their width, padding, escapes and wrapping."""

import unicodedata
from collections.abc import Sequence

_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v", "\\": "\\"}


def display_width(text: str) -> int:
    """Columns taken on screen: two for a wide character, none for a combining one."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def widest(texts: Sequence[str]) -> int:
    """The largest display width."""
    return max(map(len if "".join(texts).isascii() else display_width, texts), default=0)


def pad(texts: Sequence[str], width: int = 0, *, right: bool = False) -> list[str]:
    """Pad to a common width of at least `width`, as R's format() does to strings. `right` aligns them right."""
    justify = str.rjust if right else str.ljust
    if (joined := "".join(texts)).isascii():
        width = max(width, max(map(len, texts), default=0))
        return list(texts) if len(joined) == width * len(texts) else [justify(text, width) for text in texts]
    width = max(width, widest(texts))
    return [justify(text, width + len(text) - display_width(text)) for text in texts]


def escape(text: str, *, quote: bool = False) -> str:
    """Spell out backslashes and control characters as R's print() does, in double quotes if asked."""
    if "\\" in text or not text.isprintable():
        text = "".join(map(_escape_character, text))
    return '"' + text.replace('"', '\\"') + '"' if quote else text


def escape_all(texts: Sequence[str]) -> Sequence[str]:
    """Escape labels, which seldom need it."""
    joined = "".join(texts)
    return texts if joined.isprintable() and "\\" not in joined else [escape(text) for text in texts]


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return "\\" + _ESCAPES[character]
    if unicodedata.category(character) not in ("Cc", "Cs", "Zl", "Zp"):
        return character
    return f"\\{ord(character):03o}" if character.isascii() else f"\\u{ord(character):04x}"


def strwrap(text: str, width: float, *, indent: int = 0, exdent: int = 0, prefix: str = "") -> list[str]:
    """Wrap one paragraph into lines shorter than `width`. As in R, two spaces survive only after a sentence."""
    lines: list[str] = []
    width -= display_width(prefix.strip("\t"))  # to R, a tab has no width
    line, gap, margin = "", "", indent
    for word in text.replace("\n", " ").replace("\t", " ").split(" "):
        if not word:
            gap = "  " if line.rstrip(")\"'").endswith((".", "?", "!")) else gap
            continue
        if line and margin + display_width(line + gap + word) + 1 > width:
            lines.append(prefix + " " * margin + line)
            line, gap, margin = "", "", exdent
        line, gap = line + gap + word, " "
    return [*lines, prefix + " " * margin + line]
