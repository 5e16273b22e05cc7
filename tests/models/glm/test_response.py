"""A response is read in the one way that it can be meant, or refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, glm, lm, load_dataset

BIRTHS = load_dataset("birthwt")
LOW = BIRTHS.low == 1


def fitted_to(response, **arguments):
    return glm("y ~ lwt", "binomial", BIRTHS.assign(y=response), **arguments)


@pytest.mark.parametrize(
    ("event", "other"), [("yes", "no"), ("Y", "N"), ("True", "False"), ("T", "F"), ("1", "0"), ("YES ", "No")]
)
def test_text_that_tells_the_event(event, other):
    assert_allclose(fitted_to(np.where(LOW, event, other)).beta, fitted_to(LOW).beta)


def test_spellings_of_one_answer_count_as_one():
    answers = np.where(LOW, "yes", np.where(BIRTHS.smoke == 1, "No", "no"))
    assert_allclose(fitted_to(answers).beta, fitted_to(LOW).beta)


@pytest.mark.parametrize(("event", "other"), [("case", "control"), ("dead", "alive"), ("F", "M"), ("yes", "unsure")])
def test_other_text_is_refused_with_a_call_that_works(event, other):
    response = np.where(LOW, event, other)
    with pytest.raises(AncovaError, match=rf'I\(y == "{min(event, other)}"\)'):
        fitted_to(response)
    assert_allclose(glm(f'I(y == "{event}") ~ lwt', "binomial", BIRTHS.assign(y=response)).beta, fitted_to(LOW).beta)


@pytest.mark.parametrize("levels", [["case", "control"], ["Cases", "Controls"], ["Yes", "No"]])
def test_a_factor_with_the_event_first_is_refused(levels):
    response = pd.Categorical(np.where(LOW, *levels), levels)
    with pytest.raises(AncovaError, match=f"would make '{levels[1]}' the event"):
        fitted_to(response)
    assert_allclose(fitted_to(response.reorder_categories(levels[::-1])).beta, fitted_to(LOW).beta)


@pytest.mark.parametrize("container", [np.array, pd.Categorical])
def test_three_answers_are_refused_unless_one_is_left_out(container):
    answers = container(np.where(BIRTHS.age > 30, "unsure", np.where(LOW, "yes", "no")))
    with pytest.raises(AncovaError, match="has 3: 'no', 'unsure', 'yes'"):
        fitted_to(answers)
    assert_allclose(fitted_to(answers, subset="y != 'unsure'").beta, fitted_to(LOW, subset="age <= 30").beta)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
@pytest.mark.parametrize("container", [np.array, pd.Categorical])
def test_rows_that_all_have_the_event(container):
    assert fitted_to(container(np.where(LOW, "yes", "no")), subset="low == 1").fitted().min() > 0.999


@pytest.mark.parametrize(("family", "way_out"), [("binomial", "weights="), ("poisson", "offset")])
def test_fractions_without_their_counts_are_refused(family, way_out):
    with pytest.raises(AncovaError, match=f"{way_out}.*quasi{family}"):
        glm("I(age / 50) ~ lwt", family, BIRTHS)
    assert glm("I(age / 50) ~ lwt", f"quasi{family}", BIRTHS).converged


@pytest.mark.parametrize("model", [lm, lambda formula, data: glm(formula, "binomial", data)])
def test_censored_times_are_not_two_columns(model):
    with pytest.raises(AncovaError, match=r"censored times.*coxph"):
        model("Surv(time, status) ~ age", load_dataset("lung"))


@pytest.mark.parametrize(("answer", "levels"), [("yes", ["yes"]), ("yes", ["yes", "no"]), ("no", ["yes", "no"])])
def test_a_factor_with_one_plain_answer_is_read_by_its_word(answer, levels):
    fit = fitted_to(pd.Categorical([answer] * len(BIRTHS), levels), maxit=30)
    assert_allclose(fit.fitted(), answer == "yes", atol=1e-9)
