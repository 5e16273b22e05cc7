"""Profile-likelihood intervals for the coefficients of any model that is fitted by maximum likelihood.

A coefficient is held at steps away from its estimate while the others are fitted again. The signed root of the rise
in deviance is then interpolated, and read off at the normal quantiles. Steps and interpolation are R's, since exact
roots would differ from R's bounds in the fourth or fifth digit.

The other coefficients follow a smooth path, so each point is foreseen from those before it, and corrected with the
fit's own covariance in place of a new Hessian. That takes one or two light passes over the rows. Only where the
corrections do not settle is the model fitted anew.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level
from ancova.core.errors import AncovaError, quietly
from ancova.fit.coefficients import interval_frame
from ancova.fit.protocol import Fit
from ancova.numerics.distributions import normal_quantile, t_critical
from ancova.numerics.factored import Array
from ancova.numerics.interpolation import broken_line, cubic_spline

MAX_STEPS = 9
STEPS_TO_REACH = 5
POINTS_A_STEP = 3
TOLERATED_GAIN = 1e-3
MAX_CORRECTIONS = 8
SETTLED_GAIN = 1e-6  # what a further correction would take off the deviance; most of it is then allowed for
MAX_DEGREE = 3  # of the polynomial that foresees a point


class Profiler(ABC):
    """A rise is that of the deviance above the fit's own, over the dispersion. `df` are those of the dispersion."""

    fit: Fit
    df: float = math.inf
    always_refits: bool = False

    @abstractmethod
    def rise_and_score(self, beta: Array) -> tuple[float, Array]:
        """At these coefficients, the rise and the gradient of the log-likelihood. Outside the model the rise is NaN."""

    @abstractmethod
    def refitted(self, column: int, value: float, start: Array) -> tuple[Array, float]:
        """The best coefficients that hold `column` at `value`, and their rise."""

    @quietly
    def intervals(self, columns: Sequence[int], level: float) -> pd.Series | pd.DataFrame:
        """As in R, a Series for one coefficient. A bound that the profile does not reach is NaN."""
        fit, tail = self.fit, (1 - check_level("level", level)) / 2
        reach, cutoffs = float(t_critical(tail / 4, self.df)), normal_quantile([tail, 1 - tail])
        bounds, strides = np.full((len(columns), 2), np.nan), reach / STEPS_TO_REACH * fit.standard_errors
        for row, column in enumerate(columns):
            if not fit.is_aliased[column]:
                below, above = (list(self._walk(column, sign * strides[column], reach)) for sign in (-1, 1))
                steps, roots = np.arange(-len(below), len(above) + 1.0), np.array([*below[::-1], 0, *above])
                grid = np.linspace(steps[0], steps[-1], POINTS_A_STEP * len(steps))
                at_cutoffs = broken_line(cubic_spline(steps, roots, grid), grid, cutoffs)
                bounds[row] = fit.beta[column] + strides[column] * at_cutoffs
        intervals = interval_frame([fit.names[column] for column in columns], bounds, level)
        return intervals.iloc[0] if len(columns) == 1 else intervals

    def _walk(self, column: int, stride: float, reach: float) -> Iterator[float]:
        """The signed roots on one side, until one is beyond `reach`."""
        fit, refits = self.fit, self.always_refits
        along = fit.covariance_root @ fit.covariance_root[column]
        path = [fit.beta]
        for step in range(1, MAX_STEPS + 1):
            value = fit.beta[column] + step * stride
            point = None if refits else self._corrected(column, _foreseen(path, along * (stride / along[column])))
            refits = point is None
            beta, rise = point or self._refitted_or_refused(column, value, path[-1])
            if not rise > -TOLERATED_GAIN:
                raise AncovaError(
                    "Profiling has found a better solution, so original fit had not converged. Fit with a higher maxit."
                )
            path.append(beta)
            root = math.sqrt(max(rise, 0))
            yield math.copysign(root, stride)
            if root >= reach:
                return

    def _corrected(self, column: int, beta: Array) -> tuple[Array, float] | None:
        """Quasi-Newton steps that leave `column` alone, in coordinates where the fit's covariance is the identity."""
        root = self.fit.covariance_root
        held = root[column] / np.linalg.norm(root[column])
        last = None
        for _ in range(MAX_CORRECTIONS):
            rise, score = self.rise_and_score(beta)
            pull = score @ root
            pull -= held * (held @ pull)
            if not pull @ pull < (math.inf if last is None else last[1] @ last[1]) or not math.isfinite(rise):
                return None
            move = pull if last is None else _with_secant(pull, last[0], last[1] - pull)
            beta, gain, last = beta + root @ move, float(move @ pull), (move, pull)
            if 0 <= gain < SETTLED_GAIN:
                return beta, rise - gain
        return None

    def _refitted_or_refused(self, column: int, value: float, start: Array) -> tuple[Array, float]:
        try:
            return self.refitted(column, value, start)
        except AncovaError as error:
            raise AncovaError(
                f"Profiling failed with {self.fit.names[column]} held at {value:.4g}: no valid set of "
                "coefficients has been found there. confint_default() gives Wald intervals."
            ) from error


def _foreseen(path: Sequence[Array], tangent: Array) -> Array:
    """The next of some equally spaced points, which set out along `tangent`."""
    if len(path) == 1:
        return path[0] + tangent
    if len(path) == 2:
        return 4 * path[1] - 3 * path[0] - 2 * tangent
    count = min(len(path), MAX_DEGREE + 1)
    return np.array([-((-1) ** back) * math.comb(count, back) for back in range(count, 0, -1)]) @ path[-count:]


def _with_secant(pull: Array, move: Array, fall: Array) -> Array:
    """The BFGS step from the identity, given that the last `move` made the pull `fall` by so much."""
    share = (move @ pull) / (move @ fall)
    rest = pull - share * fall
    return rest + move * (share - (fall @ rest) / (move @ fall))
