"""R's measures of leverage and influence, one value for each row."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.caller import labelled
from ancova.design.rows import ModelFrame
from ancova.fit.coefficients import labels
from ancova.fit.influence import Cases, InfluenceFit, RegressionFit, require_influence, require_regression
from ancova.fit.protocol import Fit
from ancova.text.numbers import UNDEFINED

NO_WEIGHT, MEASURE = "(no weight)", "(measure)"


@public
def hatvalues(model: Fit) -> pd.Series:
    """The leverage of each row: the weight of its own response in its fitted value.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    Series
        On the data's index, without the rows of zero weight.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> hatvalues(lm("mpg ~ wt", load_dataset("mtcars"))).idxmax()
    'Lincoln Continental'
    """
    return per_case(require_influence("hatvalues", model), lambda cases: cases.hat, fill=0.0)


@public
def rstandard(model: Fit, *, type: str | None = None) -> pd.Series:
    """Residuals over their standard errors.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.
    type : str, optional
        For a linear model "sd.1" (the default), or "predictive" for the errors of leave-one-out predictions. For a glm,
        "deviance" (the default) or "pearson".

    Returns
    -------
    Series
        On the data's index, without the rows of zero weight.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(rstandard(lm("mpg ~ wt", load_dataset("mtcars"))).max().round(3))
    2.335
    """
    fit = require_regression("rstandard", model)
    values = per_case(fit, lambda cases: cases.rstandard(type))
    return labelled(values, "rstandard", fit) if type is None else values


@public
def rstudent(model: Fit) -> pd.Series:
    """Residuals over standard errors that are estimated without the row itself.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    Series
        On the data's index, without the rows of zero weight.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(rstudent(lm("mpg ~ wt", load_dataset("mtcars"))).max().round(3))
    2.538
    """
    values = per_case(require_influence("rstudent", model), lambda cases: cases.studentized())
    return labelled(values, "rstudent", model)


@public
def cooks_distance(model: Fit) -> pd.Series:
    """How far all the fitted values move when each row is left out.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    Series
        On the data's index, without the rows of zero weight.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> cooks_distance(lm("mpg ~ wt", load_dataset("mtcars"))).idxmax()
    'Chrysler Imperial'
    """
    return per_case(require_influence("cooks_distance", model), lambda cases: cases.cooks_distance())


@public
def dffits(model: Fit) -> pd.Series:
    """How far each row's own fitted value moves when the row is left out, in standard errors.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    Series
        On the data's index, without the rows of zero weight.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> print(dffits(lm("mpg ~ wt", load_dataset("mtcars"))).max().round(2))
    1.1
    """
    return per_case(require_regression("dffits", model), Cases.dffits)


@public
def covratio(model: Fit) -> pd.Series:
    """The factor by which leaving each row out changes the determinant of the coefficients' covariance.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    Series
        On the data's index, without the rows of zero weight.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> covratio(lm("mpg ~ wt", load_dataset("mtcars"))).idxmin()
    'Fiat 128'
    """
    return per_case(require_regression("covratio", model), Cases.covratio)


@public
def dfbeta(model: Fit) -> pd.DataFrame:
    """Each coefficient less its value without each row. Aliased coefficients have no column.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    DataFrame
        A row for each row of data that has a weight, and a column for each coefficient.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> dfbeta(lm("mpg ~ wt", load_dataset("mtcars"))).loc["Chrysler Imperial"].round(2).to_dict()
    {'(Intercept)': -1.46, 'wt': 0.53}
    """
    return _changes(require_regression("dfbeta", model), scaled=False)


@public
def dfbetas(model: Fit) -> pd.DataFrame:
    """`dfbeta`, in standard errors of the coefficients.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.

    Returns
    -------
    DataFrame
        A row for each row of data that has a weight, and a column for each coefficient.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> dfbetas(lm("mpg ~ wt", load_dataset("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    return _changes(require_regression("dfbetas", model), scaled=True)


def _changes(fit: RegressionFit, scaled: bool) -> pd.DataFrame:
    rows, names = fit.rows, fit.kept_names
    if isinstance(rows, ModelFrame) and fit.nobs == rows.n and not is_padded(fit):
        # The result is as large as the model matrix, and this way it is not copied.
        with np.errstate(all="ignore"):
            changes = fit.cases(rows).coefficient_changes(scaled)
        return pd.DataFrame(changes.T, index=rows.index.view(), columns=labels(names), copy=False)
    return per_case(fit, lambda cases: dict(zip(names, cases.coefficient_changes(scaled))), fill=0.0)


def is_padded(fit: Fit) -> bool:
    """Whether results row by row have places for the rows that missing values cost."""
    return bool(fit.rows.n_missing) and fit.spec.na_action == "na.exclude"


def per_case(fit: InfluenceFit, measure: Callable[[Any], Any], fill: float = math.nan) -> Any:
    """A measure, or named measures, on the data's index. As in R, rows of zero weight are left out."""
    has_weightless_rows = fit.nobs < fit.rows.n

    def compute(frame: ModelFrame) -> Any:
        cases = fit.cases(frame)
        with np.errstate(all="ignore"):
            values = measure(cases)
        if isinstance(values, np.ndarray) and np.isnan(values).any():
            values = np.where(np.isnan(values), UNDEFINED, values)  # at a leverage of 1 R prints NaN, and not NA
        if not has_weightless_rows:
            return values
        return {**(values if isinstance(values, Mapping) else {MEASURE: values}), NO_WEIGHT: 1.0 - cases.has_weight}

    table = fit.rows.per_row(compute, fill)
    if not has_weightless_rows:
        return table
    table = table[table[NO_WEIGHT] != 1].drop(columns=NO_WEIGHT)
    return table[MEASURE].rename(None) if MEASURE in table.columns else table
