"""Wald tests and intervals for the coefficients of any fit, under a covariance of the user's choice."""

from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.diagnostics.covariance import bound_vcov, chosen_errors, evaluated_vcov
from ancova.diagnostics.results import CoefficientTable
from ancova.fit.coefficients import Parm, tidy_frame, wald_df, wald_intervals, wald_table
from ancova.fit.protocol import Fit, require_fit


class CoefTest(CoefficientTable):
    """What `coeftest` returns."""

    @public
    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Intervals that agree with the tests."""
        return wald_intervals(self.names, self.values[:, 0], self.values[:, 1], self.df, parm, level)

    @public
    def coef(self) -> pd.Series:
        """The estimates."""
        return self["Estimate"].rename(None)

    @public
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """One row for each coefficient, with broom's column names."""
        return tidy_frame(self.names, self.values, self.confint(level=conf_level) if conf_int else None)


@public
def coeftest(x: Fit, vcov_: Any = None, df: float | None = None, **vcov_arguments: Any) -> CoefTest:
    """Test each coefficient. `vcov_` is a covariance matrix, or a function of the fit that takes any further arguments.

    The tests are t tests for a linear model and z tests for others, unless `df` says otherwise (0 or infinity for z).

    >>> from ancova import lm, load_dataset, vcovHC
    >>> coeftest(lm("mpg ~ wt", load_dataset("mtcars")), vcovHC, type="HC1")["Std. Error"].round(3).to_dict()
    {'(Intercept)': 2.195, 'wt': 0.654}
    """
    return _tests("coeftest", x, vcov_, df, vcov_arguments)


@public
def coefci(
    x: Fit, parm: Parm = None, level: float = 0.95, vcov_: Any = None, df: float | None = None, **vcov_arguments: Any
) -> pd.DataFrame:
    """The confidence intervals that go with `coeftest`, for the coefficients that `parm` names or numbers.

    >>> from ancova import lm, load_dataset, vcovHC
    >>> coefci(lm("mpg ~ wt", load_dataset("mtcars")), "wt", vcov_=vcovHC).round(2)
        2.5 %  97.5 %
    wt  -6.85   -3.84
    """
    return _tests("coefci", x, vcov_, df, vcov_arguments).confint(parm, level)


def _tests(function: str, model: Any, vcov_: Any, df: float | None, arguments: dict[str, Any]) -> CoefTest:
    fit: Any = require_fit(function, model)
    if vcov_ is None:
        vcov_ = arguments.pop("vcov", None)  # R completes the shortened name
    vcov_ = bound_vcov(function, vcov_, arguments)
    degrees = float(wald_df(fit, df))
    if not fit.rank:
        raise AncovaError(f"{function}() has nothing to test: the fit has no coefficients.")
    given = None if vcov_ is None else evaluated_vcov(fit, vcov_)
    errors = chosen_errors(fit, given)
    # An aliased coefficient keeps its row only if both coef() and the covariance have one for it.
    lacks_aliased = fit.rank < len(errors) and fit.rank in (len(fit.coef()), len(errors if given is None else given))
    shown = fit.kept if lacks_aliased else np.arange(len(errors))
    table = wald_table(fit.estimates, errors, degrees)[shown]
    return CoefTest(tuple(fit.names[j] for j in shown), table, degrees)
