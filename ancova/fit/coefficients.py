"""Coefficients, their covariance, and Wald tests and intervals, for any fit."""

import functools
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_level, public
from ancova.core.errors import AncovaError, unknown
from ancova.fit.protocol import Fit, require_fit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import t_critical, t_two_tails
from ancova.numerics.factored import Array
from ancova.text.numbers import format_numbers

Parm = str | int | Sequence[str | int] | None


@functools.lru_cache(maxsize=64)
def _index_of(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def labels(names: Sequence[str]) -> pd.Index:
    """An index of names. Building one costs more than a small fit's arithmetic, so each is built once."""
    return _index_of(tuple(names)).view()


def shown_columns(fit: Fit, complete: bool) -> Array:
    return np.arange(len(fit.beta)) if complete else fit.kept


@public
def coef(fit: Fit, complete: bool = True) -> pd.Series:
    """The coefficients. Aliased ones are NaN, or left out with `complete=False`."""
    estimates = pd.Series(fit.estimates, index=labels(fit.design.names), copy=False)
    return estimates if complete else estimates.iloc[fit.kept]


@public
def vcov(fit: Fit, complete: bool = True) -> pd.DataFrame:
    """The covariance of the coefficients. Aliased ones have NaN, or are left out with `complete=False`."""
    return covariance_frame(fit, fit.covariance, complete)


def covariance_frame(fit: Fit, covariance: Array, complete: bool = False) -> pd.DataFrame:
    columns = shown_columns(fit, complete)
    values = np.where(fit.is_aliased | fit.is_aliased[:, None], np.nan, covariance)[np.ix_(columns, columns)]
    names = [fit.design.names[column] for column in columns]
    return pd.DataFrame(values, index=labels(names), columns=labels(names), copy=False)


def resolve_vcov(fit: Fit, vcov_: Any) -> Array:
    """The covariance that `vcov_=` asks for (None, a matrix, or a function of the fit), zero where aliased."""
    if vcov_ is None:
        return fit.covariance
    given = vcov_(fit) if callable(vcov_) else vcov_
    try:
        matrix = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise AncovaError(
            "vcov_ must be a covariance matrix, such as vcovHC(fit), or a function that gives one."
        ) from None
    width = len(fit.beta)
    if matrix.shape not in ((width, width), (fit.rank, fit.rank)):
        raise AncovaError(f"vcov_ has shape {matrix.shape}, but the fit has {fit.rank} estimated coefficients.")
    names = [fit.design.names[column] for column in shown_columns(fit, len(matrix) == width)]
    if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex) and list(given.index) != names:
        raise AncovaError("vcov_ is labelled with other coefficients than the fit's, or in another order.")
    covariance = np.zeros((width, width))
    covariance[np.ix_(fit.kept, fit.kept)] = matrix[np.ix_(fit.kept, fit.kept)] if len(matrix) == width else matrix
    return covariance


def wald_table(estimates: Array, errors: Array, df: float) -> Array:
    """Columns of estimates, standard errors, t (or z) and two-sided p."""
    table = np.empty((4, len(estimates)))
    table[0], table[1] = estimates, errors
    with np.errstate(all="ignore"):
        table[2] = estimates / errors
    table[3] = t_two_tails(table[2], df)
    return table.T


def chosen_columns(names: Sequence[str], parm: Parm, what: str = "coefficient") -> list[int]:
    """The positions that an argument such as `parm=` names, by name or by number from 1. None means all."""
    if parm is None:
        return list(range(len(names)))
    positions: dict[Any, int] = {key: j for j, name in enumerate(names) for key in (name, j + 1)}
    wanted = as_items(parm)
    for key in wanted:
        if not isinstance(key, str | Real) or key not in positions:
            raise unknown(what, key, names)
    return [positions[key] for key in wanted]


def interval_frame(names: Sequence[str], bounds: Array, level: float) -> pd.DataFrame:
    """Lower and upper bounds under R's headings, such as "2.5 %"."""
    percents = format_numbers([50 * (1 - level), 50 * (1 + level)], 3, scientific=False)
    return pd.DataFrame(bounds, index=labels(names), columns=labels([f"{text.strip()} %" for text in percents]))


def wald_intervals(
    names: Sequence[str], estimates: Array, errors: Array, df: float, parm: Parm, level: float
) -> pd.DataFrame:
    chosen = chosen_columns(names, parm)
    margins = t_critical((1 - check_level("level", level)) / 2, df) * errors
    return interval_frame([names[j] for j in chosen], (estimates + np.outer([-1, 1], margins)).T[chosen], level)


@public
def wald_confint(fit: Fit, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
    """Confidence intervals for the coefficients that `parm` names or numbers; by default all."""
    return wald_intervals(fit.design.names, fit.estimates, fit.standard_errors, fit.df_test, parm, level)


@public
def confint_default(object: Fit, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
    """Wald intervals from the normal distribution, for any fit.

    >>> from ancova import lm, load_dataset
    >>> confint_default(lm("mpg ~ wt", load_dataset("mtcars")), "wt").round(2)
        2.5 %  97.5 %
    wt  -6.44   -4.25
    """
    fit = require_fit("confint_default", object)
    return wald_intervals(fit.design.names, fit.estimates, fit.standard_errors, np.inf, parm, level)


@public
def tidy(fit: Any, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
    """One row for each coefficient, with broom's column names."""
    check_level("conf_level", conf_level)
    table = wald_table(fit.estimates, fit.standard_errors, fit.df_test)
    return tidy_frame(fit.design.names, table, fit.confint(level=conf_level) if conf_int else None, exponentiate)


def tidy_frame(names: Sequence[str], table: Array, intervals: Any, exponentiate: bool = False) -> pd.DataFrame:
    """A `wald_table` and any intervals under broom's column names. As in broom, errors are not exponentiated."""
    columns = dict(zip(("estimate", "std.error", "statistic", "p.value"), table.T))
    if intervals is not None:
        columns |= zip(("conf.low", "conf.high"), intervals.to_numpy().T)
    if exponentiate:
        with np.errstate(over="ignore"):
            columns |= {name: np.exp(columns[name]) for name in columns.keys() & {"estimate", "conf.low", "conf.high"}}
    return pd.DataFrame({"term": list(names), **columns})


def wald_df(fit: Fit, df: float | None) -> float:
    """The `df=` of lmtest and multcomp: by default t tests for a linear model, and z tests, like 0, for others."""
    if df is None:
        df = fit.df_residual if isinstance(fit, LinearFit) else 0
    if not isinstance(df, Real) or not df >= 0:
        raise AncovaError(f"df must be a positive number, or 0 or infinity for z tests, not {df!r}.")
    return df or np.inf
