"""R's text for a Cox model, its summary and its test of proportional hazards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.errors import quietly
from ancova.core.settings import OPTIONS
from ancova.numerics.distributions import chisq_tail, normal_quantile, normal_tail
from ancova.text.coefmat import coefmat_lines
from ancova.text.grids import matrix_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_number, format_numbers, undefined_if_nan
from ancova.text.pvalues import format_pvalue
from ancova.text.result import Table
from ancova.text.rounding import round_one

ROBUST_NOTE = (
    "  (Note: the likelihood ratio and score tests assume independence of",
    "     observations within a cluster, the Wald and robust score tests do not).",
)


class ChiSquareTest(NamedTuple):
    test: float
    df: int
    pvalue: float

    @classmethod
    def of(cls, statistic: float, df: int) -> ChiSquareTest:
        """With nothing to test, R reports a p-value of 1."""
        return cls(statistic, df, float(chisq_tail(statistic, df)) if df or statistic != statistic else 1.0)

    def to_series(self) -> pd.Series:
        return pd.Series(self._asdict(), dtype=float)


@dataclass(frozen=True, eq=False)
class CoxEstimates:
    """Tests and intervals use `robust_errors` where there are some."""

    names: Sequence[str]
    estimates: np.ndarray
    errors: np.ndarray
    robust_errors: np.ndarray | None

    @property
    def used_errors(self) -> np.ndarray:
        return self.errors if self.robust_errors is None else self.robust_errors

    @quietly
    def columns(self, p_name: str = "Pr(>|z|)") -> dict[str, np.ndarray]:
        z = self.estimates / self.used_errors
        columns = {"coef": self.estimates, "exp(coef)": np.exp(self.estimates), "se(coef)": self.errors}
        if self.robust_errors is not None:
            columns["robust se"] = self.robust_errors
        return columns | {"z": z, p_name: 2 * normal_tail(np.abs(z))}

    @quietly
    def interval_columns(self, level: float) -> dict[str, np.ndarray]:
        margins, percent = (
            normal_quantile((1 + level) / 2) * self.used_errors,
            format_number(round_one(100 * level, 2), 15),
        )
        shifted = self.estimates, -self.estimates, self.estimates - margins, self.estimates + margins
        return dict(zip(("exp(coef)", "exp(-coef)", f"lower .{percent}", f"upper .{percent}"), np.exp(shifted)))


def null_model_lines(call: str, log_likelihood: float, n: int, n_missing: int) -> list[str]:
    counts = missingness_lines(n_missing, f"  n={n} ({{}})") or [f"  n= {n} "]
    return [
        *f"Call:  {call}".split("\n"),
        "",
        "Null model",
        f"  log likelihood= {format_number(log_likelihood)} ",
        *counts,
    ]


def cox_lines(call: str, shown: CoxEstimates, test: ChiSquareTest, counts: dict[str, int], n_missing: int) -> list[str]:
    """How a Cox fit prints. `counts` are of rows, events and the like, by R's names."""
    digits, columns = max(1, OPTIONS.current.digits - 3), shown.columns("p")
    return [
        "Call:",
        *call.split("\n"),
        "",
        *coefmat_lines(
            shown.names, list(columns), columns.values(), digits=digits, signif_stars=False, has_pvalue=True
        ),
        "",
        f"Likelihood ratio test={format_number(round_one(test.test, 2), digits)}  on {test.df} df, "
        f"p={format_pvalue(test.pvalue, digits)}",
        ", ".join(f"{name}= {count}" for name, count in counts.items()) + " ",
        *missingness_lines(n_missing, "   ({})"),
    ]


@dataclass(frozen=True, repr=False, eq=False)
class CoxSummary(Table):
    """The summary of a Cox model, with the attributes of R's. `tests` holds logtest, waldtest, sctest and robscore."""

    call: str
    shown: CoxEstimates
    level: float | None
    n: int
    nevent: int
    n_missing: int
    loglik: tuple[float, float]
    concordance_and_error: tuple[float, float]
    tests: dict[str, ChiSquareTest]

    fewer_digits = 3

    @property
    def coefficients(self) -> pd.DataFrame:
        return pd.DataFrame(self.shown.columns(), index=list(self.shown.names))

    @property
    def conf_int(self) -> pd.DataFrame | None:
        """The hazard ratios, their inverses and their intervals."""
        if self.level is None:
            return None
        return pd.DataFrame(self.shown.interval_columns(self.level), index=list(self.shown.names))

    @property
    def concordance(self) -> pd.Series:
        return pd.Series(self.concordance_and_error, index=["C", "se(C)"])

    @property
    def logtest(self) -> pd.Series:
        return self.tests["logtest"].to_series()

    @property
    def waldtest(self) -> pd.Series:
        """As in R, the statistic is rounded to two decimals, and the p-value is not."""
        return self.tests["waldtest"].to_series()

    @property
    def sctest(self) -> pd.Series:
        return self.tests["sctest"].to_series()

    @property
    def robscore(self) -> pd.Series | None:
        return self.tests["robscore"].to_series() if self.used_robust else None

    @property
    def used_robust(self) -> bool:
        return "robscore" in self.tests

    @property
    def rsq(self) -> pd.Series:
        """Cox and Snell's R-squared, and the most that it could be."""
        gains = np.array([self.loglik[1] - self.loglik[0], -self.loglik[0]])
        return pd.Series(-np.expm1(-2 * gains / self.n), index=["rsq", "maxrsq"])

    def coef(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """The table of coefficients."""
        return self.coefficients

    def lines(self) -> list[str]:
        names, digits, columns = self.shown.names, self.shown_digits(), self.shown.columns()
        if not names:
            return null_model_lines(self.call, self.loglik[1], self.n, self.n_missing)
        lines = ["Call:", *self.call.split("\n"), "", f"  n= {self.n}, number of events= {self.nevent} "]
        lines += [*missingness_lines(self.n_missing, "   ({})"), ""]
        lines += [*coefmat_lines(names, list(columns), columns.values(), digits=digits), ""]
        if self.level is not None:
            intervals = self.shown.interval_columns(self.level)
            cells = [format_numbers(column, digits) for column in intervals.values()]
            lines += [*matrix_lines(names, list(intervals), cells), ""]
        numbers = [round_one(number, 3) for number in self.concordance_and_error]
        value, error = (format_number(undefined_if_nan(x) if self.nevent else x, digits) for x in numbers)
        return [*lines, f"Concordance= {value}  (se = {error} )", *self._test_lines(digits)]

    def _test_lines(self, digits: int) -> list[str]:
        texts = {
            name: (format_number(round_one(test.test, 2), digits), format_pvalue(test.pvalue, max(1, digits - 4)))
            for name, test in self.tests.items()
        }
        titles = {"logtest": "Likelihood ratio test", "waldtest": "Wald test", "sctest": "Score (logrank) test"}
        lines = [
            f"{title:21}= {texts[name][0]}  on {self.tests[name].df} df,   p={texts[name][1]}"
            for name, title in titles.items()
        ]
        if not self.used_robust:
            return [*lines, ""]
        lines[-1] += ",   Robust = {}  p={}".format(*texts["robscore"])
        return [*lines, "", *ROBUST_NOTE]


@dataclass(frozen=True, repr=False, eq=False)
class HazardsTest(Table):
    """Tests of proportional hazards. `y` holds the scaled Schoenfeld residuals, which trace each coefficient over time.

    They have a row for each event, at `time`, which `transform` turns into `x`. `var` is their covariance.
    """

    names: Sequence[str]
    tests: Sequence[ChiSquareTest]
    transform: str
    time: np.ndarray
    x: np.ndarray
    y: pd.DataFrame
    var: np.ndarray

    fewer_digits = 4

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(map(tuple, self.tests)), index=list(self.names), columns=["chisq", "df", "p"])

    def to_frame(self) -> pd.DataFrame:
        """The tests, at full precision."""
        return self.table

    def lines(self) -> list[str]:
        columns = np.array(self.tests, dtype=float).T
        digits = self.shown_digits()
        return coefmat_lines(
            self.names, ("chisq", "df", "p"), columns, digits=digits, signif_stars=False, has_pvalue=True
        )
