"""How an ordinal model prints, its summary, and its rows for broom."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import check_count, check_level, public
from ancova.fit.coefficients import tidy_frame, wald_table
from ancova.fit.measures import likelihood_columns
from ancova.models.ordinal.fit import OrdinalFit
from ancova.models.ordinal.profiles import confint
from ancova.numerics.factored import Array
from ancova.text.grids import matrix_lines, named_vector_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_numbers
from ancova.text.result import Table
from ancova.text.rounding import round_all

HEADINGS = ("Value", "Std. Error", "t value")


def _framed(call: str, slopes: Sequence[str], thresholds: Sequence[str], closing: Sequence[str]) -> list[str]:
    coefficients = ["Coefficients:", *slopes] if slopes else ["No coefficients"]
    return ["Call:", *call.split("\n"), "", *coefficients, "", "Intercepts:", *thresholds, "", *closing]


def _closing_lines(deviance: float, edf: int, n_missing: int) -> list[str]:
    shown, aic = (format_numbers([value], nsmall=2)[0] for value in (deviance, deviance + 2 * edf))
    return [f"Residual Deviance: {shown} ", f"AIC: {aic} ", *missingness_lines(n_missing, "({})")]


def lines(fit: OrdinalFit) -> list[str]:
    """R's text."""
    slopes, thresholds = (
        named_vector_lines([fit.names[column] for column in columns], format_numbers(fit.beta[columns]))
        for columns in np.split(fit.kept, [len(fit.kept_slopes)])
    )
    return _framed(fit.call, slopes, thresholds, _closing_lines(fit.deviance, fit.edf, fit.rows.n_missing))


@dataclass(frozen=True, repr=False, eq=False)
class PolrSummary(Table):
    """The summary of an ordinal model. Its table has `pc` slopes, and then the thresholds."""

    call: str
    names: Sequence[str]
    table: Array
    pc: int
    deviance: float
    n_missing: int
    digits: int | None
    correlation: Array | None

    fewer_digits = 3

    @property
    def coefficients(self) -> pd.DataFrame:
        """The estimates, their standard errors and their ratios."""
        return pd.DataFrame(self.table, index=list(self.names), columns=list(HEADINGS), copy=True)

    def coef(self) -> pd.DataFrame:
        """The table of slopes and thresholds."""
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """The table of slopes and thresholds."""
        return self.coefficients

    def lines(self) -> list[str]:
        digits, pc = self.digits or self.shown_digits(), self.pc
        slopes = matrix_lines(self.names[:pc], HEADINGS, [format_numbers(each, digits) for each in self.table[:pc].T])
        cells = np.reshape(format_numbers(round_all(self.table.ravel().tolist(), digits)), self.table.shape)
        thresholds = matrix_lines(self.names[pc:], HEADINGS, cells[pc:].T.tolist(), right=False)
        closing = [*_closing_lines(self.deviance, len(self.names), self.n_missing), *self._correlation_lines(digits)]
        return _framed(self.call, slopes if pc else [], thresholds, closing)

    def _correlation_lines(self, digits: int) -> list[str]:
        if self.correlation is None:
            return []
        cells, below = np.full(self.correlation.shape, "", dtype=object), np.tril_indices(len(self.names), -1)
        cells[below] = format_numbers(round_all(self.correlation[below].tolist(), digits))
        triangle = matrix_lines(self.names[1:], self.names[:-1], cells[1:, :-1].T.tolist(), right=False)
        return ["", "Correlation of Coefficients:", *triangle]


def _wald_table(fit: OrdinalFit) -> Array:
    return wald_table(fit.beta[fit.kept], fit.standard_errors[fit.kept], fit.df_test)


@public
def summary(fit: OrdinalFit, digits: int | None = None, correlation: bool = False) -> PolrSummary:
    """The slopes and thresholds with their standard errors, the deviance and AIC.

    Parameters
    ----------
    digits : int, optional
        How many to print; by default 4.
    correlation : bool, default False
        Whether to print the correlations between the estimates.

    Returns
    -------
    PolrSummary
        As in R, it has no p-values: `Anova` and `tidy(p_values=True)` give some.
    """
    table = _wald_table(fit)[:, :3]
    scaled = fit.covariance_root[fit.kept] / table[:, 1:2]
    return PolrSummary(
        fit.call, fit.kept_names, table, len(fit.kept_slopes), fit.deviance, fit.rows.n_missing,
        None if digits is None else check_count("digits", digits), scaled @ scaled.T if correlation else None,
    )  # fmt: skip


@public
def tidy(
    fit: OrdinalFit,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    p_values: bool = False,
) -> pd.DataFrame:
    """One row for each slope and each threshold, with broom's column names.

    Parameters
    ----------
    conf_int : bool
        Add the profile intervals of the slopes.
    conf_level : float
        Their confidence level.
    exponentiate : bool
        Give the estimates and intervals as odds ratios. Standard errors stay as they are.
    p_values : bool
        Add the p-value of each slope's Wald test.

    Returns
    -------
    DataFrame
        `coef.type` is "coefficient" for a slope, and "scale" for a threshold.
    """
    table, count, intervals = _wald_table(fit), len(fit.kept_slopes), None
    table[count:, 3] = np.nan
    check_level("conf_level", conf_level)
    if conf_int:
        bounds = confint(fit, level=conf_level).to_numpy().reshape(-1, 2)
        intervals = pd.DataFrame(bounds).reindex(range(fit.rank))
    frame = tidy_frame(fit.kept_names, table, intervals, exponentiate)
    p_value = frame.pop("p.value")
    kinds = ["coefficient"] * count + ["scale"] * len(fit.cuts)
    return frame.assign(**({"p.value": p_value} if p_values else {}), **{"coef.type": kinds})


@public
def glance(fit: OrdinalFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names.

    Returns
    -------
    DataFrame
        The count of parameters, the likelihood and the deviance.
    """
    return pd.DataFrame([{"edf": fit.edf} | likelihood_columns(fit)])
