"""Formula functions by position and by group keep what they learned from the fitted rows, or refuse new ones."""

import pickle

import pytest

import ancova as a

FIBER = a.load_dataset("fiber")


@pytest.mark.parametrize(
    "term",
    ["I(diameter - ave(diameter, machine))", "reorder(machine, diameter)", "I(diameter - diameter[1])",
     "I(diameter - diameter[which.max(diameter)])", "c(0, 1, 4)[machine]"],
)  # fmt: skip
@pytest.mark.parametrize("rows", [[7], [12, 3, 8]])
def test_some_fitted_rows_as_new_data_get_their_fitted_values(term, rows):
    fit = a.lm(f"strength ~ {term}", FIBER)
    assert a.predict(fit, FIBER.iloc[rows]).tolist() == pytest.approx(a.fitted(fit).iloc[rows].tolist())


@pytest.mark.parametrize(
    "term", ["cumsum(diameter)", "seq_along(diameter)", "gl(3, 5)", "diameter[15:1]", "fitted(first)"]
)
def test_what_rests_on_the_order_of_rows_refuses_other_rows(term):
    first = a.lm("strength ~ diameter", FIBER)  # noqa: F841 (the formula reads it)
    fit = a.lm(f"strength ~ {term}", FIBER)
    with pytest.raises(a.AncovaError, match="make it a column"):
        a.predict(fit, FIBER.iloc[::-1])


def test_a_fit_keeps_what_it_read_from_another():
    first = a.lm("strength ~ diameter", FIBER)
    fit = a.lm("strength ~ diameter", FIBER, weights="1/fitted(first)")
    del first
    assert a.coef(a.update(pickle.loads(pickle.dumps(fit)))).equals(a.coef(fit))


def test_the_callers_own_logit_comes_first():
    def logit(x):
        return 2 * x

    assert a.coef(a.lm("logit(diameter) ~ diameter", FIBER))["diameter"] == pytest.approx(2)


@pytest.mark.parametrize(("term", "words"), [("diameter[0]", "count from 1"), ("diameter[-1]", "subset=")])
def test_an_index_that_cannot_serve(term, words):
    with pytest.raises(a.AncovaError, match=words):
        a.lm(f"strength ~ {term}", FIBER)
