"""lme4's text for a mixed model and for its summary."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.settings import OPTIONS
from ancova.fit.coefficients import wald_table
from ancova.formula.expressions.deparse import deparse_lines
from ancova.formula.expressions.syntax import Expression
from ancova.models.mixed.base import SINGULAR_MESSAGE, MixedFit
from ancova.models.mixed.variances import MEASURES, VarCorr, VarianceComponents
from ancova.numerics.factored import Array
from ancova.text.abbreviation import abbreviate
from ancova.text.coefmat import coefmat_lines
from ancova.text.grids import matrix_lines, named_vector_lines
from ancova.text.model_lines import estimate_lines, filled_lines, quantile_lines, wald_headings
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table
from ancova.text.rounding import round_all
from ancova.text.strings import strwrap

CALL_PARTS = {
    "formula": "Formula:",
    "data": "   Data:",
    "weights": "Weights:",
    "offset": " Offset:",
    "subset": " Subset:",
}
DEPARSE_WIDTH = 60
MOST_CORRELATED = 12  # of the coefficients whose correlations are shown unasked
QUARTILES = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True, eq=False)
class Overview:
    """What a fit and its summary both show. `notes` stand between the title and the call, as a family does."""

    title: str
    r_class: str
    notes: Sequence[str]
    arguments: Mapping[str, Expression | None]
    criteria: Mapping[str, float]
    varcor: VarianceComponents
    nobs: int
    ngrps: Mapping[str, int]
    messages: Sequence[str]

    @classmethod
    def of(cls, fit: MixedFit, title: str, r_class: str, notes: Sequence[str] = ()) -> Overview:
        groups = {grouping.name: grouping.count for grouping in fit.random.groupings}
        messages = ["fit warnings:", fit.aliasing_message] if fit.aliasing_message else []
        messages += [SINGULAR_MESSAGE] * fit.is_singular()
        arguments, varcor = {**fit.spec.call.arguments, "formula": fit.called_formula}, VarCorr(fit)
        return cls(title, r_class, notes, arguments, _criteria(fit), varcor, fit.nobs, groups, messages)

    def heading_lines(self) -> list[str]:
        width, lines = OPTIONS.current.width, [f"{self.title} ['{self.r_class}']"]
        if len(lines[0]) > width:
            *lines, last = strwrap(self.title, width - 2, exdent=2)
            lines += filled_lines([last, " [", self.r_class, "]"], "")
        lines += self.notes
        for name, label in CALL_PARTS.items():
            if (node := self.arguments.get(name)) is not None:
                lines += filled_lines([label, *deparse_lines(node, DEPARSE_WIDTH)])
        return lines

    def criterion_lines(self, decimals: int) -> list[str]:
        values = round_all(list(self.criteria.values()), decimals)
        if len(values) == 1:
            return [f"REML criterion at convergence: {format_number(values[0])}"]
        return named_vector_lines(list(self.criteria), [*format_numbers(values)[:-1], format_number(values[-1], 15)])

    def random_lines(self, digits: int, with_variances: bool) -> list[str]:
        groups = "; ".join(f"{name}, {count}" for name, count in self.ngrps.items())
        table = self.varcor.table_lines(digits, MEASURES if with_variances else MEASURES[1:])
        return ["Random effects:", *table, *filled_lines([f"Number of obs: {self.nobs}, groups: ", groups])]


def _criteria(fit: MixedFit) -> dict[str, float]:
    likelihood = fit.log_likelihood
    deviance = -2 * likelihood
    if fit.is_restricted:
        return {"REML": deviance}
    penalized = {"AIC": deviance + 2 * likelihood.df, "BIC": deviance + math.log(fit.nobs) * likelihood.df}
    return penalized | {"logLik": float(likelihood), "-2*log(L)": deviance, "df.resid": fit.df_residual}


def _coefficient_columns(tested: MixedFit) -> dict[str, Array]:
    """The tests of the coefficients that were estimated. As in lme4, t ratios without df have no p-values."""
    kept, dfs = tested.kept, tested.coefficient_dfs[tested.kept]
    table = wald_table(tested.beta[kept], tested.standard_errors[kept], dfs).T
    columns = list(zip(wald_headings("t" if tested.has_sigma else "z"), table))
    if np.isfinite(tested.df_test):
        return dict([*columns[:2], ("df", dfs), *columns[2:]])
    return dict(columns[:3] if tested.has_sigma else columns)


def fit_lines(fit: MixedFit, overview: Overview) -> list[str]:
    digits = OPTIONS.current.digits_less(3)
    fixed = ["Fixed Effects:", *estimate_lines(fit.kept_names, fit.beta[fit.kept], digits)]
    return [
        *overview.heading_lines(),
        *overview.criterion_lines(4),
        *overview.random_lines(digits, with_variances=False),
        *(fixed if fit.rank else ["No fixed effect coefficients"]),
        *overview.messages,
    ]


@dataclass(frozen=True, repr=False, eq=False)
class MixedSummary(Table):
    """`columns` is the table of the fixed effects that were estimated, and `covariance` theirs.

    `show_correlation` is None if the user left it to their number.
    """

    overview: Overview
    residual_quantiles: Array
    names: Sequence[str]
    columns: Mapping[str, Array]
    covariance: Array
    logLik: float
    show_correlation: bool | None

    fewer_digits = 3

    @classmethod
    def of(
        cls, fit: MixedFit, tested: MixedFit, overview: Overview, quantiles: Array, correlation: bool | None
    ) -> Self:
        """`tested` is the fit under the method of its tests."""
        covariance, columns = fit.covariance[np.ix_(fit.kept, fit.kept)], _coefficient_columns(tested)
        return cls(overview, quantiles, fit.kept_names, columns, covariance, fit.log_likelihood, correlation)

    @property
    def coefficients(self) -> pd.DataFrame:
        """The fixed effects, their standard errors and their tests."""
        return pd.DataFrame(dict(self.columns), index=list(self.names), copy=True)

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance of the fixed effects."""
        return pd.DataFrame(self.covariance, index=list(self.names), columns=list(self.names), copy=True)

    @property
    def varcor(self) -> VarianceComponents:
        """As `VarCorr` gives it."""
        return self.overview.varcor

    @property
    def sigma(self) -> float:
        """The residual standard deviation, or 1 where the family fixes it."""
        return self.varcor.sc or 1.0

    @property
    def ngrps(self) -> pd.Series:
        """The count of each grouping factor's levels."""
        return pd.Series(dict(self.overview.ngrps))

    @property
    def AICtab(self) -> pd.Series:
        """The REML criterion, or the measures of a fit by maximum likelihood."""
        return pd.Series(dict(self.overview.criteria))

    def coef(self) -> pd.DataFrame:
        """The table of fixed effects."""
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """The table of fixed effects."""
        return self.coefficients

    @public
    def lines_with(self, correlation: bool | None = None) -> list[str]:
        """The text under the arguments of R's print method, which `rprint` takes.

        Parameters
        ----------
        correlation : bool, optional
            Show the correlations of the fixed effects.
        """
        return (self if correlation is None else replace(self, show_correlation=correlation)).lines()

    def lines(self) -> list[str]:
        digits, overview = self.shown_digits(), self.overview
        lines = [*overview.heading_lines(), "", *overview.criterion_lines(1), ""]
        lines += ["Scaled residuals: ", *quantile_lines(self.residual_quantiles, digits), ""]
        lines += overview.random_lines(digits, with_variances=True)
        if self.names:
            table = coefmat_lines(self.names, list(self.columns), self.columns.values(), digits=digits)
            lines += ["", "Fixed effects:", *table, *self._correlation_lines()]
        return [*lines, *overview.messages, *[""] * (SINGULAR_MESSAGE in overview.messages)]

    def _correlation_lines(self) -> list[str]:
        size = len(self.names)
        if size < 2 or not (size <= MOST_CORRELATED if self.show_correlation is None else self.show_correlation):
            return []
        errors = np.sqrt(self.covariance.diagonal())
        cells = format_numbers(round_all((self.covariance / errors / errors[:, None]).ravel().tolist(), 3), nsmall=3)
        columns = [[cells[i * size + j] if i > j else "" for i in range(1, size)] for j in range(size - 1)]
        table = matrix_lines(abbreviate(self.names, 11)[1:], abbreviate(self.names, 6)[:-1], columns, right=False)
        return ["", "Correlation of Fixed Effects:", *table]
