"""The cross-products of Z, in each *cell*: a combination of the factors' levels that occurs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.numerics.factored import Array, times

Columns = Sequence[Array | None]
"""Columns of Z before they are split by level. None stands for a column of ones."""


class Cells(NamedTuple):
    """`codes` has each factor's level in each cell, and `blocks` the cross-products of all factors' columns there."""

    codes: tuple[Array, ...]
    blocks: Array

    @classmethod
    def of(cls, codes: Sequence[Array], counts: Sequence[int], columns: Columns, weights: Array | None) -> Cells:
        """From rows. `counts` are the factors' numbers of levels."""
        cell_of_row, cell_codes = distinct_cells(codes, counts)
        return cls(cell_codes, blocks_by_cell(cell_of_row, len(cell_codes[0]), columns, weights))

    def merge(self, other: Cells, counts: Sequence[int]) -> Cells:
        cell_of, codes = distinct_cells([np.concatenate(pair) for pair in zip(self.codes, other.codes)], counts)
        return Cells(codes, sums_by(cell_of, np.concatenate([self.blocks, other.blocks], axis=-1), len(codes[0])))


def distinct_cells(codes: Sequence[Array], counts: Sequence[int]) -> tuple[Array, tuple[Array, ...]]:
    """Each row's cell, and each factor's level in each cell. With one factor, the cells are its levels."""
    cell_of_row = codes[0]
    cell_codes: tuple[Array, ...] = (np.arange(counts[0]),)
    for own, count in zip(codes[1:], counts[1:]):
        cell_of_row, pairs = pd.factorize(cell_of_row * count + own)
        earlier, latest = np.divmod(pairs, count)
        cell_codes = (*(levels[earlier] for levels in cell_codes), latest)
    return cell_of_row, cell_codes


def blocks_by_cell(cell_of_row: Array, count: int, columns: Columns, weights: Array | None) -> Array:
    blocks = np.empty((len(columns), len(columns), count))
    done: dict[tuple[int, int], Array] = {}  # several factors have the column of ones
    for (i, first), (j, second) in itertools.combinations_with_replacement(enumerate(columns), 2):
        key = id(first), id(second)
        if key not in done:
            done[key] = np.bincount(cell_of_row, times(times(first, second), weights), count)
        blocks[i, j] = blocks[j, i] = done[key]
    return blocks


def row_effects(codes: Sequence[Array], columns: Columns, effects: Sequence[Array]) -> Array:
    """Z b. Each factor's `effects` are by column and level."""
    taken = (by_level.take(own_codes) for own_codes, own in zip(codes, effects) for by_level in own)
    first, *others = (part if column is None else part * column for part, column in zip(taken, columns))
    return sum(others, first)


def sums_by(codes: Array, values: Array, count: int) -> Array:
    """Add up the last axis by level."""
    sums = np.empty((*values.shape[:-1], count))
    for total, row in zip(sums.reshape(-1, count), values.reshape(-1, len(codes))):
        total[:] = np.bincount(codes, row, count)
    return sums
