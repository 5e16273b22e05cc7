"""Rows laid out as one small matrix for each subject, so that a step is a few array operations over all subjects.

A visit that was missed is a row of zeros. Subjects who attended the same visits have the same pattern, and share one
covariance matrix and its inverse.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ancova.models.mmrm.schedule import Schedule, distinct_rows
from ancova.models.mmrm.structures import Covariance, Structure
from ancova.numerics.factored import Array

FEW_SUBJECTS = 32
NOTHING_LOST = 1e-12


@dataclass(frozen=True, eq=False)
class Block:
    """Subjects of one group, in order of `patterns`. `values` is subjects x slots x columns.

    For each pattern, `visits` has the visit in each slot (-1 if it is empty), and `counts` how many subjects it stands
    for. `exponents` are the structure's, for each pattern or else once for all. `rows` says where `values` came from.
    """

    structure: Structure
    group: int
    rows: Array
    values: Array
    patterns: Array
    visits: Array
    counts: Array
    exponents: Array

    def covariance(self, parameters: Array) -> Covariance:
        """`parameters` has a row for each group."""
        return self.structure.covariance(parameters[self.group], self.exponents)

    @property
    def pairs(self) -> Array:
        """For each pattern, whether both slots of a pair are filled."""
        is_filled = self.visits >= 0
        return is_filled[:, :, None] & is_filled[:, None, :]

    def for_each_pattern(self, matrices: Array) -> Array:
        """Repeat a matrix that serves all patterns."""
        return np.broadcast_to(matrices, (*matrices.shape[:-3], len(self.visits), *matrices.shape[-2:]))

    def whiteners(self, matrices: Array) -> tuple[Array, float]:
        """Each pattern's inverse Cholesky factor, and the log determinant of all subjects' covariance.

        Raises LinAlgError where a covariance is not positive definite.
        """
        pairs = self.pairs
        roots = np.linalg.cholesky(np.where(pairs, matrices, np.eye(pairs.shape[1])))
        return np.linalg.inv(roots) * pairs, 2 * float(self.counts @ np.log(np.einsum("kii->ki", roots)).sum(axis=1))

    def whitened(self, parameters: Array) -> Array:
        """`values`, with each subject's errors made independent."""
        return self.whiteners(self.covariance(parameters).matrices)[0][self.patterns] @ self.values

    def outer_sums(self, values: Array) -> Array:
        """For each pattern, the sum of its subjects' slots x slots cross-products."""
        starts = np.searchsorted(self.patterns, np.arange(len(self.counts)))
        return np.add.reduceat(values @ values.transpose(0, 2, 1), starts)

    def condensed(self) -> Block:
        """Replace the subjects of each common pattern by a few made-up ones with the same cross-products."""
        parts, least = np.split(self.values, np.cumsum(self.counts)[:-1]), max(FEW_SUBJECTS, self.values.shape[1] * 4)
        parts = [_fewer_subjects(part) if len(part) > least else part for part in parts]
        patterns = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return replace(self, values=np.concatenate(parts), patterns=patterns)


def _fewer_subjects(values: Array) -> Array:
    """The coordinates in a basis of all slots' columns. It is small, as each visit's columns repeat the covariates."""
    by_slot, sizes = values.swapaxes(0, 1), np.sqrt(np.einsum("nsj,nsj->j", values, values))
    basis = np.full((1, len(values)), len(values) ** -0.5)
    for columns in by_slot / np.where(sizes > 0, sizes, 1):
        left = columns - basis.T @ (basis @ columns)
        while len(basis) < len(values) and (squares := np.einsum("nj,nj->j", left, left)).max() > NOTHING_LOST**2:
            longest = left[:, squares.argmax()]
            new = longest - basis @ longest @ basis  # again, since a short column has lost digits
            basis = np.vstack([basis, new / np.linalg.norm(new)])
            left -= np.outer(basis[-1], basis[-1] @ left)
    return (basis @ by_slot).swapaxes(0, 1)


def blocks_of(schedule: Schedule, values: Array, places: Array) -> list[Block]:
    """Lay out `values`, which has a row for each of the schedule's. `places` are its visits, in any unit."""
    structure, order = schedule.term.structure, schedule.in_order()
    subjects, slots, keys = schedule.subjects[order], schedule.visits[order], schedule.groups[order]
    if structure.is_by_distance:
        # Only the visits attended need slots. Subjects with far more than the others get a block of their own.
        sizes = np.bincount(subjects)
        slots = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[subjects]
        keys = keys + len(schedule.group_names) * np.ceil(np.log2(np.maximum(sizes, 4))).astype(np.intp)[subjects]
    blocks = []
    for key in np.unique(keys):
        own = keys == key
        members = np.cumsum(np.diff(subjects[own], prepend=-1) > 0) - 1
        rows = np.full((members[-1] + 1, slots[own].max() + 1 if structure.is_by_distance else len(places)), -1)
        rows[members, slots[own]] = order[own]
        blocks.append(_block(schedule, rows, values, places))
    return blocks


def _block(schedule: Schedule, rows: Array, values: Array, places: Array) -> Block:
    structure, visits = schedule.term.structure, np.where(rows >= 0, schedule.visits[rows], -1)
    firsts, patterns = distinct_rows(visits)
    order = np.argsort(patterns, kind="stable")
    rows, visits = rows[order], visits[firsts]
    laid_out = values[rows]
    laid_out[rows < 0] = 0
    exponents = structure.exponents(distances(places[visits] if structure.is_by_distance else places[None]))
    group = int(schedule.groups[rows[0].max()])
    return Block(structure, group, rows, laid_out, patterns[order], visits, np.bincount(patterns), exponents)


def distances(places: Array) -> Array:
    """The distances within each of a stack of sets of points."""
    return np.linalg.norm(places[:, :, None] - places[:, None, :], axis=-1)


def by_row(blocks: list[Block], parts: list[Array]) -> Array:
    """Undo the layout: `parts` has an array by subject and slot for each block."""
    rows = np.concatenate([block.rows[block.rows >= 0] for block in blocks])
    values = np.concatenate([part[block.rows >= 0] for block, part in zip(blocks, parts)])
    return values[np.argsort(rows)]
