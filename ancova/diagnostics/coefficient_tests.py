"""Wald tests and intervals for the coefficients of any fit, under a covariance of the user's choice."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ancova.arguments import check_level, public
from ancova.errors import AncovaError, ArgumentError
from ancova.inference.coefficients import Parm, chosen_columns, interval_frame, resolve_vcov, wald_table
from ancova.models.fit import Fit, require_fit
from ancova.models.linear import LinearFit
from ancova.numerics.distributions import t_critical
from ancova.printers.diagnostics import CoefficientTable


class CoefTest(CoefficientTable):
    """What `coeftest` returns."""

    @public
    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Intervals that agree with the tests."""
        chosen = chosen_columns(self.names, parm)
        critical = t_critical((1 - check_level("level", level)) / 2, self.df)
        bounds = self.values[chosen, :1] + np.outer(self.values[chosen, 1], [-critical, critical])
        return interval_frame([self.names[j] for j in chosen], bounds, level)

    @public
    def coef(self) -> pd.Series:
        """The estimates."""
        return self["Estimate"].rename(None)

    @public
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """One row for each coefficient, with broom's column names."""
        columns = dict(zip(("estimate", "std.error", "statistic", "p.value"), self.values.T))
        if conf_int:
            columns |= zip(("conf.low", "conf.high"), self.confint(level=conf_level).to_numpy().T)
        return pd.DataFrame({"term": list(self.names), **columns})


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
    if arguments and not callable(vcov_):
        raise ArgumentError(
            f"{function}() got the unexpected argument '{next(iter(arguments))}'. "
            "Further arguments go to vcov_, which must then be a function such as vcovHC."
        )
    if df is None:
        df = fit.df_residual if isinstance(fit, LinearFit) and fit.df_residual else np.inf
    if not isinstance(df, Real) or not df >= 0:
        raise AncovaError(f"df must be a positive number, or 0 or infinity for z tests, not {df!r}.")
    if not fit.rank:
        raise AncovaError(f"{function}() has nothing to test: the fit has no coefficients.")
    given = vcov_(fit, **arguments) if callable(vcov_) else vcov_
    with np.errstate(invalid="ignore"):
        errors = fit.standard_errors if given is None else np.sqrt(resolve_vcov(fit, given).diagonal())
    errors[fit.is_aliased] = np.nan
    # An aliased coefficient keeps its row only if both coef() and the covariance have one for it.
    lacks_aliased = fit.rank < len(errors) and fit.rank in (len(fit.coef()), len(errors if given is None else given))
    shown = fit.kept if lacks_aliased else np.arange(len(errors))
    degrees = float(df) or np.inf
    table = wald_table(fit.estimates, errors, degrees)[shown]
    table.flags.writeable = False
    return CoefTest(tuple(fit.design.names[j] for j in shown), table, degrees)
