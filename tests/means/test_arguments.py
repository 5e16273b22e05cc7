"""Ways of asking for means: quoted names, dots, lists, other data, and covariance functions."""

import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, contrast, emmeans, emtrends, joint_tests, lm, pairs, ref_grid, regrid, vcovCL, vcovHC


@pytest.fixture
def fit(trial):
    return lm("y ~ group + site + x", trial)


@pytest.mark.parametrize("specs", ['~ "group" | site', "~ group | 'site'", "~ `group` | site"])
def test_a_quoted_name_is_a_name(fit, specs):
    assert str(emmeans(fit, specs)) == str(emmeans(fit, "group", by="site"))


@pytest.mark.parametrize("specs", ["~ 2", '~ "gruop"', "~ group | TRUE"])
def test_what_names_no_variable_is_refused(fit, specs):
    with pytest.raises(AncovaError, match="variable"):
        emmeans(fit, specs)


def test_a_dot_takes_contrasts_and_groups(fit):
    result = emmeans(fit, "eff ~ .")
    assert list(result.parts)[2:] == ["emmeans of site", "differences from grand mean of site"]
    assert_allclose(result[3].estimate, contrast(emmeans(fit, "site")).estimate)
    assert list(emmeans(fit, "pairwise ~ . | site").parts) == [
        "emmeans of group | site",
        "pairwise differences of group | site",
    ]


def test_each_set_of_means_is_contrasted(fit):
    sets = emmeans(fit, "pairwise ~ .")
    assert list(contrast(sets).parts) == ["contrasts of emmeans of group", "contrasts of emmeans of site"]
    assert str(pairs(sets)[1]) == str(pairs(sets, which=3)) == str(pairs(emmeans(fit, "site")))
    assert len(sets.cld()) == 2
    for function in (regrid, joint_tests):
        with pytest.raises(AncovaError, match="one set"):
            function(sets)


def test_the_frame_of_a_list_has_the_numbers_that_it_prints(fit):
    """R joins means and contrasts into one Bonferroni family."""
    both = emmeans(fit, "pairwise ~ group")
    assert_allclose(both.to_frame()["lower.CL"][:3], both.emmeans.lower_CL)
    assert_allclose(both.to_frame()["p.value"][3:], both.contrasts.p_value)


def test_data_gives_the_means_of_covariates_and_the_counts(fit, trial):
    others = trial.head(20).drop(columns="y")
    shares = others.site.value_counts().sort_index()
    expected = emmeans(fit, "group", at={"x": others.x.mean()}, weights=shares.tolist())
    assert_allclose(emmeans(fit, "group", data=others, weights="proportional").emmean, expected.emmean)


@pytest.mark.parametrize(("function", "arguments"), [(vcovCL, {"cluster": "~ dose"}), (vcovHC, {"type": "HC1"})])
def test_a_covariance_function_gets_its_arguments(fit, function, arguments):
    for call in (
        lambda **given: emmeans(fit, "group", adj="sidak", **given),
        lambda **given: emtrends(fit, "group", "x", **given),
        lambda **given: ref_grid(fit, **given).summary(),
    ):
        assert str(call(vcov_=function, **arguments)) == str(call(vcov_=function(fit, **arguments)))
