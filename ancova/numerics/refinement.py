"""Iterative refinement of a least-squares solution, for the few fits whose conditioning calls for it.

Residuals and X'Wr are computed from the original rows at twice double precision. The triangle that is already at hand
turns them into a correction.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ancova.numerics import compensated
from ancova.numerics.compensated import Pair
from ancova.numerics.factored import Array, FactoredMatrix, runs_of
from ancova.numerics.least_squares import LeastSquares, back_substitute

# A small fit is refined as soon as it would lose three digits. A large one, where each step costs real time, at six.
SMALL_FIT = 100_000
TOLERATED_LOSS_SMALL = 1e3
TOLERATED_LOSS_LARGE = 1e6
MAX_STEPS = 6
SETTLED = 2.0**-50
RUN = 2**14


class Misfit(NamedTuple):
    """X'Wr and r'Wr for a trial solution."""

    gradient: Pair
    rss: float

    def merge(self, other: Misfit) -> Misfit:
        return Misfit(compensated.add(self.gradient, other.gradient), self.rss + other.rss)


def needs_refinement(fit: LeastSquares, n: int) -> bool:
    """Digits are lost where large parts cancel to small residuals, and where a column is nearly aliased."""
    if not fit.rank or not fit.norms[-1]:
        return False
    tolerated = TOLERATED_LOSS_SMALL if n * fit.rank <= SMALL_FIT else TOLERATED_LOSS_LARGE
    norms, pivots = fit.norms[fit.kept].tolist(), fit.pivots.tolist()
    parts = fit.norms.item(-1) + sum(map(abs, map(operator.mul, fit.solution.tolist(), norms)))
    closeness = max(map(operator.truediv, norms, pivots))
    return parts > tolerated * math.sqrt(fit.rss) or 10 * closeness > tolerated


def refine(fit: LeastSquares, misfit_of: Callable[[Array], Misfit]) -> LeastSquares:
    """`misfit_of` takes coefficients for all columns, and makes one pass over the rows."""
    solution, rss, previous = fit.solution, fit.rss, np.inf
    for _ in range(MAX_STEPS):
        misfit = misfit_of(fit.spread(solution))
        rotated = back_substitute(fit.factor, np.add(*misfit.gradient)[fit.kept], transposed=True)
        step = back_substitute(fit.factor, rotated)
        explained = float(rotated @ rotated)
        if not explained < previous:
            break
        solution, rss, previous = solution + step, max(0.0, misfit.rss - explained), explained
        if (np.abs(step) <= SETTLED * np.abs(solution)).all():
            break
    # Each effect comes from whichever way cancels less: the rotated response, or the factor times the solution.
    from_solution = np.abs(fit.factor) @ np.abs(solution) < fit.norms[-1]
    effects = np.where(from_solution, fit.factor @ solution, fit.effects)
    return replace(fit, solution=solution, effects=effects, rss=rss)


def precise_residuals(matrix: FactoredMatrix, response: Array, coefficients: Array) -> Pair:
    residuals = response, np.zeros(matrix.n)
    for group, cells in zip(matrix.groups, matrix.cells):
        for m, rows in group.by_numeric:
            negated = -coefficients[group.columns[rows], None]
            high, low = compensated.sum_rows(compensated.exact_product(group.table[rows], negated))
            part = (high, low) if cells is None else (high[cells], low[cells])
            residuals = compensated.add(residuals, compensated.multiply(part, matrix.numerics[m - 1]) if m else part)
    return compensated.exact_sum(*residuals)


def misfit(matrix: FactoredMatrix, response: Array, weights: Array | None, coefficients: Array) -> Misfit:
    total = Misfit((np.zeros(matrix.width), np.zeros(matrix.width)), 0.0)
    size = max(RUN, *(group.table.size for group in matrix.groups))
    for run in runs_of(matrix.n, size):
        part = matrix.take(run)
        residuals = precise_residuals(part, response[run], coefficients)
        weighted = residuals if weights is None else compensated.multiply(residuals, weights[run])
        total = total.merge(Misfit(_gradient(part, weighted), float((weighted[0] * residuals[0]).sum())))
    return total


def _gradient(matrix: FactoredMatrix, residuals: Pair) -> Pair:
    high, low = np.zeros(matrix.width), np.zeros(matrix.width)
    for group, cells in zip(matrix.groups, matrix.cells):
        for m, rows in group.by_numeric:
            products = compensated.multiply(residuals, matrix.numerics[m - 1]) if m else residuals
            sums = compensated.sum_cells(cells, products, group.cell_count)
            loaded = compensated.multiply((sums[0][:, None], sums[1][:, None]), group.table[rows].T)
            high[group.columns[rows]], low[group.columns[rows]] = compensated.sum_rows(loaded)
    return high, low
