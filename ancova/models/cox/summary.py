"""The summary of a Cox model, and its rows for broom."""

import math
from numbers import Real

import pandas as pd

from ancova.core.arguments import check_level, check_positive, public
from ancova.fit.measures import AIC, BIC
from ancova.fit.protocol import Fit
from ancova.models.cox.fit import CoxFit
from ancova.models.cox.printing import ChiSquareTest, CoxSummary
from ancova.numerics.wald import wald_chi_square
from ancova.text.rounding import round_one

BROOM_TESTS = {"log": "logtest", "sc": "sctest", "wald": "waldtest", "robust": "robscore"}


@public
def summary(fit: CoxFit, conf_int: float = 0.95, scale: float = 1) -> CoxSummary:
    """Hazard ratios with intervals at the level `conf_int` (False for none), the concordance, and the three tests.

    With `scale`, the ratios are for that many units of each column.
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
    """The covariance of the coefficients. As in R, aliased ones have zeros, or are left out with `complete=False`."""
    return Fit.vcov(fit, complete).fillna(0.0)


@public
def tidy(fit: CoxFit, exponentiate: bool = False, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    """One row for each coefficient, with broom's column names. `exponentiate` gives hazard ratios."""
    frame, shown = Fit.tidy(fit, conf_int, conf_level, exponentiate), fit.shown_estimates()
    frame["std.error"] = shown.errors
    if fit.is_robust:
        frame.insert(3, "robust.se", shown.used_errors)
    return frame


@public
def glance(fit: CoxFit) -> pd.DataFrame:
    """The whole fit in one row, with broom's column names."""
    whole = summary(fit)
    row: dict[str, float] = {}
    for suffix, name in BROOM_TESTS.items():
        statistic, _, p_value = whole.tests.get(name, (math.nan,) * 3)
        row |= {f"statistic.{suffix}": statistic, f"p.value.{suffix}": p_value}
    row |= zip(("r.squared", "r.squared.max", "concordance", "std.error.concordance"), (*whole.rsq, *fit.concordance))
    measures = {"logLik": float(fit.log_likelihood), "AIC": AIC(fit), "BIC": BIC(fit) if fit.nobs else math.nan}
    row = row if fit.design.names else dict.fromkeys(row, math.nan)
    return pd.DataFrame([{"n": whole.n, "nevent": whole.nevent, **row, **measures, "nobs": fit.nobs}])
