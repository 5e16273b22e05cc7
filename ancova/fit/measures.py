"""Single numbers that describe a fit."""

import math
from collections.abc import Callable
from typing import Any, overload

import pandas as pd

from ancova.core.arguments import public
from ancova.core.caller import name_of
from ancova.fit.comparison import require_same_observations
from ancova.fit.likelihood import LikelihoodFit, LogLik, require_likelihood
from ancova.fit.protocol import Fit, refusal, require_fit


@public
def nobs(object: Fit) -> int:
    """The count of observations used. Rows of zero weight do not count.

    Parameters
    ----------
    object : Fit
        A fitted model.

    Returns
    -------
    int
        For a Cox model, the count of events.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> nobs(lm("mpg ~ wt", load_dataset("mtcars")))
    32
    """
    return require_fit("nobs", object).nobs


@public
def df_residual(object: Fit) -> int:
    """The residual degrees of freedom.

    Parameters
    ----------
    object : Fit
        A fitted model.

    Returns
    -------
    int
        The observations less the estimated parameters.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> df_residual(lm("mpg ~ wt", load_dataset("mtcars")))
    30
    """
    return require_fit("df_residual", object).df_residual


@public
def deviance(object: Fit) -> float:
    """The deviance; for a linear model, the weighted residual sum of squares.

    Parameters
    ----------
    object : Fit
        A fitted model.

    Returns
    -------
    float
        For a model with neither kind, -2 times the log-likelihood.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> round(deviance(lm("mpg ~ wt", load_dataset("mtcars"))), 2)
    278.32
    """
    return require_likelihood("deviance", object).deviance


@public
def sigma(object: Fit) -> float:
    """The residual standard deviation; for a glm, the root of the dispersion.

    Parameters
    ----------
    object : Fit
        A fitted model.

    Returns
    -------
    float
        In the units of the response, for a row of weight 1.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> round(sigma(lm("mpg ~ wt", load_dataset("mtcars"))), 3)
    3.046
    """
    fit = require_fit("sigma", object)
    if not hasattr(fit, "sigma"):
        raise refusal("sigma", fit, "a residual standard deviation")
    return fit.sigma


@public
def logLik(object: Fit) -> LogLik:
    """The log-likelihood: a float that prints as in R, and has `.df`.

    Parameters
    ----------
    object : Fit
        A fitted model.

    Returns
    -------
    LogLik
        Its `df` counts the estimated parameters, and its `nobs` the observations.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> logLik(lm("mpg ~ wt", load_dataset("mtcars")))
    'log Lik.' -80.01471 (df=3)
    """
    return require_likelihood("logLik", object).log_likelihood


@overload
def AIC(object: Fit, /, *, k: float = 2) -> float: ...
@overload
def AIC(object: Fit, second: Fit, /, *others: Fit, k: float = 2) -> pd.DataFrame: ...
@public
def AIC(object: Fit, /, *others: Fit, k: float = 2) -> float | pd.DataFrame:
    """Akaike's criterion, with penalty `k` for each parameter. Several fits give a table.

    Parameters
    ----------
    object : Fit
        A fitted model.
    *others : Fit
        Further fits of the same rows, to compare.
    k : float
        The penalty for each parameter.

    Returns
    -------
    float or DataFrame
        For several fits, a row for each.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> round(AIC(lm("mpg ~ wt", load_dataset("mtcars"))), 2)
    166.03
    """
    return _criterion("AIC", [object, *others], lambda _: k)


@overload
def BIC(object: Fit, /) -> float: ...
@overload
def BIC(object: Fit, second: Fit, /, *others: Fit) -> pd.DataFrame: ...
@public
def BIC(object: Fit, /, *others: Fit) -> float | pd.DataFrame:
    """Schwarz's criterion. Several fits give a table.

    Parameters
    ----------
    object : Fit
        A fitted model.
    *others : Fit
        Further fits of the same rows, to compare.

    Returns
    -------
    float or DataFrame
        For several fits, a row for each.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> round(BIC(lm("mpg ~ wt", load_dataset("mtcars"))), 2)
    170.43
    """
    return _criterion("BIC", [object, *others], lambda count: math.log(count) if count else math.nan)


def _criterion(name: str, fits: list[Fit], penalty: Callable[[int], float]) -> Any:
    likelihoods = [require_likelihood(name, fit).likelihood_beside(fits) for fit in fits]
    values = [-2 * value + penalty(value.nobs) * value.df for value in likelihoods]
    if len(fits) == 1:
        return values[0]
    for other in fits[1:]:
        require_same_observations(fits[0], other)
    names = [name_of(fit) or fit.formula.text for fit in fits]
    return pd.DataFrame({"df": [value.df for value in likelihoods], name: values}, index=names)


def likelihood_columns(fit: LikelihoodFit) -> dict[str, float]:
    """The columns with which broom ends the row of any fit."""
    row = {"logLik": float(fit.log_likelihood), "AIC": AIC(fit), "BIC": BIC(fit), "deviance": fit.deviance}
    return row | {"df.residual": fit.df_residual, "nobs": fit.nobs}
