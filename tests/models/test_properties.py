"""What theory says must not matter, does not."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from ancova import Anova, anova, coef, coxph, deviance, emmeans, fitted, glm, lm, options, summary

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")

RIGHT_SIDES = st.sampled_from(["f + x", "f * x + g", "f * g + x + z", "x * z + f", "f / x + g", "(f + g + x)^2"])
MODELS = st.sampled_from(
    [
        lambda right, data, **more: lm(f"y ~ {right}", data, weights="w", **more),
        lambda right, data, **more: glm(f"count ~ {right}", "poisson", data, weights="w", **more),
    ]
)
WITH_COX = st.one_of(MODELS, st.just(lambda right, data: coxph(f"Surv(exp(y), count > 1) ~ {right}", data)))
CODINGS = st.sampled_from(["contr.sum", "contr.helmert", "contr.poly", "contr.SAS"])


@st.composite
def frames(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([120, 200, 5000]))
    frame = pd.DataFrame({name: random.normal(size=n) for name in "xyz"})
    frame = frame.assign(f=random.choice(list("abc"), n, p=[0.25, 0.3, 0.45]), g=random.choice(list("uv"), n))
    return frame.assign(w=random.integers(1, 4, n), count=random.poisson(np.exp(1 + frame["x"] / 4)))


def assert_same_tests(first, second):
    np.testing.assert_allclose(first.to_frame().iloc[:, -1], second.to_frame().iloc[:, -1], rtol=1e-5, atol=1e-12)


@settings(max_examples=25)
@given(frames(), RIGHT_SIDES, WITH_COX)
def test_row_order(data, right, model):
    shuffled = data.sample(frac=1, random_state=0)
    np.testing.assert_allclose(coef(model(right, shuffled)), coef(model(right, data)), rtol=1e-7, atol=1e-10)


@settings(max_examples=25)
@given(frames(), RIGHT_SIDES, WITH_COX)
def test_level_names(data, right, model):
    renamed = data.assign(f=data["f"].map({"a": "ž", "b": "B", "c": "10"}))
    assert_same_tests(Anova(model(right, renamed)), Anova(model(right, data)))


@settings(max_examples=25)
@given(frames(), RIGHT_SIDES, WITH_COX, st.integers(-8, 12))
def test_units(data, right, model, power):
    assert_same_tests(anova(model(right, data.assign(x=data["x"] * 10.0**power))), anova(model(right, data)))


@settings(max_examples=25)
@given(frames(), RIGHT_SIDES, MODELS, CODINGS)
def test_contrast_coding(data, right, model, coding):
    fit, recoded = model(right, data), model(right, data, contrasts={"f": coding})
    np.testing.assert_allclose(fitted(recoded), fitted(fit), rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(*(emmeans(m, "f").to_frame()[["emmean", "SE"]] for m in (fit, recoded)), rtol=1e-6)
    assert_same_tests(Anova(recoded), Anova(fit))
    first, second = (Anova(m, type=3).to_frame().drop("(Intercept)", errors="ignore") for m in (fit, recoded))
    np.testing.assert_allclose(first, second, rtol=1e-5, atol=1e-9)


@given(frames(), RIGHT_SIDES)
def test_sums_of_squares_add_up(data, right):
    total = np.square(data["y"] - np.average(data["y"], weights=data["w"])) @ data["w"]
    assert anova(lm(f"y ~ {right}", data, weights="w"))["Sum Sq"].sum() == pytest.approx(total, rel=1e-12)


@settings(max_examples=25)
@given(frames(), RIGHT_SIDES)
def test_a_whole_weight_is_a_repeated_row(data, right):
    weighted, repeated = (
        lm(f"y ~ {right}", data, weights="w"),
        lm(f"y ~ {right}", data.loc[data.index.repeat(data["w"])]),
    )
    np.testing.assert_allclose(coef(weighted), coef(repeated), rtol=1e-8, atol=1e-11)
    assert deviance(weighted) == pytest.approx(deviance(repeated), rel=1e-12)


def test_ill_conditioned_polynomials_come_back_exactly():
    powers = {f"x{power}": np.arange(30) ** power for power in range(1, 7)}
    fit = lm("y ~ .", {**powers, "y": 1 + sum(powers.values())})
    np.testing.assert_allclose(coef(fit), 1, rtol=1e-14)


def test_a_large_mean_costs_no_digits():
    deviations = np.tile([-0.25, 0.25], 3000)
    groups = np.repeat([0, 1, 2], 2000)
    table = anova(lm("y ~ factor(g)", {"g": groups, "y": 2.0**40 + groups / 2 + deviations}))
    np.testing.assert_allclose(table["Sum Sq"], [1000, 375], rtol=1e-13)


def test_threads_share_fits_but_not_options():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"y": random.random(3000), "x": random.random(3000), "f": random.choice(list("abc"), 3000)})
    shared = {
        "lm": lambda: lm("y ~ f * x", data, data_name="d"),
        "glm": lambda: glm("I(y > 0.5) ~ f * x", "binomial", data, data_name="d"),
        "coxph": lambda: coxph("Surv(y, x > 0.2) ~ f", data, data_name="d"),
    }

    def report(digits, fits):
        options(digits=digits)
        return [str(result) for fit in fits for result in (summary(fit), anova(fit), emmeans(fit, "pairwise ~ f"))]

    fits, settings_tried = [make() for make in shared.values()], [4, 7, 10] * 6
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(report, settings_tried, [fits] * 18))
    untouched = str(summary(fits[0]))
    alone = {digits: report(digits, [make() for make in shared.values()]) for digits in (4, 7, 10)}
    assert together == [alone[digits] for digits in settings_tried]
    assert untouched == alone[7][0] != alone[10][0]
