"""Wald tests and intervals for the coefficients of any fit, under a covariance of the user's choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.core.types import Covariance
from ancova.diagnostics.covariance import bound_vcov, chosen_errors, evaluated_vcov
from ancova.fit.coefficients import Parm, tidy_frame, wald_df, wald_intervals, wald_table
from ancova.fit.protocol import Fit, require_fit
from ancova.text.coefmat import coefmat_lines
from ancova.text.model_lines import wald_headings
from ancova.text.numbers import undefined_if_nan
from ancova.text.result import Table


@dataclass(frozen=True, repr=False, eq=False)
class CoefTest(Table):
    """t tests of coefficients, or z tests where `df` is infinite. A column is read as `table["Estimate"]`."""

    names: Sequence[str]
    values: np.ndarray
    df: float

    fewer_digits = 2

    @property
    def columns(self) -> list[str]:
        """R's headings."""
        return wald_headings(self._letter)

    @property
    def _letter(self) -> str:
        return "z" if self.df == np.inf else "t"

    def __getitem__(self, column: str) -> pd.Series:
        return self.to_frame()[column]

    def to_frame(self) -> pd.DataFrame:
        """The table, at full precision."""
        return pd.DataFrame(self.values, index=list(self.names), columns=self.columns, copy=True)

    def lines(self) -> list[str]:
        # An aliased coefficient is NA throughout. Any other gap is a failed computation, which R shows as NaN.
        rows = [row if row[0] != row[0] else list(map(undefined_if_nan, row)) for row in self.values.tolist()]
        table = coefmat_lines(self.names, self.columns, zip(*rows), digits=self.shown_digits())
        return ["", f"{self._letter} test of coefficients:", "", *table, ""]

    @public
    def confint(self, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
        """Intervals that agree with the tests.

        Parameters
        ----------
        parm : str, int or list, optional
            The coefficients, by name or by number from 1; by default all.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        DataFrame
            The lower and upper bounds.
        """
        return wald_intervals(self.names, self.values[:, 0], self.values[:, 1], self.df, parm, level)

    @public
    def coef(self) -> pd.Series:
        """The estimates.

        Returns
        -------
        Series
            Labelled by the coefficients.
        """
        return self["Estimate"].rename(None)

    @public
    def tidy(self, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
        """One row for each coefficient, with broom's column names.

        Parameters
        ----------
        conf_int : bool, default False
            Whether to add confidence intervals.
        conf_level : float, default 0.95
            The confidence level of the interval.

        Returns
        -------
        DataFrame
            The estimates with their errors and tests.
        """
        return tidy_frame(self.names, self.values, self.confint(level=conf_level) if conf_int else None)


@public
def coeftest(x: Fit, vcov_: Covariance | None = None, df: float | None = None, **vcov_arguments: object) -> CoefTest:
    """Test each coefficient, under a covariance of your choice.

    Parameters
    ----------
    x : fit
        A fit.
    vcov_ : matrix, function or str, optional
        The covariance to use: a matrix, a function of the fit such as `vcovHC`, or a name such as "HC3".
    df : float, optional
        The degrees of freedom; 0 or infinity for z tests. By default a linear model has t tests, and a glm z tests.
    **vcov_arguments : any
        Further arguments of a `vcov_` function.

    Returns
    -------
    CoefTest
        The table, with `confint` and `tidy`.

    Examples
    --------
    >>> from ancova import lm, load_dataset, vcovHC
    >>> coeftest(lm("mpg ~ wt", load_dataset("mtcars")), vcovHC, type="HC1")["Std. Error"].round(3).to_dict()
    {'(Intercept)': 2.195, 'wt': 0.654}
    """
    return _tests("coeftest", x, vcov_, df, vcov_arguments)


@public
def coefci(
    x: Fit,
    parm: Parm = None,
    level: float = 0.95,
    vcov_: Covariance | None = None,
    df: float | None = None,
    **vcov_arguments: object,
) -> pd.DataFrame:
    """The confidence intervals that go with `coeftest`.

    Parameters
    ----------
    x : fit
        A fit.
    parm : str, int or list, optional
        The coefficients, by name or by number from 1; by default all.
    level : float, default 0.95
        The confidence level.
    vcov_ : matrix, function or str, optional
        The covariance to use: a matrix, a function of the fit such as `vcovHC`, or a name such as "HC3".
    df : float, optional
        The degrees of freedom; 0 or infinity for z tests. By default a linear model has t tests, and a glm z tests.
    **vcov_arguments : any
        Further arguments of a `vcov_` function.

    Returns
    -------
    DataFrame
        The lower and upper bounds.

    Examples
    --------
    >>> from ancova import lm, load_dataset, vcovHC
    >>> coefci(lm("mpg ~ wt", load_dataset("mtcars")), "wt", vcov_=vcovHC).round(2)
        2.5 %  97.5 %
    wt  -6.85   -3.84
    """
    return _tests("coefci", x, vcov_, df, vcov_arguments).confint(parm, level)


def _tests(function: str, model: Any, vcov_: Any, df: float | None, arguments: dict[str, Any]) -> CoefTest:
    fit = require_fit(function, model)
    vcov_ = bound_vcov(function, vcov_, arguments)
    degrees = float(wald_df(fit, df))
    if not fit.rank:
        raise AncovaError(f"{function}() has nothing to test: the fit has no coefficients.")
    given = None if vcov_ is None else evaluated_vcov(fit, vcov_)
    errors = chosen_errors(fit, given)
    # An aliased coefficient keeps its row only if both the fit's covariance and any given one have one for it.
    lacks_aliased = fit.rank < len(errors) and fit.rank in (len(fit.vcov()), len(errors if given is None else given))
    shown = fit.kept if lacks_aliased else np.arange(len(errors))
    table = wald_table(fit.estimates, errors, degrees)[shown]
    return CoefTest(tuple(fit.names[j] for j in shown), table, degrees)
