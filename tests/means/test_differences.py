"""Where adjusted means differ from R's on purpose."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, aov, eff_size, emm_options, emmeans, emtrends, lm, load_dataset, pairs, ref_grid
from ancova.numerics.multiplicity import tukey_p

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


def test_standard_errors_show_true_digits_unless_asked_for_rs():
    fit = lm("gamble ~ sex * income", load_dataset("teengamb"))
    means = emmeans(fit, "~ sex | income", at={"income": [5, 10]})
    assert " 12.13 " in str(means)
    with emm_options(round_se=True):
        assert " 12.10 " in str(means)


@pytest.mark.parametrize("keep", [{"cov_reduce": False}, {"cov_keep": "x"}])
def test_a_covariate_kept_at_all_its_values_is_not_nested(trial, keep):
    fit = lm("y ~ group + x", trial)
    assert not ref_grid(fit, **keep).nesting
    assert_allclose(emmeans(fit, "group", **keep).emmean, emmeans(fit, "group").emmean)


def test_a_binned_covariate_is_not_nested(trial):
    fit = lm("y ~ group + cut(x, 3)", trial)
    assert_allclose(pairs(emmeans(fit, "group")).estimate[0], -fit.coef()["grouphigh"])


@pytest.mark.parametrize(
    ("response", "inverse"),
    [
        ("1/y", lambda u: 1 / u),
        ("I(1/y)", lambda u: 1 / u),
        ("y^0.25", lambda u: u**4),
        ("-1/sqrt(y)", lambda u: u**-2),
        ("(y^0.5 - 1)/0.5", lambda u: (u / 2 + 1) ** 2),
        ("log(1 + y)", np.expm1),
        ("log(y - 0.5)", lambda u: np.exp(u) + 0.5),
        ("log(y, 10)", lambda u: 10**u),
        ("np.log(y)/2", lambda u: np.exp(2 * u)),
        ("sqrt(20 - y)", lambda u: 20 - u**2),
        ("qlogis(y/100)", lambda u: 100 / (1 + np.exp(-u))),
        ("asinh(y)", np.sinh),
    ],
)
def test_the_response_is_back_transformed(trial, response, inverse):
    means = emmeans(lm(f"{response} ~ group + x", trial), "group")
    back = means.summary(type="response")
    assert_allclose(back.response, inverse(means.emmean))
    assert_allclose(back.SE, abs(inverse(means.emmean + 1e-7) - inverse(means.emmean - 1e-7)) / 2e-7 * means.SE, 1e-5)
    assert_allclose([back.lower_CL, back.upper_CL], np.sort([inverse(means.lower_CL), inverse(means.upper_CL)], axis=0))


@pytest.mark.parametrize("response", ["abs(y)", "y/(1 + y)", "I(y + log(y))", "rank(y)"])
def test_a_response_without_a_known_inverse_is_refused(trial, response):
    means = emmeans(lm(f"{response} ~ group", trial), "group")
    assert np.isfinite(means.emmean).all()
    with pytest.raises(AncovaError, match="Cannot back-transform"):
        means.summary(type="response")


def test_a_response_that_cannot_be_inverted_is_refused_at_the_call(trial):
    with pytest.raises(AncovaError, match="Cannot back-transform"):
        emmeans(lm("abs(y) ~ group", trial), "group", type="response")


def test_an_interval_across_the_pole_of_a_reciprocal_is_open():
    table = emmeans(lm("1/y ~ 1", {"y": [1.0, 50, 80]}), "~ 1", type="response").to_frame()
    assert 0 < table["lower.CL"][0] < table["response"][0] < table["upper.CL"][0] == np.inf


def test_a_cell_that_interaction_has_no_level_for_cannot_be_estimated(trial):
    data = trial[(trial.group != "low") | (trial.site != "south")]
    cells, crossed = (
        emmeans(lm(f"y ~ {right}", data), "group") for right in ("interaction(group, site)", "group * site")
    )
    assert "nonEst" in str(cells)
    assert str(cells) == str(crossed)


def test_such_a_cell_cancels_from_other_contrasts_and_from_trends():
    cars = load_dataset("mtcars")
    fits = [
        lm(f"mpg ~ factor(am) + wt + {cells}", cars) for cells in ("interaction(cyl, vs)", "factor(cyl) * factor(vs)")
    ]
    for table in (lambda fit: pairs(emmeans(fit, "am")), lambda fit: emtrends(fit, "am", var="wt")):
        assert "nonEst" not in str(table(fits[0]))
        assert str(table(fits[0])) == str(table(fits[1]))


def test_a_joint_test_counts_the_offset(trial):
    means = emmeans(lm("y ~ 1 + offset(x)", trial), "~ 1")
    assert_allclose(means.test(joint=True).p_value, means.test().p_value)


def test_means_with_error_strata_stand_at_the_mean_of_a_covariate():
    data = load_dataset("npk").assign(x=100 + np.sin(np.arange(24)))
    means = emmeans(aov("yield ~ N + x + Error(block)", data), "N")
    assert_allclose(means.emmean.mean(), data["yield"].mean())


def test_the_tukey_family_in_a_nested_grid_is_the_group(trial):
    data = trial.assign(ward=trial.site + trial.dose.astype(str))
    table = pairs(emmeans(lm("y ~ group + site / ward", data), "~ group | ward")).to_frame()
    assert_allclose(table["p.value"], tukey_p(table["t.ratio"], 3, table["df"]))


def test_a_far_tail_of_tukey_is_not_zero():
    data = pd.DataFrame({"g": list("abc") * 20, "y": np.tile([0, 5, 10], 20) + np.sin(np.arange(60))})
    differences = pairs(emmeans(lm("y ~ g", data), "g"))
    assert_allclose(differences.p_value, differences.test(adjust="bonferroni").p_value, rtol=0.2)
    assert differences.p_value.max() < 1e-25


def test_leaving_levels_out_does_not_make_a_factor_nested(trial):
    data = trial[(trial.group == "low") | ((trial.group == "ctl") == (trial.site == "north"))]
    fit = lm("y ~ group + site", data)
    assert len(emmeans(fit, "~ site | group", at={"group": ["ctl", "high"]})) == 4


def test_effect_sizes_with_error_strata_have_the_df_of_their_contrasts():
    means = emmeans(aov("yield ~ N + Error(block)", load_dataset("npk")), "N")
    assert_allclose(eff_size(means, sigma=4, edf=17).df, pairs(means).df)


def test_a_variable_that_the_formula_removes_is_not_in_the_grid(trial):
    assert list(ref_grid(lm("y ~ group * x - log(w) - site", trial)).levels) == ["group", "x"]
