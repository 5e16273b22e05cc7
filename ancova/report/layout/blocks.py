"""The few kinds of block that a report is made of, and their form as plain text and as Markdown."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ancova.core.settings import OPTIONS
from ancova.text.export import write_table
from ancova.text.markup import escape_markdown, markdown_paragraph
from ancova.text.strings import escape, pad

ROWS_ON_SCREEN, ROWS_ON_PAGE = 10, 200
UNBROKEN = re.compile(r"F\(\d+, [\d.]+\) = \S|\S [=<] \S|% CI|\[[^\s\]]+, ")
GLUE = "\0"

Column = tuple[str, Sequence[str]]
"""A header, and the cells below it."""


class Paragraph(NamedTuple):
    """`call` is code for the reader to run. A `mark` such as "ok" stands before the text."""

    text: str
    call: str = ""
    mark: str = ""


class TextTable(NamedTuple):
    """A table of finished text. `aligns` has "left" or "right" for each column."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    aligns: Sequence[str]

    @classmethod
    def of(cls, labels: Sequence[Column], numbers: Sequence[Column]) -> "TextTable":
        headers, cells = zip(*labels, *numbers)
        return cls(headers, list(zip(*cells)), ["left"] * len(labels) + ["right"] * len(numbers))


class Picture(NamedTuple):
    """`draw` takes an empty figure as `fig`. Only the page and the Word file show it."""

    title: str
    draw: Callable[..., Any]


class Section(NamedTuple):
    title: str
    blocks: Sequence[Paragraph | TextTable | Picture]

    @property
    def written(self) -> list[Paragraph | TextTable]:
        return [block for block in self.blocks if not isinstance(block, Picture)]


def notes_of(sentences: Sequence[str]) -> list[Paragraph]:
    return [Paragraph(" ".join(sentences))] if sentences else []


def text_lines(sections: Sequence[Section]) -> list[str]:
    lines: list[str] = []
    for section in sections:
        lines += ["", *_wrapped(section.title, "", "  ")]
        for block in section.written:
            lines += _cell_lines(block) if isinstance(block, TextTable) else _paragraph_lines(block)
    return lines[1:]


def _wrapped(text: str, first: str, later: str) -> list[str]:
    glued = UNBROKEN.sub(lambda match: match[0].replace(" ", GLUE), _visible(text))
    lines = textwrap.wrap(
        glued, OPTIONS.current.width, initial_indent=first, subsequent_indent=later,
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip
    return [line.replace(GLUE, " ") for line in lines]


def _visible(text: str) -> str:
    return text if text.isprintable() else "".join(c if c == "\\" else escape(c) for c in text)


def _paragraph_lines(paragraph: Paragraph) -> list[str]:
    first = f"  {paragraph.mark:<3}" if paragraph.mark else "  "
    indent = " " * len(first)
    return [*_wrapped(paragraph.text, first, indent), *([f"{indent}  {paragraph.call}"] if paragraph.call else [])]


def _cell_lines(cells: TextTable) -> Iterator[str]:
    columns = zip(cells.headers, *cells.rows)
    padded = [pad(list(map(_visible, column)), right=align == "right") for column, align in zip(columns, cells.aligns)]
    return (f"  {'  '.join(row)}".rstrip() for row in zip(*padded))


def markdown_of(sections: Sequence[Section]) -> str:
    parts = []
    for number, section in enumerate(sections):
        parts.append(f"{'##' if number else '#'} {escape_markdown(section.title)}")
        for block in section.written:
            if isinstance(block, TextTable):
                parts.append(write_table(*block, "markdown"))
                continue
            parts.append((f"**{block.mark}** " if block.mark else "") + markdown_paragraph(block.text))
            parts += [f"    {block.call}"] if block.call else []
    return "\n\n".join(parts) + "\n"
