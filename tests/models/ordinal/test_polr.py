"""polr against a likelihood written out with scipy's distributions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from ancova import AncovaError, AncovaWarning, anova, confint, deviance, emmeans, load_dataset, polr, predict, vcov
from ancova.models.ordinal.profiles import OrdinalProfiler

LATENT = {
    "logistic": stats.logistic,
    "probit": stats.norm,
    "loglog": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
    "cauchit": stats.cauchy,
}


@pytest.fixture(scope="module")
def d():
    random = np.random.default_rng(5)
    d = pd.DataFrame({"x": random.normal(size=200), "g": random.choice(["a", "b"], 200), "o": random.random(200)})
    grade = pd.qcut(d.x + d.o + random.logistic(size=200), 4, ["poor", "fair", "good", "best"])
    return d.assign(grade=grade, w=random.integers(0, 4, 200))


@pytest.mark.parametrize("method", LATENT)
def test_the_estimates_are_the_maximum_and_the_covariance_is_its_curvature(d, method):
    def log_likelihood(beta):
        cuts, eta = np.r_[-np.inf, beta[2:], np.inf], beta[0] * d.x + beta[1] * (d.g == "b") + d.o
        codes = d.grade.cat.codes.to_numpy()
        return d.w @ np.log(LATENT[method].cdf(cuts[codes + 1] - eta) - LATENT[method].cdf(cuts[codes] - eta))

    def slopes(function, beta):
        return np.array([function(beta + step) - function(beta - step) for step in 1e-4 * np.eye(5)]) / 2e-4

    fit = polr("grade ~ x + g + offset(o)", d, "w", method=method)
    assert deviance(fit) == pytest.approx(-2 * log_likelihood(fit.beta), rel=1e-12)
    assert_allclose(slopes(log_likelihood, fit.beta), 0, atol=1e-5)
    curvature = slopes(lambda beta: slopes(log_likelihood, beta), fit.beta)
    assert_allclose(np.linalg.inv(vcov(fit)), -curvature, atol=1e-3)


@pytest.mark.parametrize("method", LATENT)
def test_a_bound_is_where_the_deviance_has_risen_by_chi_square(d, method):
    fit = polr("grade ~ x + g", d, method=method)

    def excess(slope):
        held = polr("grade ~ g + offset(held)", d.assign(held=slope * d.x), method=method)
        return deviance(held) - deviance(fit) - stats.chi2.ppf(0.95, 1)

    assert confint(fit, "x").iloc[1] == pytest.approx(optimize.brentq(excess, fit.beta[0], fit.beta[0] + 1), rel=1e-3)
    refitting = OrdinalProfiler(fit)
    refitting.always_refits = True
    assert_allclose(confint(fit), refitting.intervals([0, 1], 0.95), atol=1e-7)


def test_weights_count_cases(d):
    weighted, repeated = polr("grade ~ x + g", d, "w"), polr("grade ~ x + g", d.loc[d.index.repeat(d.w)])
    assert_allclose(weighted.tidy()[["estimate", "std.error"]], repeated.tidy()[["estimate", "std.error"]])
    assert_allclose(weighted.glance(), repeated.glance())


def test_nearly_collinear_columns_lose_no_digits(d):
    years = polr("grade ~ year + I(year^2)", d.assign(year=2000 + 3 * d.x))
    plain = polr("grade ~ x + I(x^2)", d)
    assert_allclose(9 * confint(years).iloc[1], confint(plain).iloc[1], rtol=1e-6)


def test_a_far_covariate_is_not_taken_for_separation(d):
    far = pd.concat([d, d[d.grade == "best"][:1].assign(x=1e6)])
    assert_allclose(polr("grade ~ x", far).beta, polr("grade ~ x", d).beta, rtol=1e-6)


@pytest.mark.parametrize("method", LATENT)
def test_separation_is_refused_with_its_coefficient(d, method):
    with pytest.raises(AncovaError, match=r"rising along 'gb'\. This is separation"):
        polr("grade ~ x + g", d.assign(grade=d.grade.where(d.g == "a", "best")), method=method)
    with pytest.raises(AncovaError, match="rising along 'x'"):
        polr("grade ~ x", d.assign(grade=pd.qcut(d.x, 3)), method=method)


def test_a_level_without_cases_gets_no_threshold(d):
    assert polr("grade ~ x", d, "as.numeric(grade != 'fair')").zeta.index.tolist() == ["poor|good", "good|best"]


def test_a_start_leads_to_the_same_fit(d):
    assert_allclose(polr("grade ~ x", d, start=[2, -3, 0, 1]).beta, polr("grade ~ x", d).beta)


def test_predictions_keep_the_offset_and_mark_what_is_not_estimable(d):
    fit = polr("grade ~ x + offset(o)", d)
    assert_allclose(predict(fit, d, "probs"), fit.fitted())
    assert predict(fit, {"x": [-9, 9], "o": [0, 0]}).tolist() == ["poor", "best"]
    with pytest.warns(AncovaWarning, match="rank-deficient"):
        aliased = polr("grade ~ x + z", d.assign(z=1 + 2 * d.x))
    with pytest.warns(AncovaWarning, match="1 row"):
        assert predict(aliased, {"x": [1, 1], "z": [3, 2]}).isna().tolist() == [False, True]


def test_means_of_chances_are_the_predictions(d):
    fit = polr("grade ~ x", d, method="loglog")
    chances = predict(fit, {"x": [1]}, "probs")
    assert_allclose(emmeans(fit, "grade", mode="prob", at={"x": 1}).prob, chances)
    cumulative = emmeans(fit, "cut", mode="linear.predictor", at={"x": 1}, type="response")
    assert_allclose(cumulative.cumprob, chances.cumsum()[:-1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: polr("w ~ x", d), r"ordered\(w\)"),
        (lambda d: polr("as.character(grade) ~ x", d), "has no order"),
        (lambda d: polr("factor(g) ~ x", d), "3 or more levels"),
        (lambda d: polr("grade ~ x", d, start=[0, 1]), "correct length: 4"),
        (lambda d: polr("grade ~ x", d, start=[0, 3, 2, 1]), "rising thresholds"),
        (lambda d: anova(polr("grade ~ x", d)), "Use Anova"),
        (lambda d: anova(polr("grade ~ x", d), polr("grade ~ x + g", d, method="probit")), "not nested"),
        (lambda d: emmeans(polr("grade ~ g", d), "g", mode="prob", rescale=[0, 2]), "rescale"),
    ],
)
def test_refusals_name_the_cause(d, call, cause):
    with pytest.raises(AncovaError, match=cause):
        call(d)


@pytest.mark.parametrize(
    "labels",
    [["0-4", "5-9", "10-14"], ["1", "2", "10"], ["never", "1 time", "2 times"], ["<5", "5-10", ">10"], ["L", "M", "H"]]
    + [["VII", "VIII", "IX"]],
)
def test_the_alphabet_does_not_rank_numbers_that_it_puts_out_of_order(labels):
    housing = load_dataset("housing")
    housing["Sat"] = pd.Categorical(np.array(labels)[housing.Sat.cat.codes])
    with pytest.raises(AncovaError, match="has no order but the alphabet's"):
        polr("Sat ~ Infl", housing, weights="Freq")


@pytest.mark.parametrize(
    "labels",
    [["I", "II", "III"], ["Grade-1", "Grade-2", "Grade-3"], ["-1", "0", "1"]]
    + [["II", "IIIa", "IIIb"], ["T1a", "T1b", "T2"], ["+", "++", "+++"]],
)
def test_labels_that_sort_by_rank_need_no_order(labels):
    housing = load_dataset("housing")
    housing["Sat"] = pd.Categorical(np.array(labels)[housing.Sat.cat.codes])
    assert polr("Sat ~ Infl", housing, weights="Freq").lev == tuple(labels)


def test_the_alphabet_does_not_rank_words():
    housing = load_dataset("housing")
    words = housing.assign(Sat=housing.Sat.astype(str).astype("category"))
    with pytest.raises(AncovaError, match="has no order but the alphabet's: 'High', 'Low', 'Medium'"):
        polr("Sat ~ Infl", words, weights="Freq")
    ranked = polr("factor(Sat, levels = c('Low', 'Medium', 'High')) ~ Infl", words, weights="Freq")
    assert_allclose(ranked.beta, polr("Sat ~ Infl", housing, weights="Freq").beta)
