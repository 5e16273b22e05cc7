"""The names under which R scripts call one method of a generic, such as `predict_lm`."""

import math

import pandas as pd

from ancova.core.arguments import public
from ancova.core.types import Data
from ancova.fit.coefficients import Parm, wald_intervals
from ancova.fit.forwarding import forward
from ancova.fit.influence import require_regression
from ancova.fit.least_squares import require_least_squares
from ancova.fit.prediction import Predicted
from ancova.fit.protocol import Fit, require_fit


def fitted_values(object: Fit, **own: object) -> pd.Series:
    """The same as `fitted`.

    Parameters
    ----------
    object : Fit
        A fitted model.
    **own
        The model's own arguments, if it has any.

    Returns
    -------
    Series
        On the data's index.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fitted_values(lm("mpg ~ wt", load_dataset("mtcars"))).idxmax()
    'Lotus Europa'
    """
    return forward("fitted", object, **own)


def predict_lm(object: Fit, newdata: Data | None = None, *in_order: object, **own: object) -> Predicted:
    """`predict`, for a linear model only.

    Parameters
    ----------
    object : Fit
        An lm or aov fit.
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.
    *in_order, **own
        Those of `predict`, such as `interval`.

    Returns
    -------
    Series, DataFrame or Prediction
        As from `predict`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> predict_lm(lm("mpg ~ wt", load_dataset("mtcars")), {"wt": [3]}).round(2).tolist()
    [21.25]
    """
    return forward("predict", require_least_squares("predict_lm", object), newdata, *in_order, **own)


def predict_glm(object: Fit, newdata: Data | None = None, *in_order: object, **own: object) -> Predicted:
    """`predict`, for a generalized linear model.

    Parameters
    ----------
    object : Fit
        A glm fit.
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.
    *in_order, **own
        Those of `predict`, such as `type`.

    Returns
    -------
    Series, DataFrame or Prediction
        As from `predict`.

    Examples
    --------
    >>> from ancova import glm, load_dataset
    >>> fit = glm("am ~ wt", "binomial", load_dataset("mtcars"))
    >>> predict_glm(fit, {"wt": [3]}, type="response").round(2).tolist()
    [0.49]
    """
    return forward("predict", require_regression("predict_glm", object), newdata, *in_order, **own)


@public
def confint_default(object: Fit, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
    """Wald intervals from the normal distribution, for any fit.

    Parameters
    ----------
    object : Fit
        A fitted model.
    parm : str, int or list, optional
        The coefficients, by name or by number from 1. By default all.
    level : float
        The confidence level.

    Returns
    -------
    DataFrame
        A row for each coefficient, with its lower and upper bound.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> confint_default(lm("mpg ~ wt", load_dataset("mtcars")), "wt").round(2)
        2.5 %  97.5 %
    wt  -6.44   -4.25
    """
    fit = require_fit("confint_default", object)
    return wald_intervals(fit.names, fit.estimates, fit.standard_errors, math.inf, parm, level)
