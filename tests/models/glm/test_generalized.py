"""What R's transcripts cannot show of glm: large fits, partitions, Python's types, interruption."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ancova import (
    AncovaError,
    Gamma,
    binomial,
    gaussian,
    glm,
    inverse_gaussian,
    lm,
    logLik,
    model_matrix,
    poisson,
    quasibinomial,
    update,
)
from ancova.models.glm import sweeps


def simulated(n):
    rng = np.random.default_rng(n)
    data = pd.DataFrame({"a": rng.choice(list("pqr"), n), "b": rng.choice(list("uv"), n), "x": rng.normal(size=n)})
    mean = np.exp(0.3 * data["x"] + 0.2 * (data["a"] == "q"))
    return data.assign(
        event=rng.binomial(1, mean / (1 + mean)),
        count=rng.poisson(mean),
        size=rng.gamma(5, mean / 5),
        w=rng.integers(0, 4, n),
        year=rng.integers(2000, 2020, n),
        site=rng.integers(0, 60, n),
        dose=(data["b"] == "v") * 2.5,
    )


MODELS = [
    ("event ~ a * x + b", binomial, None),
    ("event ~ x + year", binomial("probit"), "w"),
    ("count ~ a + x + I(2 * x) + offset(log(size))", poisson, "w"),
    ("count ~ factor(site) + x", poisson, None),
    ("size ~ 0 + a + b + dose + x", Gamma("log"), None),
    ("cbind(count, w) ~ a:b + x", quasibinomial, None),
]


@pytest.mark.parametrize(("formula", "family", "weights"), MODELS)
def test_large_fits_equal_those_on_the_dense_matrix(formula, family, weights, monkeypatch):
    data = simulated(20_000)
    large = glm(formula, family, data, weights)
    table = large.anova(test="Rao").to_frame()
    monkeypatch.setattr(sweeps, "FEW_NUMBERS", 10**8)
    dense = glm(formula, family, data, weights)
    assert large.iter == dense.iter
    np.testing.assert_allclose(large.estimates, dense.estimates, rtol=1e-8)
    np.testing.assert_allclose(large.standard_errors, dense.standard_errors, rtol=1e-8)
    np.testing.assert_allclose(table, dense.anova(test="Rao").to_frame(), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("formula", "family", "weights"), MODELS[:3] + MODELS[4:])
def test_partitions_give_the_same_text(formula, family, weights):
    dask = pytest.importorskip("dask.dataframe")
    data = simulated(200).sort_values(["a", "event"]).reset_index(drop=True)
    whole = glm(formula, family, data, weights, data_name="d")
    parts = glm(formula, family, dask.from_pandas(data, npartitions=3), weights, data_name="d")
    assert str(parts) == str(whole)
    np.testing.assert_allclose(parts.standard_errors, whole.standard_errors, rtol=1e-9)
    np.testing.assert_allclose(parts.residuals().compute(), whole.residuals(), atol=1e-9)


def test_the_score_equations_hold():
    data = simulated(40_000)
    fit = glm("count ~ a * x + b", poisson, data, "w", epsilon=1e-12)
    score = model_matrix(fit).T @ (data["w"] * (data["count"] - fit.fitted()))
    np.testing.assert_allclose(score, 0, atol=1e-7)


def test_gaussian_is_lm():
    data = simulated(60)
    general, linear = glm("size ~ a * x", data=data), lm("size ~ a * x", data)
    np.testing.assert_allclose(general.summary().coefficients, linear.summary().coefficients)
    assert logLik(general) == pytest.approx(logLik(linear))


@pytest.mark.parametrize("scale", [1, 10**6])
def test_likelihoods_are_sums_of_log_densities(scale):
    data = simulated(80)
    data = data.assign(many=data["count"] * scale, steady=1 + data["size"] / scale**0.5)
    fit = glm("many ~ x", poisson, data)
    assert logLik(fit) == pytest.approx(stats.poisson.logpmf(data["many"], fit.fitted()).sum())
    fit = glm("steady ~ x", Gamma, data)
    shape = 80 / fit.deviance
    assert logLik(fit) == pytest.approx(stats.gamma.logpdf(data["steady"], shape, scale=fit.fitted() / shape).sum())
    fit = glm("steady ~ x", inverse_gaussian("log"), data)
    shape = 80 / fit.deviance
    assert logLik(fit) == pytest.approx(stats.invgauss.logpdf(data["steady"], fit.fitted() / shape, scale=shape).sum())


@pytest.mark.parametrize(
    "coded",
    [
        lambda event: event.astype(bool),
        lambda event: event.astype("boolean"),
        lambda event: event.map({0: "no", 1: "Yes"}),
        lambda event: pd.Categorical(event.map({0: "z", 1: "a"}), ["unused", "z", "a"]),
    ],
)
def test_all_codings_model_the_same_outcome(coded):
    data = simulated(60)
    recoded = data.assign(event=coded(data["event"]))
    np.testing.assert_allclose(glm("event ~ x", binomial, recoded).beta, glm("event ~ x", binomial, data).beta)


def test_a_constant_response_has_no_null_deviance():
    assert glm("I(0 * event) ~ x", binomial, simulated(60)).null_deviance == 0
    assert glm("I(0 * event) ~ x", poisson, simulated(60)).null_deviance == 0


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_a_bound_that_separation_leaves_open_is_missing():
    bounds = glm("y ~ x", binomial, {"y": [0, 0, 0, 1, 1, 1], "x": [1, 2, 3, 4, 5, 6]}).confint("x")
    assert np.isnan(bounds["97.5 %"])


def test_starting_values_go_with_their_formula():
    data = simulated(60)
    fit = glm("event ~ x", binomial, data, start=[0, 0])
    assert update(fit, ". ~ . + b").call == "glm(formula = event ~ x + b, family = binomial, data = data)"
    assert "start = c(0" in update(fit, weights="w").call


def test_a_pickled_fit_still_profiles():
    fit = glm("event ~ x + a", binomial("probit"), simulated(60))
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).confint(), fit.confint())


def test_an_interrupt_passes_through_profiling_and_leaves_the_fit_whole(monkeypatch):
    fit = glm("event ~ x + a", binomial, simulated(60))
    expected, settings = fit.confint(), np.geterr()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sweeps, "triangle_of", interrupt)
        fit.confint()
    assert np.geterr() == settings
    pd.testing.assert_frame_equal(fit.confint(), expected)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: glm("event ~ x", d), "second argument"),
        (lambda d: glm("event ~ x", "binomal", d), "Did you mean 'binomial'"),
        (lambda d: glm("event ~ x", binomial("logistic"), d), "Unknown link"),
        (lambda d: glm("a ~ x", poisson, d), "must be numeric"),
        (lambda d: glm("cbind(event, w, count) ~ x", binomial, d), "3 columns"),
        (lambda d: glm("cbind(event, w - 1) ~ x", binomial, d), "negative count"),
        (lambda d: glm("event ~ x", binomial, d, "0 * w"), "no rows"),
        (lambda d: glm("event ~ x", binomial, d, maxit=0), "number of iterations"),
        (lambda d: glm("event ~ x", binomial, d, control={"max": 3}), "Did you mean 'maxit'"),
        (lambda d: glm("count ~ I(x * 1e200)", poisson, d), "Rescale"),
        (lambda d: glm("count ~ 0 + offset(x)", poisson("identity"), d), "no valid means"),
        (lambda d: glm("size ~ x", Gamma, d.head(2)).confint(), "no residual variation"),
        (lambda d: glm("event ~ x", binomial, d).summary(dispersion=-1), "positive number"),
    ],
)
def test_errors_name_their_cause(call, words):
    with pytest.raises(AncovaError, match=words):
        call(simulated(60))


def test_steps_that_overshoot_are_shortened():
    """From its own starting values R ends near 1e15. These are its numbers from start=c(0, 0)."""
    data = {"x": [2, 24, 24, 25, 25, 26], "y": [1, 0, 0, 0, 1, 1], "w": [50, 50, 200, 1, 200, 200]}
    np.testing.assert_allclose(glm("y ~ x", binomial, data, weights="w").beta, [1.42997, -0.035990], rtol=1e-3)


def test_slow_steps_go_on_as_they_do_under_a_higher_limit():
    random = np.random.default_rng(67)
    data = {"x": random.normal(size=12), "z": random.normal(size=12), "y": random.exponential(size=12)}
    fit, patient = (glm("y ~ x + z", gaussian("log"), data, maxit=limit) for limit in (25, 500))
    assert fit.iter == patient.iter > 25
    np.testing.assert_array_equal(fit.beta, patient.beta)


def test_steps_that_circle_the_maximum_are_shortened():
    random = np.random.default_rng(50)
    n = random.choice([12, 30, 100])
    x, z, _ = random.standard_t(2, n), random.normal(size=n), random.random(n)
    y = random.gamma(0.4, np.exp(np.clip(x, -3, 3)))
    fit = glm("y ~ x + z", Gamma("log"), {"x": x, "y": y, "z": z})
    assert fit.converged and fit.iter > 25
    score = (y / fit.fitted() - 1) @ model_matrix(fit)
    np.testing.assert_allclose(score * fit.standard_errors, 0, atol=0.01)
