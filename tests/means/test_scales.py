"""What is known on one scale is not used on another."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ancova
from ancova import AncovaError, cld, emmeans, emtrends, glm, joint_tests, lm, pairs, polr, pwpm, rbind, regrid

UNBIASED = {"type": "response", "bias_adjust": True, "sigma": 0.5}


@pytest.fixture
def logs(trial):
    return lm("log(y) ~ group + site + x", trial)


@pytest.fixture
def grades(trial):
    grade = pd.qcut(trial.y, 4, labels=list("abcd"))
    return polr("grade ~ group + x + offset(w)", trial.assign(grade=grade))


def test_ratios_are_those_of_the_unbiased_means(logs):
    both = emmeans(logs, "pairwise ~ site", **UNBIASED)
    north, south = both.emmeans.response
    with pytest.warns(match="Bias adjustment skipped"):
        assert_allclose(pairs(both.emmeans).ratio, north / south)
    assert_allclose(both.contrasts.ratio, north / south)
    matrix = pwpm(emmeans(logs, "site"), **UNBIASED)
    assert_allclose([*matrix.means.response, *matrix.comparisons.ratio], [north, south, north / south])
    assert_allclose(cld(emmeans(logs, "site"), details=True, sort=False, **UNBIASED)[1].ratio, south / north)


def test_a_list_adjusts_its_means_for_bias_and_not_their_ratios(logs):
    both = emmeans(logs, "pairwise ~ site")
    north, south = emmeans(logs, "site", **UNBIASED).response
    for shown in (both.summary(**UNBIASED), both.confint(**UNBIASED), both.update(**UNBIASED)):
        assert_allclose([*shown.emmeans.response, *shown.contrasts.ratio], [north, south, north / south])
    assert_allclose(both.tidy(**UNBIASED)["ratio"].dropna(), north / south)


def test_trends_are_adjusted_for_bias_as_means_are(logs):
    plain = emtrends(logs, "site", var="x", regrid="response")["x.trend"]
    unbiased = emtrends(logs, "site", var="x", regrid="response", bias_adjust=True, sigma=0.5)["x.trend"]
    assert_allclose(unbiased, plain * (1 + 0.5**2 / 2), rtol=1e-6)


def test_an_error_sd_stays_behind_on_its_scale(logs):
    with pytest.raises(AncovaError, match="bias_adjust needs sigma"):
        regrid(emmeans(logs, "site"), "log10").summary(type="response", bias_adjust=True)
    with pytest.raises(AncovaError, match="not on the scale of these means"):
        regrid(emmeans(logs, "site"), bias_adjust=True, sigma=0.5).predict(interval="prediction")


def test_the_error_sd_of_a_response_is_not_that_of_its_link(trial):
    fit = glm("y ~ site", ancova.gaussian("log"), trial)
    means = emmeans(fit, "site", type="response")
    with pytest.warns(match="Bias adjustment skipped"):
        assert_allclose(means.summary(bias_adjust=True).response, trial.groupby("site").y.mean(), rtol=1e-6)
    with pytest.raises(AncovaError, match="if it has a link"):
        means.predict(interval="prediction")
    assert_allclose(regrid(means).predict(interval="prediction", sigma=2).SE, np.hypot(means.SE, 2))


def test_a_submodel_of_regridded_trends_is_refused(logs):
    with pytest.raises(AncovaError, match="before any regrid"):
        emtrends(logs, "site", var="x", regrid="response", submodel="minimal")


def test_the_trend_of_a_chance_is_taken_at_the_offset_of_its_mean(grades):
    before, after = (emmeans(grades, "grade", mode="prob", at={"x": x}).prob for x in (3, 3.001))
    trends = emtrends(grades, "grade", var="x", delta_var=0.001, mode="prob", at={"x": 3})
    assert_allclose(trends["x.trend"], (after - before) / 0.001)


def test_chances_that_sum_to_one_leave_nothing_to_test(grades):
    differences = pairs(emmeans(grades, "group", mode="prob"))
    assert (differences.estimate == 0).all()
    assert differences.p_value.isna().all()
    assert "group" not in joint_tests(grades, mode="prob")["model term"].tolist()


def test_more_curved_contrasts_than_the_model_can_move_have_no_joint_test(logs):
    assert pairs(regrid(emmeans(logs, ["group", "site"]))).test(joint=True).p_value.isna().all()
    means = regrid(emmeans(logs, "group"))
    assert_allclose(pairs(means).test(joint=True).p_value, means.contrast("consec").test(joint=True).p_value)


def test_means_and_ratios_go_back_together_where_they_can(logs):
    means = emmeans(logs, "site", type="response")
    assert_allclose(rbind(means, pairs(means)).response, [*means.response, *pairs(means).ratio])
    assert list(rbind(pairs(means), means).levels) == ["contrast", "site"]
    assert_allclose(rbind(emmeans(logs, "pairwise ~ site", **UNBIASED)).emmean[:2], np.log(means.response))


def test_responses_that_are_transformed_alike_go_back(trial):
    alone = emmeans(lm("log(w) ~ site", trial), "site", type="response")
    both = emmeans(lm("cbind(a = log(y), b = log(w)) ~ site", trial), "~ site | rep.meas", type="response")
    assert_allclose(both.response[2:], alone.response)
    assert emmeans(lm("cbind(a = log(y), w) ~ site", trial), "site", type="response").estimate_name == "emmean"


def test_letters_rest_on_two_sided_tests(logs):
    means = emmeans(logs, "group")
    assert cld(means, side="<")[".group"].tolist() == cld(means)[".group"].tolist()


def test_means_keep_the_hypotheses_of_their_grid(logs):
    settings = {"null": 0.8, "side": ">", "delta": 0.01}
    inherited = emmeans(ancova.ref_grid(logs, **settings), "site", infer=True)
    assert str(inherited) == str(emmeans(logs, "site", infer=True, **settings))


def test_counts_are_for_means_alone(logs, trial):
    both = emmeans(logs, "pairwise ~ site", calc={"n": ".wgt."})
    counts = trial.groupby("site").size().tolist()
    assert rbind(both.emmeans, both.emmeans).n.tolist() == counts * 2
    assert "n" not in both.contrasts.to_frame()
    assert "n" not in rbind(both).to_frame()
