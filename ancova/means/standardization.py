"""Standardized means: what the model predicts on average if every row were in one group, and then in another.

In a logistic regression they are risks whose differences mean the same whichever covariates are adjusted for.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.fit.protocol import MeansTraits
from ancova.fit.scores import SandwichFit
from ancova.means.basis import Basis, link_scale
from ancova.means.counterfactuals import World, cell_codes
from ancova.means.display import Display
from ancova.means.grid import check_entries
from ancova.means.grid_variables import crossed
from ancova.means.predictors import Predictor
from ancova.means.results import EmmGrid
from ancova.numerics.distributions import chisq_critical
from ancova.numerics.factored import Array, FactoredMatrix, sum_by
from ancova.numerics.least_squares import NullSpace, least_squares
from ancova.numerics.reduction import reduce_rows
from ancova.numerics.wald import root_of

RANDOMIZED, SANDWICH = "Ye et al., 2023", "sandwich"
BALANCE_ALPHA = 0.001  # so small that chance hardly ever costs a trial its prescribed variance


def standardized_means(
    fit: SandwichFit, frame: ModelFrame, factors: Mapping[str, Predictor], clusters: Array | None = None
) -> tuple[EmmGrid, str]:
    """A mean for each combination of `factors`, grouped by all but the first; and the name of their variance.

    `clusters` has a code for each row.

    The variance is that of Ye, Bannick, Yi and Shao (2023), which holds even if the model is wrong, but only for
    independent rows whose groups have like covariates, as in a trial. With clusters, an offset, or covariates that
    plainly predict the group, the sandwich of the estimating equations takes its place.
    """
    levels = {name: factor.levels for name, factor in factors.items()}
    count, cells = math.prod(map(len, levels.values())), cell_codes(frame, list(factors.values()))
    check_entries(frame.n, count)
    response, is_known, gradients = np.asarray(fit.response_of(frame)), [], []
    predictions = np.empty((count, frame.n))
    for cell, world in enumerate(World.each(fit, frame, factors, levels, link_scale(fit))):
        predictions[cell] = world.predictions
        gradients.append(world.gradient(1 / frame.n))
        # Without events, or with nothing else, a group's coefficient is infinite and its error comes out as zero.
        is_known.append(world.is_estimable(fit) and _varies(response[cells == cell]))
    covariance, variance = None, RANDOMIZED
    # In the last world, as in any, the groups are gone from the matrix and the covariates remain.
    if clusters is None and frame.offset is None and _may_be_randomized(world.matrix, cells, count):
        covariance = _randomized(response, cells, predictions, np.array(is_known))
    if covariance is None:
        covariance, variance = _sandwich(fit, frame, predictions, gradients, clusters), SANDWICH
    nothing = NullSpace(np.empty((count, 0)), np.ones(count))
    basis = Basis(fit, MeansTraits(has_z_tests=True), predictions.mean(axis=1), root_of(covariance), nothing)
    display = Display((True, False), by=tuple(factors)[1:], df=None if clusters is None else int(clusters.max()))
    grid = EmmGrid(
        crossed(levels), np.eye(count), np.where(is_known, 0.0, np.nan), np.bincount(cells, minlength=count), basis,
        estimate_name="emmean", display=display, notes=(f"Standardized over {frame.n:,} rows. Variance: {variance}",),
    )  # fmt: skip
    return grid, variance


def _varies(values: Array) -> bool:
    return len(values) > 1 and values.min() < values.max()


def _may_be_randomized(covariates: FactoredMatrix, cells: Array, count: int) -> bool:
    """Whether Pillai's trace finds the covariates, which include a constant, to have like means in all cells."""
    sizes = np.bincount(cells, minlength=count)
    if sizes.min() < 2:
        return False
    regression = least_squares(reduce_rows(covariates, np.zeros(len(cells))))
    sums = np.array([covariates.transposed_dot((cells == cell) * 1.0) for cell in range(count)])
    trace = np.sum(np.square(sums @ regression.root) / sizes[:, None]) - 1
    df = (regression.rank - 1) * (count - 1)
    return not df or bool((len(cells) - 1) * trace < chisq_critical(BALANCE_ALPHA, df))


def _randomized(response: Array, cells: Array, predictions: Array, is_known: Array) -> Array | None:
    """None where the formula fails: a link that is not canonical biases the means, or too few rows give no variance."""
    members = [cells == cell for cell in range(len(predictions))]
    residuals = [(response - own)[rows] for rows, own in zip(members, predictions)]
    if any(abs(own.mean()) > 1e-5 * np.abs(response).mean() for own in itertools.compress(residuals, is_known)):
        return None
    with_outcome = np.array([np.cov(response[rows], predictions[:, rows])[0, 1:] for rows in members])
    unexplained = np.diag([np.var(own, ddof=1) / len(own) for own in residuals])
    covariance = unexplained + (with_outcome + with_outcome.T - np.cov(predictions)) / len(response)
    is_positive = (np.linalg.eigvalsh(covariance[np.ix_(is_known, is_known)]) > 0).all()
    return covariance * np.outer(is_known, is_known) if is_positive else None


def _sandwich(
    fit: SandwichFit, frame: ModelFrame, predictions: Array, gradients: Sequence[Array], clusters: Array | None
) -> Array:
    """A row moves a mean as one of the rows averaged over, and through the coefficients."""
    scores = fit.scores_of(frame)
    influences = [
        (own - own.mean()) / frame.n + scores.multipliers * scores.matrix.dot(fit.bread @ gradient)
        for own, gradient in zip(predictions, gradients)
    ]
    if clusters is not None:
        influences = [sum_by(clusters, row, clusters.max() + 1) for row in influences]
    sums = np.array(influences)
    return sums @ sums.T * sums.shape[1] / (sums.shape[1] - 1)
