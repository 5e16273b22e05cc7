"""An argument of the wrong type is an AncovaError that names it, and is never taken for something else."""

import numpy as np
import pytest

import ancova as a

CARS = a.load_dataset("mtcars")
FIT = a.lm("mpg ~ factor(cyl) + wt", CARS)
SQUARE = np.ones((2, 2))


@pytest.mark.parametrize(
    ("named", "call"),
    [
        ("se_fit", lambda: a.predict(FIT, se_fit="FALSE")),
        ("se_fit", lambda: a.predict(FIT, CARS, "confidence")),
        ("se_fit", lambda: a.predict(FIT, se="no")),
        ("level", lambda: a.predict(FIT, level=95)),
        ("correlation", lambda: a.summary(FIT, FIT)),
        ("exponentiate", lambda: a.tidy(FIT, exponentiate="no")),
        ("show_signif_stars", lambda: a.options(show_signif_stars="FALSE")),
        ("trace", lambda: a.step(FIT, trace="none")),
        ("k must be a number", lambda: a.AIC(FIT, k="2")),
        ("coefficient", lambda: a.confint(FIT, 0.9)),
        ("test_statistic", lambda: a.Anova(FIT, test_statistic=SQUARE)),
        ("data_name", lambda: a.lm("mpg ~ wt", CARS, data_name=CARS)),
        ("split", lambda: a.summary(a.aov("mpg ~ factor(cyl)", CARS), split=["cyl"])),
        ("score", lambda: a.contr_poly(2, ["a", "b"])),
        ("after", lambda: a.fct_relevel(["a", "b"], "a", after=np.nan)),
        ("simple", lambda: a.contrast(a.emmeans(FIT, "cyl"), simple=1)),
        ("var", lambda: a.emtrends(FIT, "cyl", var=["wt"])),
        ("digits", lambda: a.anova(FIT).to_latex(True)),
    ],
)
def test_the_error_names_the_argument(named, call):
    with pytest.raises(a.AncovaError, match=named):
        call()


def test_a_coefficient_may_be_chosen_by_a_numpy_integer():
    assert a.confint(FIT, np.int64(4)).index.tolist() == ["wt"]


@pytest.mark.parametrize("result", [FIT, a.coeftest(FIT), a.leveneTest("mpg ~ factor(cyl)", data=CARS)])
def test_nothing_can_be_assigned_to_a_result(result):
    with pytest.raises(AttributeError):
        result.covariance = SQUARE


def test_the_numbers_of_a_result_cannot_be_changed_in_place():
    with pytest.raises(ValueError, match="read-only"):
        a.summary(FIT).table[0] = 0
