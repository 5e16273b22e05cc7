"""The shortcuts agree with the definitions that they stand for, also where R's own answer does not."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova
from ancova import AncovaError, AncovaWarning, augment, bptest, coeftest, dwtest, lm, ncvTest, vcovCL, vcovHC


def test_influence_is_the_effect_of_refitting_without_the_row(data):
    data["w"] += 1
    fit, without = (lm("y ~ x * a", rows, weights="w") for rows in (data, data.drop(5)))
    change = fit.coef() - without.coef()
    assert_allclose(ancova.dfbeta(fit).loc[5], change, atol=1e-12)
    assert_allclose(ancova.cooks_distance(fit)[5], change @ np.linalg.solve(fit.vcov(), change) / 6)
    assert_allclose(ancova.covratio(fit)[5], np.linalg.det(without.vcov()) / np.linalg.det(fit.vcov()))
    data["own"] = data.index == 5
    assert_allclose(ancova.rstudent(fit)[5], coeftest(lm("y ~ x * a + own", data, weights="w"))["t value"]["ownTRUE"])


def test_a_row_alone_in_its_cell_has_leverage_one_however_badly_scaled_the_rest(data):
    data["x"] += 1e6
    data.loc[9, "a"] = "alone"
    fit = lm("y ~ x + a", data)
    assert ancova.hatvalues(fit)[9] == 1
    assert ancova.rstudent(fit).isna().tolist() == (data.index == 9).tolist()
    with pytest.warns(AncovaWarning, match=r"observation\(s\) 9$"):
        assert vcovHC(fit).isna().all(axis=None)


def test_a_missing_value_code_is_not_taken_for_leverage_one(data):
    data.loc[9, "x"] = 9_999_999
    assert ancova.cooks_distance(lm("y ~ x", data)).idxmax() == 9


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize(
    "measure",
    [
        vcovHC,
        lambda fit: vcovHC(fit, "HC1"),
        lambda fit: vcovHC(fit, "HC5"),
        lambda fit: vcovCL(fit, "~ id + a"),
        lambda fit: vcovCL(fit, "~ id", "HC2"),
        lambda fit: ncvTest(fit).p,
        lambda fit: bptest(fit).p_value,
        ancova.dfbetas,
    ],
)
def test_rows_of_zero_weight_count_as_absent(data, measure):
    assert_allclose(*(measure(lm("y ~ x + z", rows, weights="w")) for rows in (data, data[data["w"] > 0])))


@pytest.mark.parametrize("test", [bptest, dwtest])
def test_offsets_count_and_aliased_columns_do_not(data, test):
    assert_allclose(test(lm("y ~ x + I(2 * x) + offset(z)", data)).p_value, test("I(y - z) ~ x", data=data).p_value)


def test_clustered_hc3_is_the_jackknife(data):
    fit = lm("y ~ x + z", data)
    changes = np.array([lm("y ~ x + z", data[data["id"] != i]).coef() - fit.coef() for i in set(data["id"])])
    assert_allclose(vcovCL(fit, "~ id", "HC3"), changes.T @ changes)


def test_every_way_to_give_clusters_agrees(data):
    data.loc[2, "x"] = np.nan
    fit, ids = lm("y ~ x", data), data["id"]
    expected = vcovCL(fit, "~ id")
    unused_levels = pd.Categorical(ids, range(20))
    for given in ("id", ids, ids[::-1], ids.tolist(), ids.drop(2).to_numpy(), ids.astype(str), unused_levels):
        assert_allclose(vcovCL(fit, given), expected)
    for given in (data[["id", "a"]], [ids, data["a"]], {"id": ids, "a": data["a"]}):
        assert_allclose(vcovCL(fit, given), vcovCL(fit, "~ id + a"))
    assert_allclose(vcovCL(pickle.loads(pickle.dumps(fit)), "~ id", data=data), expected)


def test_durbin_watson_is_exact_where_pans_method_breaks_down():
    random = np.random.default_rng(1)
    rows = {"x": random.normal(size=400), "y": random.normal(size=400)}
    exact, approximate = (dwtest("y ~ x", data=rows, exact=flag).p_value for flag in (True, False))
    assert exact != approximate
    assert exact == pytest.approx(approximate, abs=1e-3)


@pytest.mark.parametrize("na_action", ["na.omit", "na.exclude"])
def test_augment_lines_up_with_the_data(data, na_action):
    data.loc[2, "x"] = np.nan
    data.index = data.index // 2
    fit = lm("y ~ x + a", data, na_action=na_action)
    for table in (augment(fit), augment(fit, data)):
        assert len(table) == len(data) - (na_action == "na.omit")
        used = table.dropna(subset=".fitted")
        assert_allclose(used[".fitted"] + used[".resid"], used["y"])
        assert used["a"].tolist() == data.dropna()["a"].tolist()
    assert ".fitted" not in data


def test_outlier_test_takes_labels(data):
    data.loc[11, "y"] = 50
    assert ancova.outlierTest(lm("y ~ x", data), labels=[f"r{i}" for i in data.index]).p.index.tolist() == ["r11"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: ancova.hatvalues(3), "fitted model"),
        (lambda fit: vcovHC(fit, "HC9"), "HC3"),
        (lambda fit: vcovCL(fit, [1, 2]), "one value for each row"),
        (lambda fit: vcovCL(fit, np.ones(60)), "two clusters"),
        (lambda fit: vcovCL(fit, [np.nan, *range(59)]), "NAs"),
        (lambda fit: vcovCL(fit, "~ a", "HC2"), "one cluster alone"),
        (lambda fit: coeftest(fit, type="HC1"), "unexpected argument 'type'"),
        (lambda fit: coeftest(fit, vcovHC, typo=1), "typo"),
        (lambda fit: coeftest(fit, np.eye(2)), "shape"),
        (lambda fit: coeftest(fit, df=-1), "df must be"),
        (lambda fit: dwtest(fit, "~ x + z"), "one variable"),
        (lambda fit: dwtest("y ~ 1", data={"y": np.arange(3001)}, exact=True), "limited to 3,000"),
        (lambda fit: bptest("I(2 * x) ~ x", data={"x": [1, 2, 4, 7]}), "perfect"),
        (lambda fit: bptest(fit, "~ ifelse(z > 0, z, NA)"), "missing values"),
        (lambda fit: augment(fit, {"x": [1]}), "newdata"),
        (lambda fit: ancova.outlierTest(fit, n_max=0), "n_max"),
    ],
)
def test_bad_input_is_named(data, call, words):
    with pytest.raises(AncovaError, match=words):
        call(lm("y ~ x + a", data))


def test_a_row_that_was_not_fitted_has_no_influence():
    data = {"y": [1, 3, np.nan, 5, 9, 4, 7], "x": [1, 2, 3, 4, 5, 6, 9]}
    row = ancova.influence_measures(lm("y ~ x", data, na_action="na.exclude")).infmat.iloc[2]
    assert row[["dfb.x", "cov.r", "hat"]].tolist() == [0, 1, 0]


def test_augment_refuses_data_that_was_sorted_and_renumbered():
    cars = ancova.load_dataset("mtcars").reset_index(drop=True)
    fit = lm("mpg ~ wt", cars)
    assert list(augment(fit, cars.assign(more=1))["more"]) == [1] * 32
    with pytest.raises(AncovaError, match="another order"):
        augment(fit, cars.sort_values("wt", ignore_index=True))
