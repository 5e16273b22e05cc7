"""R's text for tables of means or effects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.text.grids import matrix_lines, named_vector_lines
from ancova.text.numbers import format_numbers
from ancova.text.result import Table
from ancova.text.rounding import zapsmall
from ancova.text.strings import display_width, pad, widest

TABLE_DIGITS = 4
SE_TITLES = {"means": "Standard errors for differences of means", "effects": "Standard errors of effects"}


@dataclass(frozen=True)
class TermTable:
    """A value and a count of observations for each combination of a term's levels, with one axis for each factor."""

    levels: Mapping[str, Sequence[str]]
    values: np.ndarray
    counts: np.ndarray

    def labelled(self, cells: np.ndarray) -> pd.Series | pd.DataFrame:
        """One factor gives a Series. With more, the last runs across the columns of a DataFrame."""
        *rows, last = (pd.Index(levels, name=name) for name, levels in self.levels.items())
        if not rows:
            return pd.Series(cells, index=last, copy=True)
        index = rows[0] if len(rows) == 1 else pd.MultiIndex.from_product(rows)
        return pd.DataFrame(cells.reshape(len(index), -1), index=index, columns=last, copy=True)


@dataclass(frozen=True, repr=False, eq=False)
class ModelTables(Table):
    """Tables of means or of effects. As in R, `tables`, `n` and `se` hold the numbers, by term."""

    type: str
    terms: Mapping[str, TermTable]
    balanced: bool
    grand_mean: float | None = None
    se: Mapping[str, float] | None = None

    @property
    def tables(self) -> dict[str, Any]:
        """A Series or DataFrame for each term, after the grand mean."""
        grand = {} if self.grand_mean is None else {"Grand mean": self.grand_mean}
        return grand | {term: table.labelled(table.values) for term, table in self.terms.items()}

    @property
    def n(self) -> pd.Series | dict[str, Any]:
        """The observations behind each value: one number for each term, or in an unbalanced design a table."""
        if self.balanced:
            return pd.Series({term: table.counts.flat[0] for term, table in self.terms.items()})
        return {term: table.labelled(table.counts) for term, table in self.terms.items()}

    def to_frame(self) -> pd.DataFrame:
        """One row for each cell of each table."""
        rows = [
            (term, ":".join(levels[i] for levels, i in zip(table.levels.values(), cell)), value, table.counts[cell])
            for term, table in self.terms.items()
            for cell, value in np.ndenumerate(table.values)
        ]
        return pd.DataFrame(rows, columns=["term", "level", self.type.removesuffix("s"), "rep"])

    def lines(self) -> list[str]:
        lines = [f"Tables of {self.type}"]
        if self.grand_mean is not None:
            lines += ["Grand mean", *named_vector_lines([""], format_numbers([self.grand_mean]))]
        for term, table in self.terms.items():
            lines += ["", f" {term} ", *(_plain_lines(table) if self.balanced else _counted_lines(table))]
        if self.se is not None:
            errors = format_numbers(self.se.values(), TABLE_DIGITS)
            cells = [[error, str(self.terms[term].counts.flat[0])] for term, error in zip(self.se, errors)]
            lines += ["", SE_TITLES[self.type], *matrix_lines(["", "replic."], list(self.se), cells)]
        return lines


def _plain_lines(table: TermTable) -> list[str]:
    cells = _cells(table.values)
    (name, levels), *others = table.levels.items()
    return _array_lines(table.levels, cells) if others else [name, *named_vector_lines(levels, cells.tolist())]


def _counted_lines(table: TermTable) -> list[str]:
    """Under each row of values, a row of their counts."""
    (name, levels), *others = table.levels.items()
    if not others:
        columns = [format_numbers(pair, TABLE_DIGITS) for pair in zip(table.values, table.counts)]
        return matrix_lines(["", "rep"], levels, columns)
    both = np.stack([table.values, table.counts], axis=1).reshape(-1, *table.values.shape[1:])
    return _array_lines({name: [label for level in levels for label in (level, "rep")], **dict(others)}, _cells(both))


def _cells(values: np.ndarray) -> np.ndarray:
    texts = format_numbers(zapsmall(values.ravel().tolist(), TABLE_DIGITS))
    return np.where(np.isnan(values), "", np.reshape(texts, values.shape))


def _array_lines(levels: Mapping[str, Sequence[str]], cells: np.ndarray) -> list[str]:
    """R's print of an array of text with named axes: one matrix for each combination of the axes after the second."""
    (row_title, rows), (column_title, columns), *layers = levels.items()
    margin = " " * max(2, display_width(row_title) - widest(rows))
    labels = [margin + row for row in rows]
    corner = pad([row_title], widest(labels))[0]
    lines = []
    for layer in np.ndindex(cells.shape[:1:-1]):
        if layers:
            lines += [", , " + ", ".join(f"{name} = {each[i]}" for (name, each), i in zip(layers, layer[::-1])), ""]
        matrix = matrix_lines(labels, columns, cells.T[layer].tolist(), right=False)
        for start in range(0, len(matrix), len(rows) + 1):
            header, *body = matrix[start : start + len(rows) + 1]
            lines += [" " * widest(labels) + column_title, corner + header[widest(labels) :], *body]
        lines += [""] if layers else []
    return lines
