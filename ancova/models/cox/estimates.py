"""A Cox model's estimates and tests as R shows them, and the text that the fit itself prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.errors import quietly
from ancova.core.settings import OPTIONS
from ancova.fit.coefficients import wald_table
from ancova.numerics.distributions import chisq_tail, normal_quantile
from ancova.text.coefmat import coefmat_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_number
from ancova.text.pvalues import format_pvalue
from ancova.text.rounding import round_one


class ChiSquareTest(NamedTuple):
    test: float
    df: int
    pvalue: float

    @classmethod
    def of(cls, statistic: float, df: int) -> ChiSquareTest:
        """With nothing to test, R reports a p-value of 1."""
        return cls(statistic, df, float(chisq_tail(statistic, df)) if df or np.isnan(statistic) else 1.0)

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
        _, _, z, p = wald_table(self.estimates, self.used_errors, np.inf).T
        columns = {"coef": self.estimates, "exp(coef)": np.exp(self.estimates), "se(coef)": self.errors}
        if self.robust_errors is not None:
            columns["robust se"] = self.robust_errors
        return columns | {"z": z, p_name: p}

    @quietly
    def interval_columns(self, level: float) -> dict[str, np.ndarray]:
        margins = normal_quantile((1 + level) / 2) * self.used_errors
        percent = format_number(round_one(100 * level, 2), 15)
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
    digits, columns = OPTIONS.current.digits_less(3, 1), shown.columns("p")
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
