"""The likelihood of a cumulative link model, and its maximum.

A row at level k has the chance F(zeta[k] - eta) - F(zeta[k - 1] - eta). The rows are sorted by level, so what belongs
to one threshold is two runs of them. The search works on centred, orthonormal combinations of the columns, and so
loses no digits to columns that are badly scaled or nearly collinear.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError, listing, quietly
from ancova.models.ordinal.latent import METHODS, Tails, between
from ancova.numerics.ascent import Ascent, Step, drifting
from ancova.numerics.factored import Array, FactoredMatrix
from ancova.numerics.least_squares import LeastSquares, NullSpace, least_squares
from ancova.numerics.reduction import reduce_rows

FLATTEST = 1e-14  # the least curvature that a step assumes, as a share of the greatest


@dataclass(frozen=True, eq=False)
class SortedLevels:
    """The rows that have weight, by level, with `counts` at each. The first column of `matrix` is the constant."""

    matrix: FactoredMatrix
    names: tuple[str, ...]
    counts: Array
    weights: Array
    offset: Array
    method: str

    def on_columns(self, columns: Array) -> SortedLevels:
        """With these of the other columns alone, counted from 0."""
        names = tuple(self.names[column] for column in columns)
        return replace(self, matrix=self.matrix.select(np.append(0, columns + 1)), names=names)

    @cached_property
    def runs(self) -> list[slice]:
        return list(itertools.starmap(slice, itertools.pairwise([0, *np.cumsum(self.counts).tolist()])))

    @quietly
    def chances(self, predictor: Array, zeta: Array) -> Chances:
        tails, first, last = METHODS[self.method].tails, self.runs[0], self.runs[-1]
        upper = tails(np.repeat(zeta, self.counts[:-1]) - predictor[: last.start])
        lower = tails(np.repeat(zeta, self.counts[1:]) - predictor[first.stop :])
        middle = between(lower.at(slice(last.start - first.stop)), upper.at(slice(first.stop, None)))
        values = np.concatenate([upper.below[first], middle, lower.above[last.start - first.stop :]])
        return Chances(values, lower, upper, -2 * float(np.einsum("i,i->", np.log(values), self.weights)))

    def pulls(self, chances: Chances) -> tuple[Array, Array]:
        """The slopes of each row's log chance in its upper threshold and, negated, in its lower one."""
        return self.relative(chances, chances.upper.density, chances.lower.density)

    def relative(self, chances: Chances, upper: Array, lower: Array) -> tuple[Array, Array]:
        """Values at each row's thresholds, over its chance. They are zero at an infinite threshold."""
        both = np.zeros((2, self.matrix.n))
        both[0, : len(upper)], both[1, -len(lower) :] = upper, lower
        both /= chances.values
        return both[0], both[1]

    def by_level(self, values: Array) -> Array:
        return np.add.reduceat(values * self.weights, [run.start for run in self.runs])

    def score(self, up: Array, down: Array) -> tuple[Array, Array]:
        """The gradient of the log-likelihood in the matrix's coefficients, and in the thresholds."""
        return self.matrix.transposed_dot((down - up) * self.weights), self.by_level(up)[:-1] - self.by_level(down)[1:]


class Chances(NamedTuple):
    """Each row's chance. `lower` leaves out the rows at the first level, and `upper` those at the last."""

    values: Array
    lower: Tails
    upper: Tails
    deviance: float


class Estimates(NamedTuple):
    """The slopes, then the thresholds."""

    beta: Array
    kept: Array
    root: Array
    null_space: NullSpace
    deviance: float


class Search(Ascent):
    """A point holds the coefficients of the orthonormal columns, then the thresholds about the mean predictor."""

    def __init__(self, rows: SortedLevels) -> None:
        self.rows, self.total_weight = rows, float(rows.weights.sum())
        self.solved: LeastSquares = least_squares(reduce_rows(rows.matrix, np.zeros(rows.matrix.n), rows.weights))
        self.basis = self.solved.root[:, 1:] * np.sqrt(self.total_weight)
        self.size = self.basis.shape[1]
        self.parts = [rows.matrix.take(slice(a.start, b.stop)) for a, b in itertools.pairwise(rows.runs)]
        self.latest: tuple[Array, Chances] | None = None

    @quietly
    def estimates(self, start: Array | None = None) -> Estimates:
        point = self._first_point(start)
        if not np.isfinite(self.deviance(point)):
            raise AncovaError(
                "The starting values give some row no chance. Give start=: the coefficients, then rising thresholds."
            )
        point, drift = self.climb(point)
        if drift is None:
            deviance, _, information = self._derivatives(point)
            curvatures, axes = np.linalg.eigh(information)
            if curvatures[0] > 0:
                kept = np.append(self.solved.kept[1:] - 1, len(self.rows.names) + np.arange(len(point) - self.size))
                root = self._original(axes / np.sqrt(curvatures))
                return Estimates(self._original(point), kept, root, self._null_space(), deviance)
            drift = axes[:, 0]
        spreads = np.linalg.norm(self.solved.reduced[1:, 1:-1], axis=0)
        names = [self.rows.names[column] for column in drifting((self.basis @ drift[: self.size])[1:], spreads)]
        raise AncovaError(
            f"polr() did not converge, as the likelihood keeps rising along {listing(names or ['the thresholds'])}. "
            "This is separation: some rows' levels can be foretold without error, as where a whole group is at the "
            "lowest or the highest level. Merge that group with another, or drop the term."
        )

    def _first_point(self, start: Array | None) -> Array:
        rows, width = self.rows, len(self.rows.names)
        if start is None:
            shares = np.cumsum(rows.by_level(np.ones(1)))[:-1] / self.total_weight
            zeta = METHODS[rows.method].quantile(shares) + np.average(rows.offset, weights=rows.weights)
            return np.append(np.zeros(self.size), zeta)
        triangle = self.solved.reduced[:, :-1]
        slopes = (triangle @ self.basis).T @ (triangle[:, 1:] @ start[:width]) / self.total_weight
        return np.append(slopes, start[width:] - triangle[0, 1:] @ start[:width] / triangle[0, 0])

    def _original(self, points: Array) -> Array:
        """The slopes of the model's own columns and the thresholds, in which the constant is taken up."""
        coefficients = self.basis @ points[: self.size]
        return np.concatenate([coefficients[1:], points[self.size :] - coefficients[0]])

    def _null_space(self) -> NullSpace:
        basis, scales, count = self.solved.null_space.basis, self.solved.null_space.scales, len(self.parts)
        return NullSpace(np.vstack([basis[1:], *[-basis[:1]] * count]), np.append(scales[1:], [scales[0]] * count))

    def predictor(self, point: Array) -> Array:
        return self.rows.matrix.dot(self.basis @ point[: self.size]) + self.rows.offset

    def deviance(self, point: Array) -> float:
        return self._chances(point).deviance

    def _chances(self, point: Array) -> Chances:
        """A trial point that is accepted is asked for again at once."""
        if self.latest is None or self.latest[0] is not point:
            self.latest = point, self.rows.chances(self.predictor(point), point[self.size :])
        return self.latest[1]

    def step(self, point: Array) -> Step:
        deviance, score, information = self._derivatives(point)
        _, change, is_indefinite = lapack.dposv(information, score)
        if is_indefinite:  # the Cauchy's likelihood is not concave
            curvatures, axes = np.linalg.eigh(information)
            change = axes @ (score @ axes / np.maximum(np.abs(curvatures), FLATTEST * curvatures[-1]))
        return Step(deviance, change, float(change @ score))

    def _derivatives(self, point: Array) -> tuple[float, Array, Array]:
        """The deviance, the score and the observed information."""
        rows, size = self.rows, self.size
        chances = self._chances(point)
        up, down = rows.pulls(chances)
        bend_up, bend_down = rows.relative(chances, chances.upper.bend, chances.lower.bend)
        # Each row's information on its upper threshold, on its lower one, and between them.
        upper, lower, mixed = up * up - bend_up, down * down + bend_down, -up * down
        with_upper, with_lower = (upper + mixed) * rows.weights, (lower + mixed) * rows.weights
        beside = [
            part.transposed_dot(np.concatenate([with_upper[below], with_lower[above]]))
            for part, (below, above) in zip(self.parts, itertools.pairwise(rows.runs))
        ]
        information, neighbours = np.empty((len(point), len(point))), rows.by_level(mixed)[1:-1]
        information[:size, :size] = self._cross_products(with_upper + with_lower)
        information[size:, :size] = -np.array(beside) @ self.basis
        information[:size, size:] = information[size:, :size].T
        own = rows.by_level(upper)[:-1] + rows.by_level(lower)[1:]
        information[size:, size:] = np.diag(own) + np.diag(neighbours, 1) + np.diag(neighbours, -1)
        of_columns, of_thresholds = rows.score(up, down)
        return chances.deviance, np.append(of_columns @ self.basis, of_thresholds), information

    def _cross_products(self, weights: Array) -> Array:
        """Of the orthonormal columns, under weights of either sign."""
        matrix, total = self.rows.matrix, np.zeros((self.size, self.size))
        for sign in (1, -1):
            if (part := np.maximum(sign * weights, 0)).any():
                factor = reduce_rows(matrix, np.zeros(matrix.n), part)[:, :-1] @ self.basis
                total += sign * factor.T @ factor
        return total
