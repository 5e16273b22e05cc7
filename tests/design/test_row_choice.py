"""Rows are left out because they are missing or not asked for, and for no other reason."""

import numpy as np
import pytest

from ancova import AncovaError, lm, nobs, predict

DATA = {"x": [-1, 1, 2, np.nan, 4, 5, 7], "y": [1, 3, 2, 5, 4, 7, 6]}


@pytest.mark.parametrize(
    "formula", ["log(x) ~ y", "y ~ np.sqrt(x)", "y ~ I(x^0.5)", "y ~ scale(log(x, 2))", "y ~ offset(qlogis(x / 8))"]
)
def test_rows_outside_the_domain_of_a_function_are_not_dropped(formula):
    with pytest.raises(AncovaError, match=r"not defined in some rows.*subset="):
        lm(formula, DATA)
    assert nobs(lm(formula, DATA, subset="x > 0")) == 5


@pytest.mark.parametrize("term", ["cut(x, c(0, 3, 9))", "cut(x, c(-1, 3, 7))", "cut(x, c(-9, 3, 5), labels = FALSE)"])
def test_rows_outside_the_breaks_are_not_dropped(term):
    with pytest.raises(AncovaError, match=r"outside the breaks.*include.lowest.*subset="):
        lm(f"y ~ {term}", DATA)
    assert nobs(lm(f"y ~ {term}", DATA, subset="x > 0 & x < 7")) == 4


def test_a_row_that_is_missing_anyway_may_have_no_value():
    data = DATA | {"y": [np.nan, *DATA["y"][1:]]}
    assert nobs(lm("y ~ cut(x, c(0, 3, 9)) + log(x)", data)) == 5
    with pytest.raises(AncovaError, match="not defined in some rows"):
        lm("y ~ cut(x, c(0, 3, 9)) + log(x)", DATA)


def test_ifelse_says_what_such_rows_are():
    assert nobs(lm("y ~ ifelse(x > 0, log(x), 0)", DATA)) == 6
    assert nobs(lm("y ~ ifelse(x > 0, log(x), NA)", DATA)) == 5


def test_new_data_outside_the_domain_has_no_prediction():
    assert predict(lm("y ~ log(x)", DATA, subset="x > 0"), {"x": [-1, 1]}).isna().tolist() == [True, False]
