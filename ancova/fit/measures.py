"""Single numbers that describe a fit, and its model matrix."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol, overload, runtime_checkable

import pandas as pd

from ancova.core.arguments import public
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError
from ancova.core.types import Coding, Data
from ancova.design.building import build_rows
from ancova.design.spec import model_spec
from ancova.fit.coefficients import Parm, labels, wald_intervals
from ancova.fit.comparison import require_same_observations
from ancova.fit.likelihood import LikelihoodFit, LogLik, require_likelihood
from ancova.fit.protocol import Fit, refusal, require_fit
from ancova.formula.formula import FormulaLike, parse_formula


@runtime_checkable
class HasSigma(Protocol):
    @property
    def sigma(self) -> float: ...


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
    if not isinstance(fit, HasSigma):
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


@public
def model_matrix(
    object: Fit | FormulaLike, data: Data | None = None, contrasts_arg: Mapping[str, Coding] | None = None
) -> pd.DataFrame:
    """The model matrix of a fit, or of a formula on data, with R's column names.

    Parameters
    ----------
    object : Fit or str
        A fitted model, or a formula.
    data : DataFrame, optional
        The data for a formula.
    contrasts_arg : dict, optional
        For a formula, the coding of some factors, as in {"g": "contr.sum"}.

    Returns
    -------
    DataFrame
        A row for each row used, on the data's index.

    Examples
    --------
    >>> model_matrix("~ g", {"g": ["a", "b", "b"]})
       (Intercept)   gb
    0          1.0  0.0
    1          1.0  1.0
    2          1.0  1.0
    """
    if isinstance(object, Fit):
        if data is not None or contrasts_arg is not None:
            raise AncovaError("model_matrix() takes a fit alone, or a formula with data and contrasts_arg.")
        rows = object.rows
    else:
        spec = model_spec("model.matrix", (), parse_formula(object), data, contrasts=contrasts_arg)
        rows = build_rows(spec, keep_unused_levels=True)
    frame = rows.in_memory("model_matrix")
    values = frame.matrix.dense()
    values += 0  # 0 times a negative number is -0, which pandas would show
    return pd.DataFrame(values, index=frame.index.view(), columns=labels(rows.design.names), copy=False)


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


def likelihood_columns(fit: LikelihoodFit) -> dict[str, float]:
    """The columns with which broom ends the row of any fit."""
    row = {"logLik": float(fit.log_likelihood), "AIC": AIC(fit), "BIC": BIC(fit), "deviance": fit.deviance}
    return row | {"df.residual": fit.df_residual, "nobs": fit.nobs}
