"""glmer against its definitions, on the boundary, and on data that have no maximum."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import ancova as A
from ancova import AncovaError, binomial, glmer, poisson
from ancova.models.mixed.generalized.criteria import approximation
from ancova.models.mixed.generalized.modes import Modes
from ancova.models.mixed.generalized.search import Place, whole_plane
from ancova.models.mixed.solver.spreads import Spreads
from tests.differential import clusters

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
STRUCTURES = ["(1 | id)", "(x | id)", "(x || id)", "(1 | site/id)", "(x | id) + (1 | item)"]


@functools.cache
def study():
    random = np.random.default_rng(8)
    who = np.repeat(np.arange(24), 10)
    x, item = random.normal(size=240), random.integers(6, size=240)
    effects = random.normal(size=(2, 24))[:, who]
    signal = 0.4 * x + effects[0] + 0.6 * effects[1] * x + random.normal(size=6)[item] / 2
    d = pd.DataFrame({"id": who, "site": who // 4, "item": item, "x": x, "g": np.tile(list("abc"), 80)})
    d["n"] = random.integers(1, 6, 240)
    d["s"], d["y"] = random.binomial(d.n, special.expit(signal)), random.binomial(1, special.expit(signal))
    return d.assign(count=random.poisson(np.exp(1 + signal / 2)))


@functools.cache
def fitted(formula, points=1):
    return glmer(formula, study(), binomial, nAGQ=points)


def assert_same_fit(first, second):
    assert_allclose(first.log_likelihood, second.log_likelihood, rtol=1e-9)
    assert_allclose(first.fitted().sort_index(), second.fitted().sort_index(), rtol=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize(
    ("random", "points"), [*((own, 1) for own in STRUCTURES), ("(x | id)", 0), ("(0 + x | id)", 5)]
)
def test_the_gradient_is_that_of_the_criterion(random, points, link):
    fit = fitted(f"cbind(s, n - s) ~ x + {random}", points)
    problem, layout = fit.problem(), fit.random.layout
    problem.family = binomial(link)
    spreads = Spreads.of_root(layout, 0.5 * fit.spreads.root + 0.1 * np.eye(layout.size))
    point = approximation(Modes.from_zero(problem, fit.in_basis / 2, spreads), points)
    plane = whole_plane(Place(point, spreads.root))
    steps = 1e-4 * np.eye(plane.size)
    rises = [plane.moved(plane.origin, step).criterion - plane.moved(plane.origin, -step).criterion for step in steps]
    assert_allclose(plane.gradient(plane.origin), np.array(rises) / 2e-4, rtol=1e-5, atol=1e-4)


def test_many_points_give_the_integral_itself():
    fit = glmer("count ~ x + (1 | id)", study(), poisson, nAGQ=25)
    deviation, fixed = A.VarCorr(fit).to_frame()["sdcor"][0], fit.predict(re_form="~ 0")

    def likelihood(rows):
        grid = np.linspace(-3, 3, 121)
        chances = stats.poisson.pmf(rows["count"], np.exp(np.add.outer(grid, fixed[rows.index].to_numpy())))
        return integrate.trapezoid(chances.prod(axis=1) * stats.norm.pdf(grid, 0, deviation), grid)

    assert fit.log_likelihood == pytest.approx(sum(np.log(likelihood(rows)) for _, rows in study().groupby("id")))


@pytest.mark.parametrize("random", STRUCTURES[:2] + STRUCTURES[3:])
@pytest.mark.parametrize("unit", [1e-7, 1e9])
def test_units_and_row_order_change_nothing(random, unit):
    changed = study().assign(x=lambda d: (d.x + 500) * unit).sample(frac=1, random_state=1)
    first, second = fitted(f"y ~ x + g + {random}"), glmer(f"y ~ x + g + {random}", changed, binomial)
    assert_same_fit(first, second)
    assert_allclose(first.standard_errors[1:], second.standard_errors[1:] * [unit, 1, 1], rtol=1e-4)


def test_proportions_with_weights_are_counts():
    counts = glmer("cbind(s, n - s) ~ x + (1 | id)", study(), binomial)
    assert_same_fit(counts, glmer("s / n ~ x + (1 | id)", study(), binomial, weights="n"))


def test_rows_of_zero_weight_count_for_nothing():
    weighted = glmer("y ~ x + (1 | id)", study(), binomial, weights="1 * (n > 1)")
    left = glmer("y ~ x + (1 | id)", study(), binomial, subset="n > 1")
    assert weighted.nobs == left.nobs
    assert_allclose(weighted.summary().coefficients, left.summary().coefficients, rtol=1e-4)


def test_huge_counts_converge():
    d = study().assign(count=lambda d: np.random.default_rng(1).poisson(1e7 * np.exp(d.x + d.id % 5)))
    fit = glmer("count ~ x + (1 | id)", d, poisson)
    assert_allclose(fit.beta, [np.log(1e7) + (d.id % 5).mean(), 1], rtol=1e-4)
    assert fit.standard_errors[0] == pytest.approx((d.id % 5).std(ddof=0) / 24**0.5, rel=1e-3)


@pytest.mark.parametrize("points", [0, 1, 7])
def test_groups_that_are_alike_give_a_singular_fit_which_is_the_glm(points):
    d = pd.DataFrame({"y": [0, 1, 0, 1, 1] * 8, "x": [1, 2, 3, 4, 5] * 8, "id": np.repeat(range(8), 5)})
    with pytest.warns(A.AncovaWarning, match="singular"):
        fit = glmer("y ~ x + (1 | id)", d, binomial, nAGQ=points)
    plain = A.glm("y ~ x", binomial, d, epsilon=1e-14)
    assert A.isSingular(fit)
    assert not A.ranef(fit)["id"].to_numpy().any()
    assert_allclose(fit.summary().coefficients, plain.summary().coefficients, rtol=1e-5)
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood)
    assert not points or A.confint(fit).iloc[0, 0] == 0


def test_a_false_minimum_of_laplaces_approximation_is_not_sought_out():
    d = clusters.data(np.random.default_rng([46, *b"glmer"]))[0]["d"]
    assert A.AIC(glmer("e ~ f * x + (1 | id/part)", d, binomial)) == pytest.approx(56.2668)  # lme4's


def test_a_maximum_that_only_laplaces_approximation_has_is_refused():
    random = np.random.default_rng(0)
    d = pd.DataFrame({"id": np.arange(1500) // 3, "y": random.binomial(1, 0.01, 1500)})
    d.loc[:1, "y"] = 1
    with pytest.raises(AncovaError, match="nAGQ=25"):
        glmer("y ~ (1 | id)", d, binomial)
    assert glmer("y ~ (1 | id)", d, binomial, nAGQ=25).log_likelihood > A.glm("y ~ 1", binomial, d).log_likelihood


def test_a_link_that_lets_a_mean_leave_its_range_is_refused_if_one_would():
    assert glmer("I(count + 3) ~ (1 | id)", study(), poisson("identity")).beta[0] > 3
    with pytest.raises(AncovaError, match="default link"):
        glmer("I(count * (id > 0)) ~ (1 | id)", study(), poisson("identity"))


def test_a_table_leaves_out_the_shares_that_a_link_lacks():
    table = str(A.modelsummary(glmer("y ~ x + (1 | id)", study(), binomial("cauchit"))))
    assert "SD (Intercept id)" in table
    assert "ICC" not in table


def test_an_aliased_column_is_dropped_and_no_fixed_effects_are_needed():
    fit = glmer("y ~ x + I(2 * x) + (1 | id)", study(), binomial)
    assert_same_fit(fit, glmer("y ~ x + (1 | id)", study(), binomial))
    assert "No fixed effect coefficients" in str(glmer("y ~ 0 + (1 | id)", study(), binomial))


def test_at_a_profile_bound_the_likelihood_ratio_is_critical():
    fit = glmer("count ~ x + (x | id)", study(), poisson)
    bounds = A.confint(fit, ["x", ".sig03"])
    for bound in bounds.loc["x"]:
        held = glmer("count ~ (x | id)", study(), poisson, offset=bound * study().x)
        assert 2 * (fit.log_likelihood - held.log_likelihood) == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-4)
    assert -1 < bounds.iloc[1, 0] < A.VarCorr(fit).to_frame()["sdcor"][2] < bounds.iloc[1, 1] < 1


def test_leverages_are_those_of_the_penalized_regression():
    fit = glmer("count ~ x + (1 | id)", study(), poisson)
    columns = np.column_stack([np.ones(240), study().x, np.eye(24)[study().id]]) * np.sqrt([fit.fitted()]).T
    penalty = np.diag([0, 0, *[1 / A.VarCorr(fit)["id"].iloc[0, 0]] * 24])
    assert_allclose(A.hatvalues(fit), (columns @ np.linalg.solve(columns.T @ columns + penalty, columns.T)).diagonal())


@pytest.mark.parametrize(
    ("response", "family", "trials"), [("count", poisson, 1), ("y", binomial, 1), ("cbind(s, n - s)", binomial, "n")]
)
def test_simulated_responses_have_the_fitted_means(response, family, trials):
    fit = glmer(f"{response} ~ x + (1 | id)", study(), family)
    draws = A.simulate(fit, 200, seed=1, use_u=True).mean(axis=1) / study().get(trials, 1)
    assert np.corrcoef(draws, fit.fitted())[0, 1] > 0.95
    assert draws.mean() == pytest.approx(fit.fitted().mean(), rel=0.02)


def test_the_icc_of_counts_does_not_depend_on_the_units_of_exposure():
    first, second = (A.icc(glmer(f"count ~ offset(log({n})) + (1 | id)", study(), poisson)) for n in ("n", "60 * n"))
    assert first["ICC_adjusted"] == pytest.approx(second["ICC_adjusted"], rel=1e-5)


@pytest.mark.parametrize("points", [0, 1, 5])
@pytest.mark.parametrize(
    ("formula", "family", "named"),
    [
        ("I(x > 0) ~ x", binomial, "'x'"),
        ("I(x > 0) ~ x", binomial("probit"), "'x'"),
        ("I(y * (g != 'c')) ~ x + g", binomial, "of 'gc' grow"),
        ("I(count * (g != 'b')) ~ x + g", poisson, "of 'gb' grow"),
    ],
)
def test_separation_is_an_error_that_names_the_coefficients(formula, family, named, points):
    with pytest.raises(AncovaError, match=f"separation.*{named}"):
        glmer(f"{formula} + (1 | id)", study(), family, nAGQ=points)


@pytest.mark.parametrize(
    ("formula", "arguments", "cause"),
    [
        ("y ~ x", {}, "random"),
        ("I(0 * y) ~ x + (1 | id)", {}, "constant"),
        ("I(id > 10) ~ x + (1 | id)", {}, "No level of id has both outcomes"),
        ("y ~ x + (1 | id) + (1 | site:id)", {}, "cannot determine the variances"),
        ("y ~ x + (x | id)", {"nAGQ": 5}, "single, scalar"),
        ("y ~ x + (1 | id)", {"nAGQ": 1.5}, "whole number"),
        ("y ~ x + (1 | id)", {"family": None}, "lmer"),
        ("y ~ x + (1 | id)", {"family": "quasibinomial"}, "overdispersion"),
        ("y ~ x + (1 | id)", {"family": binomial("inverse")}, "links"),
        ("I(count / 2) ~ x + (1 | id)", {"family": poisson, "weights": "n"}, "whole counts"),
    ],
)
def test_bad_input_gets_its_cause(formula, arguments, cause):
    with pytest.raises(AncovaError, match=cause):
        glmer(formula, study(), **{"family": binomial} | arguments)


def test_likelihoods_of_other_families_or_approximations_are_not_compared():
    fit = glmer("y ~ x + (1 | id)", study(), binomial)
    with pytest.raises(AncovaError, match="that family"):
        A.anova(fit, A.glm("y ~ x", poisson, study()))
    with pytest.raises(AncovaError, match="same nAGQ"):
        A.anova(fit, A.update(fit, ". ~ . + g", nAGQ=5))


def test_the_table_of_one_fit_refuses_a_test():
    with pytest.raises(AncovaError, match="has no tests"):
        A.anova(fitted("y ~ x + (1 | id)"), test="Chisq")


def test_augment_standardizes_the_pearson_residuals():
    fit = fitted("y ~ x + (1 | id)")
    table = A.augment(fit)
    assert list(table.loc[:, ".cooksd":".fixed"]) == [".cooksd", ".std.resid", ".fixed"]
    assert_allclose(table[".std.resid"], fit.residuals("pearson") / np.sqrt(1 - A.hatvalues(fit)))
