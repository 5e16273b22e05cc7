"""The search for the variance parameters: Fisher scoring from afar, and Newton's method near the optimum."""

import numpy as np
from scipy.linalg import lapack

from ancova.models.mmrm.blocks import Block
from ancova.models.mmrm.likelihood import Likelihood
from ancova.numerics.factored import Array

MAX_STEPS, MAX_HALVINGS = 200, 30
# Bounds on the decrement, which is the squared length of a step in standard errors.
NEAR, TINY, CONVERGED, ROUNDING = 4.0, 1e-4, 1e-16, 1e-9


def optimum(start: Likelihood, blocks: list[Block]) -> Likelihood | None:
    """The point where the gradient is zero and the Hessian positive definite, or None if the search finds none."""
    point, last = start, np.inf
    for _ in range(MAX_STEPS):
        gradient, expected, observed, *_ = point.derivatives
        step = _solved(observed, gradient)
        decrement = np.inf if step is None else float(step @ gradient)
        if decrement < CONVERGED or last <= decrement < ROUNDING:
            return point
        if decrement > NEAR:
            step = _solved(expected, gradient)
        if step is None or (lower := _downhill(point, blocks, step, is_sure=decrement < TINY)) is None:
            return None
        point, last = lower, decrement
    return None


def _solved(hessian: Array, gradient: Array) -> Array | None:
    _, step, failed = lapack.dposv(hessian, gradient)
    return None if failed or not np.isfinite(step).all() else step


def _downhill(point: Likelihood, blocks: list[Block], step: Array, is_sure: bool) -> Likelihood | None:
    """Halve the step until the deviance falls. A tiny Newton step `is_sure` to, even if rounding hides that."""
    step = blocks[0].structure.shortened(step.reshape(point.parameters.shape))
    for halvings in range(MAX_HALVINGS):
        try:
            trial = Likelihood.at(point.parameters - step / 2**halvings, blocks, point.reml)
        except np.linalg.LinAlgError:
            continue
        if trial.deviance < (np.inf if is_sure else point.deviance):
            return trial
    return None
