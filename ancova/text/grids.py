"""Cells that are already text, set out as R sets out vectors and matrices, and wrapped at the `width` option."""

from collections.abc import Sequence

from ancova.core.settings import OPTIONS
from ancova.text.strings import display_width, escape_all, pad, widest


def vector_lines(cells: Sequence[str], *, right: bool = True) -> list[str]:
    """A vector without names: each line starts with the position of its first cell."""
    cells = pad(cells, right=right)
    margin = len(str(len(cells))) + 2
    count = max(1, (OPTIONS.current.width - margin) // (widest(cells[:1]) + 1))
    return [
        " ".join([f"[{start + 1}]".rjust(margin), *cells[start : start + count]])
        for start in range(0, len(cells), count)
    ]


def named_vector_lines(names: Sequence[str], cells: Sequence[str], *, gap: int = 1) -> list[str]:
    """A vector with each name above its cell.

    >>> named_vector_lines(["a", "long"], ["1", "2"])
    ['   a long ', '   1    2 ']
    """
    padded = pad([*escape_all(names), *cells], right=True)
    names, cells = padded[: len(names)], padded[len(names) :]
    count = max(1, OPTIONS.current.width // (widest(padded[:1]) + gap))
    space = " " * gap
    return [
        space.join(row[start : start + count]) + space
        for start in range(0, len(cells), count)
        for row in (names, cells)
    ]


def matrix_lines(
    row_names: Sequence[str],
    column_names: Sequence[str],
    columns: Sequence[Sequence[str]],
    *,
    right: bool = True,
    gap: int = 1,
) -> list[str]:
    """A matrix, given column by column. Columns that do not fit go into further blocks under the same row names.

    A data frame is the same, with `right=True`; R's `row.names=FALSE` is a list of empty names.

    >>> matrix_lines(["x", "y"], ["n", "mean"], [["10", "5"], ["1.5", "2.0"]])
    ['   n mean', 'x 10  1.5', 'y  5  2.0']
    """
    labels = pad(["", *escape_all(row_names)], 0 if len(row_names) else len("[1,]"))
    room = OPTIONS.current.width - len(labels[0])
    blocks: list[list[list[str]]] = [[labels]]
    used = 0
    for name, column in zip(escape_all(column_names), columns):
        cells = pad([name, *escape_all(column)], right=right)
        width = display_width(cells[0]) + gap
        if used and used + width >= room:
            blocks.append([labels])
            used = 0
        blocks[-1].append(cells)
        used += width
    join = (" " * gap).join
    return [line for block in blocks for line in map(join, zip(*block))]
