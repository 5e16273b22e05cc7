"""Counts and means over the combinations of some variables' values."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor, Matrix, as_numeric, number_label
from ancova.formula.formula import Term
from ancova.models.aov.mean_tables_printing import TermTable
from ancova.numerics.factored import Array

MAX_CELLS = 1_000_000


def level_counts(rows: Rows, factor: str) -> Array:
    """The number of rows at each level."""
    size = len(rows.design.levels_of(factor))
    return rows.fold(lambda frame: np.bincount(_codes(frame.variables[factor], None), minlength=size), np.add)


def cell_means(rows: Rows, coefficients: Mapping[Term, Array]) -> dict[Term, TermTable]:
    """For each term, the mean of X @ its coefficients in each of its cells, all in one pass over the data.

    A numeric variable has a cell for each of its values.
    """
    shapes, labels = rows.design.shapes, {label for term in coefficients for label in term}
    values = {label: _distinct(rows, label) for label in labels if shapes[label].levels is None}
    sizes = {term: [len(shapes[label].levels or values[label]) for label in term] for term in coefficients}
    for term, size in sizes.items():
        if math.prod(size) > MAX_CELLS:
            raise AncovaError(f"The table for {':'.join(term)} would have over {MAX_CELLS:,} cells. Leave it out.")

    def sums(frame: ModelFrame) -> list[Array]:
        tables = []
        for term, beta in coefficients.items():
            cells = np.ravel_multi_index([_codes(frame.variables[v], values.get(v)) for v in term], sizes[term])
            size = math.prod(sizes[term])
            totals, counts = np.bincount(cells, frame.matrix.dot(beta), size), np.bincount(cells, minlength=size)
            tables.append(np.array([totals, counts]).reshape(2, *sizes[term]))
        return tables

    levels = {label: shapes[label].levels or [number_label(value) for value in values[label]] for label in labels}
    with np.errstate(invalid="ignore"):
        return {
            term: TermTable({label: levels[label] for label in term}, totals / counts, counts.astype(int))
            for term, (totals, counts) in zip(sizes, rows.fold(sums, lambda a, b: list(map(np.add, a, b))))
        }


def _distinct(rows: Rows, label: str) -> Array:
    def distinct(frame: ModelFrame) -> Array:
        value = frame.variables[label]
        if isinstance(value, Matrix) and len(value.names) > 1:
            raise AncovaError(f"{label} has several columns, and so no table. Name the other terms in cterms.")
        return np.unique(as_numeric(value))

    return rows.fold(distinct, np.union1d)


def _codes(variable: Any, values: Array | None) -> Array:
    return variable.codes if isinstance(variable, Factor) else np.searchsorted(np.asarray(values), as_numeric(variable))
