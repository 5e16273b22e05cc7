"""Coefficients, their covariance, and Wald tests and intervals, for any fit."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_level, public
from ancova.core.errors import AncovaError, unknown
from ancova.numerics.distributions import t_critical, t_two_tails
from ancova.numerics.factored import Array
from ancova.text.numbers import format_numbers

if TYPE_CHECKING:
    from ancova.fit.protocol import Fit

Parm = str | int | Sequence[str | int] | None


@functools.lru_cache(maxsize=64)
def _index_of(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def labels(names: Sequence[str]) -> pd.Index:
    """An index of names. Building one costs more than a small fit's arithmetic, so each is built once."""
    return _index_of(tuple(names)).view()


def covariance_frame(fit: Fit, covariance: Array, complete: bool = False) -> pd.DataFrame:
    columns = np.arange(len(fit.beta)) if complete else fit.kept
    values = np.where(fit.is_aliased | fit.is_aliased[:, None], np.nan, covariance)[np.ix_(columns, columns)]
    names = [fit.names[column] for column in columns]
    return pd.DataFrame(values, index=labels(names), columns=labels(names), copy=False)


def wald_table(estimates: Array, errors: Array, df: float | Array) -> Array:
    """Columns of estimates, standard errors, t (or z) and two-sided p."""
    with np.errstate(all="ignore"):
        ratios = estimates / errors
    return np.array([estimates, errors, ratios, t_two_tails(ratios, df)]).T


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
    names: Sequence[str], estimates: Array, errors: Array, df: float | Array, parm: Parm, level: float
) -> pd.DataFrame:
    chosen = chosen_columns(names, parm)
    margins = t_critical((1 - check_level("level", level)) / 2, df) * errors
    return interval_frame([names[j] for j in chosen], (estimates + np.outer([-1, 1], margins)).T[chosen], level)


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
    """The `df=` of lmtest and multcomp: by default the fit's own; 0 asks for z tests."""
    if df is None:
        df = fit.df_coeftest
    if not isinstance(df, Real) or not df >= 0:
        raise AncovaError(f"df must be a positive number, or 0 or infinity for z tests, not {df!r}.")
    return df or np.inf


# The methods that every fit has, unless it brings its own.


@public
def coef(self: Fit, complete: bool = True) -> pd.Series:
    """The coefficients.

    Parameters
    ----------
    complete : bool
        Keep the aliased ones, as NaN.
    """
    estimates = pd.Series(self.estimates, index=labels(self.names), copy=False)
    return estimates if complete else estimates.iloc[self.kept]


@public
def vcov(self: Fit, complete: bool = True) -> pd.DataFrame:
    """The covariance of the coefficients.

    Parameters
    ----------
    complete : bool
        Keep the rows and columns of the aliased ones, as NaN.
    """
    return covariance_frame(self, self.covariance, complete)


@public
def confint(self: Fit, parm: Parm = None, level: float = 0.95) -> pd.DataFrame:
    """Wald confidence intervals for the coefficients.

    Parameters
    ----------
    parm : str, int or list, optional
        The coefficients, by name or by number from 1. By default all.
    level : float
        The confidence level.
    """
    return wald_intervals(self.names, self.estimates, self.standard_errors, self.coefficient_dfs, parm, level)


@public
def tidy(self: Fit, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
    """One row for each coefficient, with broom's column names.

    Parameters
    ----------
    conf_int : bool
        Add the intervals of `confint`.
    conf_level : float
        Their confidence level.
    exponentiate : bool
        Give the estimates and intervals as ratios, such as odds ratios. Standard errors stay as they are.
    """
    check_level("conf_level", conf_level)
    table = wald_table(self.estimates, self.standard_errors, self.coefficient_dfs)
    return tidy_frame(self.names, table, self.confint(level=conf_level) if conf_int else None, exponentiate)
