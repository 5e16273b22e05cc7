"""Profile-likelihood and score intervals for the coefficients of a generalized linear model."""

import math
from functools import partial

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.fit.coefficients import Parm, chosen_columns
from ancova.fit.profiles import Profiler
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.glm.problem import Problem
from ancova.numerics.factored import Array
from ancova.numerics.reduction import FEW_NUMBERS


class GeneralizedProfiler(Profiler):
    fit: GeneralizedFit

    def __init__(self, fit: GeneralizedFit, by_score: bool) -> None:
        self.fit, self.by_score, self.slopes = fit, by_score, Problem(fit.response).slopes(fit.rows)
        self.df = math.inf if fit.family.has_fixed_dispersion else fit.rows.n - len(fit.beta)
        # A small model is as quickly fitted anew, and then stops where R stops, which shows in the last digits.
        self.always_refits = by_score or fit.rows.n * len(fit.beta) < FEW_NUMBERS

    def rise_and_score(self, beta: Array) -> tuple[float, Array]:
        deviance, score = self.slopes(beta)
        return (deviance - self.fit.deviance) / self.fit.dispersion, score / self.fit.dispersion

    def refitted(self, column: int, value: float, start: Array) -> tuple[Array, float]:
        fit, held = self.fit, np.zeros(len(start))
        free, held[column] = fit.kept[fit.kept != column], value
        problem = Problem(fit.response, free, held, start)
        others = problem.solve(fit.rows, fit.control._replace(trace=False))
        beta, rise = held.copy(), others.deviance - fit.deviance
        beta[free] = others.beta
        if self.by_score and rise >= 0:
            rise = fit.score(partial(problem.working_values, others), fit.kept, centred=False)
        return beta, rise / fit.dispersion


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
    columns = chosen_columns(fit.names, parm)
    profiler = GeneralizedProfiler(fit, match_choice("test", test, ("LRT", "Rao")) == "Rao")
    if not (profiler.df > 0 and fit.dispersion > 0):
        raise AncovaError("The fit leaves no residual variation to estimate its dispersion, so it has no intervals.")
    return profiler.intervals(columns, level)
