"""Differences from R on purpose. docs/differences.md lists them all."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import (
    AIC,
    BIC,
    AncovaError,
    AncovaWarning,
    anova,
    glm,
    lm,
    load_dataset,
    predict,
)

CARS = load_dataset("mtcars")


@pytest.mark.parametrize("model", [lm, glm])
def test_what_cannot_be_estimated_is_not_predicted(model):
    fit = model("mpg ~ factor(cyl) * factor(vs)", data=CARS)
    with pytest.warns(AncovaWarning, match="rank-deficient"):
        values = predict(fit, {"cyl": [8, 8], "vs": [0, 1]})
    assert_allclose(values, [CARS.mpg[CARS.cyl == 8].mean(), np.nan])


def test_fits_to_different_rows_of_equal_count_are_not_compared():
    with pytest.raises(AncovaError, match="not the same rows"):
        anova(lm("mpg ~ wt", CARS.iloc[1:]), lm("mpg ~ wt + hp", CARS.iloc[:-1]))


def test_fits_to_different_responses_are_not_compared():
    with pytest.raises(AncovaError, match=r"responses differ, mpg and log\(mpg\)"):
        anova(lm("mpg ~ wt", CARS), lm("log(mpg) ~ wt + hp", CARS))


@pytest.mark.parametrize("model", [lm, glm])
def test_fits_with_different_weights_are_not_compared(model):
    smaller = model("mpg ~ wt", data=CARS, weights="1 / hp^2")
    for weights in (None, "1 / hp", CARS.hp.to_numpy()[::-1] ** -2.0):
        with pytest.raises(AncovaError, match="same weights"):
            anova(smaller, model("mpg ~ wt + qsec", data=CARS, weights=weights))
    assert anova(smaller, model("mpg ~ wt + qsec", data=CARS[::-1].reset_index(), weights="hp^-2"))["Df"].iloc[1] == 1


@pytest.mark.parametrize("criterion", [AIC, BIC])
def test_a_table_of_criteria_is_of_the_same_observations(criterion):
    fit = lm("mpg ~ wt", CARS)
    with pytest.raises(AncovaError, match="32 and 31 rows"):
        criterion(fit, lm("mpg ~ wt", CARS.iloc[1:]))
    with pytest.raises(AncovaError, match="different responses"):
        criterion(fit, lm("log(mpg) ~ wt", CARS))
    assert len(criterion(fit, glm("mpg ~ wt", "Gamma", CARS), lm("I(mpg) ~ hp", CARS))) == 3
