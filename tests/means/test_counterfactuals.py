"""Counterfactual means are averages of predictions for changed copies of the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, emmeans, glm, joint_tests, pairs, polr, predict, ref_grid

pytestmark = pytest.mark.filterwarnings("ignore:NOTE")


@pytest.fixture(scope="module")
def d():
    random = np.random.default_rng(2)
    d = pd.DataFrame({"arm": random.choice(["a", "b"], 120, p=[0.3, 0.7]), "site": random.choice(list("uvw"), 120)})
    d["x"] = random.normal(size=120) + (d.arm == "b")
    return d.assign(y=d.x + random.logistic(size=120) > 0.5, w=random.integers(0, 4, 120))


def averages(fit, d, name, values):
    return [predict(fit, d.assign(**{name: value}), type="response").mean() for value in values]


def test_factors_and_covariates_are_imposed_on_every_row(d):
    fit = glm("y ~ arm * poly(x, 2) + site", "binomial", d)
    assert_allclose(emmeans(fit, "arm", counterfactuals="arm").prob, averages(fit, d, "arm", "ab"))
    assert_allclose(emmeans(fit, "x", counterfactuals="x", at={"x": [0, 1]}).prob, averages(fit, d, "x", [0, 1]))
    some_sites = emmeans(fit, "site", counterfactuals="site", at={"site": ["u", "w"]})
    assert_allclose(some_sites.prob, averages(fit, d, "site", "uw"))
    assert_allclose(emmeans(fit, "arm", counterfactuals="arm", data=d[:40]).prob, averages(fit, d[:40], "arm", "ab"))


def test_weights_count_rows(d):
    fits = glm("y ~ arm + x", "binomial", d, "w"), glm("y ~ arm + x", "binomial", d.loc[d.index.repeat(d.w)])
    weighted, repeated = (emmeans(fit, "arm", counterfactuals="arm").to_frame().iloc[:, 1:] for fit in fits)
    assert_allclose(weighted, repeated, rtol=1e-4)


def test_a_joint_test_of_the_grid_is_that_of_the_risk_difference(d):
    grid = ref_grid(glm("y ~ arm * x", "binomial", d), counterfactuals="arm")
    assert joint_tests(grid)["p.value"].iloc[0] == pytest.approx(pairs(emmeans(grid, "arm"))["p.value"].iloc[0], 1e-3)


def test_a_level_that_some_rows_could_not_have_is_not_estimable(d):
    fit = glm("y ~ arm * site", "binomial", d[(d.arm == "b") | (d.site != "w")])
    assert emmeans(fit, "arm", counterfactuals="arm").prob.isna().tolist() == [True, False]


@pytest.mark.parametrize("more", [{"at": {"x": 1}}, {"weights": "equal"}, {"offset": 0}, {"nuisance": "site"}])
def test_what_would_be_ignored_is_refused(d, more):
    with pytest.raises(AncovaError, match=rf"\b{next(iter(more))}\b"):
        emmeans(glm("y ~ arm + x + site", "binomial", d), "arm", counterfactuals="arm", **more)


def test_a_model_without_one_mean_is_refused(d):
    with pytest.raises(AncovaError, match="one mean response"):
        emmeans(polr("factor(w) ~ arm", d), "arm", counterfactuals="arm")
