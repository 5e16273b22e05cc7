"""Least squares beside a large factor. Estimates, their errors and sums of squares need no triangle of all columns."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ancova.numerics.by_level import LevelRows
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, back_substitute, least_squares, solve, without_aliased
from ancova.numerics.sweeping import NOTHING_LEFT
from ancova.numerics.triangles import triangle_of, with_rows


class _Blocks(NamedTuple):
    """The kept columns' triangle, with the levels first. In the model, `earlier` other columns come before them."""

    roots: Array
    means: Array
    factor: Array
    earlier: int


class LevelSquares(LeastSquares):
    """For the default `tol`. Near it the order of columns decides, so a fit with small `pivots` must be solved again.

    `reduced`, `factor` and `effects` are worked out when first asked for.
    """

    rows: LevelRows
    blocks: _Blocks

    def __init__(self, rows: LevelRows) -> None:
        (_, columns, cells), others = rows.factor, rows.others
        first, norms = columns[0], np.empty(len(columns) + len(others))
        norms[columns], norms[others] = rows.roots[cells], np.hypot(_lengths(rows.means.T), _lengths(rows.within.T))
        leading = np.vstack([part[:, np.r_[:first, -1]] for part in (rows.means, rows.within)])
        earlier = least_squares(triangle_of(leading))
        floors, beside = NOTHING_LEFT * norms[others[:-1]], rows.beside_levels()
        floors[np.delete(np.arange(first), earlier.kept)] = np.inf
        is_kept = rows.roots[cells] > 0
        kept, triangle = without_aliased(beside, floors)
        if len(lost := np.setdiff1d(earlier.kept, kept)):
            # These earlier columns are constant within levels. R keeps them, and sets aside the last levels instead.
            varying, means = kept[kept < first], rows.means[cells]
            between = means[:, lost] - means[:, varying] @ solve(beside[:, varying], beside[:, lost])
            spent = _last_independent(between / norms[lost])
            is_kept[spent], floors[earlier.kept] = False, -1
            kept, triangle = without_aliased(with_rows(beside, means[spent]), floors)
        means, roots, effects = rows.means[cells[is_kept]], rows.roots[cells[is_kept]], triangle[:-1, -1]
        solution, count = back_substitute(triangle[:-1, :-1], effects), np.count_nonzero(kept < first)
        # The factor's sum of squares is that of the change in the fitted values. A difference of RSS would lose digits.
        gain = np.append(
            means[:, -1] - means[:, earlier.kept] @ earlier.solution,
            effects[:count] - triangle[:count, :count] @ earlier.spread(earlier.solution)[kept[:count]],
        )
        vars(self).update(
            rows=rows,
            blocks=_Blocks(roots, means[:, kept], triangle[:-1, :-1], int(count)),
            norms=norms,
            kept=np.insert(others[kept], count, columns[is_kept]),
            solution=np.insert(solution, count, (means[:, -1] - means[:, kept] @ solution) / roots),
            rss=triangle[-1, -1] ** 2,
            pivots=np.insert(np.abs(triangle.diagonal()[:-1]), count, roots),
            squares=np.r_[earlier.squares, np.full(len(roots), gain @ gain) / len(roots), effects[count:] ** 2],
        )

    @cached_property
    def variances(self) -> Array:
        roots, means, factor, count = self.blocks
        root = lapack.dtrtri(factor)[0] if len(factor) else factor
        return np.insert(_lengths(root) ** 2, count, (1 + _lengths(means @ root) ** 2) / roots**2)

    @cached_property
    def reduced(self) -> Array:
        return self.rows.triangle()

    @cached_property
    def _triangle(self) -> Array:
        return without_aliased(self.reduced, self.spread(np.full(self.rank, -1.0), np.inf))[1]

    @property
    def factor(self) -> Array:
        return self._triangle[:-1, :-1]

    @property
    def effects(self) -> Array:
        return self._triangle[:-1, -1]


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _last_independent(rows: Array) -> list[int]:
    """Going up from the last row, those that the ones below do not span. The columns have about unit length."""
    basis = np.empty((rows.shape[1],) * 2)
    chosen: list[int] = []
    for number in reversed(range(len(rows))):
        known = basis[: len(chosen)]
        rest = rows[number] - (known @ rows[number]) @ known
        if np.linalg.norm(rest) > NOTHING_LEFT:
            rest -= (known @ rest) @ known
            basis[len(chosen)] = rest / np.linalg.norm(rest)
            chosen.append(number)
            if len(chosen) == len(basis):
                break
    return chosen
