"""Differences from R that cut across the package. docs/differences.md lists them all.

Those of one topic are tested beside it: tests/means/test_differences.py, tests/hypotheses/test_term_tests.py,
tests/hypotheses/test_tukey.py and tests/survival/test_coxph.py.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import (
    AIC,
    BIC,
    AncovaError,
    AncovaWarning,
    anova,
    coef,
    glm,
    lm,
    load_dataset,
    logLik,
    options,
    predict,
    step,
)

CARS = load_dataset("mtcars")


def test_the_legend_has_straight_quotes_unless_asked():
    table = anova(lm("mpg ~ wt", CARS))
    assert "0 '***' 0.001" in str(table)
    with options(useFancyQuotes=True):
        assert "0 \u2018***\u2019 0.001" in str(table)


@pytest.mark.parametrize("model", [lm, glm])
def test_what_cannot_be_estimated_is_not_predicted(model):
    fit = model("mpg ~ factor(cyl) * factor(vs)", data=CARS)
    with pytest.warns(AncovaWarning, match="rank-deficient"):
        values = predict(fit, {"cyl": [8, 8], "vs": [0, 1]})
    assert_allclose(values, [CARS.mpg[CARS.cyl == 8].mean(), np.nan])


@pytest.mark.parametrize("term", ["I(wt - mean(wt))", "cut(wt, 3)"])
def test_new_data_takes_the_mean_and_breaks_of_the_fitted_data(term):
    fit = lm(f"mpg ~ {term}", CARS)
    assert_allclose(predict(fit, CARS.head(4)), predict(fit).head(4))


def test_fits_to_different_rows_of_equal_count_are_not_compared():
    with pytest.raises(AncovaError, match="not the same rows"):
        anova(lm("mpg ~ wt", CARS.iloc[1:]), lm("mpg ~ wt + hp", CARS.iloc[:-1]))


def test_fits_to_different_responses_are_not_compared():
    with pytest.raises(AncovaError, match=r"responses differ, mpg and log\(mpg\)"):
        anova(lm("mpg ~ wt", CARS), lm("log(mpg) ~ wt + hp", CARS))


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_rounding_errors_choose_no_terms():
    with pytest.raises(AncovaError, match="fits perfectly"):
        step(lm("I(wt / 3 + hp / 7) ~ wt + hp + qsec", CARS), trace=0)
    chosen = step(lm("I(wt / 3 + hp / 7) ~ 1", CARS), "~ wt + hp + qsec + drat", trace=0)
    assert sorted(chosen.formula.term_labels) == ["hp", "wt"]


@pytest.mark.parametrize("criterion", [AIC, BIC])
def test_a_table_of_criteria_is_of_the_same_observations(criterion):
    fit = lm("mpg ~ wt", CARS)
    with pytest.raises(AncovaError, match="32 and 31 rows"):
        criterion(fit, lm("mpg ~ wt", CARS.iloc[1:]))
    with pytest.raises(AncovaError, match="different responses"):
        criterion(fit, lm("log(mpg) ~ wt", CARS))
    assert len(criterion(fit, glm("mpg ~ wt", "Gamma", CARS), lm("I(mpg) ~ hp", CARS))) == 3


@pytest.mark.parametrize("odd", ["2.o", "2,5"])
def test_a_number_column_with_a_typo_is_no_factor_unless_asked(odd):
    data = CARS.assign(x=[odd, *map(str, CARS.wt.iloc[1:])])
    with pytest.raises(AncovaError, match=f"looks numeric.*'{odd}'"):
        lm("mpg ~ x", data)
    assert len(coef(lm("mpg ~ factor(x)", data))) == data.x.nunique()


def test_text_levels_are_in_english_order():
    fit = lm("y ~ g - 1", {"y": range(5), "g": ["B", "b", "é", "A", "a"]})
    assert list(coef(fit).index) == ["ga", "gA", "gb", "gB", "gé"]


@pytest.mark.parametrize(("hour", "per_day"), [(0, 1), (1, 86400)])
def test_dates_count_in_days_if_all_are_midnights(hour, per_day):
    data = {"y": [0, 1, 2], "t": pd.date_range(f"2020-01-01 {hour:02}:00", periods=3)}
    assert coef(lm("y ~ t", data))["t"] == pytest.approx(1 / per_day)


def test_a_formula_function_wins_over_the_callers():
    def log(values):
        return values

    assert_allclose(coef(lm("mpg ~ log(wt)", CARS)), coef(lm("mpg ~ x", CARS.assign(x=np.log(CARS.wt)))))


@pytest.mark.parametrize(
    ("term", "words"),
    [("I(wt * c(1, 2))", "differ in length"), ("I(wt * 1e150)", "too large"), ("I(wt * 1e-150)", "too small")],
)
def test_no_recycling_and_no_overflow(term, words):
    with pytest.raises(AncovaError, match=words):
        lm(f"mpg ~ {term}", CARS)


def test_a_glm_prints_though_its_null_model_has_no_valid_fit():
    data = CARS.assign(shift=-CARS.wt, y=1 / (0.1 + CARS.wt / 50 + CARS.qsec / 1000))
    fit = glm("y ~ wt + offset(shift)", "Gamma", data)
    with pytest.warns(AncovaWarning, match="null deviance is NaN"):
        assert "Null Deviance:\t    NaN" in str(fit)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_step_refuses_a_glm_that_leaves_no_dispersion():
    fit = glm("y ~ a * b", "Gamma", {"y": [1.3, 2.9, 4.1, 7.7], "a": list("aabb"), "b": list("cdcd")})
    with pytest.raises(AncovaError, match="cannot proceed"):
        step(fit, trace=0)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_the_likelihood_of_a_separated_fit_keeps_its_digits():
    fit = glm("I(wt > 3.3) ~ wt", "binomial", CARS, weights="gear")
    chances = np.where(CARS.wt > 3.3, fit.fitted(), 1 - fit.fitted())
    assert logLik(fit) == pytest.approx(CARS.gear @ np.log(chances), rel=1e-12, abs=0)
