"""From the rows of a linear mixed model to the optimum of its likelihood."""

import functools
import math
import operator

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.diagnostics.cluster_sums import cluster_sums
from ancova.fit.least_squares import ROUNDING, working_response
from ancova.models.mixed.identification import require_identified
from ancova.models.mixed.solver.cells import Cells, Columns
from ancova.models.mixed.solver.likelihood import Likelihood, Point
from ancova.models.mixed.solver.products import products_of
from ancova.models.mixed.solver.search import optimum
from ancova.models.mixed.solver.spreads import Spreads
from ancova.models.mixed.structure import RandomEffects
from ancova.numerics.factored import Array, times
from ancova.numerics.least_squares import LeastSquares
from ancova.numerics.links import EPSILON

MAX_SUMS = 10**8


def likelihood_of(rows: Rows, random: RandomEffects, solved: LeastSquares, n: int, is_restricted: bool) -> Likelihood:
    """One pass over the rows. `solved` is their least squares, which makes [X, y] orthonormal."""
    _require_estimable(random, solved, n)

    def summarize(frame: ModelFrame) -> tuple[object, ...]:
        codes, columns, response = random.codes(frame), random.columns(frame), working_response(frame)
        sums = [
            _sums(frame, response, columns[span], own, count)
            for span, own, count in zip(random.layout.factors, codes, random.counts)
        ]
        return Cells.of(codes, random.counts, columns, frame.weights), sum_of_log_weights(frame), *sums

    merge = merge_each(functools.partial(Cells.merge, counts=random.counts), *[operator.add] * (1 + len(random.counts)))
    cells, log_weights, *sums = rows.fold(summarize, merge)
    whitening = np.zeros((solved.width + 1, solved.rank + 1))
    whitening[:-1, :-1] = solved.root
    whitening[:, -1] = np.concatenate([-solved.spread(solved.solution), [1]]) / math.sqrt(solved.rss)
    sums = [(whitening.T @ own.reshape(len(own), -1)).reshape(-1, *own.shape[1:]) for own in sums]
    products = products_of(random.layout, cells, random.counts)
    return Likelihood(products, sums, n, is_restricted, solved.rss, solved.log_determinant, log_weights)


def sum_of_log_weights(frame: ModelFrame) -> float:
    return 0.0 if frame.weights is None else float(np.log(frame.weights[frame.weights > 0]).sum())


def _sums(frame: ModelFrame, response: Array, columns: Columns, codes: Array, count: int) -> Array:
    """For each column of [X, y], its weighted products with one factor's columns of Z, by level."""
    sums = np.empty((frame.matrix.width + 1, len(columns), count))
    for k, column in enumerate(columns):
        values = times(column, frame.weights)
        np.concatenate(list(cluster_sums(frame.matrix, values, codes, count)), out=sums[:-1, k].T)
        sums[-1, k] = np.bincount(codes, times(values, response), count)
    return sums


def _require_estimable(random: RandomEffects, solved: LeastSquares, n: int) -> None:
    for part in random.parts:
        grouping = random.groupings[part.factor]
        if (effects := len(part.columns) * grouping.count) >= n:
            raise AncovaError(
                f"The number of observations ({n}) is not above the number of random effects ({effects}) for the term "
                f"{part.term.label}, so their variance cannot be told from the residual variance. "
                + (f"Each level of {grouping.name} has one row: drop the term." if grouping.count >= n else "")
                + ("Drop a slope, or use mmrm() for a covariance of the visits." if grouping.count < n else "")
            )
    if solved.rss <= (ROUNDING * solved.norms[-1]) ** 2:
        raise AncovaError("The fixed effects fit the response exactly, so no variance is left to estimate.")
    effects = sum((span.stop - span.start) * count for span, count in zip(random.layout.factors, random.counts))
    if effects * solved.width > MAX_SUMS:
        raise AncovaError(
            f"The model has {effects:,} random effects and {solved.width:,} fixed ones, and the limit of their product "
            f"is {MAX_SUMS:,}. Make a fixed factor with many levels a random one."
        )


def estimate(likelihood: Likelihood, random: RandomEffects) -> Point:
    """The search begins where each column's effects vary as its levels' mean residuals would, were they of one size."""
    squares = np.concatenate([np.square(sums[-1]).sum(axis=1) * sums.shape[-1] for sums in likelihood.sums])
    deviations = np.sqrt(squares / likelihood.n) / likelihood.mean_weight
    start = likelihood.at(Spreads.of_root(random.layout, np.diag(deviations)))
    rounding = 100 * EPSILON / np.square(start.triangle.diagonal()).min()
    sizes = np.concatenate([[likelihood.df], start.second_traces.diagonal()])
    require_identified(start.expected_hessian, sizes, random, rounding)
    return optimum(start)
