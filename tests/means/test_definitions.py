"""Adjusted means against what they are defined to be, found another way."""

import pickle
import threading
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova
from ancova import (
    AncovaWarning,
    anova,
    cld,
    contrast,
    emm_options,
    emmeans,
    emtrends,
    joint_tests,
    lm,
    pairs,
    predict,
    pwpm,
    ref_grid,
    regrid,
)
from ancova.means.letters import letter_sets

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def test_a_mean_averages_predictions_at_the_mean_of_the_raw_covariate_on_the_fitted_rows(trial):
    trial.loc[trial.x.nlargest(10).index, "y"] = np.nan
    fit = lm("y ~ group + site + log(x)", trial)
    new = pd.DataFrame({"group": "low", "site": ["north", "south"], "x": trial.dropna().x.mean()})
    assert_allclose(emmeans(fit, "group", at={"group": "low"}).emmean, predict(fit, new).mean())


def test_cell_weights_give_the_raw_means(trial):
    means = emmeans(lm("y ~ group * site", trial, weights="w"), "group", weights="cells").to_frame()
    expected = (trial.y * trial.w).groupby(trial.group).sum() / trial.w.groupby(trial.group).sum()
    assert_allclose(means.emmean, expected[means.group.astype(str)])


@pytest.mark.parametrize("coding", ["contr.sum", "contr.helmert", "contr.SAS"])
def test_nothing_depends_on_the_coding_even_with_an_empty_cell(trial, coding):
    data = trial[(trial.group != "low") | (trial.site != "south")]
    plain, coded = (lm("y ~ group * site + x", data, contrasts=each) for each in (None, {"group": coding}))
    assert "nonEst" in str(emmeans(plain, "group"))
    for result in (lambda fit: emmeans(fit, "pairwise ~ group | site"), joint_tests):
        assert str(result(coded)) == str(result(plain))


@pytest.mark.parametrize("unit", [1e-8, 1e12])
def test_errors_and_estimability_do_not_depend_on_the_units_of_a_covariate(trial, unit):
    data = trial[(trial.group != "low") | (trial.site != "south")]
    plain, scaled = (
        emmeans(lm("y ~ group * site + x", each), "group") for each in (data, data.assign(x=data.x * unit))
    )
    assert scaled.is_estimable.tolist() == [True, True, False]
    assert_allclose(scaled.SE, plain.SE, rtol=1e-9)


def test_nuisance_factors_change_no_mean(trial):
    fit = lm("y ~ group + site + factor(dose) + x", trial)
    for weights in ("equal", "outer"):
        whole, collapsed = (emmeans(fit, "group", weights=weights, nuisance=each) for each in (None, ["site", "dose"]))
        assert_allclose(collapsed.linfct, whole.linfct, atol=1e-12)


def test_a_submodel_gives_the_means_of_the_smaller_fit(trial):
    projected = emmeans(lm("y ~ group * site + x", trial), "group", submodel="~ group + x")
    assert_allclose(projected.emmean, emmeans(lm("y ~ group + x", trial), "group").emmean)


def test_a_joint_test_with_empty_cells_tests_all_that_can_be_estimated(trial):
    data = trial[(trial.group != "ctl") | (trial.site != "north")]
    fit = lm("y ~ group * site", data)
    joint = pairs(emmeans(fit, "~ group * site")).test(joint=True)
    table = anova(lm("y ~ 1", data), fit)
    assert_allclose([joint.df1[0], joint.p_value[0]], [table["Df"].iloc[1], table["Pr(>F)"].iloc[1]])


def test_trends_of_a_quadratic_are_its_derivatives(trial):
    fit = lm("y ~ x + I(x^2)", trial)
    _, linear, quadratic = fit.coef()
    trends = emtrends(fit, "x", var="x", max_degree=2, at={"x": 3}, delta_var=1e-3)
    assert_allclose(trends["x.trend"], [linear + (6 - 1e-3) * quadratic, quadratic], rtol=1e-6)


def test_polynomial_contrasts_are_orthogonal_whole_numbers_for_many_levels():
    data = pd.DataFrame({"k": np.arange(60) % 30, "y": np.sin(np.arange(60))})
    weights = contrast(emmeans(lm("y ~ factor(k)", data), "k"), "poly").coef().iloc[:, 1:].to_numpy()
    assert not np.triu(weights.T @ weights, 1).any()
    assert np.gcd.reduce(weights.astype(np.int64)).tolist() == [1] * 6


def test_regridded_estimates_are_the_back_transformed_ones(trial):
    means = emmeans(lm("sqrt(y) ~ group + x", trial), "group")
    assert_allclose(regrid(means).to_frame().iloc[:, 1:3], means.summary(type="response").to_frame().iloc[:, 1:3])


@pytest.mark.parametrize("seed", range(10))
def test_items_share_a_letter_unless_they_are_separated(seed):
    is_apart = np.triu(np.random.default_rng(seed).random((9, 9)) < 0.4, 1)
    sets = letter_sets(9, [tuple(pair) for pair in np.argwhere(is_apart).tolist()])
    shares = np.array([[any(i in each and j in each for each in sets) for j in range(9)] for i in range(9)])
    assert (shares != (is_apart | is_apart.T)).all()


def test_mvt_prints_the_same_each_time_and_is_tukey_when_balanced():
    means = emmeans(lm("breaks ~ wool * tension", ancova.load_dataset("warpbreaks")), "~ wool * tension")
    first, again = (pairs(means, adjust="mvt") for _ in range(2))
    assert str(first) == str(again)
    assert_allclose(first.p_value, pairs(means).p_value, atol=5e-4)


def test_dates_work_in_at():
    days = pd.date_range("2024-01-01", periods=12)
    fit = lm("y ~ day", pd.DataFrame({"day": days, "y": np.arange(12.0) ** 1.5}))
    assert_allclose(emmeans(fit, "day", at={"day": days[[2, 7]]}).emmean, fit.fitted()[[2, 7]])


def test_a_dask_fit_gives_the_same_text(trial):
    dask = pytest.importorskip("dask.dataframe")
    data = trial.sort_values(["group", "dose"], ignore_index=True)
    formula = "log(y) ~ group * poly(x, 2) + site + factor(dose)"
    whole, parted = (lm(formula, each, weights="w") for each in (data, dask.from_pandas(data, npartitions=4)))
    for result in (
        lambda fit: emmeans(fit, "pairwise ~ group | dose", weights="cells", type="response", cov_reduce="median"),
        lambda fit: emtrends(fit, "group", var="x"),
        joint_tests,
    ):
        assert str(result(parted)) == str(result(whole))


def test_results_are_immutable_and_can_be_pickled(trial):
    result = emmeans(pickle.loads(pickle.dumps(lm("log(y) ~ group + x", trial))), "pairwise ~ group", type="response")
    for each in (result, cld(result), pwpm(result)):
        assert str(pickle.loads(pickle.dumps(each))) == str(each)
    with pytest.raises(FrozenInstanceError):
        result.emmeans.offset = 1
    table = result.emmeans.summary()
    before, frame = str(table), table.to_frame()
    frame.loc[0, "SE"] = 0
    assert str(table) == before


def test_options_stay_in_their_thread(trial):
    means, seen = emmeans(lm("y ~ group", trial), "group"), []
    plain = str(means)
    with emm_options(opt_digits=False):
        thread = threading.Thread(target=lambda: seen.append(str(means)))
        thread.start()
        thread.join()
        assert str(means) != plain
    assert seen == [plain] == [str(means)]


def test_notes_are_warnings_that_can_be_turned_off(trial, recwarn):
    fit = lm("y ~ group * site", trial)
    with emm_options(msg_interaction=False):
        emmeans(fit, "group")
    assert not recwarn.list
    with pytest.warns(AncovaWarning, match="misleading"):
        emmeans(fit, "group")
    with pytest.warns(AncovaWarning, match="site %in% group"):
        ref_grid(lm("y ~ group / site", trial))
    with pytest.warns(AncovaWarning, match='"tukey" was changed to "sidak"'):
        emmeans(fit, "~ group * site").confint(adjust="tukey")


def test_pytest_does_not_collect_the_function_named_test():
    assert ancova.test.__test__ is False


def test_more_covariates_than_an_array_has_axes():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 70))).add_prefix("x")
    means, data["g"] = data.mean().to_dict(), ["a", "b"] * 100
    fit = lm("x0 ~ .", data)
    expected = fit.predict(pd.DataFrame({**means, "g": ["a", "b"]}))
    assert_allclose(emmeans(fit, "g").to_frame()["emmean"], expected)


def test_letters_pass_over_means_that_are_not_estimable_though_their_difference_is():
    site, variety, arm = np.indices((2, 3, 2)).reshape(3, -1).repeat(5, axis=1)
    y = 4 * arm + np.sin(np.arange(60))
    d = pd.DataFrame({"site": site.astype(str), "v": np.array(list("ABC"))[variety], "arm": arm.astype(str), "y": y})
    fit = lm("y ~ site * v + arm", d[(site == 0) | (variety != 1)])
    for specs in ("~ v * arm", "~ arm | v"):
        table = emmeans(fit, specs).cld(Letters="abcd", sort=False).to_frame()
        letters = table[".group"].str.strip().groupby(table["v"], observed=True).agg("".join)
        assert letters.to_dict() == {"A": "ab", "B": "", "C": "ab"}
