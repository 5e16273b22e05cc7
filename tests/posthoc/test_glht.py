"""glht and linearHypothesis, where R integrates at random or has no answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import (
    AncovaError,
    TukeyHSD,
    adjusted,
    aov,
    cld,
    emm_options,
    emmeans,
    glht,
    linearHypothesis,
    lm,
    mcp,
    pairs,
    univariate,
    vcovHC,
)
from tests.support.transcripts import load


@pytest.fixture
def sprays():
    return aov("sqrt(count) ~ spray", load("InsectSprays"))


def test_single_step_tests_of_all_pairs_are_tukeys_in_a_balanced_design(sprays):
    family, exact = glht(sprays, mcp(spray="Tukey")), TukeyHSD(sprays).spray
    assert_allclose(family.summary().test.pvalues, exact["p adj"], atol=3e-4)
    assert_allclose(family.confint().confint[["lwr", "upr"]], exact[["lwr", "upr"]], atol=5e-4)
    assert str(family.summary()) == str(family.summary())


def test_each_refinement_of_holms_method_is_at_least_as_sharp(sprays):
    family = glht(sprays, mcp(spray="Tukey"))
    p = {name: family.summary(adjusted(name)).test.pvalues for name in ("none", "holm", "Shaffer", "free", "Westfall")}
    for sharp, blunt in [("none", "Westfall"), ("Westfall", "Shaffer"), ("Shaffer", "holm"), ("free", "holm")]:
        assert (p[sharp] <= p[blunt] * (1 + 1e-9)).all()
    assert (p["Westfall"] <= p["free"] + 1e-3).all()


def test_step_down_p_values_agree_with_r_to_its_own_error():
    family = glht(aov("weight ~ dose + gesttime", load("litter")), mcp(dose="Tukey"))
    assert_allclose(
        family.summary(adjusted("Westfall")).test.pvalues, [0.0494, 0.3389, 0.0728, 0.4491, 0.7382, 0.4491], atol=1e-3
    )
    assert_allclose(
        family.summary(adjusted("free")).test.pvalues, [0.0491, 0.466, 0.1098, 0.466, 0.7382, 0.5933], atol=1e-3
    )


def test_letters(sprays):
    family = glht(aov("count ~ spray", load("InsectSprays")), mcp(spray="Tukey"))
    assert str(cld(family)) == '  A   B   C   D   E   F \n"a" "a" "b" "b" "b" "a" '
    assert cld(family.summary(adjusted("holm")), decreasing=True).tidy().letters.tolist() == list("bbaaab")
    with pytest.raises(AncovaError, match="all pairs"):
        cld(glht(sprays, mcp(spray="Dunnett")))


def test_an_aliased_column_changes_nothing_that_can_be_estimated(mixed):
    plain, aliased = aov("y ~ a + x", mixed), aov("y ~ a + x + I(2 * x)", mixed)
    for linfct in (mcp(a="Tukey"), [0, 1, -1, 0]):
        assert_allclose(glht(aliased, linfct).summary().test, glht(plain, linfct).summary().test)
    with pytest.raises(AncovaError, match="cannot be estimated"):
        glht(aliased, "I(2 * x) = 0")


@pytest.mark.parametrize("terms", ["a * x", "a * log(x + 100) + b", "a * b * x", "x + a / x", "a * poly(x, 2)"])
def test_averages_over_interactions_are_those_of_emmeans(mixed, terms):
    """R puts the covariates at 1."""
    fit = lm(f"y ~ {terms}", mixed)
    tests = glht(fit, mcp(a="Tukey", covariate_average=True, interaction_average=True)).summary(univariate()).test
    with emm_options(msg_interaction=False):
        expected = pairs(emmeans(fit, "a"))
    assert_allclose(tests[["coefficients", "sigma"]], np.column_stack([-expected.estimate, expected.SE]))


@pytest.mark.parametrize(("other", "way_out"), [("b", "interaction_average"), ("x", "covariate_average")])
def test_a_factor_in_an_interaction_is_not_compared_at_the_reference(mixed, other, way_out):
    with pytest.raises(AncovaError, match=way_out):
        glht(lm(f"y ~ a * {other}", mixed), mcp(a="Tukey"))


def test_a_covariance_function_gets_further_arguments(mixed):
    fit = lm("y ~ a + x", mixed)
    assert_allclose(glht(fit, vcov_=vcovHC, type="HC1").vcov(), vcovHC(fit, type="HC1"))


def test_a_covariance_with_a_negative_part_is_refused(mixed):
    with pytest.raises(AncovaError, match="positive semi-definite"):
        glht(lm("y ~ x", mixed), vcov_=[[1, 2], [2, 1]])


def test_text_and_weights_say_the_same(mixed):
    fit = lm("y ~ a + x", mixed)
    by_text = linearHypothesis(fit, ["(alow - ahigh) / 2 = 1e-3", "x + 1 = 2 ahigh"])
    by_weights = linearHypothesis(fit, [[0, 0.5, -0.5, 0], [0, 0, -2, 1]], rhs=[1e-3, -1])
    assert str(by_text) == str(by_weights)


@pytest.mark.parametrize("function", [glht, linearHypothesis])
@pytest.mark.parametrize(
    ("hypothesis", "words"),
    [
        ("q = 0", "Valid: .*'alow'"),
        ("x * x = 1", "not well formed"),
        ("x =", "not well formed"),
        ("x = x", "says nothing"),
        ("__import__('os') = 0", "Unknown coefficient"),
        ([1, 2], "needs 4 finite numbers"),
        ([0, 0, 0, np.nan], "needs 4 finite numbers"),
    ],
)
def test_bad_hypotheses(mixed, function, hypothesis, words):
    with pytest.raises(AncovaError, match=words):
        function(lm("y ~ a + x", mixed), hypothesis)
