"""The summary of a Cox model, and its rows for broom."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from ancova.core.arguments import check_level, check_positive, public
from ancova.fit.measures import AIC, BIC
from ancova.fit.protocol import Fit
from ancova.models.cox.estimates import ChiSquareTest, CoxEstimates, null_model_lines
from ancova.models.cox.fit import CoxFit
from ancova.numerics.wald import wald_chi_square
from ancova.text.coefmat import coefmat_lines
from ancova.text.grids import matrix_lines
from ancova.text.model_lines import missingness_lines
from ancova.text.numbers import format_number, format_numbers, undefined_if_nan
from ancova.text.pvalues import format_pvalue
from ancova.text.result import Table
from ancova.text.rounding import round_one

BROOM_TESTS = {"log": "logtest", "sc": "sctest", "wald": "waldtest", "robust": "robscore"}
ROBUST_NOTE = (
    "  (Note: the likelihood ratio and score tests assume independence of",
    "     observations within a cluster, the Wald and robust score tests do not).",
)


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


@public
def summary(fit: CoxFit, conf_int: float = 0.95, scale: float = 1) -> CoxSummary:
    """Hazard ratios with intervals, the concordance, and the tests of the whole model.

    Parameters
    ----------
    conf_int : float, default 0.95
        The level of the intervals, or False for none.
    scale : float, default 1
        How many units of each column the ratios are for.

    Returns
    -------
    CoxSummary
        R's summary, with its parts as attributes.
    """
    level = None if isinstance(conf_int, Real) and not conf_int else check_level("conf_int", conf_int)
    solution, rows = fit.solution, fit.rows
    likelihoods = solution.initial_log_likelihood, solution.log_likelihood
    shown = fit.shown_estimates(check_positive("scale", scale))
    return CoxSummary(
        fit.call, shown, level, rows.n, fit.nobs, rows.n_missing, likelihoods, fit.concordance, _tests(fit)
    )


def _tests(fit: CoxFit) -> dict[str, ChiSquareTest]:
    """Each tests that the coefficients are at their starting values, which are zero unless `init` was given."""
    start, kept, df = fit.settings.start(len(fit.beta)), fit.kept, fit.rank
    wald = math.nan if fit.nobs else 0.0
    if df:
        wald = wald_chi_square((fit.beta - start)[kept], fit.covariance_root[kept])[0]
    tests = {
        "logtest": fit.likelihood_ratio_test,
        "waldtest": ChiSquareTest.of(wald, df)._replace(test=round_one(wald, 2)),
        "sctest": ChiSquareTest.of(fit.solution.score_test, df),
    }
    if fit.is_robust:
        triangle, score = fit.likelihood().at(start).score_triangle(fit.clusters)
        tests["robscore"] = ChiSquareTest.of(wald_chi_square(score[kept], triangle.T[kept])[0] if df else 0.0, df)
    return tests


@public
def vcov(fit: CoxFit, complete: bool = True) -> pd.DataFrame:
    """The covariance of the coefficients.

    Parameters
    ----------
    complete : bool, default True
        Whether aliased coefficients keep their rows and columns.

    Returns
    -------
    DataFrame
        Labelled by the coefficients. As in R, aliased ones have zeros.
    """
    return Fit.vcov(fit, complete).fillna(0.0)


@public
def tidy(fit: CoxFit, exponentiate: bool = False, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    """One row for each coefficient, with broom's column names.

    Parameters
    ----------
    exponentiate : bool, default False
        Whether to give hazard ratios, in place of their logs.
    conf_int : bool, default False
        Whether to add confidence intervals.
    conf_level : float, default 0.95
        The confidence level of the interval.

    Returns
    -------
    DataFrame
        The estimates with their errors and tests.
    """
    frame, shown = Fit.tidy(fit, conf_int, conf_level, exponentiate), fit.shown_estimates()
    frame["std.error"] = shown.errors
    if fit.is_robust:
        frame.insert(3, "robust.se", shown.used_errors)
    return frame


@public
def glance(fit: CoxFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names.

    Returns
    -------
    DataFrame
        The counts, the tests of the whole model, the concordance and the likelihood.
    """
    whole = summary(fit)
    row: dict[str, float] = {}
    for suffix, name in BROOM_TESTS.items():
        statistic, _, p_value = whole.tests.get(name, (math.nan,) * 3)
        row |= {f"statistic.{suffix}": statistic, f"p.value.{suffix}": p_value}
    row |= zip(("r.squared", "r.squared.max", "concordance", "std.error.concordance"), (*whole.rsq, *fit.concordance))
    measures = {"logLik": float(fit.log_likelihood), "AIC": AIC(fit), "BIC": BIC(fit) if fit.nobs else math.nan}
    row = row if fit.design.names else dict.fromkeys(row, math.nan)
    return pd.DataFrame([{"n": whole.n, "nevent": whole.nevent, **row, **measures, "nobs": fit.nobs}])
