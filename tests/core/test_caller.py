"""A name in a formula means what it would in the Python code round it."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

import ancova
from ancova import AncovaError, emmeans, lm, load_dataset, nobs, pairs, step, t_test

TEENS = load_dataset("teengamb")
RICH = "income > cutoff"
cutoff = 0


def test_inner_code_sees_the_enclosing_variable():
    cutoff = 3  # noqa: F841

    def outer():
        def inner():
            return nobs(lm("gamble ~ 1", TEENS, subset=RICH))

        return inner()

    assert outer() == 24
    assert (
        TEENS.groupby("sex")[["gamble", "income"]].apply(lambda d: nobs(lm("gamble ~ 1", d, subset=RICH))).sum() == 24
    )
    assert sum(nobs(lm("gamble ~ 1", d, subset=RICH)) for d in [TEENS]) == 24
    assert [[nobs(lm("gamble ~ 1", d, subset=RICH)) for d in [TEENS]] for _ in "a"] == [[24]]
    assert nobs(TEENS.pipe(functools.partial(lm, "gamble ~ 1", subset=RICH))) == 24


def test_step_sees_the_callers_functions():
    def squared(v):
        return v**2

    assert "squared" in str(step(lm("gamble ~ 1", TEENS), "~ squared(income)", trace=0).formula)


def test_a_refusal_names_the_function_that_was_called():
    with pytest.raises(AncovaError, match=r"^pairs\(\)"):
        pairs(emmeans(lm("gamble ~ sex", TEENS), "sex"), nonsense=1)


@pytest.mark.parametrize("name", ["resid", "coefficients", "fitted_values"])
def test_a_refusal_names_the_synonym_that_was_called(name):
    with pytest.raises(AncovaError, match=rf"^{name}\(\) does not apply"):
        getattr(ancova, name)(TEENS)
    with pytest.raises(AncovaError, match=rf"^{name}\(\).*nonsense"):
        getattr(ancova, name)(lm("gamble ~ sex", TEENS), nonsense=1)


def count():
    return nobs(lm("gamble ~ 1", TEENS, subset=RICH))


def test_a_function_does_not_see_the_variables_of_its_caller():
    cutoff = 3  # noqa: F841
    assert count() == 47


def counter(cutoff):
    return lambda: nobs(lm("gamble ~ 1", TEENS, subset=RICH))


def test_a_global_does_not_stand_in_for_a_variable_out_of_reach():
    with pytest.raises(AncovaError, match="'cutoff' belongs to an enclosing function"):
        counter(3)()
    cutoff = 3
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(AncovaError, match="another thread"):
            pool.submit(lambda: lm("gamble ~ 1", TEENS, subset=RICH)).result()
        assert pool.submit(lambda cutoff=cutoff: nobs(lm("gamble ~ 1", TEENS, subset=RICH))).result() == 24


def test_a_column_is_labelled_as_the_call_writes_it():
    young, old = TEENS[:20], TEENS[20:]
    tests = {
        "old$income and young$income": t_test(old["income"], young.income),
        "TEENS$income and gamble": t_test(TEENS["income"], TEENS["gamble"] + 1),
        "income and income": t_test(old["income"][:9], young["income"]),
        "old$income": eval("t_test(old['income'], mu=young['income'].mean())"),  # noqa: S307
    }
    for label, test in tests.items():
        assert f"data:  {label}\n" in str(test)
