"""The summary of a Cox model, its tables of deviance, and its rows for broom."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from ancova.arguments import check_level, check_positive, match_choice, public
from ancova.design.functions.survival import strata_labels, strata_terms
from ancova.errors import AncovaError
from ancova.formula.deparse import deparse
from ancova.inference import coefficients
from ancova.inference.comparison import comparable, differences
from ancova.inference.measures import AIC, BIC
from ancova.layout.rounding import round_one
from ancova.models.cox import CoxFit
from ancova.models.fit import Submodel
from ancova.numerics.wald import wald_chi_square
from ancova.printers.anova_table import AnovaTable
from ancova.printers.cox import ChiSquareTest, CoxSummary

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
    return coefficients.vcov(fit, complete).fillna(0.0)


@public
def tidy(fit: CoxFit, exponentiate: bool = False, conf_int: bool = False, conf_level: float = 0.95) -> pd.DataFrame:
    """One row for each coefficient, with broom's column names. `exponentiate` gives hazard ratios."""
    frame, shown = coefficients.tidy(fit, conf_int, conf_level, exponentiate), fit.shown_estimates()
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


@public
def anova(fit: CoxFit, *others: CoxFit, test: str | None = "Chisq") -> AnovaTable:
    """Likelihood ratio tests: of the terms in their order, or of each of several nested fits against the one before."""
    has_test = test is not None and bool(match_choice("test", test, ("Chisq",)))
    fits = comparable(fit, others, CoxFit)
    if any(each.is_robust for each in fits):
        raise AncovaError(
            "Can't do anova tables with robust variances, as likelihood ratio tests do not hold for them. "
            'Use Anova(fit, test_statistic="Wald") or linearHypothesis().'
        )
    return _comparison(fits, has_test) if len(fits) > 1 else _sequential(fit, has_test)


def _sequential(fit: CoxFit, has_test: bool) -> AnovaTable:
    absorbed = strata_terms(fit.formula)
    numbers = [number for number, term in enumerate(fit.formula.terms, 1) if term not in absorbed]
    models = [fit.submodel(np.flatnonzero(fit.design.assign < number)) for number in numbers]
    models.append(Submodel(fit.deviance, fit.rank))
    change, df = differences([model.deviance for model in models]), -differences([model.rank for model in models])
    heading = f" Cox model: response is {fit.formula.response_label}", "Terms added sequentially (first to last)", ""
    names = ["NULL", *(fit.formula.term_labels[number - 1] for number in numbers)]
    return _table(heading, names, models, np.where(df == 0, 0, change), df, has_test)


def _comparison(fits: list[CoxFit], has_test: bool) -> AnovaTable:
    if len({fit.settings.ties for fit in fits}) > 1:
        raise AncovaError("To be compared, all models must have the same ties option.")
    if len({frozenset(strata_labels(fit.formula)) for fit in fits}) > 1:
        raise AncovaError("The models do not have the same strata, so their likelihoods cannot be compared.")
    if not all(
        np.array_equal(fit.sets.weighted_deaths.round(9), fits[0].sets.weighted_deaths.round(9)) for fit in fits
    ):
        raise AncovaError("The models do not have the same weights, so their likelihoods cannot be compared.")
    models = [Submodel(fit.deviance, fit.rank) for fit in fits]
    change, df = (np.abs(differences(values)) for values in zip(*models))
    width = len(str(len(fits)))
    heading = [f" Cox model: response is  {fits[0].formula.response_label}"]
    heading += [f" Model {number:{width}}: ~ {deparse(fit.formula.right)}" for number, fit in enumerate(fits, 1)]
    return _table(heading, [str(number + 1) for number in range(len(fits))], models, change, df, has_test)


def _table(
    heading: tuple[str, ...] | list[str],
    names: list[str],
    models: list[Submodel],
    change: np.ndarray,
    df: np.ndarray,
    has_test: bool,
) -> AnovaTable:
    columns = {"loglik": [-model.deviance / 2 for model in models], "Chisq": change, "Df": df + 0.0}
    if has_test:
        # Different models of one size are not nested, and have no test.
        columns["Pr(>|Chi|)"] = [ChiSquareTest.of(x, n).pvalue if n or not x else math.nan for x, n in zip(change, df)]
    return AnovaTable(["Analysis of Deviance Table", *heading], names, columns)
