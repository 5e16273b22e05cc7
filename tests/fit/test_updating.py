"""update() takes the variables and options of now, and never pairs a value with the wrong row."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, add1, coef, lm, load_dataset, nobs, options, relevel, residuals, update, vcovCL

TEENS = load_dataset("teengamb").reset_index(drop=True)
WEIGHTS = 1 / TEENS["income"] ** 2
k = 4


def test_variables_and_functions_are_read_again():
    k, cutoff, z, f = 1, 2, TEENS["verbal"], lambda v: np.log(v)
    formula = "gamble ~ poly(income, k) + z + f(status)"
    fit = lm(formula, TEENS, subset="income > cutoff")
    k, cutoff, z, f = 3, 3, TEENS["verbal"] ** 2, lambda v: np.sqrt(v)  # noqa: F841
    expected = coef(lm(formula, TEENS, subset="income > cutoff"))
    assert_allclose(coef(update(fit)), expected)
    assert_allclose(coef(update(fit, data=TEENS[::-1])), expected)


def test_vectors_without_data_may_change_their_length():
    x, y = TEENS["income"].to_numpy(), TEENS["gamble"].to_numpy()
    fit = lm("y ~ x")
    x, y = x[:9], y[:9]
    assert nobs(update(fit)) == 9


def test_a_variable_of_a_function_that_has_returned_keeps_its_value():
    def fitted_with(k):
        return lm("gamble ~ poly(income, k)", TEENS)

    assert len(coef(update(fitted_with(2), ". ~ . + sex"))) == 4
    assert len(coef(update(fitted_with(2), ". ~ poly(income, k)"))) == k + 1


@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS.to_numpy(), WEIGHTS.tolist()])
@pytest.mark.parametrize(
    "data", [TEENS.sort_values("income"), TEENS[5:], TEENS.sample(47, replace=True, random_state=1)]
)
def test_weights_follow_their_rows(weights, data):
    fit = lm("gamble ~ income", TEENS, weights=weights)
    assert_allclose(coef(update(fit, data=data)), coef(lm("gamble ~ income", data, weights="1 / income^2")))


def test_weights_stay_when_a_column_is_transformed():
    fit = lm("gamble ~ income", TEENS, weights=WEIGHTS)
    assert_allclose(coef(update(fit, data=TEENS.assign(gamble=TEENS["gamble"] * np.pi))), coef(fit) * np.pi)


@pytest.mark.parametrize("data", [TEENS.sort_values("income", ignore_index=True), TEENS.set_axis(range(1, 48))])
def test_weights_are_not_given_to_other_rows(data):
    fit = lm("gamble ~ income", TEENS, weights=WEIGHTS)
    with pytest.raises(AncovaError, match="weights= belongs"):
        update(fit, data=data)
    assert nobs(update(fit, data=data, weight="verbal")) == 47


@pytest.mark.parametrize(
    ("term", "renumbers"), [("series", True), ("TEENS$verbal", True), ("array", True), ("array", False)]
)
def test_a_variable_is_not_given_to_other_rows(term, renumbers):
    series, array = TEENS["verbal"], TEENS["verbal"].to_numpy()
    fit, data = lm(f"gamble ~ income + {term}", TEENS), TEENS.sort_values("income", ignore_index=renumbers)
    with pytest.raises(AncovaError, match="belongs to the rows that were fitted"):
        update(fit, data=data)
    assert_allclose(coef(update(fit, data=TEENS.copy())), coef(fit))
    if term != "TEENS$verbal":
        series, array = data["verbal"], data["verbal"].to_numpy()  # noqa: F841
        assert_allclose(coef(update(fit, data=data)), coef(fit))


def test_a_series_serves_any_rows_that_keep_their_labels():
    z = TEENS["verbal"]  # noqa: F841
    fit = update(lm("gamble ~ z", TEENS[:30]), data=TEENS[20:][::-1])
    assert_allclose(coef(fit), coef(lm("gamble ~ verbal", TEENS[20:])))


def test_a_column_of_a_function_that_has_returned_follows_its_rows():
    def fitted_with(WEIGHTS):
        return lm("gamble ~ income + WEIGHTS", TEENS)

    fit = fitted_with(TEENS["verbal"].to_numpy())
    assert_allclose(coef(update(fit, data=TEENS[::-1])), coef(fit))


@pytest.mark.parametrize(
    "call",
    [
        lambda fit, _: update(fit, ". ~ . + income"),
        lambda fit, _: update(fit, weights="income"),
        lambda fit, _: add1(fit, "~ . + income"),
        lambda fit, _: vcovCL(fit, cluster="~ status"),
        lambda fit, data: vcovCL(pickle.loads(pickle.dumps(fit)), cluster="~ status", data=data),
    ],
)
def test_further_columns_after_sorting_in_place(call):
    data = TEENS.copy()
    fit = lm("gamble ~ sex", data)
    before = str(call(fit, data))
    data.sort_values("verbal", inplace=True)
    assert str(call(fit, data)) == before
    data.reset_index(drop=True, inplace=True)
    with pytest.raises(AncovaError, match="changed"):
        call(fit, data)


def test_a_column_that_changed_is_not_used_stale():
    data = TEENS.copy()
    fit = lm("gamble ~ sex", data)
    data["sex"] = relevel(data["sex"], "Male")
    with pytest.raises(AncovaError, match="changed since the fit, in 'sex'"):
        update(fit)
    assert coef(update(fit, data=data)).index[1] == "sexFemale"
    assert len(add1(fit, "~ . + income").to_frame()) == 2


def test_the_options_of_now_apply():
    data = TEENS.assign(gamble=TEENS["gamble"].mask(TEENS.index == 0))
    fit, own = lm("gamble ~ sex", data), lm("gamble ~ sex", data, na_action="na.omit")
    with options(contrasts=["contr.sum", "contr.poly"], na_action="na.exclude"):
        assert coef(update(fit)).index[1] == "sex1"
        assert (len(residuals(update(fit))), len(residuals(update(own)))) == (47, 46)


def test_a_dot_stands_for_the_columns_of_the_new_data():
    assert len(coef(update(lm("gamble ~ .", TEENS[["gamble", "sex"]]), data=TEENS))) == 5
