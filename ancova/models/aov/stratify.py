"""Split a least-squares problem into the error strata of a repeated-measures or split-plot design.

Stratum j is what error term j spans beyond the terms before it; the last stratum is what none of them spans. Each is
reduced to a triangular factor with the cross-products of the data's projection on it. No projection matrix is formed:
the finest grouping is removed by subtracting group means, and whatever it leaves is orthogonalized in all subjects at
once, so the work is linear in the rows however many subjects there are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ancova.numerics.triangles import merge_triangles

BLOCK_ROWS = 2**13
DEPENDENT = 1e-7  # an error column adds nothing if this share of its length is all that the others leave


@dataclass(frozen=True)
class ErrorTerm:
    """One effect for each group of rows: a constant, or with `values` a slope on each of its columns."""

    groups: np.ndarray
    values: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "ErrorTerm":
        """The term on some rows, with its groups numbered afresh."""
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        return ErrorTerm(groups, None if self.values is None else self.values[rows])


@dataclass
class Stratum:
    """A triangular factor and the dimension of the space that it stands for."""

    triangle: np.ndarray
    df: int = 0

    def absorb(self, rows: np.ndarray, df: int) -> None:
        self.triangle = merge_triangles(self.triangle, rows)
        self.df += df


def split_into_strata(
    columns_at: Callable[[np.ndarray], np.ndarray], width: int, subjects: np.ndarray, terms: Sequence[ErrorTerm]
) -> list[Stratum]:
    """One stratum for each term, and one more for the rest.

    `columns_at(rows)` gives the `width` columns to project, at the given positions. No group of any term reaches across
    two `subjects`, which may be all alike.
    """
    keys = [term.groups if term.values is None else [term.groups, *term.values.T] for term in terms]
    keys_by_row = np.vstack([*keys, subjects])
    order = np.lexsort(keys_by_row)
    opens_unit = np.append(True, np.diff(keys_by_row[:, order]).any(axis=0))
    strata = [Stratum(np.zeros((width, width))) for _ in range(len(terms) + 1)]
    for block in _whole_subjects(subjects[order]):
        units, roots, firsts = _pool_units(columns_at, order[block], opens_unit[block], strata[-1])
        space = _Subjects(subjects[firsts], roots)
        unit_terms = [term.take(firsts) for term in terms]
        left, rank = units, 0
        for count, stratum in enumerate(strata[:-1], 1):
            now_left, now_rank = space.remove(unit_terms[:count], units)
            stratum.absorb(left - now_left, now_rank - rank)
            left, rank = now_left, now_rank
        strata[-1].absorb(left, len(units) - rank)
    return strata


def _whole_subjects(subjects: np.ndarray) -> Iterator[slice]:
    """Cut sorted rows into blocks, but never inside a subject."""
    start = 0
    while start < len(subjects):
        stop = int(np.searchsorted(subjects, subjects[min(start + BLOCK_ROWS, len(subjects)) - 1], side="right"))
        yield slice(start, stop)
        start = stop


def _pool_units(
    columns_at: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, opens_unit: np.ndarray, within: Stratum
) -> tuple[np.ndarray, ...]:
    """Replace each run of rows that no error term tells apart by its mean, and give `within` the deviations.

    Returns the means times the roots of their counts, those roots, and the first row of each run.
    """
    pooled = []
    for start in range(0, len(rows), BLOCK_ROWS):
        chunk = rows[start : start + BLOCK_ROWS]
        columns = columns_at(chunk)
        starts = np.flatnonzero(np.append(True, opens_unit[start + 1 : start + len(chunk)]))
        counts = np.diff(starts, append=len(chunk))
        if len(starts) < len(chunk):
            means = np.add.reduceat(columns, starts) / counts[:, None]
            within.absorb(columns - np.repeat(means, counts, axis=0), len(chunk) - len(starts))
            columns = means * np.sqrt(counts)[:, None]
        pooled.append((columns, np.sqrt(counts), chunk[starts]))
    return tuple(np.concatenate(parts) for parts in zip(*pooled))


class _Subjects:
    """Weighted rows, sorted by subject, from which error terms can be projected out."""

    def __init__(self, subjects: np.ndarray, roots: np.ndarray) -> None:
        _, self.starts, self.of_row = np.unique(subjects, return_index=True, return_inverse=True)
        self.roots = roots

    def remove(self, terms: Sequence[ErrorTerm], columns: np.ndarray) -> tuple[np.ndarray, int]:
        """What the terms leave of the columns, and the dimension that they span."""
        finest = max((term.groups for term in terms if term.values is None), key=np.max, default=None)
        others = [term for term in terms if term.values is not None or not is_coarser(term.groups, finest)]
        left = np.hstack([*map(self._columns_by_subject, others), columns])
        count = left.shape[1] - columns.shape[1]
        lengths = np.sqrt(np.add.reduceat(left[:, :count] ** 2, self.starts))
        rank = 0 if finest is None else self._sweep(left, finest)
        for k in range(count):
            length = np.sqrt(np.add.reduceat(left[:, k] ** 2, self.starts))
            is_new = length > DEPENDENT * lengths[:, k]
            direction = left[:, k, None] / np.where(is_new, length, np.inf)[self.of_row, None]
            left[:, k + 1 :] -= direction * np.add.reduceat(direction * left[:, k + 1 :], self.starts)[self.of_row]
            rank += int(is_new.sum())
        return left[:, count:], rank

    def _sweep(self, columns: np.ndarray, groups: np.ndarray) -> int:
        """Subtract the means of the groups, in place, and count the groups."""
        shares = self.roots / np.bincount(groups, self.roots**2)[groups]
        for column in columns.T:
            column -= shares * np.bincount(groups, self.roots * column)[groups]
        return int(groups.max()) + 1

    def _columns_by_subject(self, term: ErrorTerm) -> np.ndarray:
        """The term's columns. Subjects have no rows in common, so each reuses the same few columns for its groups."""
        numbers = np.unique(self.of_row * len(self.of_row) + term.groups, return_inverse=True)[1]
        numbers = numbers - np.minimum.reduceat(numbers, self.starts)[self.of_row]
        indicators = (numbers[:, None] == np.arange(numbers.max() + 1)) * self.roots[:, None]
        return indicators if term.values is None else np.hstack([indicators * x[:, None] for x in term.values.T])


def is_coarser(groups: np.ndarray, finer: np.ndarray | None) -> bool:
    """Whether each group is a union of the finer ones."""
    if finer is None:
        return False
    group_of_finer = np.empty(finer.max() + 1, dtype=groups.dtype)
    group_of_finer[finer] = groups
    return bool((group_of_finer[finer] == groups).all())
