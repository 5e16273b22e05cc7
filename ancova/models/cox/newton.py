"""Newton's method for the partial likelihood. It stops where R does, so that even a runaway coefficient agrees."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError, quietly
from ancova.models.cox.partial_likelihood import Information, PartialLikelihood
from ancova.numerics.factored import Array

MIN_SCALE = 1e-140
R_ITERATIONS, MAX_ITERATIONS = 20, 200  # R's are too few for a column with an outlier
LITTLE_GAIN = 1e-6  # in the log-likelihood: all that is left where a coefficient is on its way to infinity


@dataclass(frozen=True)
class CoxControl:
    """R's coxph.control."""

    eps: float = 1e-9
    toler_chol: float = float(np.finfo(float).eps ** 0.75)
    iter_max: int | None = None
    toler_inf: float | None = None
    timefix: bool = True


@dataclass(frozen=True, eq=False)
class InverseInformation:
    """`root @ root.T` is the inverse of the information on the `kept` columns, and zero elsewhere."""

    information: Information
    kept: Array
    root: Array

    @classmethod
    def of(cls, information: Information, scales: Array, tolerance: float) -> InverseInformation:
        """Columns are taken in order. One whose pivot is negligible, in units of `scales`, is set aside."""
        matrix = information.matrix / scales / scales[:, None]
        floors = tolerance * np.maximum(information.gross / scales**2, matrix.diagonal().max(initial=0))
        kept = (matrix.diagonal() > floors).nonzero()[0]
        root = np.zeros((len(scales), 0))
        while len(kept):
            factor, failed_at = lapack.dpotrf(matrix.take(kept, 0).take(kept, 1))
            passes = factor.diagonal() ** 2 > floors[kept]
            if failed_at:
                passes[failed_at - 1] = False
            if passes.all():
                root = np.zeros((len(scales), len(kept)))
                root[kept] = lapack.dtrtri(factor)[0] / scales[kept, None]
                break
            kept = np.delete(kept, np.argmin(passes))
        return cls(information, kept, root)

    @property
    def step(self) -> Array:
        return self.root @ (self.information.score @ self.root)

    @property
    def gain(self) -> float:
        """Twice what the step promises to add to the log-likelihood."""
        return float(self.information.score @ self.step)


@dataclass(frozen=True, eq=False)
class CoxSolution:
    """`score_test` and `initial_log_likelihood` are taken at the starting values. `runaway` lists columns."""

    beta: Array
    inverse: InverseInformation
    scales: Array
    initial_log_likelihood: float
    log_likelihood: float
    score_test: float
    iterations: int
    has_converged: bool
    runaway: Array


@quietly
def maximize(data: PartialLikelihood, start: Array, control: CoxControl) -> CoxSolution:
    scales = _scales(data)
    beta, initial = start, data.at(start)
    best = initial_value = initial.log_likelihood
    information = initial.information()
    del initial
    if not (math.isfinite(best) and np.isfinite(information.matrix).all()):
        raise AncovaError("The likelihood overflows at the start. Rescale the data, or use a smaller offset or init.")
    inverse = InverseInformation.of(information, scales, control.toler_chol)
    score_test, estimable = inverse.gain, inverse.root.any(axis=1)
    trial, halvings, iterations, has_converged = beta + inverse.step, 0, 0, not len(inverse.kept)
    while iterations != control.iter_max and not has_converged:
        if control.iter_max is None and iterations == R_ITERATIONS and inverse.gain < LITTLE_GAIN:
            break
        if control.iter_max is None and iterations == MAX_ITERATIONS:
            raise AncovaError(
                "The fit did not converge. A variable may order the events perfectly, so that its coefficient is "
                "infinite, or have a wild value, such as a code for missing. To see the first steps, give iter_max=20."
            )
        iterations += 1
        point = data.at(trial)
        value = point.log_likelihood
        is_level = abs(value - best) <= control.eps * abs(value) and math.isfinite(value)
        is_acceptable = is_level or best <= value < math.inf
        if is_acceptable and np.isfinite((information := point.information()).matrix).all():
            beta, best, inverse = trial, value, InverseInformation.of(information, scales, control.toler_chol)
            # A step that overflow has cut short gains nothing either, however far off the maximum is.
            has_converged = is_level and (not halvings or inverse.gain < LITTLE_GAIN)
            trial, halvings = beta + inverse.step, 0
        else:
            halvings += 1
            trial = (trial + halvings * beta) / (halvings + 1)
    # Where the likelihood has levelled off but the next step would still be long, the maximum is at infinity.
    # So it is for a column whose information has vanished on the way.
    share = math.sqrt(control.eps) if control.toler_inf is None else control.toler_inf
    limits = np.maximum(control.eps, share * np.abs(beta)) if data.sets.exits is None else share * (1 + np.abs(beta))
    runaway = np.flatnonzero((np.abs(inverse.step) > limits) | (estimable & ~inverse.root.any(axis=1)))
    return CoxSolution(beta, inverse, scales, initial_value, best, score_test, iterations, has_converged, runaway)


def _scales(data: PartialLikelihood) -> Array:
    """Each column's mean distance from its centre."""
    weights = data.sets.weighted(np.ones(data.matrix.n))
    scales = sum(weights[rows] @ np.abs(block) for rows, block in data.blocks()) / weights.sum()
    if ((scales > 0) & (scales < MIN_SCALE)).any():
        raise AncovaError("The data is too small to square in double precision (under about 1e-140). Rescale it.")
    return np.where(scales > 0, scales, 1.0)
