"""Anova, beyond R's recorded answers: what must hold in theory, where it differs from R, and what it refuses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, AncovaWarning, Anova, anova, aov, coxph, glm, lm, options, vcovHC
from tests.support.transcripts import load

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")

SUM_TO_ZERO = ("contr.sum", "contr.poly")
CODINGS = [None, {"a": "contr.SAS"}, {"a": np.array([[1, 0], [2, 5], [0, 3]]), "b": "contr.helmert"}]


@pytest.mark.parametrize("contrasts", CODINGS)
@pytest.mark.parametrize("formula", ["y ~ a * b * x", "y ~ a / b + o", "y ~ 0 + a * b", "y ~ b + a * poly(x, 2)"])
@pytest.mark.parametrize("white_adjust", [False, True])
def test_type_three_does_not_depend_on_the_coding(mixed, formula, contrasts, white_adjust):
    with options(contrasts=SUM_TO_ZERO):
        expected = Anova(lm(formula, mixed, weights="w"), 3, white_adjust=white_adjust)
    table = Anova(lm(formula, mixed, weights="w", contrasts=contrasts), 3, white_adjust=white_adjust)
    terms = [name for name in table.row_names if table.notes or name != "(Intercept)"]
    assert_allclose(table.to_frame().loc[terms], expected.to_frame().loc[terms], rtol=1e-8)
    assert not expected.notes


def test_type_three_says_in_one_line_what_it_recoded(mixed):
    last = str(Anova(lm("y ~ a * b + o", mixed), "III")).split("\n")[-1]
    assert last == "Note: tested as under sum-to-zero contrasts for a, b."
    assert not Anova(lm("y ~ a + b", mixed), "III").notes


def test_type_three_carries_a_given_covariance_over_to_the_new_coding(mixed):
    fit = lm("y ~ a * b", mixed)
    assert_allclose(Anova(fit, 3, vcov_=vcovHC(fit))["F"], Anova(fit, 3, white_adjust=True)["F"])


@pytest.mark.parametrize("statistic", ["LR", "Wald"])
@pytest.mark.parametrize(
    "fit",
    [
        lambda: glm("low ~ factor(race) * factor(smoke) + lwt", "binomial", load("birthwt")),
        lambda: coxph("Surv(time, status) ~ celltype * factor(trt) + karno", load("veteran")),
        lambda: coxph("Surv(time, status) ~ celltype * strata(trt) + karno", load("veteran")),
    ],
)
def test_type_three_of_other_models_does_not_depend_on_the_coding(fit, statistic):
    with options(contrasts=SUM_TO_ZERO):
        expected = Anova(fit(), 3, statistic)
    assert_allclose(Anova(fit(), 3, statistic).to_frame(), expected.to_frame(), rtol=1e-5)


def test_type_three_refuses_a_model_that_its_coding_defines(mixed):
    with pytest.raises(AncovaError, match="another model"):
        Anova(lm("y ~ a:x + a:b", mixed), 3)


def test_type_two_is_each_term_entered_last_among_those_that_do_not_contain_it(mixed):
    table = Anova(lm("y ~ a * b + x", mixed, weights="w"))["Sum Sq"]
    for term, formula in {"a": "y ~ b + x + a", "b": "y ~ a + x + b", "a:b": "y ~ x + a * b"}.items():
        assert table[term] == pytest.approx(anova(lm(formula, mixed, weights="w"))["Sum Sq"][term])


@pytest.mark.parametrize("type", [2, 3])
def test_units_do_not_matter(mixed, type):
    """R takes a residual sum of squares under 1.5e-8 for zero."""
    rescaled = mixed.assign(y=mixed.y * 1e-8, x=mixed.x * 1e10)
    tables = [Anova(lm("y ~ a * b * x", data), type)["F value"] for data in (mixed, rescaled)]
    assert_allclose(*tables, rtol=1e-8)


@pytest.mark.parametrize("kind", ["hc0", "hc1", "hc2", "hc3", "hc4"])
def test_rows_of_zero_weight_take_no_part_in_robust_tests(mixed, kind):
    data = mixed.assign(w=mixed.w * (mixed.index % 7 > 0))
    tables = [Anova(lm("y ~ a * x", rows, weights="w"), white_adjust=kind) for rows in (data, data[data.w > 0])]
    assert_allclose(*(table.to_frame() for table in tables))


def test_likelihood_ratios_of_a_cox_model_keep_its_offset():
    """R leaves the offset out of the smaller model."""
    data = load("veteran")
    small, large = (coxph(f"Surv(time, status) ~ {x} + offset(-karno / 30)", data) for x in ("age", "age + celltype"))
    assert Anova(large)["LR Chisq"]["celltype"] == pytest.approx(small.deviance - large.deviance)


def test_it_says_when_wald_tests_replace_likelihood_ratios():
    with pytest.warns(AncovaWarning, match="Wald tests substituted"):
        Anova(coxph("Surv(time, status) ~ celltype + age + strata(trt)", load("veteran")))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"type": 1}, "Valid: 'II'"),
        ({"test": "Wald"}, "Valid: 'F'"),
        ({"white_adjust": "hc9"}, "'hc4'"),
        ({"white_adjust": True, "vcov_": vcovHC}, "not both"),
        ({"vcov_": np.zeros((4, 4))}, "singular"),
        ({"vcov_": np.tri(4)}, "not symmetric"),
        ({"error": 3}, "same kind of fit"),
        ({"error_estimate": "pearson"}, "does not apply"),
        ({"singular_ok": "no"}, "True or False"),
    ],
)
def test_bad_arguments(mixed, arguments, words):
    with pytest.raises(AncovaError, match=words):
        Anova(lm("y ~ a + x", mixed), **arguments)


def test_what_has_no_table(mixed):
    with pytest.raises(AncovaError, match="no term"):
        Anova(lm("y ~ 0", mixed))
    with pytest.raises(AncovaError, match="summary"):
        Anova(aov("y ~ b + Error(a)", mixed))
    with pytest.raises(AncovaError, match="Wald"):
        Anova(glm("y ~ a", data=mixed), vcov_=vcovHC)
