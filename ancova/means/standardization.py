"""Standardized means: what the model predicts on average if every row were in one group, and then in another.

In a logistic regression they are risks whose differences mean the same whichever covariates are adjusted for.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.fit.protocol import MeansTraits
from ancova.fit.scores import SandwichFit
from ancova.means.basis import Basis, link_scale
from ancova.means.counterfactuals import World
from ancova.means.display import Display
from ancova.means.grid import check_entries
from ancova.means.grid_variables import crossed
from ancova.means.predictors import Predictor
from ancova.means.results import EmmGrid
from ancova.numerics.factored import Array, sum_by
from ancova.numerics.least_squares import NullSpace
from ancova.numerics.wald import root_of

RANDOMIZED, SANDWICH = "Ye et al., 2023", "sandwich"
# How far the sandwich's errors may pass those that assume randomization, before the data is taken to speak against it.
MAX_EXCESS = 1.05


class Standardized(NamedTuple):
    """`variance` is `RANDOMIZED` or `SANDWICH`."""

    means: EmmGrid
    variance: str


def standardized_means(
    fit: SandwichFit, frame: ModelFrame, factors: Mapping[str, Predictor], clusters: Array | None = None
) -> Standardized:
    """A mean for each combination of `factors`, grouped by all but the first. `clusters` has a code for each row.

    The variance is that of Ye, Bannick, Yi and Shao (2023), which holds even if the model is wrong, but only for
    independent rows whose groups have like covariates, as in a trial. Elsewhere it is too small, and the sandwich of
    the estimating equations takes its place. In a trial the two agree as the rows grow.
    """
    variables = crossed({name: factor.levels for name, factor in factors.items()})
    sizes = [len(factor.levels) for factor in factors.values()]
    count = math.prod(sizes)
    check_entries(frame.n, count)
    cells = np.ravel_multi_index([factor.codes_in(frame) for factor in factors.values()], sizes, order="F")
    response, is_known, gradients = np.asarray(fit.response_of(frame)), [], []
    predictions = np.empty((count, frame.n))
    for cell in range(count):
        everyone = np.full(frame.n, cell)
        settings = {name: factor.column(variables[name].take(everyone)) for name, factor in factors.items()}
        world = World.of(fit, frame, settings, link_scale(fit))
        predictions[cell] = world.predictions
        gradients.append(world.gradient(1 / frame.n))
        # Without events, or with nothing else, a group's coefficient is infinite and its error comes out as zero.
        is_known.append(world.is_estimable(fit) and _varies(response[cells == cell]))
    covariance, variance = _sandwich(fit, frame, predictions, gradients, clusters), SANDWICH
    if clusters is None and frame.offset is None and all(is_known) and _is_unbiased(response, cells, predictions):
        randomized = _randomized(response, cells, predictions)
        if np.linalg.eigvalsh(randomized)[0] > 0 and _agree(covariance, randomized):
            covariance, variance = randomized, RANDOMIZED
    nothing = NullSpace(np.empty((count, 0)), np.ones(count))
    basis = Basis(fit, MeansTraits(has_z_tests=True), predictions.mean(axis=1), root_of(covariance), nothing)
    display = Display((True, False), by=tuple(factors)[1:], df=None if clusters is None else int(clusters.max()))
    grid = EmmGrid(
        variables, np.eye(count), np.where(is_known, 0.0, np.nan), np.bincount(cells, minlength=count), basis,
        estimate_name="emmean", display=display, notes=(f"Standardized over {frame.n:,} rows. Variance: {variance}",),
    )  # fmt: skip
    return Standardized(grid, variance)


def _varies(values: Array) -> bool:
    return len(values) > 1 and values.min() < values.max()


def _is_unbiased(response: Array, cells: Array, predictions: Array) -> bool:
    """Whether the fitted values average to each group's mean, as they do under a canonical link."""
    fitted = predictions[cells, np.arange(len(cells))]
    return np.allclose(np.bincount(cells, fitted), np.bincount(cells, response), rtol=1e-5, atol=0)


def _randomized(response: Array, cells: Array, predictions: Array) -> Array:
    members = [cells == cell for cell in range(len(predictions))]
    with_outcome = np.array([np.cov(response[rows], predictions[:, rows])[0, 1:] for rows in members])
    unexplained = [np.var((response - own)[rows], ddof=1) / rows.mean() for rows, own in zip(members, predictions)]
    return (np.diag(unexplained) + with_outcome + with_outcome.T - np.cov(predictions)) / len(response)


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


def _agree(sandwich: Array, randomized: Array) -> bool:
    def of_differences(covariance: Array) -> Array:
        return np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance

    pairs = np.triu_indices(len(sandwich), 1)
    return bool(np.mean(of_differences(sandwich)[pairs] / of_differences(randomized)[pairs]) <= MAX_EXCESS**2)
