"""From a model's rows to its estimates.

The search runs on [X, y] turned into orthonormal columns and least-squares residuals of unit variance, and on times in
units of their usual gap. So it is the same search in any units and under any coding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ancova.core.errors import AncovaError, listing, quietly, warn
from ancova.design.rows import ModelFrame
from ancova.design.values import Column, Factor, take
from ancova.fit.least_squares import ROUNDING, count_weighted, reduced_rows, working_response
from ancova.models.mmrm import support
from ancova.models.mmrm.blocks import Block, blocks_of, distances
from ancova.models.mmrm.likelihood import Likelihood
from ancova.models.mmrm.products import transformed
from ancova.models.mmrm.schedule import Schedule
from ancova.models.mmrm.search import optimum
from ancova.models.mmrm.term import CovarianceTerm
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, least_squares

LOWEST_START, HIGHEST_START = 0.1, 0.8  # for the correlation
LEAST_VARIANCE = 1e-12  # of a visit, as a share of the mean over visits
# Of the visits' correlations. Degrees of freedom lose digits with its inverse, or with several parameters its square.
LEAST_EIGENVALUE, LEAST_WITH_TWO_PARAMETERS = 1e-6, 1e-9


@dataclass(frozen=True, eq=False)
class Estimates:
    """`blocks` and `likelihood` are in the search's units: `scale` for the response, and `gap` for times.

    `used` are the positions of the rows with a weight, which `schedule` covers. `ordinary` is the least-squares fit.
    """

    schedule: Schedule
    used: Array
    ordinary: LeastSquares
    scale: float
    gap: float
    blocks: list[Block]
    likelihood: Likelihood
    deviance: float

    @property
    def parameters(self) -> Array:
        return self.likelihood.parameters

    @cached_property
    def beta(self) -> Array:
        change = self.ordinary.root @ self.likelihood.transform[:-1, -1]
        return self.ordinary.spread(self.ordinary.solution) - self.scale * change

    @cached_property
    def root(self) -> Array:
        """The root of the inverse of X' V^-1 X."""
        return self.scale * self.ordinary.root @ self.likelihood.transform[:-1, :-1]

    @cached_property
    def parameter_covariance(self) -> Array:
        observed = self.likelihood.derivatives.observed
        scales = np.outer(*[observed.diagonal() ** -0.5] * 2)
        return 2 * np.linalg.inv(observed * scales) * scales

    def covariances(self, places: Array) -> Array:
        """Each group's covariance of the response at these places. For a factor, they must be all of its visits."""
        structure = self.schedule.term.structure
        exponents = structure.exponents(distances(places[None] / self.gap))
        return self.scale**2 * np.array([structure.covariance(own, exponents).matrices[0] for own in self.parameters])

    def whitened(self) -> list[Array]:
        """For each block, the subjects' [X F, residuals] with independent errors of unit variance."""
        return [block.whitened(self.parameters) @ self.likelihood.transform for block in self.blocks]


@quietly
def estimate(frame: ModelFrame, reml: bool, drop_visit_levels: bool) -> Estimates:
    term, n = CovarianceTerm.of(frame.spec.formula), count_weighted(frame)
    used = np.arange(n) if frame.weights is None else np.flatnonzero(frame.weights)
    schedule = Schedule.of(term, _variables(frame, term, used, drop_visit_levels))
    support.require_size(schedule)
    ordinary = least_squares(reduced_rows(frame))
    if not ordinary.rank:
        raise AncovaError("mmrm() needs at least one coefficient. Add an intercept.")
    if n <= ordinary.rank or ordinary.rss <= (ROUNDING * ordinary.norms[-1]) ** 2:
        raise AncovaError("The fixed terms fit the response exactly, so no covariance is left to estimate.")
    scale, gap = math.sqrt(ordinary.rss / (n - ordinary.rank)), _usual_gap(schedule)
    values = _standardized(frame, ordinary, scale)[used]
    blocks = blocks_of(schedule, values, schedule.places / gap)
    support.require_attendance(schedule, blocks)
    likelihood = _fitted(schedule, [block.condensed() for block in blocks], values[:, -1], reml)
    deviance = likelihood.deviance + (n - reml * ordinary.rank) * math.log(2 * math.pi * scale**2)
    deviance += ordinary.log_determinant if reml else 0
    deviance -= 0 if frame.weights is None else np.log(frame.weights[used]).sum()
    estimates = Estimates(schedule, used, ordinary, scale, gap, blocks, likelihood, float(deviance))
    _require_definite(estimates)
    return estimates


def _variables(frame: ModelFrame, term: CovarianceTerm, used: Array, drop_visit_levels: bool) -> dict[str, Column]:
    variables = {label: take(frame.selection.variables[label], used) for label in term.labels}
    for label in term.labels:
        value = variables[label]
        if not isinstance(value, Factor) or label == term.subject or (label in term.visits and not drop_visit_levels):
            continue
        variables[label] = kept = value.with_levels(value.used_levels())
        if label in term.visits and (dropped := [level for level in value.levels if level not in kept.levels]):
            warn(f"In {label} there are dropped visits: {listing(dropped)}. No complete row has them.")
    return variables


def _usual_gap(schedule: Schedule) -> float:
    """The median distance from a visit to the subject's next one. The levels of a factor stay one apart."""
    if not schedule.term.structure.is_spatial:
        return 1.0
    order = schedule.in_order()
    steps = np.diff(schedule.places[schedule.visits[order]], axis=0)[np.diff(schedule.subjects[order]) == 0]
    return float(np.median(np.linalg.norm(steps, axis=1))) if len(steps) else 1.0


def _standardized(frame: ModelFrame, ordinary: LeastSquares, scale: float) -> Array:
    values = np.empty((frame.n, ordinary.rank + 1))
    for rows, columns in frame.matrix.blocks():
        values[rows, :-1] = transformed(columns, ordinary.root)
    values[:, -1] = (working_response(frame) - frame.matrix.dot(ordinary.spread(ordinary.solution))) / scale
    return values if frame.weights is None else values * np.sqrt(frame.weights)[:, None]


def _fitted(schedule: Schedule, blocks: list[Block], residuals: Array, reml: bool) -> Likelihood:
    structure, groups = schedule.term.structure, range(len(schedule.group_names))
    start = np.array([structure.start(*_moments(schedule, residuals, schedule.groups == group)) for group in groups])
    first = Likelihood.at(start, blocks, reml)
    support.require_information(schedule, first.derivatives)
    if (likelihood := optimum(first, blocks)) is None:
        cause = "The fit did not converge: the likelihood has no clear maximum in the parameters"
        raise support.failure(schedule, cause)
    return likelihood


def _moments(schedule: Schedule, residuals: Array, is_own: Array) -> tuple[Array, float]:
    """A group's variance at each visit, and its mean correlation within subjects, kept clear of the boundary."""
    visits, subjects, residuals = schedule.visits[is_own], schedule.subjects[is_own], residuals[is_own]
    count = 1 if schedule.term.structure.is_by_distance else len(schedule.places)
    visits = visits if count > 1 else np.zeros_like(visits)
    variances = np.bincount(visits, residuals**2, count) / np.bincount(visits, minlength=count)
    variances = np.where(variances > LEAST_VARIANCE, variances, 1)
    scores, sizes = residuals / np.sqrt(variances[visits]), np.bincount(subjects)
    correlation = (np.square(np.bincount(subjects, scores)).sum() - scores @ scores) / max(1, sizes @ (sizes - 1))
    return variances, float(np.clip(correlation, LOWEST_START, HIGHEST_START))


def _require_definite(estimates: Estimates) -> None:
    """Where nobody attended every visit, each subject's covariance can be valid while that of all visits is not."""
    schedule = estimates.schedule
    if schedule.term.structure.is_spatial or len(schedule.places) > support.MAX_VISITS:
        return
    matrices = estimates.covariances(schedule.places)
    deviations = np.sqrt(np.einsum("kii->ki", matrices))
    least = np.linalg.eigvalsh(matrices / deviations[:, None] / deviations[:, :, None]).min()
    if not least > 0:
        raise support.failure(schedule, "The fit did not converge: no positive definite matrix is the best estimate")
    if least < (LEAST_WITH_TWO_PARAMETERS if schedule.term.structure.is_by_distance else LEAST_EIGENVALUE):
        raise AncovaError(
            "The fit did not converge: the response at one visit follows from the others so nearly that the tests "
            "would be lost in rounding. Was it copied, or computed from them? Leave that visit out."
        )
