import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ancova import AncovaError, anova, eta_squared, glm, lm, omega_squared


@pytest.mark.parametrize("n", [20, 500, 200_000])
def test_limits_invert_the_noncentral_f_distribution(n):
    """R's optimizer stops short of these, and now and then at zero."""
    random = np.random.default_rng(n)
    data = pd.DataFrame(random.normal(size=(n, 3)), columns=["y", "x", "z"]).eval("y = y + 2 * x + z")
    fit = lm("y ~ x + z", data)
    sizes, f = eta_squared(fit, ci=0.9, alternative="two.sided"), anova(fit)["F value"].to_numpy()[:2]
    for limit, probability in [(sizes.lower, 0.95), (sizes.upper, 0.05)]:
        noncentrality = limit / (1 - limit) * fit.df_residual
        assert stats.ncf.cdf(f, 1, fit.df_residual, noncentrality) == pytest.approx(probability, abs=1e-6)


def test_plain_shares_add_up_to_r_squared(mixed):
    fit = lm("y ~ a * b + x", mixed, weights="w")
    shares = eta_squared(fit, partial=False).estimates
    assert shares.sum() == pytest.approx(fit.summary().r_squared)
    assert (omega_squared(fit, partial=False).estimates < shares).all()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"ci": 95}, "between 0 and 1"), ({"generalized": "q"}, "Valid: 'a'"), ({"partial": "no"}, "True or False")],
)
def test_bad_arguments(mixed, arguments, words):
    with pytest.raises(AncovaError, match=words):
        eta_squared(lm("y ~ a + x", mixed), **arguments)


def test_a_glm_has_no_sums_of_squares(mixed):
    with pytest.raises(AncovaError, match="sums of squares"):
        eta_squared(glm("y ~ a", data=mixed))
