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


def test_ifelse_says_what_such_rows_are():
    assert nobs(lm("y ~ ifelse(x > 0, log(x), 0)", DATA)) == 6
    assert nobs(lm("y ~ ifelse(x > 0, log(x), NA)", DATA)) == 5


def test_new_data_outside_the_domain_has_no_prediction():
    assert predict(lm("y ~ log(x)", DATA, subset="x > 0"), {"x": [-1, 1]}).isna().tolist() == [True, False]
