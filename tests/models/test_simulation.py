"""Simulated responses have the model's means and variances."""

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, glm, lm, load_dataset, simulate

warp = load_dataset("warpbreaks").assign(w=np.tile([1, 4], 27))
GAMMA_SHAPE = 3.3015  # MASS::gamma.shape() of the weighted fit below


def assert_moments(draws, means, variances):
    standardized = draws.sub(means, axis=0).div(np.sqrt(variances), axis=0)
    for rows in (warp.w == 1, warp.w == 4):
        values = standardized[rows].to_numpy()
        assert (values.mean(), values.var()) == pytest.approx((0, 1), abs=0.05)


def test_a_linear_model():
    fit = lm("breaks ~ tension + offset(w)", warp, weights="w")
    assert_moments(simulate(fit, 600, seed=1), fit.fitted(), fit.sigma**2 / warp.w)
    assert simulate(fit, 2, seed=3).equals(simulate(fit, 2, seed=3))


@pytest.mark.parametrize("family", ["gaussian", "poisson", "Gamma", "inverse.gaussian"])
def test_each_family(family):
    fit = glm("breaks ~ tension", family, warp, weights="w")
    dispersion = 1 / GAMMA_SHAPE if family == "Gamma" else fit.dispersion
    assert_moments(simulate(fit, 600, seed=1), fit.fitted(), dispersion * fit.family.variance(fit.fitted()) / warp.w)


def test_a_binomial_response_keeps_its_form():
    counts = glm("cbind(breaks, 70 - breaks) ~ tension", "binomial", warp)
    p = counts.fitted()
    assert_moments(simulate(counts, 600, seed=1), 70 * p, 70 * p * (1 - p))
    shares = glm("I(breaks / 70) ~ tension", "binomial", warp, weights=[70] * 54)
    assert_moments(simulate(shares, 600, seed=1), p, p * (1 - p) / 70)
    assert simulate(glm("wool ~ breaks", "binomial", warp), seed=1).sim_1.dtype == pd.CategoricalDtype(["A", "B"])


def test_a_quasi_family_has_nothing_to_draw_from():
    with pytest.raises(AncovaError, match="no distribution"):
        simulate(glm("breaks ~ wool", "quasipoisson", warp))
