"""What follows a weighted fit uses its weights, whatever their scale."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, augment, bptest, drop1, extractAIC, glm, lm, load_dataset, ncvTest, predict

TEENS = load_dataset("teengamb")
NEW = {"income": [2, 10], "w": [0.25, 0.01]}


@pytest.mark.parametrize("weights", ["1 / income^2", "100 / income^2", "w", "w / mean(w)"])
def test_a_new_observation_has_the_weight_that_the_fit_would_give_it(weights):
    data = TEENS.assign(w=1 / TEENS.income**2)
    fit = lm("gamble ~ income", data, weights=weights)
    transformed = lm("I(gamble / income) ~ I(1 / income)", data)
    expected = predict(transformed, NEW, interval="prediction").mul(NEW["income"], axis=0)
    assert_allclose(predict(fit, NEW, interval="prediction"), expected)
    assert_allclose(augment(fit, newdata=NEW, interval="prediction")[".upper"], expected.upr)


def test_weights_that_new_data_does_not_tell_must_be_given():
    outside = 1 / TEENS.income.to_numpy()
    for weights in (outside, "outside", "1 / status"):
        fit = lm("gamble ~ income", TEENS, weights=weights)
        with pytest.raises(AncovaError, match="weights="):
            predict(fit, TEENS[["income"]], interval="prediction")
        assert predict(fit, NEW, interval="prediction", weights="w").notna().all(axis=None)


def test_equal_weights_change_no_interval():
    weighted, plain = (lm("gamble ~ income", TEENS, weights=weights) for weights in (np.full(47, 9.0), None))
    assert_allclose(predict(weighted, NEW, interval="prediction"), predict(plain, NEW, interval="prediction"))


@pytest.mark.parametrize("scale", [1, 100])
def test_bptest_examines_the_weighted_residuals(scale):
    fit = lm("gamble ~ income + sex", TEENS, weights=f"{scale} / income")
    squares = lm("squares ~ income + sex", TEENS.assign(squares=fit.residuals("pearson") ** 2))
    assert bptest(fit).statistic == pytest.approx(47 * squares.summary().r_squared)
    assert bptest(fit, studentize=False).p_value == pytest.approx(ncvTest(fit, "~ income + sex").p)
    by_formula = bptest("gamble ~ income + sex", data=TEENS, weights=f"{scale} / income")
    assert by_formula.statistic == pytest.approx(bptest(fit).statistic)


@pytest.mark.parametrize("model", [lm, partial(glm, family="poisson")])
def test_rows_of_zero_weight_do_not_count_in_selection(model):
    formula = "status ~ income + verbal"
    weighted = model(formula, data=TEENS, weights="1 * (status > 30)")
    fewer = model(formula, data=TEENS, subset="status > 30")
    assert_allclose(extractAIC(weighted), extractAIC(fewer))
    assert_allclose(drop1(weighted, test="Chisq").to_frame(), drop1(fewer, test="Chisq").to_frame())
