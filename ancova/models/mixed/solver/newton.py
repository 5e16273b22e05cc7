"""Newton's method, made safe for functions that are not convex. Coordinates are scaled so that 1 is a long step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
from scipy.linalg import lapack

from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array

MAX_STEPS, MAX_HALVINGS = 200, 30
CONVERGED = 1e-7
SHORT = 1e-4  # so short a step gains less than the criterion can show, and is judged by the next gradient
FLAT = 1e-11  # of the largest curvature
ESCAPE = 0.25  # the least step from a saddle


class Position(Protocol):
    """`rounding` bounds the error of `criterion`, which is NaN where the function is not defined."""

    @property
    def criterion(self) -> float: ...

    @property
    def rounding(self) -> float: ...


P = TypeVar("P", bound=Position)


@dataclass(frozen=True)
class Slope(Generic[P]):
    """The derivatives at a position, and the position that a step leads to."""

    gradient: Array
    hessian: Array
    moved: Callable[[Array], P]


def minimum(position: P, slope_at: Callable[[P], Slope[P]], tolerance: float = CONVERGED) -> P:
    """The minimum downhill from a position: where the next step is negligible, or is made of rounding errors."""
    previous = np.inf
    for _ in range(MAX_STEPS):
        slope = slope_at(position)
        if not np.isfinite(slope.hessian).all():
            break
        step = descent(slope.gradient, slope.hessian)
        length = np.abs(step).max()
        is_idle = length < SHORT or -slope.gradient @ step < position.rounding
        if length < tolerance or (is_idle and length > previous / 2):
            return position
        allowed = np.inf if length < SHORT else position.criterion + position.rounding
        trials = (slope.moved(step / 2**k) for k in range(MAX_HALVINGS))
        better = next((trial for trial in trials if trial.criterion <= allowed), None)
        if better is None:
            break
        position, previous = better, length if is_idle else np.inf
    raise AncovaError(
        "The fit did not converge: the likelihood has no clear maximum. Either the random effects leave almost no "
        "residual variation, or the data cannot tell the variances apart. Simplify the random terms."
    )


def descent(gradient: Array, hessian: Array) -> Array:
    """Newton's step where the function is convex; downhill along any other direction; and no longer than 1."""
    curvatures, directions = lapack.dsyevd(hessian, lower=True)[:2]
    least = FLAT * np.abs(curvatures).max()
    lengths = -(gradient @ directions) / np.maximum(np.abs(curvatures), least)
    if curvatures[0] < -least:
        lengths[0] = np.copysign(max(abs(lengths[0]), ESCAPE), lengths[0])
    return directions @ lengths.clip(-1, 1)
