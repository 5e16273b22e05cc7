"""Least squares on reduced rows, with R's rule for aliased columns.

Columns are taken in their order. One whose remaining norm has fallen under `tol` times its original norm is set aside.
So is one whose remainder is mere rounding error, which in R stays or goes by chance.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array
from ancova.numerics.triangles import triangle_of

PANEL = 48
WELL_APART = 1e-3  # a column with this share of its length to itself needs no closer look
ROUNDING = 1e-14  # of the lengths that cancel in a column's regression on earlier ones
ESSENTIALLY_PERFECT = 1e-10  # R's bound on the ratio of residual to fitted sums of squares
ESTIMABLE = 1e-10  # the share of a row's squared length that may lie in the null space


@dataclass(frozen=True, eq=False)
class NullSpace:
    """What a fit cannot estimate. The test runs on columns scaled to one length, so that units do not matter.

    `basis` has a row for each coefficient, and X @ basis is zero.
    """

    basis: Array
    scales: Array

    def is_estimable(self, functions: Array) -> Array:
        """For each row of weights on the coefficients, whether every solution gives it the same value."""
        outside = np.square(functions @ self.basis).sum(axis=-1)
        return self.is_negligible(outside, np.square(functions / self.scales).sum(axis=-1))

    @staticmethod
    def is_negligible(outside: Array, whole: Array) -> Array:
        return outside <= ESTIMABLE * whole


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """`factor`, `effects` and `solution` cover the `kept` columns alone. `reduced` is the triangle of all of [X, y]."""

    reduced: Array
    norms: Array
    kept: Array
    factor: Array
    effects: Array
    solution: Array
    rss: float

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def width(self) -> int:
        return len(self.norms) - 1

    def spread(self, values: Array, fill: float = 0.0) -> Array:
        """Rows for the kept columns, spread over all columns."""
        if self.rank == self.width:
            return values
        full = np.full((self.width, *values.shape[1:]), fill)
        full[self.kept] = values
        return full

    @cached_property
    def pivots(self) -> Array:
        """The length that each kept column has to itself."""
        return np.abs(self.factor.diagonal())

    @cached_property
    def squares(self) -> Array:
        """Summed over the kept columns of a term, what it adds to the terms before it."""
        return np.square(self.effects)

    @cached_property
    def variances(self) -> Array:
        """The diagonal of `kept_unscaled`."""
        return np.einsum("ij,ij->i", self.root, self.root)[self.kept]

    @cached_property
    def root(self) -> Array:
        """F, with a zero row for each aliased column, such that F @ F.T is the inverse of X'WX."""
        return self.spread(lapack.dtrtri(self.factor)[0] if self.rank else self.factor)

    @cached_property
    def unscaled(self) -> Array:
        """The inverse of X'WX, with zeros for aliased columns."""
        return self.root @ self.root.T

    @property
    def kept_unscaled(self) -> Array:
        """The same without the aliased columns."""
        return self.unscaled if self.rank == self.width else self.unscaled[np.ix_(self.kept, self.kept)]

    @property
    def log_determinant(self) -> float:
        """That of X'WX, without the aliased columns."""
        return float(2 * np.log(np.abs(self.factor.diagonal())).sum())

    @property
    def is_essentially_perfect(self) -> bool:
        """Where R warns that tests and comparisons are unreliable."""
        return bool(self.rss < ESSENTIALLY_PERFECT * self.squares.sum())

    @cached_property
    def null_space(self) -> NullSpace:
        norms = self.norms[:-1]
        scales = np.where(norms > 0, norms, norms[norms > 0].min(initial=1.0))
        aliased = np.delete(np.arange(self.width), self.kept)
        basis = np.zeros((self.width, len(aliased)))
        if len(aliased):
            basis[self.kept] = -solve(self.reduced[:, self.kept], self.reduced[:, aliased])
            basis[aliased, np.arange(len(aliased))] = 1
            basis = np.linalg.qr(basis * scales[:, None])[0] / scales[:, None]
        return NullSpace(basis, scales)


def solve(columns: Array, targets: Array) -> Array:
    """The coefficients of each target on columns of full rank."""
    rank = columns.shape[1]
    triangle = triangle_of(np.hstack([columns, targets]))
    return back_substitute(triangle[:rank, :rank], triangle[:rank, rank:])


def back_substitute(factor: Array, values: Array, transposed: bool = False) -> Array:
    if not values.size:
        return values
    # LAPACK's own solver wakes BLAS's threads however small the system is.
    return blas.dtrsm(1.0, factor, values.reshape(len(values), -1), trans_a=transposed).reshape(values.shape)


def least_squares(reduced: Array, tol: float = 1e-7) -> LeastSquares:
    """Regress the last column of a square triangle on the others."""
    norms = np.sqrt(np.einsum("ij,ij->j", reduced, reduced))
    if not math.isfinite(norms.dot(norms)):
        raise AncovaError("The data is too large to square in double precision (beyond about 1e150). Rescale it.")
    kept, triangle = (np.abs(reduced.diagonal()) > max(tol, WELL_APART) * norms)[:-1].nonzero()[0], reduced
    if len(kept) < len(reduced) - 1:
        floors = tol * norms[:-1]
        kept, triangle = without_aliased(reduced, floors)
        while len(noise := _mere_rounding(triangle[:-1, :-1], norms[kept], min(tol, ROUNDING))):
            floors[kept[noise[0]]] = np.inf
            kept, triangle = without_aliased(reduced, floors)
    factor, effects = triangle[:-1, :-1], triangle[:-1, -1]
    return LeastSquares(reduced, norms, kept, factor, effects, back_substitute(factor, effects), triangle[-1, -1] ** 2)


def on_columns(reduced: Array, columns: Array, tol: float = 1e-7) -> LeastSquares:
    """The same regression on some of the columns, in the order given."""
    return least_squares(triangle_of(reduced[:, [*columns, -1]]), tol)


def without_response(columns: Array, tol: float) -> LeastSquares:
    """The factor of some columns, and which of them are kept, where there is nothing to regress."""
    return least_squares(triangle_of(np.column_stack([columns, np.zeros(len(columns))])), tol)


def _mere_rounding(factor: Array, norms: Array, share: float) -> Array:
    """Columns such as `end - start` after two timestamps, whose rounding errors are large beside their difference."""
    pivots = np.abs(factor.diagonal())
    close = np.flatnonzero(pivots < WELL_APART * norms)
    slopes = back_substitute(factor, factor[:, close] * (np.arange(len(factor))[:, None] < close))
    return close[pivots[close] < share * np.linalg.norm(slopes * norms[:, None], axis=0)]


def without_aliased(reduced: Array, floors: Array) -> tuple[Array, Array]:
    """The columns that stay above their floors, and the triangle of those and the response.

    A column that goes leaves its row behind for later ones. So a panel of columns reaches only its own rows and those.
    """
    width, passes = len(floors), np.abs(reduced.diagonal()[:-1]) > floors
    if passes.all():
        return np.arange(width), reduced
    work = np.array(reduced, order="C")
    kept = list(range(np.argmin(passes)))
    for start in range(len(kept), width, PANEL):
        panel = np.arange(start, min(width, start + PANEL))
        rows = work[len(kept) : panel[-1] + 1]
        panel = panel[np.linalg.norm(rows[:, panel], axis=0) > floors[panel]]
        while len(panel):
            packed, tau = lapack.dgeqrf(rows[:, panel])[:2]
            fails = np.abs(packed.diagonal()) <= floors[panel]
            if not fails.any():
                rows[:, start:] = lapack.dormqr("R", "N", packed, tau, rows[:, start:].T, 2 * PANEL * width)[0].T
                kept += panel.tolist()
                break
            panel = np.delete(panel, np.argmax(fails))
    triangle = np.triu(work[: len(kept) + 1, [*kept, width]])
    triangle[-1, -1] = np.linalg.norm(work[len(kept) :, -1])
    return np.array(kept, dtype=np.intp), triangle
