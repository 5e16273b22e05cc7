"""glm_nb against scipy's negative binomial distribution."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ancova import AncovaError, AncovaWarning, anova, glm, glm_nb, logLik, simulate, summary, update

MEANS = {"log": np.exp, "sqrt": np.square, "identity": lambda eta: eta}


def counts(theta, size=20.0, n=300):
    random = np.random.default_rng(8)
    d = pd.DataFrame({"x": random.random(n), "g": random.choice(["a", "b"], n), "w": random.integers(0, 4, n)})
    return d.assign(y=random.poisson(random.gamma(theta, size * (1 + d.x) / theta)))


@pytest.mark.parametrize("link", MEANS)
@pytest.mark.parametrize(("theta", "size"), [(0.1, 20), (2, 3), (500, 1e5)])
def test_the_estimates_are_the_maximum(link, theta, size):
    d = counts(theta, size)
    fit = glm_nb("y ~ x", d, "w", link=link)

    def log_likelihood(point):
        mean = MEANS[link](point[0] + point[1] * d.x)
        return d.w @ stats.nbinom.logpmf(d.y, point[2], point[2] / (point[2] + mean))

    best, steps = np.append(fit.beta, fit.theta), np.diag([*fit.standard_errors, fit.SE_theta]) / 100
    assert logLik(fit) == pytest.approx(log_likelihood(best), rel=1e-9)
    assert_allclose([log_likelihood(best + step) - log_likelihood(best - step) for step in steps / 3], 0, atol=1e-6)
    fall = log_likelihood(best) - (log_likelihood(best + steps[2]) + log_likelihood(best - steps[2])) / 2
    assert fall == pytest.approx(0.5e-4, rel=0.01)


def test_counts_that_are_not_overdispersed_get_the_poisson_fit():
    d = counts(1).assign(y=np.random.default_rng(1).binomial(6, 0.5, 300))
    with pytest.warns(AncovaWarning, match="theta is infinite"):
        fit = glm_nb("y ~ x", d)
    poisson = glm("y ~ x", "poisson", d)
    assert_allclose([*fit.beta, logLik(fit)], [*poisson.beta, logLik(poisson)], atol=1e-8)
    assert "Theta:  Inf" in str(summary(fit))


def test_one_large_count_that_fits_exactly_does_not_hide_overdispersion():
    d = pd.concat([counts(0.5, 2), pd.DataFrame({"g": ["alone"], "y": [10**6]})])
    assert glm_nb("y ~ g", d).theta < 1


@pytest.mark.parametrize("seed", range(20))
def test_a_few_huge_counts_among_zeros_are_fitted(seed):
    random = np.random.default_rng(seed)
    d = pd.DataFrame({"x": random.normal(size=60), "y": random.poisson(random.gamma(0.03, 1e7, 60))})
    assert 0.01 < glm_nb("y ~ x", d).theta < 0.1


def test_the_start_of_theta_does_not_matter():
    fit = glm_nb("y ~ x", counts(2))
    assert_allclose([update(fit, init_theta=first).theta for first in (1e-3, 1e4)], fit.theta)


def test_simulated_counts_give_theta_back():
    d = counts(2, n=5000)
    assert glm_nb("y ~ x", d.assign(y=simulate(glm_nb("y ~ x", d), seed=1).sim_1)).theta == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda d: glm_nb("I(y * (g == 'a')) ~ x + g", d), "rising along 'gb'. This is separation"),
        (lambda d: glm_nb("I(0 * y) ~ x", d), "no count above zero"),
        (lambda d: glm_nb("x ~ g", d), "counts alone"),
        (lambda d: glm_nb("I(-y) ~ g", d), "negative values"),
        (lambda d: glm_nb("y ~ g", d, link="logit"), "link"),
        (lambda d: glm_nb("y ~ g", d, init_theta=0), "positive number"),
        (lambda d: anova(glm("y ~ g", "poisson", d), glm_nb("y ~ g", d)), "different scales"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(AncovaError, match=cause):
        call(counts(2))
