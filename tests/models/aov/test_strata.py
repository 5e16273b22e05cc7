"""aov with Error(), and tables of means."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import (
    AncovaError,
    AncovaWarning,
    anova,
    aov,
    coef,
    coeftest,
    emmeans,
    glht,
    linearHypothesis,
    lm,
    mcp,
    model_tables,
    pairs,
    t_test,
    update,
)
from tests.support.transcripts import load


def test_two_repeated_measures_are_a_paired_t_test():
    sleep = load("sleep")
    table = aov("extra ~ group + Error(ID/group)", sleep).summary()["ID:group"]
    paired = t_test(sleep.extra.to_numpy()[:10], sleep.extra.to_numpy()[10:], paired=True)
    assert table["Pr(>F)"]["group"] == pytest.approx(paired.p_value)


def test_the_within_stratum_is_the_fit_with_subjects_as_a_factor(mixed):
    within = aov("y ~ b * x + Error(o/a)", mixed).summary()["Within"].to_frame()
    fixed = anova(lm("y ~ interaction(o, a) + b * x", mixed)).to_frame()
    assert_allclose(within, fixed.iloc[1:])


def test_strata_add_up_with_more_subjects_than_a_model_matrix_could_hold():
    random, subjects = np.random.default_rng(1), 12_000
    data = pd.DataFrame({"id": np.repeat(range(subjects), 3), "time": list("abc") * subjects})
    data = data.assign(y=random.normal(size=len(data))).sample(frac=1, random_state=1)
    table = aov("y ~ time + Error(factor(id)/time)", data).tidy()
    assert table.df.tolist() == [subjects - 1, 2, 2 * (subjects - 1)]
    assert table.sumsq.sum() == pytest.approx(data.y.var() * (len(data) - 1))


def test_units_do_not_decide_which_stratum_a_covariate_is_in(mixed):
    """R leaves out a column whose squares sum to under 1e-5."""
    tables = [aov("y ~ x + Error(o)", mixed.assign(x=mixed.x * unit)).summary().to_frame() for unit in (1, 1e-8)]
    assert_allclose(*tables)


def test_coefficients_print_by_stratum():
    result = coef(pickle.loads(pickle.dumps(aov("yield ~ N + Error(block)", load("npk")))))
    lines = ["(Intercept) :", "(Intercept) ", "     54.875 ", "", "block :", "numeric(0)", ""]
    assert result.lines() == [*lines, "Within :", "      N1 ", "5.616667 ", ""]
    assert result["Within"]["N1"] == pytest.approx(5.616667)


def test_an_offset_is_subtracted_from_the_response(mixed):
    expected = aov("I(y - z) ~ b + Error(a)", mixed).summary().to_frame()
    assert_allclose(aov("y ~ b + offset(z) + Error(a)", mixed).summary().to_frame(), expected)
    assert_allclose(aov("y ~ b + Error(a)", mixed, offset="z").summary().to_frame(), expected)


@pytest.fixture
def visits():
    """Three visits of 16 numbered people, in groups of 3, 4 and 9 that differ in age."""
    random = np.random.default_rng(3)
    people = pd.DataFrame({"id": range(16), "g": ["a"] * 3 + ["b"] * 4 + ["c"] * 9})
    people["age"] = random.normal(40, 9, 16) + 6 * (people.g == "a")
    data = people.merge(pd.DataFrame({"day": [1, 2, 4], "time": ["t1", "t2", "t4"]}), how="cross")
    return data.assign(y=data.age * data.day / 9 + random.normal(size=48) + np.repeat(random.normal(size=16), 3))


@pytest.mark.parametrize(
    ("numbered", "named"),
    [
        ("g * time + Error(id/time)", "g * time + Error(factor(id)/time)"),
        ("g * factor(day) + Error(id/day)", "g * time + Error(factor(id)/time)"),
        ("g * day + Error(id/day)", "g * day + Error(factor(id)/day)"),
        ("time + Error(I(id / 10))", "time + Error(factor(id))"),
    ],
)
def test_numbers_in_error_name_units(visits, numbered, named):
    assert_allclose(*(aov(f"y ~ {terms}", visits).summary().to_frame() for terms in (numbered, named)))


def test_a_covariate_within_subjects_is_a_slope_for_each(visits):
    slopes = visits.groupby("id")[["day", "y"]].apply(lambda each: np.polyfit(each.day, each.y, 1)[0])
    table = aov("y ~ day + Error(id/day)", visits).summary()["id:day"]
    assert table["Pr(>F)"]["day"] == pytest.approx(t_test(slopes).p_value)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize("between", ["g", "age + g", "age * g"])
def test_means_of_unequal_groups_are_those_of_each_visit_alone(visits, between):
    means = emmeans(aov(f"y ~ ({between}) * time + Error(id/time)", visits), "~ g | time")
    alone = [emmeans(lm(f"y ~ {between}", each), "g").emmean for _, each in visits.groupby("time")]
    assert_allclose(means.emmean, np.concatenate(alone))
    assert "biased" not in str(means)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_groups_are_compared_as_their_subjects_means_are(visits):
    subjects = visits.groupby(["id", "g"], as_index=False).y.mean()
    fits = aov("y ~ g * time + Error(id/time)", visits), lm("y ~ g", subjects)
    for compare in (lambda fit: emmeans(fit, "g"), lambda fit: pairs(emmeans(fit, "g"))):
        pd.testing.assert_frame_equal(*(compare(fit).to_frame() for fit in fits))
    pd.testing.assert_frame_equal(*(glht(fit, mcp(g="Tukey", interaction_average=True)).summary().test for fit in fits))


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize(("terms", "first"), [("g * time + Error(id/time)", 1), ("g + Error(id + time)", 0)])
def test_means_with_a_missing_visit_or_crossed_units_are_refused(visits, terms, first):
    with pytest.raises(AncovaError, match="lmer"):
        emmeans(aov(f"y ~ {terms}", visits.iloc[first:]), "g")


def test_a_hypothesis_is_tested_in_its_stratum(visits):
    fit = aov("y ~ g + time + Error(id)", visits)
    p = linearHypothesis(fit, ["timet2 = 0", "timet4 = 0"])["Pr(>F)"].iloc[1]
    assert p == pytest.approx(fit.summary()["Within"]["Pr(>F)"]["time"], rel=1e-6, abs=0)
    with pytest.raises(AncovaError, match="its own df"):
        coeftest(fit)


def test_update_keeps_the_strata(visits):
    fit = aov("y ~ time + Error(id)", visits)
    assert_allclose(update(fit, ". ~ . + g").tidy().sumsq, aov("y ~ time + g + Error(id)", visits).tidy().sumsq)
    assert update(fit, subset="id > 0").tidy().df.tolist() == [14, 2, 28]


@pytest.mark.parametrize("terms", ["b + Error()", "b + Error(1)", "b * Error(a)"])
def test_a_misplaced_error_term(mixed, terms):
    with pytest.raises(AncovaError, match="term of its own"):
        aov(f"y ~ {terms}", mixed)


def test_tables_of_a_balanced_design_hold_the_plain_means():
    data = load("warpbreaks")
    tables = model_tables(aov("breaks ~ wool * tension", data), "means").tables
    assert_allclose(tables["wool:tension"], data.pivot_table("breaks", "wool", "tension", observed=True))


@pytest.mark.parametrize("terms", ["a + x", "x + a", "a + b", "a * b"])
def test_tables_that_would_depend_on_the_order_are_refused(mixed, terms):
    with pytest.raises(AncovaError, match="emmeans"):
        model_tables(aov(f"y ~ {terms}", mixed), "means", cterms="a")


def test_tables_give_no_standard_errors_that_ignore_weights():
    with pytest.warns(AncovaWarning, match="emmeans"):
        assert model_tables(aov("breaks ~ wool", load("warpbreaks"), weights="breaks"), se=True).se is None


def test_a_term_in_several_strata_has_no_table():
    with pytest.raises(AncovaError, match="several strata"):
        model_tables(aov("yield ~ N + Error(block)", load("npk").iloc[1:]))
