"""Profile-likelihood intervals for the slopes of an ordinal model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.fit.coefficients import Parm, chosen_columns
from ancova.fit.profiles import Profiler
from ancova.models.ordinal.fit import OrdinalFit
from ancova.models.ordinal.likelihood import Search
from ancova.numerics.factored import Array


class OrdinalProfiler(Profiler):
    fit: OrdinalFit

    def __init__(self, fit: OrdinalFit) -> None:
        self.fit, self.rows = fit, fit.sorted_levels()

    def _predictor(self, slopes: Array) -> Array:
        return self.rows.matrix.dot(np.append(0, slopes)) + self.rows.offset

    def rise_and_score(self, beta: Array) -> tuple[float, Array]:
        rows, width = self.rows, self.fit.width
        chances = rows.chances(self._predictor(beta[:width]), beta[width:])
        of_columns, of_thresholds = rows.score(*rows.pulls(chances))
        return chances.deviance - self.fit.deviance, np.append(of_columns[1:], of_thresholds)

    def refitted(self, column: int, value: float, start: Array) -> tuple[Array, float]:
        fit, beta = self.fit, np.zeros(len(start))
        free, beta[column] = fit.kept[fit.kept != column], value
        rows = replace(self.rows.on_columns(free[free < fit.width]), offset=self._predictor(beta[: fit.width]))
        # Left where they are, the others would be far off if this column has a large mean.
        along = fit.covariance[column] / fit.covariance[column, column]
        others = Search(rows).estimates((start + along * (value - start[column]))[free])
        beta[free] = others.beta
        return beta, others.deviance - fit.deviance


@public
def confint(fit: OrdinalFit, parm: Parm = None, level: float = 0.95) -> pd.Series | pd.DataFrame:
    """Profile-likelihood intervals for the slopes. `confint_default` gives Wald intervals.

    Parameters
    ----------
    parm : str, int or list, optional
        The slopes, by name or by number from 1; by default all.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Series or DataFrame
        The bounds: as in R, a Series for one slope.
    """
    slopes = fit.kept_slopes
    chosen = chosen_columns(fit.kept_names[: len(slopes)], parm)
    return OrdinalProfiler(fit).intervals(slopes[chosen].tolist(), level)
