"""The log-rank test, and Harrington and Fleming's weighted forms of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import check_number, only_given, public
from ancova.core.errors import AncovaError, quietly
from ancova.core.types import Data, RowValues
from ancova.design.building import select_in_memory
from ancova.design.functions.survival import strata_labels
from ancova.design.spec import model_spec
from ancova.design.values import as_labels, take
from ancova.formula.formula import FormulaLike
from ancova.models.survival.groups import grouping_variables, groups_of
from ancova.models.survival.timeline import Timeline, times_and_status
from ancova.numerics.distributions import chisq_tail
from ancova.numerics.factored import Array
from ancova.numerics.wald import root_of, wald_chi_square
from ancova.text.grids import matrix_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_number, format_numbers, undefined_if_nan
from ancova.text.pvalues import format_pvalue
from ancova.text.result import Table
from ancova.text.rounding import round_one

ORDER = ("formula", "data", "subset", "na.action", "rho", "timefix")
MAX_CELLS = 10**8


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalTest(Table):
    """For each group: its rows `n`, and its observed and expected events. `var` is the covariance of `obs - exp`."""

    call: str
    n_missing: int
    groups: pd.DataFrame
    n: pd.Series
    obs: np.ndarray
    exp: np.ndarray
    var: np.ndarray
    chisq: float
    df: int

    fewer_digits = 4

    @property
    def pvalue(self) -> float:
        return float(chisq_tail(self.chisq, self.df)) if self.df else 1.0

    @quietly
    def to_frame(self) -> pd.DataFrame:
        """A row for each group, as it prints."""
        squares = np.square(self.obs - self.exp)
        shares = {"(O-E)^2/E": squares / self.exp, "(O-E)^2/V": squares / self.var.diagonal()}
        return pd.DataFrame({"N": self.n, "Observed": self.obs, "Expected": self.exp, **shares})

    def tidy(self) -> pd.DataFrame:
        """A row for each group, with broom's column names."""
        return self.groups.assign(N=self.n.to_numpy(), obs=self.obs, exp=self.exp)

    def glance(self) -> pd.DataFrame:
        """The test in one row, with broom's column names."""
        return pd.DataFrame([{"statistic": self.chisq, "df": self.df, "p.value": self.pvalue}])

    def lines(self) -> list[str]:
        frame, digits = self.to_frame(), self.shown_digits()
        cells = [format_numbers(map(undefined_if_nan, column), digits) for _, column in frame.items()]
        chisq, p = format_number(round_one(self.chisq, 1), digits), format_pvalue(self.pvalue, max(1, digits - 2))
        return [
            "Call:",
            *self.call.split("\n"),
            "",
            *(line for text in missingness_lines(self.n_missing) for line in (f"n={self.n.sum()}, {text}.", "")),
            *matrix_lines(list(frame.index), list(frame.columns), cells),
            "",
            f" Chisq= {chisq}  on {self.df} degrees of freedom, p= {p} ",
        ]


@public
def survdiff(
    formula: FormulaLike,
    data: Data | None = None,
    subset: RowValues | None = None,
    na_action: str | None = None,
    rho: float | None = None,
    timefix: bool | None = None,
    *,
    data_name: str | None = None,
) -> SurvivalTest:
    """Test whether groups have the same survival curve.

    Parameters
    ----------
    formula : str
        Such as "Surv(time, status) ~ arm". With a `strata()` term, groups are compared within each stratum.
    data : DataFrame or dict, optional
        The table in which the formula's names are looked up, before the caller's variables.
    subset : str or array-like, optional
        The rows to use: a condition such as "age > 30", booleans, or row numbers from 1.
    na_action : str, optional
        What to do with incomplete rows: "na.omit" (the default) or "na.fail".
    rho : float, optional
        Each event is weighted by survival to this power: 0 (the default) for the log-rank test, 1 for Peto and Peto's.
    timefix : bool, optional
        Whether times that differ by rounding error alone are tied; by default they are.
    data_name : str, optional
        The data's name in the printed call; by default the caller's name for it.

    Returns
    -------
    SurvivalTest
        It has `chisq`, `df` and `pvalue`, and each group's `n`, `obs` and `exp`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(survdiff("Surv(time, status) ~ sex", load_dataset("lung")).chisq, 2)
    10.33
    """
    given = only_given(rho=rho, timefix=timefix)
    power = check_number("rho", given.get("rho", 0))
    spec = model_spec("survdiff", ORDER, formula, data, data_name, subset=subset, na_action=na_action).showing(**given)
    labels, within = grouping_variables(spec.formula), strata_labels(spec.formula)
    rows = select_in_memory(spec, "survdiff()")
    times, is_event = times_and_status(rows.response)
    labels = [label for label in labels if label not in within]
    groups = groups_of(rows, labels)
    if (count := len(groups.levels)) < 2:
        raise AncovaError('There is only 1 group, so no groups to test. Name them, as in "Surv(time, status) ~ arm".')
    if count * max(rows.n, count**2 // 100) > MAX_CELLS:
        raise AncovaError(f"{count:,} groups on {rows.n:,} rows are too many. For a numeric variable, use coxph().")
    line = Timeline.of(times, groups_of(rows, within).codes if within else None, bool(given.get("timefix", True)))
    observed, expected, variance = _log_rank(line, is_event, groups.codes, count, power)
    chisq, df = wald_chi_square(observed - expected, root_of(variance)) if variance.any() else (0.0, 0)
    sizes, examples = pd.Series(groups.counts(), groups.levels), np.empty(count, dtype=np.intp)
    examples[groups.codes] = np.arange(rows.n)
    values = pd.DataFrame({label: as_labels(take(rows.variables[label], examples)) for label in labels})
    return SurvivalTest(spec.call.text, rows.n_missing, values, sizes, observed, expected, variance, chisq, df)


@quietly
def _log_rank(line: Timeline, is_event: Array, groups: Array, count: int, rho: float) -> tuple[Array, Array, Array]:
    """Given who is at risk at a time and how many die, the deaths in the groups are hypergeometric."""
    deaths, weights = line.stopping(is_event), line.survival_before(is_event) ** rho if rho else np.ones(len(line.time))
    observed = np.bincount(groups[is_event], weights[line.stops[is_event]], count)
    points = np.flatnonzero(deaths)
    shares = np.empty((count, len(points)))
    for group in range(count):
        shares[group] = line.at_risk(groups == group)[points]
    n, deaths, weights = shares.sum(axis=0), deaths[points], weights[points]
    shares /= n
    expected = shares @ (weights * deaths)
    shares *= weights * np.sqrt(deaths * (n - deaths) / np.maximum(n - 1, 1))
    # The rows of the covariance sum to zero, which gives its diagonal without a difference of near equals.
    variance = -(shares @ shares.T)
    np.fill_diagonal(variance, 0)
    np.fill_diagonal(variance, -variance.sum(axis=1))
    return observed, expected, variance
