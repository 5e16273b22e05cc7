"""lmer beside what theory says of it. The transcripts compare it with R."""

import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import ancova as A
from ancova import AncovaError, AncovaWarning, anova, lmer, load_dataset, summary

pytestmark = pytest.mark.filterwarnings("ignore:boundary", "ignore:refitting")

FORMULAS = [
    "y ~ a * x + (x | school)",
    "y ~ a * x + (x || school)",
    "y ~ a * x + (1 | school/room) + (0 + x | school)",
    "y ~ a * x + (x | school) + (1 | rater)",
]


@pytest.mark.parametrize("ddf", ["Kenward-Roger", "Satterthwaite"])
def test_a_balanced_split_plot_has_the_tests_of_its_strata(ddf):
    oats = load_dataset("oats")
    strata = A.tidy(summary(A.aov("Y ~ N * V + Error(B/V)", oats))).set_index("term").loc[["N", "V", "N:V"]]
    table = anova(lmer("Y ~ N * V + (1 | B/V)", oats), ddf=ddf)
    assert_allclose(table["Pr(>F)"], strata["p.value"], rtol=1e-8)
    assert_allclose(table["DenDF"], [45, 10, 45])


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_and_row_order_change_nothing(study, formula, scale):
    other = study.sample(frac=1, random_state=1).assign(y=lambda d: (d.y + 1e4) * scale, x=lambda d: d.x / scale)
    fits = [lmer(formula, study, weights="w"), lmer(formula, other.assign(w=other.w * 1e9), weights="w")]
    for ddf in ("Satterthwaite", "Kenward-Roger"):
        assert_allclose(*(anova(fit, ddf=ddf).to_frame().iloc[:, 2:] for fit in fits), rtol=1e-6)


@pytest.mark.parametrize("fixed", ["0 + a + b", "0 + a * b"])
def test_type_three_tests_without_an_intercept_do_not_depend_on_the_coding(study, fixed):
    fits = [
        lmer(f"y ~ {fixed} + (1 | school)", study, contrasts={"b": each}) for each in ("contr.treatment", "contr.sum")
    ]
    assert_allclose(*(anova(fit).to_frame() for fit in fits), rtol=1e-6)


def test_the_f_tests_of_drop1_have_a_long_formula_on_one_line(study):
    formula = "y ~ a * b + a * x + b * x + log(w) + I(x^2) + I(x^3) + (1 | school/room) + (1 | rater)"
    assert formula in str(A.drop1(lmer(formula, study))).splitlines()


def test_a_slope_far_from_zero_costs_no_digits(study):
    near, far = (lmer("y ~ x + (x | school)", study.assign(x=study.x + shift)) for shift in (0, 1e6))
    assert_allclose(A.REMLcrit(far), A.REMLcrit(near), rtol=1e-9)
    assert_allclose(A.fitted(far), A.fitted(near), atol=1e-6)


def test_groups_that_differ_far_more_than_their_rows(study):
    rng = np.random.default_rng(0)
    wide = study.assign(y=1e4 * rng.normal(size=12)[study.school] + rng.normal(size=len(study)))
    assert_allclose(A.sigma(lmer("y ~ (1 | school)", wide)), A.sigma(A.lm("y ~ factor(school)", wide)), rtol=1e-6)


def dense_criterion(data, root):
    """Of y ~ x + (x | g) by REML."""
    x, y = np.column_stack([np.ones(len(data)), data["x"]]), data["y"].to_numpy()
    lower = x @ [[root[0], 0], root[1:]]
    h = np.eye(len(y)) + np.equal.outer(*[data["g"].to_numpy()] * 2) * (lower @ lower.T)
    whole = np.column_stack([x, y])
    pivots, df = np.linalg.cholesky(whole.T @ np.linalg.solve(h, whole)).diagonal() ** 2, len(y) - 2
    return np.linalg.slogdet(h)[1] + np.log(pivots[:2]).sum() + df * (1 + np.log(2 * np.pi * pivots[2] / df))


@pytest.mark.parametrize("seed", range(8))
def test_no_search_does_better_on_or_off_the_boundary(seed):
    rng = np.random.default_rng(seed)
    g, x = rng.integers(6, size=30), rng.normal(size=30)
    effects = rng.normal(size=(2, 6)) * [[seed % 2], [seed % 3]]
    data = pd.DataFrame({"g": g, "x": x, "y": effects[0, g] + effects[1, g] * x + rng.normal(size=30)})
    searches = [optimize.minimize(lambda root: dense_criterion(data, root), start) for start in rng.normal(size=(2, 3))]
    assert A.REMLcrit(lmer("y ~ x + (x | g)", data)) == pytest.approx(min(s.fun for s in searches), abs=1e-6)


def test_a_variance_of_zero_is_an_answer_with_the_tests_of_lm():
    data = pd.DataFrame({"g": np.repeat(range(4), 3), "x": np.tile([1, 2, 4], 4), "y": [1, 5, 3, 4, 2, 3] * 2})
    with pytest.warns(AncovaWarning, match="singular"):
        fit = lmer("y ~ x + (1 | g)", data)
    assert A.isSingular(fit)
    assert A.VarCorr(fit)["g"].iloc[0, 0] == 0
    assert_allclose(summary(fit).coefficients["Pr(>|t|)"], summary(A.lm("y ~ x", data)).coefficients["Pr(>|t|)"])
    assert A.confint(fit, ".sig01").iloc[0, 0] == 0


@pytest.mark.parametrize("formula", FORMULAS[2:])
def test_a_dask_frame_gives_the_same_text_and_rows(study, formula):
    whole, parts = (lmer(formula, d, weights="w", data_name="d") for d in (study, dd.from_pandas(study, npartitions=3)))
    assert str(summary(parts)) == str(summary(whole))
    assert_allclose(anova(parts).to_frame(), anova(whole).to_frame(), rtol=1e-6)
    assert_allclose(A.hatvalues(parts).compute(), A.hatvalues(whole))


def test_rows_of_zero_weight_are_absent(study):
    weighted, fewer = lmer(FORMULAS[0], study, weights=(study.index >= 50) * 1.0), lmer(FORMULAS[0], study[50:])
    pd.testing.assert_frame_equal(A.glance(weighted), A.glance(fewer))


def test_double_bars_drop_the_correlations_of_a_factor_too(study):
    numeric = lmer("y ~ (q + r || school)", study.assign(q=(study.a == "q") * 1.0, r=(study.a == "r") * 1.0))
    assert A.logLik(lmer("y ~ (a || school)", study)) == pytest.approx(A.logLik(numeric))


def test_a_nested_fixed_factor_is_averaged_over(study):
    nested, crossed = (anova(lmer(f"y ~ {terms} + (1 | school)", study)) for terms in ("a / b", "a * b"))
    assert nested["F value"]["a"] == pytest.approx(crossed["F value"]["a"])


def test_kenward_roger_tests_the_right_side_of_a_hypothesis(study):
    fit = lmer(FORMULAS[0], study)
    row = summary(fit, ddf="Kenward-Roger").coefficients.loc["x"]
    expected = 2 * stats.t.sf(abs(row["Estimate"] - 0.5) / row["Std. Error"], row["df"])
    assert A.linearHypothesis(fit, "x = 0.5", test="F")["Pr(>F)"].iloc[1] == pytest.approx(expected)


def test_reml_fits_of_different_fixed_terms_are_compared_by_maximum_likelihood(study):
    small, large = lmer("y ~ x + (1 | school)", study), lmer("y ~ x + a + (1 | school)", study)
    expected = [A.AIC(A.update(fit, REML=False)) for fit in (small, large)]
    assert_allclose(A.AIC(small, large)["AIC"], expected)
    assert_allclose(anova(small, large)["AIC"], expected)
    with pytest.raises(AncovaError, match="same fixed effects"):
        anova(small, large, refit=False)


@pytest.mark.parametrize("formula", FORMULAS)
def test_new_rows_that_repeat_the_fitted_ones_get_their_values_and_errors(study, formula):
    fit = lmer(formula, study)
    again = pickle.loads(pickle.dumps(fit)).predict(study.assign(school=study.school.astype(str)), se_fit=True)
    assert_allclose(again.fit, A.fitted(fit))
    assert_allclose(again.se_fit, A.sigma(fit) * np.sqrt(A.hatvalues(fit)))


def test_a_new_level_has_the_populations_mean_and_its_own_variance(study):
    fit, new = lmer("y ~ x + (1 | school)", study), {"x": [1.0], "school": [99]}
    level, population = (
        fit.predict(new, allow_new_levels=True, se_fit=True),
        fit.predict(new, re_form="~0", se_fit=True),
    )
    assert_allclose(level.fit, population.fit)
    assert_allclose(level.se_fit**2 - population.se_fit**2, A.VarCorr(fit)["school"].iloc[0])


def test_simulated_responses_have_the_models_covariance(study):
    fit = lmer("y ~ x + (x | school)", study[:60], weights="w")
    z, draws = np.column_stack([np.ones(60), study.x[:60]]), A.simulate(fit, 1500, seed=1)
    expected = np.einsum("ia,ab,ib->i", z, A.VarCorr(fit)["school"], z) + A.sigma(fit) ** 2 / study.w[:60]
    assert_allclose(draws.var(axis=1), expected, rtol=0.15)
    assert_allclose(A.simulate(fit, 500, seed=1, use_u=True).mean(axis=1), A.fitted(fit), atol=0.5)


def test_shares_of_the_variance_follow_their_definitions(study):
    fit = lmer("y ~ x + (x | school) + (1 | rater)", study)
    z, components = np.column_stack([np.ones(len(study)), study.x]), A.VarCorr(fit)
    random = np.einsum("ia,ab,ib->i", z, components["school"], z).mean() + components["rater"].iloc[0, 0]
    fixed, residual = fit.predict(re_form="~0").var(), A.sigma(fit) ** 2
    assert A.icc(fit)["ICC_adjusted"] == pytest.approx(random / (random + residual))
    assert A.icc(fit, by_group=True).to_frame().sum(axis=1)[0] == pytest.approx(random / (random + residual))
    assert A.r2_nakagawa(fit)["R2_marginal"] == pytest.approx(fixed / (fixed + random + residual))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x", "no random effects term"),
        ("y ~ x + (1 | I(x > 99))", "only one level"),
        ("y ~ (1 | x)", "one row"),
        ("y ~ rater + (1 | rater)", "also a fixed term"),
        ("y ~ (I(school > 5) | school)", "does not vary within"),
        ("y ~ (x + I(2 * x) | school)", "follows from"),
        ("y ~ (factor(3 * school + room) | b)", "wrong side of the bar"),
        ("y ~ ar1(a | school)", "mmrm"),
        ("school ~ x + (1 | school:room)", "fit the response exactly"),
        ("x ~ I(2 * x) + (1 | school)", "fit the response exactly"),
    ],
)
def test_bad_models_get_their_cause(study, formula, words):
    with pytest.raises(AncovaError, match=words):
        lmer(formula, study)


def test_large_factors_are_fitted_if_nested_and_refused_cheaply_if_crossed():
    rng, inner = np.random.default_rng(0), np.repeat(np.arange(12_000), 2)
    data = pd.DataFrame({"inner": inner, "outer": inner // 2, "other": rng.permutation(inner)})
    data["y"] = rng.normal(size=12_000)[inner] + rng.normal(size=6_000)[data.outer] + rng.normal(size=len(inner))
    tracemalloc.start()
    try:
        fit = lmer("y ~ (1 | outer/inner)", data)
        assert_allclose(summary(fit, ddf="Kenward-Roger").coefficients["df"], 5_999)
        with pytest.raises(AncovaError, match="limit for this model is 5,000"):
            lmer("y ~ (1 | inner) + (1 | other)", data)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_a_correlations_profile_may_run_into_a_variance_of_zero():
    rng = np.random.default_rng(22)
    g, x = rng.integers(8, size=80), rng.normal(3, 1, 80)
    data = pd.DataFrame(
        {"g": g, "x": x, "y": 4 * rng.normal(size=8)[g] + rng.normal(size=8)[g] * x + rng.normal(size=80)}
    )
    fit = lmer("y ~ x + (x | g)", data, REML=False)
    low, high = A.confint(fit, ".sig03").iloc[0]
    assert -1 <= low < A.VarCorr(fit).to_frame()["sdcor"][2] < high < 1


def test_reml_fits_that_differ_in_weights_alone_are_compared_as_they_are(study):
    plain, weighted = lmer(FORMULAS[0], study), lmer(FORMULAS[0], study, weights="w")
    assert A.AIC(plain, weighted)["AIC"].tolist() == [A.AIC(plain), A.AIC(weighted)]
    with pytest.raises(AncovaError, match="weights of zero"):
        A.AIC(plain, lmer(FORMULAS[0], study, weights=(study.index >= 50) * 1.0))


def test_effect_sizes_refuse_a_table_without_residuals(study):
    with pytest.raises(AncovaError, match="give an lm or aov fit"):
        A.eta_squared(anova(lmer(FORMULAS[0], study)))


def test_shares_by_group_and_a_table_without_terms_print_as_in_r():
    fit = lmer("strength ~ (1 | batch/cask)", load_dataset("Pastes"))
    shares = ["Group      |   ICC", "-" * 18, "cask:batch | 0.783", "batch      | 0.154"]
    assert A.icc(fit, by_group=True).lines() == ["# ICC by Group", "", *shares]
    assert anova(fit).lines()[1:] == ["     Sum Sq Mean Sq NumDF DenDF F value Pr(>F)"]


def test_a_variance_for_each_group_of_subjects_is_refused_with_the_way_to_get_it():
    growth = load_dataset("Orthodont")
    with pytest.raises(AncovaError, match=r"\(0 \+ factor \|\| group\)"):
        lmer("distance ~ age + (0 + Sex | Subject)", growth)
    assert len(A.VarCorr(lmer("distance ~ age + (0 + Sex || Subject)", growth)).to_frame()) == 3


def test_compared_fits_of_one_name_are_numbered(study):
    fit = lmer(FORMULAS[0], study, REML=False)
    table = A.tidy(anova(fit, fit))
    assert table["term"].tolist() == ["MODEL1", "MODEL2"]
    assert table["minus2logL"].tolist() == [A.deviance(fit)] * 2
