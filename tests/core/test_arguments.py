"""Arguments are matched as R matches them, before the call."""

import pytest

import ancova as a
from ancova.core.arguments import public

CARS = a.load_dataset("mtcars")


def test_a_name_may_be_shortened():
    fit = a.lm("mpg ~ wt", dat=CARS, weight="hp", sub="cyl > 4")
    assert fit.call == a.lm("mpg ~ wt", data=CARS, weights="hp", subset="cyl > 4").call
    assert str(a.summary(fit, cor=True)) == str(a.summary(fit, correlation=True))


def test_a_name_that_begins_two_is_refused():
    with pytest.raises(a.AncovaError, match=r"options\(\): 's' could be any of 'scipen', 'show_signif_stars'"):
        a.options(s=1)


def test_an_argument_cannot_be_given_twice():
    with pytest.raises(a.AncovaError, match="'weight'"):
        a.lm("mpg ~ wt", CARS, weights="hp", weight="wt")


def test_keywords_that_are_the_users_words_stay_whole():
    fit = a.lm("mpg ~ c", CARS.assign(c=a.factor(CARS["cyl"])))
    assert len(a.coef(a.glht(fit, a.mcp(c="Tukey")))) == 3


def test_a_function_that_fails_runs_once():
    calls = []

    @public
    def failing(test_statistic=None):
        calls.append(test_statistic)
        raise ValueError

    with pytest.raises(ValueError):
        failing(test="F")
    assert calls == ["F"]


def test_a_surplus_argument_of_a_generic_is_refused():
    with pytest.raises(a.AncovaError, match=r"fitted\(\): too many"):
        a.fitted(a.lm("mpg ~ wt", CARS), 1)
