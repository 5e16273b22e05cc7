"""Differences from R on purpose. docs/differences.md lists them all."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import (
    AncovaError,
    coef,
    lm,
    load_dataset,
    predict,
)

CARS = load_dataset("mtcars")


@pytest.mark.parametrize("term", ["I(wt - mean(wt))", "cut(wt, 3)"])
def test_new_data_takes_the_mean_and_breaks_of_the_fitted_data(term):
    fit = lm(f"mpg ~ {term}", CARS)
    assert_allclose(predict(fit, CARS.head(4)), predict(fit).head(4))


@pytest.mark.parametrize("odd", ["2.o", "2,5"])
def test_a_number_column_with_a_typo_is_no_factor_unless_asked(odd):
    data = CARS.assign(x=[odd, *map(str, CARS.wt.iloc[1:])])
    with pytest.raises(AncovaError, match=f"looks numeric.*'{odd}'"):
        lm("mpg ~ x", data)
    assert len(coef(lm("mpg ~ factor(x)", data))) == data.x.nunique()


@pytest.mark.parametrize(
    "x",
    [
        ["n.d.", *"1234" * 7, *"123"],
        ["(kg)", *map(str, range(31))],
        [*"01?1" * 8],
        ["lost", *map(str, pd.date_range("2020-01-01", periods=31))],
        [f"${price}" for price in range(32)],
    ],
)
@pytest.mark.parametrize("first_response", [21, np.nan])
def test_a_stray_word_or_a_sign_makes_no_factor_even_in_a_row_that_is_dropped(x, first_response):
    with pytest.raises(AncovaError, match=r"looks numeric.*factor\(x\)"):
        lm("mpg ~ x", {"mpg": [first_response, *CARS.mpg[1:]], "x": x})


@pytest.mark.parametrize(
    "x", [["0", "10", "20", "control"] * 8, ["3+", "3+", *"012" * 10], ["5%", "10%", "20%", "40%"] * 8]
)
def test_groups_that_are_named_by_numbers_are_a_factor(x):
    assert len(coef(lm("mpg ~ x", CARS.assign(x=x)))) == 4


@pytest.mark.parametrize("x", [["K", *"123456789"] * 4, [">2", ">2", *"012" * 12]])
def test_a_word_as_frequent_as_the_numbers_or_above_them_is_a_group(x):
    assert len(coef(lm("y ~ x", {"y": np.sqrt(range(len(x))), "x": x}))) == len(set(x))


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
