"""Least squares on reduced rows, with R's rule for aliased columns.

Columns are taken in their order. One whose remaining norm has fallen under `tol` times its original norm is set aside.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array
from ancova.numerics.triangles import triangle_of

PANEL = 48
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
        return self.reduced.shape[1] - 1

    def spread(self, values: Array, fill: float = 0.0) -> Array:
        """Rows for the kept columns, spread over all columns."""
        if self.rank == self.width:
            return values
        full = np.full((self.width, *values.shape[1:]), fill)
        full[self.kept] = values
        return full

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
    def is_essentially_perfect(self) -> bool:
        """Where R warns that tests and comparisons are unreliable."""
        return bool(self.rss < ESSENTIALLY_PERFECT * (self.effects @ self.effects))

    @cached_property
    def null_space(self) -> NullSpace:
        norms = self.norms[:-1]
        scales = np.where(norms > 0, norms, norms[norms > 0].min(initial=1.0))
        aliased = np.setdiff1d(np.arange(self.width), self.kept)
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
    return lapack.dtrtrs(factor, values, trans=transposed)[0] if len(factor) else values


def least_squares(reduced: Array, tol: float = 1e-7) -> LeastSquares:
    """Regress the last column of a square triangle on the others."""
    width = reduced.shape[1] - 1
    norms = np.sqrt(np.einsum("ij,ij->j", reduced, reduced))
    passes = np.abs(reduced.diagonal()) > tol * norms
    if all(passes.tolist()[:-1]) and norms[-1] < np.inf:
        kept, triangle = np.arange(width), reduced
    elif not np.isfinite(norms).all():
        raise AncovaError("The data is too large to square in double precision (beyond about 1e150). Rescale it.")
    elif not reduced[:-1][~passes[:-1]].any():  # the reduction has already left the aliased columns out
        kept = np.flatnonzero(passes[:-1])
        triangle = reduced[np.ix_([*kept, width], [*kept, width])]
    else:
        kept = _independent_columns(reduced[:, :-1], tol * norms[:-1], int(np.argmin(passes)))
        triangle = triangle_of(reduced[:, [*kept, width]])
    factor, effects = triangle[:-1, :-1], triangle[:-1, -1]
    return LeastSquares(reduced, norms, kept, factor, effects, back_substitute(factor, effects), triangle[-1, -1] ** 2)


def on_columns(reduced: Array, columns: Array, tol: float = 1e-7) -> LeastSquares:
    """The same regression on some of the columns, in the order given."""
    return least_squares(triangle_of(reduced[:, [*columns, -1]]), tol)


def without_response(columns: Array, tol: float) -> LeastSquares:
    """The factor of some columns, and which of them are kept, where there is nothing to regress."""
    return least_squares(triangle_of(np.column_stack([columns, np.zeros(len(columns))])), tol)


def _independent_columns(triangle: Array, floors: Array, first_doubtful: int) -> Array:
    """Eliminate a panel of columns at a time, as far as the first one that falls under its floor."""
    kept = list(range(first_doubtful))
    waiting = np.arange(first_doubtful, triangle.shape[1])
    rest = triangle[first_doubtful:, first_doubtful:]
    while len(waiting) and len(rest):
        alive = np.sqrt(np.einsum("ij,ij->j", rest, rest)) > floors[waiting]
        waiting, rest = waiting[alive], np.asfortranarray(rest[:, alive])
        if not len(waiting):
            break
        packed, tau = lapack.dgeqrf(rest[:, :PANEL])[:2]
        passes = np.abs(packed.diagonal()) > floors[waiting[: len(tau)]]
        count = len(tau) if passes.all() else max(1, int(np.argmin(passes)))
        kept += waiting[:count].tolist()
        waiting, rest = waiting[count:], rest[:, count:]
        if len(waiting):
            rest = lapack.dormqr("L", "T", packed[:, :count], tau[:count], rest, PANEL * len(waiting))[0][count:]
    return np.array(kept, dtype=np.intp)
