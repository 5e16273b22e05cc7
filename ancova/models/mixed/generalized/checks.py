"""Refuse data on which a generalized mixed model has no maximum, and a search that has ended at a false one."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.design import INTERCEPT
from ancova.models.mixed.generalized.criteria import Laplace, approximation
from ancova.models.mixed.generalized.modes import Modes
from ancova.models.mixed.generalized.problem import Problem
from ancova.models.mixed.structure import RandomEffects
from ancova.numerics.factored import Array

CERTAIN = 1e-8  # the distance from its outcome at which a row's mean says nothing more
UNINFORMED = 1e-12  # of the squared length of a combination of columns, in the other rows
INVOLVED = 1e-4
BOUNDED_LINKS = {("binomial", "log"), ("poisson", "identity"), ("poisson", "sqrt")}
WIDENING = 1.5
DOUBTFUL_DEVIATION, CHECKING_POINTS = 3.0, 50


def require_variation(problem: Problem, random: RandomEffects) -> None:
    outcome, is_binomial = problem.outcome, problem.family.name == "binomial"
    successes, failures = outcome.weighted(outcome.values), outcome.weighted(1 - outcome.values)
    if not successes.any() or (is_binomial and not failures.any()):
        raise AncovaError("The response is constant: all rows have the same outcome, so there is nothing to estimate.")
    if len(problem.basis) >= np.count_nonzero(outcome.weighted(np.ones(len(successes)))):
        raise AncovaError(
            "The fixed effects fit the response exactly, having a coefficient for each row, so no variance is left to "
            "estimate. Drop some fixed terms."
        )
    for part in random.parts:
        grouping, codes = random.groupings[part.factor], problem.codes[part.factor]
        if (effects := len(part.columns) * grouping.count) > len(codes):
            raise AncovaError(
                f"The number of observations ({len(codes)}) is below the number of random effects ({effects}) for the "
                f"term {part.term.label}, so their variances cannot be estimated. Drop a slope."
            )
        is_checked = is_binomial and INTERCEPT in part.names
        if is_checked and not (np.bincount(codes, successes) * np.bincount(codes, failures)).any():
            raise AncovaError(
                f"No level of {grouping.name} has both outcomes, so the variance of {part.term.label} cannot be "
                "estimated: the groups separate the outcomes completely. Drop the term, and use one row for each level."
            )


def require_overlap(modes: Modes, root: Array, names: Sequence[str]) -> None:
    """Under separation some rows come to be fitted exactly, and the others leave some coefficients free."""
    rows, basis = modes.rows, modes.problem.basis
    is_certain = (np.abs(rows.outcome.values - rows.mean) < CERTAIN) & (rows.family.variance(rows.mean) < CERTAIN)
    if not is_certain.any():
        return
    others = basis * rows.outcome.weighted(~is_certain).astype(bool)
    lengths, directions = np.linalg.eigh(others @ others.T / basis.shape[1])
    if (is_free := lengths < UNINFORMED).any():
        is_involved = np.linalg.norm(root @ directions[:, is_free], axis=1) > INVOLVED * np.linalg.norm(root, axis=1)
        raise AncovaError(
            f"The likelihood has no maximum, because of separation: {is_certain.sum():,} rows are predicted perfectly "
            f"as the estimates of {listing(np.array(names)[is_involved])} grow without bound. That happens if a level "
            "or a range of a predictor has only one outcome, or only zeros. Merge such levels, or drop the term."
        )


def require_room(point: Laplace) -> None:
    """Where a mode would leave the range of the means, the criterion has a wall, and a false minimum before it."""
    modes, family = point.modes, point.modes.problem.family
    if (family.name, family.link.name) not in BOUNDED_LINKS:
        return
    wider = replace(modes.spreads, deviations=WIDENING * modes.spreads.deviations)
    if not math.isfinite(Modes.from_zero(modes.problem, modes.coefficients, wider).criterion):
        raise AncovaError(
            f"Under the {family.link.name} link, the random effects push some means to the edge of their range, so the "
            "likelihood cannot be approximated. Use the family's default link."
        )


def require_fair_approximation(point: Laplace) -> None:
    """With a rare outcome in small groups, Laplace's approximation favours huge variances that the data do not."""
    modes, spreads = point.modes, point.modes.spreads
    if point.points > 1 or spreads.layout.size > 1 or spreads.deviations[0] < DOUBTFUL_DEVIATION:
        return
    without = Modes.from_zero(modes.problem, 0 * modes.coefficients, replace(spreads, deviations=np.zeros(1)))
    if approximation(modes, CHECKING_POINTS).criterion > approximation(without, 0).criterion:
        raise AncovaError(
            f"Laplace's approximation fails on these data: its maximum, at a standard deviation of "
            f"{spreads.deviations[0]:.3g}, is in truth less likely than no random effects at all. Give nAGQ=25."
        )
