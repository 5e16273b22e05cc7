import pickle

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, AncovaWarning, add1, coxph, drop1, extractAIC, glm, lm, load_dataset, regsubsets, step
from ancova.fit.least_squares import reduced_rows
from ancova.models.lm import neighbours as linear


@pytest.fixture
def cars():
    return load_dataset("mtcars").astype({"cyl": "category", "am": "category", "gear": "category"})


@pytest.mark.parametrize(
    "formula", ["mpg ~ cyl * wt", "mpg ~ wt:cyl + am:cyl", "mpg ~ am + cyl - 1", "mpg ~ poly(hp, 2):am", "mpg ~ 0"]
)
@pytest.mark.parametrize("coding", ["contr.treatment", "contr.helmert"])
def test_any_formula_in_scope_is_a_linear_map_of_the_indicators(cars, formula, coding):
    fit = lm("mpg ~ cyl * wt + am * cyl + am:poly(hp, 2)", cars, contrasts={"cyl": coding})
    pool = linear.Pool(fit, fit.rows)
    direct = lm(formula, cars, contrasts={"cyl": coding} if "cyl" in formula else None)
    reduced, expected = pool.coded(direct.formula)[1], direct.solved.reduced
    np.testing.assert_allclose(reduced.T @ reduced, expected.T @ expected, atol=1e-9)


def test_a_search_reads_the_rows_once(cars, monkeypatch):
    passes = []
    monkeypatch.setattr(linear, "reduced_rows", lambda rows: passes.append(1) or reduced_rows(rows))
    selected = step(lm("mpg ~ 1", cars), "~ (wt + hp + qsec + am)^2", trace=0)
    assert len(selected.steps) > 3
    assert len(passes) == 1
    assert selected.steps["AIC"].iloc[-1] == pytest.approx(extractAIC(selected)[1])


def test_additions_keep_an_interaction_that_was_written_before_its_variables(cars):
    fit = lm("mpg ~ hp:wt + qsec + wt", cars)
    table = add1(fit, "~ . + drat")
    assert table["RSS"].tolist() == pytest.approx([fit.deviance, lm("mpg ~ hp:wt + qsec + wt + drat", cars).deviance])


@pytest.mark.parametrize("model", [lm, glm])
@pytest.mark.parametrize("search", [add1, step])
def test_a_candidate_with_missing_values_is_refused(model, search):
    fit = model("sleep_total ~ bodywt", data=load_dataset("msleep"))
    with pytest.raises(AncovaError, match="from 83 to 56, because of missing values in 'brainwt'"):
        search(fit, "~ . + brainwt")


def test_a_perfect_fit_warns_or_is_refused():
    data = {"y": [1.0, 2, 3, 4], "x": [1.0, 2, 3, 4], "g": list("abcd")}
    with pytest.warns(AncovaWarning, match="perfect fit"):
        drop1(lm("y ~ x", data), test="F")
    with pytest.raises(AncovaError, match="-infinity"):
        step(lm("y ~ g", data))


def test_an_interrupted_search_leaves_the_fit_as_it_was(cars, monkeypatch):
    fit = lm("mpg ~ wt + hp + qsec + drat + disp", cars)
    expected = step(fit, trace=0).formula.text

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(linear.Pool, "coded", interrupt)
        with pytest.raises(KeyboardInterrupt):
            step(fit, trace=0)
    assert step(fit, trace=0).formula.text == expected
    assert not hasattr(fit, "steps")


def test_a_pickled_fit_can_step_backward(cars):
    fit = lm("mpg ~ wt + hp + qsec + drat + disp", cars)
    assert step(pickle.loads(pickle.dumps(fit)), trace=0).formula.text == step(fit, trace=0).formula.text


def test_a_pickled_fit_takes_further_columns_from_data(cars):
    fit = lm("mpg ~ wt", cars)
    stored = pickle.loads(pickle.dumps(fit))
    with pytest.raises(AncovaError, match="data="):
        add1(stored, "~ . + hp")
    assert str(add1(stored, "~ . + hp", data=cars)) == str(add1(fit, "~ . + hp"))
    assert step(stored, "~ . + hp", trace=0, data=cars).formula.text == "mpg ~ wt + hp"


def test_strata_stay_in_a_cox_model():
    fit = coxph("Surv(time, status) ~ I(age %% 2) + strata(sex)", load_dataset("lung"))
    assert step(fit, k=10, trace=0).formula.term_labels == ("strata(sex)",)


def test_a_fit_may_stand_for_the_scope(cars):
    selected = step(lm("mpg ~ 1", cars), {"upper": lm("mpg ~ wt + qsec", cars)}, trace=0)
    assert selected.formula.text == "mpg ~ wt + qsec"


def test_a_dask_frame_gives_the_same_search(cars, capsys):
    parts = pytest.importorskip("dask.dataframe").from_pandas(cars.reset_index(drop=True), npartitions=3)
    texts = []
    for data in (cars, parts):
        print(step(lm("mpg ~ gear + hp", data, data_name="d"), "~ . + cyl * wt + am"))
        print(regsubsets("mpg ~ cyl + wt + hp", data, data_name="d").summary())
        texts.append(capsys.readouterr().out)
    assert texts[0] == texts[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"scope": 3}, "must be a formula"),
        ({"scope": {"uper": "~ ."}}, "Did you mean 'upper'"),
        ({"scope": "~ . + wgt"}, "wgt"),
        ({"direction": "sideways"}, "Unknown direction"),
        ({"k": -1}, "k must be"),
        ({"steps": "many"}, "steps must be"),
        ({"test": "Rao"}, "Unknown test"),
        ({"keep": print}, "It takes"),
    ],
)
def test_bad_arguments_are_named(cars, arguments, words):
    with pytest.raises(AncovaError, match=words):
        step(lm("mpg ~ wt", cars), **arguments)


def test_deletions_from_many_columns_agree_with_refits():
    random = np.random.default_rng(1)
    data = pd.DataFrame(1e4 + random.normal(size=(200, 45))).add_prefix("x").assign(g=list("abcd") * 50)
    fit = lm("x0 ~ .", data)
    table = drop1(fit)
    for term, df in (("g", 3), ("x1", 1), ("x44", 1)):
        smaller = lm(f"x0 ~ . - {term}", data)
        assert table["Df"][term] == df
        assert table["RSS"][term] == pytest.approx(smaller.deviance, rel=1e-10)


def test_a_cox_model_has_no_scale():
    with pytest.raises(AncovaError, match="does not have"):
        drop1(coxph("Surv(time, status) ~ age", load_dataset("lung")), scale=2)
