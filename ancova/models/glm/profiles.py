"""Profile-likelihood intervals for the coefficients of a generalized linear model.

A coefficient is held at steps away from its estimate while the others are fitted again. The signed root of the rise
in deviance is then interpolated, and read off at the normal quantiles. Steps and interpolation are R's, since exact
roots would differ from R's bounds in the fourth or fifth digit.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import AncovaError
from ancova.fit.coefficients import Parm, chosen_columns, interval_frame
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.glm.problem import Problem
from ancova.numerics.distributions import normal_quantile, t_critical
from ancova.numerics.factored import Array
from ancova.numerics.interpolation import broken_line, cubic_spline

MAX_STEPS = 9
STEPS_TO_REACH = 5
POINTS_A_STEP = 3
TOLERATED_GAIN = 1e-3


@public
def confint(
    fit: GeneralizedFit, parm: Parm = None, level: float = 0.95, *, test: str = "LRT"
) -> pd.Series | pd.DataFrame:
    """Profile-likelihood intervals for the coefficients. `confint_default` gives Wald intervals.

    Parameters
    ----------
    parm : str, int or list, optional
        The coefficients, by name or by number from 1; by default all.
    level : float, default 0.95
        The confidence level.
    test : str, default "LRT"
        "LRT", or "Rao" for score intervals.

    Returns
    -------
    Series or DataFrame
        The bounds: as in R, a Series for one coefficient. One that the profile does not reach, as under separation, is
        NaN.
    """
    columns, tail = chosen_columns(fit.design.names, parm), (1 - check_level("level", level)) / 2
    by_score = match_choice("test", test, ("LRT", "Rao")) == "Rao"
    df = math.inf if fit.family.has_fixed_dispersion else fit.rows.n - len(fit.beta)
    if not (df > 0 and fit.dispersion > 0):
        raise AncovaError("The fit leaves no residual variation to estimate its dispersion, so it has no intervals.")
    reach, cutoffs = float(t_critical(tail / 4, df)), normal_quantile([tail, 1 - tail])
    bounds = np.full((len(columns), 2), np.nan)
    for row, column in enumerate(columns):
        if not fit.is_aliased[column]:
            bounds[row] = _bounds(fit, column, reach, cutoffs, by_score)
    intervals = interval_frame([fit.design.names[column] for column in columns], bounds, level)
    return intervals.iloc[0] if len(columns) == 1 else intervals


def _bounds(fit: GeneralizedFit, column: int, reach: float, cutoffs: Array, by_score: bool) -> Array:
    below, above = (list(_walk(fit, column, sign, reach, by_score)) for sign in (-1, 1))
    steps, roots = np.arange(-len(below), len(above) + 1.0), np.array([*below[::-1], 0, *above])
    grid = np.linspace(steps[0], steps[-1], POINTS_A_STEP * len(steps))
    return fit.beta[column] + _stride(fit, column, reach) * broken_line(cubic_spline(steps, roots, grid), grid, cutoffs)


def _stride(fit: GeneralizedFit, column: int, reach: float) -> float:
    return reach / STEPS_TO_REACH * fit.standard_errors[column]


def _walk(fit: GeneralizedFit, column: int, sign: int, reach: float, by_score: bool) -> Iterator[float]:
    """The signed roots on one side, until one is beyond `reach`. Each fit begins where the last one ended."""
    free, latest, stride = fit.kept[fit.kept != column], fit.beta, sign * _stride(fit, column, reach)
    for step in range(1, MAX_STEPS + 1):
        held = np.zeros(len(latest))
        held[column] = fit.beta[column] + step * stride
        problem = Problem(fit.response, free, held, latest)
        try:
            others = problem.solve(fit.rows, fit.control._replace(trace=False))
        except AncovaError as error:
            raise AncovaError(
                f"Profiling failed with {fit.design.names[column]} held at {held[column]:.4g}: no valid set of "
                "coefficients has been found there. confint_default() gives Wald intervals."
            ) from error
        latest = held.copy()
        latest[free] = others.beta
        rise = (others.deviance - fit.deviance) / fit.dispersion
        if not rise > -TOLERATED_GAIN:
            raise AncovaError(
                "Profiling has found a better solution, so original fit had not converged. Fit with a higher maxit."
            )
        if by_score:
            rise = fit.score(partial(problem.working_values, others), fit.kept, centred=False) / fit.dispersion
        root = math.sqrt(max(rise, 0))
        yield sign * root
        if root >= reach:
            return
