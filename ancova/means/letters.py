"""Compact letter displays: estimates that share a symbol were not shown to differ (Piepho, 2004)."""

import string
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError
from ancova.means.contrasts import ContrastRequest, by_group_of_pairs, contrasted
from ancova.means.grid import Grid
from ancova.means.grid_variables import text_variable
from ancova.means.summaries import summary_of
from ancova.means.table import EmmSummary
from ancova.text.numbers import format_number

SYMBOLS = "1234567890" + string.ascii_uppercase + string.ascii_lowercase
MAX_SETS = 2_000
CAUTION = (
    "NOTE: If two or more means share the same grouping symbol,\n"
    "      then we cannot show them to be different.\n"
    "      But we also did not show them to be the same."
)


def letter_sets(count: int, separated: Iterable[Sequence[int]]) -> list[list[int]]:
    """Sets of items such that two items share one unless they are separated, in the order in which they arise."""
    sets = [(1 << count) - 1]
    for first, second in separated:
        both = 1 << first | 1 << second
        whole = [members for members in sets if members & both != both]
        parts = [members & ~(1 << second) if members & both == both else members for members in sets]
        parts += [members & ~(1 << first) for members in sets if members & both == both]
        # No set lies within another, so a part can be absorbed only by a set that was not split.
        kept = set(whole)
        sets = [part for part in parts if part in kept or not any(part & other == part for other in whole)]
        if len(sets) > MAX_SETS:
            raise AncovaError(f"The display would need over {MAX_SETS:,} letters. Use pairs() or pwpm() instead.")
    return [[item for item in range(count) if members >> item & 1] for members in sets]


def letter_labels(count: int, sets: list[list[int]], symbols: Sequence[str], is_reversed: bool = False) -> list[str]:
    """Each set has a column of its own. Once the symbols run out, they come again behind a dot."""
    names = ["." * (i // len(symbols)) + symbols[i % len(symbols)] for i in range(len(sets))]
    columns = list(zip(names, sets[::-1] if is_reversed else sets))
    return ["".join(name if item in members else " " * len(name) for name, members in columns) for item in range(count)]


def letter_display(
    grid: Grid, sort: bool, alpha: float, letters: Any, is_reversed: bool, signif_sets: bool, arguments: dict[str, Any]
) -> tuple[EmmSummary, EmmSummary]:
    """The estimates with their letters, and the comparisons behind them."""
    symbols = list(dict.fromkeys("".join(map(str, as_items(letters)))))
    if not symbols:
        raise AncovaError('Letters needs some symbols, such as "abcdefgh".')
    by, groups = grid.by, grid.groups(grid.by)
    if sort:
        values = grid.estimates().values
        scale = grid.back_scale(grid.display.type)
        values = scale.linkinv(values) if scale else values
        groups = [rows[np.argsort(values[rows], kind="stable")] for rows in groups]
    grid = grid.take(np.concatenate(groups))
    # The order of a pair is the data's choice, so its test has two sides.
    tests = {name: value for name, value in arguments.items() if name not in ("infer", "side", "calc")}
    tests["bias_adjust"] = False
    comparisons = summary_of(contrasted(grid, by, ContrastRequest("revpairwise")), tests)
    joins_significant = signif_sets or bool(arguments.get("delta"))
    groups, labels = grid.groups(by), []
    for rows, p in zip(groups, by_group_of_pairs(comparisons.columns["p.value"], groups)):
        is_known = grid.is_estimable[rows]
        pairs = np.column_stack(np.tril_indices(len(rows), -1)[::-1])
        # Two means that cannot be estimated get no letters, though their difference may have a test.
        is_apart = (p >= alpha if joins_significant else p < alpha) & is_known[pairs].all(axis=1)
        apart, count = (np.cumsum(is_known) - 1)[pairs[is_apart]].tolist(), int(is_known.sum())
        texts = iter(letter_labels(count, sorted(letter_sets(count, apart)), symbols, is_reversed))
        labels += [" " + next(texts) if is_estimable else "" for is_estimable in is_known]
    rows = np.concatenate([rows[::-1] if sort and is_reversed else rows for rows in groups])
    means = summary_of(grid.take(rows), {name: value for name, value in arguments.items() if name != "delta"})
    if arguments.get("delta"):
        name, meaning = ".equiv.set", "Estimates sharing the same symbol test as equivalent"
    elif signif_sets:
        name, meaning = ".signif.set", "Estimates sharing the same symbol are significantly different"
    else:
        name, meaning = ".group", CAUTION
    level = f"significance level used: alpha = {format_number(alpha, 15)}"
    notes = tuple(dict.fromkeys((*means.notes, *comparisons.notes, level, meaning)))
    return replace(means, columns=means.columns | {name: text_variable(labels).take(rows)}, notes=notes), comparisons
