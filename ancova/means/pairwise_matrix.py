"""All pairwise comparisons as a square: p-values on one side, differences on the other, and the means between."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError
from ancova.means.contrasts import ContrastRequest, by_group_of_pairs, contrasted, row_labels
from ancova.means.display import BIAS_SETTINGS
from ancova.means.grid import Grid
from ancova.means.options import EMM_OPTIONS
from ancova.means.printing import p_cells, telling_digits
from ancova.means.summaries import summarize
from ancova.means.table import EmmSummary
from ancova.text.grids import matrix_lines
from ancova.text.numbers import UNDEFINED, format_number, format_numbers
from ancova.text.result import Table


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseMatrix(Table):
    """`means` and `comparisons` hold the numbers. `squares` has the title, labels and cells of each group's matrix."""

    means: EmmSummary
    comparisons: EmmSummary
    squares: list[tuple[str, list[str], list[str], np.ndarray]]
    legend: list[str]

    def lines(self) -> list[str]:
        lines: list[str] = []
        for title, row_names, column_names, cells in self.squares:
            lines += [*(["", title] if title else []), *matrix_lines(row_names, column_names, cells.T.tolist())]
        return [*lines, "", *self.legend]

    def to_frame(self) -> pd.DataFrame:
        """The comparisons, one in each row."""
        return self.comparisons.to_frame()


def pairwise_matrix(
    grid: Grid, reverse: bool, shown: tuple[bool, bool, bool], flip: bool, digits: int | None, arguments: dict[str, Any]
) -> PairwiseMatrix:
    """`shown` says whether to show p-values, means and differences."""
    by, groups = grid.by, grid.groups(grid.by)
    if min(map(len, groups)) < 2 or not any(shown):
        raise AncovaError("pwpm() needs two or more estimates in each group, and one of pvals, means and diffs.")
    pairs = contrasted(grid, by, ContrastRequest("revpairwise" if reverse else "pairwise")).updated(arguments)
    bias = {name: arguments[name] for name in BIAS_SETTINGS if name in arguments}
    means = summarize(grid.updated({"infer": False, "type": pairs.display.type, **bias}))
    comparisons = summarize(pairs.updated({"infer": [False, True], "bias_adjust": False}))
    values, differences = (np.asarray(table.columns[str(table.estimate_name)]) for table in (means, comparisons))
    if digits is None and EMM_OPTIONS.current.opt_digits:
        digits = telling_digits(values, np.asarray(means.columns["SE"]))
    p = np.asarray(comparisons.columns["p.value"])
    texts = p_cells(np.where(np.isnan(p) & pairs.is_estimable, UNDEFINED, p).tolist(), 4)
    p_texts = np.array([text.replace("<0.", "<.") for text in texts], dtype=object)
    labels, squares = row_labels(grid, grid.other_than(by)), []
    for rows, tests in zip(groups, by_group_of_pairs(np.arange(len(pairs)), groups)):
        k = len(rows)
        earlier, later = np.tril_indices(k, -1)[::-1] if reverse else np.triu_indices(k, 1)
        cells = np.full((k, k), "", dtype=object)
        cells[earlier, later] = p_texts[tests] if shown[0] else ""
        cells[later, earlier] = format_numbers(differences[tests], digits) if shown[2] else ""
        np.fill_diagonal(cells, [f"[{cell}]" if shown[1] else "" for cell in format_numbers(values[rows], digits)])
        cells = cells.T if flip else cells
        names, is_filled = np.array(labels, dtype=object)[rows], cells != ""
        across, down = is_filled.any(axis=1), is_filled.any(axis=0)
        title = f"{', '.join(by)} = {row_labels(grid.take(rows[:1]), by)[0]}" if len(groups) > 1 else ""
        squares.append((title, names[across].tolist(), names[down].tolist(), cells[np.ix_(across, down)]))
    sides = ("Lower", "Upper") if flip else ("Upper", "Lower")
    legend = [
        f"{sides[0]} triangle: P values {_test_settings(pairs, comparisons)}",
        f"Diagonal: [Estimates] ({means.estimate_name}) "
        + ('  type = "response"' if pairs.display.type == "response" else ""),
        f"{sides[1]} triangle: Comparisons ({comparisons.estimate_name})   "
        + ("later vs. earlier" if reverse else "earlier vs. later"),
    ]
    heading = f"Row and column labels: {':'.join(grid.other_than(by))}"
    return PairwiseMatrix(means, comparisons, squares, [heading, *(line for line, flag in zip(legend, shown) if flag)])


def _test_settings(pairs: Grid, comparisons: EmmSummary) -> str:
    display, is_replaced = pairs.display, any("adjustment: sidak" in note for note in comparisons.notes)
    settings = [
        "null" in comparisons.columns and f"null = {format_number(comparisons['null'][0])}",
        display.side and f'side = "{"<" if display.side < 0 else ">"}"',
        display.delta and f"delta = {format_number(display.delta)}",
        comparisons.is_adjusted and f'adjust = "{"sidak" if is_replaced else display.adjust}"',
    ]
    return "".join(f"  {setting}" for setting in settings if setting)
