"""What a fit of several responses shows and predicts for each of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import look_up
from ancova.core.settings import OPTIONS
from ancova.core.types import Data
from ancova.design.design import INTERCEPT
from ancova.fit.prediction import Predictor, rows_to_predict
from ancova.models.aov.tables import Split, aov_summary, balance_lines
from ancova.models.lm.anova import sequential_sums
from ancova.models.lm.summary import lm_summary
from ancova.models.multivariate.fit import MultivariateFit, OneResponse
from ancova.text.anova_table import AnovaTable
from ancova.text.grids import matrix_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table
from ancova.text.rounding import zapsmall
from ancova.text.strings import pad


@dataclass(frozen=True, repr=False, eq=False)
class ResponseSummaries(Table):
    """A summary for each response. `summaries["y1"]` is one of them."""

    summaries: Mapping[str, Table]
    titles: Sequence[str]
    notes: Sequence[str] = ()

    fewer_digits = 3

    def __getitem__(self, response: str) -> Table:
        return look_up("response", str(response).strip().removeprefix("Response "), self.summaries)

    def lines(self) -> list[str]:
        parts = [(f"{title} :", *each.lines(), "") for title, each in zip(self.titles, self.summaries.values())]
        return [*(line for part in parts for line in part), *self.notes]

    def to_frame(self) -> pd.DataFrame:
        """The tables as one, indexed by response and term."""
        return pd.concat({name: each.to_frame() for name, each in self.summaries.items()}, names=["response", "term"])


@public
def lm_summaries(fit: MultivariateFit, correlation: bool = False) -> ResponseSummaries:
    """The summary by coefficients of each response.

    Parameters
    ----------
    correlation : bool
        Also print the correlations between the estimates.

    Returns
    -------
    ResponseSummaries
        Index it by response.
    """
    fits = fit.each_response()
    summaries = {name: lm_summary(each, correlation) for name, each in fits.items()}
    return ResponseSummaries(summaries, [f"Response {each.name}" for each in fits.values()])


@public
def aov_summaries(
    fit: MultivariateFit, intercept: bool = False, split: Split | None = None, expand_split: bool = True
) -> ResponseSummaries:
    """The sequential table of each response.

    Parameters
    ----------
    intercept : bool
        Give the intercept a row too.
    split : dict, optional
        Rows for some of a factor's contrasts, numbered from 1: {"dose": {"linear": 1}}.
    expand_split : bool
        Split the factor's interactions in the same way.

    Returns
    -------
    ResponseSummaries
        Index it by response.
    """
    fits = fit.each_response()
    tables = {name: aov_summary(each, intercept, split, expand_split) for name, each in fits.items()}
    # Of several responses, R shows one more digit, and counts the missing rows once.
    room = len(INTERCEPT) * fit.design.has_intercept
    shown = {name: AnovaTable([], pad(table.row_names, room), table.columns) for name, table in tables.items()}
    titles = [f" Response {heading}" for heading in fit.headings("{}", "{}")]
    return ResponseSummaries(shown, titles, missingness_lines(fit.rows.n_missing))


def aov_lines(fit: MultivariateFit, call: str) -> list[str]:
    fits = list(fit.each_response().values())
    terms = sequential_sums(fits[0])
    names, dfs = [term.name for term in terms], [term.df for term in terms]
    sums = np.array([[term.sum_of_squares for term in sequential_sums(each)] for each in fits])
    if fit.df_residual:
        names, dfs = [*names, "Residuals"], [*dfs, fit.df_residual]
        sums = np.column_stack([sums, fit.error.sums_of_squares])
    zapped = np.reshape(zapsmall(sums.ravel(), OPTIONS.current.digits), sums.shape) if terms else sums
    cells = list(zip(*(format_numbers(row) for row in zapped), map(str, dfs)))
    lines = ["Call:", *f"   {call}".split("\n"), "", "Terms:"]
    lines += [*matrix_lines([*fit.headings("resp {}"), "Deg. of Freedom"], names, cells), ""]
    if fit.df_residual:
        lines.append(f"Residual standard errors: {' '.join(map(format_number, fit.sigma))}")
    return lines + (balance_lines(fits[0], len(fit.design.names), fit.rows.n_missing) if terms else [])


@public
def predict(fit: MultivariateFit, newdata: Data | None = None) -> pd.DataFrame:
    """Predicted values. `emmeans` gives intervals for them.

    Parameters
    ----------
    newdata : DataFrame or dict, optional
        The rows to predict; by default the fitted ones.

    Returns
    -------
    DataFrame
        On the data's index, with a column for each response.
    """
    rows = rows_to_predict(fit, newdata)
    predictors = {name: Predictor.of(each, rows) for name, each in fit.each_response().items()}
    return rows.per_row(lambda frame: {name: each.values(frame) for name, each in predictors.items()})


@public
def fitted(fit: MultivariateFit) -> pd.DataFrame:
    """The fitted values.

    Returns
    -------
    DataFrame
        On the data's index, with a column for each response.
    """
    return predict(fit)


@public
def residuals(fit: MultivariateFit, type: str = "working") -> pd.DataFrame:
    """Observed minus fitted values.

    Parameters
    ----------
    type : str
        "working" or "response"; or "pearson" or "deviance", which are times the root of the weights.

    Returns
    -------
    DataFrame
        On the data's index, with a column for each response.
    """
    is_weighted = match_choice("type", type, ("working", "response", "deviance", "pearson")) in ("deviance", "pearson")
    fits, compute = fit.each_response(), OneResponse.weighted_residuals_of if is_weighted else OneResponse.residuals_of
    return fit.rows.per_row(lambda frame: {name: compute(each, frame) for name, each in fits.items()})
