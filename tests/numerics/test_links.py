import numpy as np
import pytest

from ancova.numerics.links import LINKS

MEANS = np.linspace(0.05, 0.95, 7)


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_mean_undoes_predictor_and_slope_is_its_derivative(link):
    predictor = link.predictor(MEANS)
    mean, slope = link.mean_and_slope(predictor)
    np.testing.assert_allclose(mean, MEANS)
    np.testing.assert_allclose(slope, (link.mean(predictor + 1e-6) - link.mean(predictor - 1e-6)) / 2e-6, rtol=1e-6)
    assert link.admits(predictor)


@pytest.mark.parametrize("name", ["logit", "probit", "cauchit", "cloglog"])
def test_probabilities_stay_inside_their_range(name):
    with np.errstate(over="ignore"):
        mean, slope = LINKS[name].mean_and_slope(np.array([-1e300, -50, 50, 1e300]))
    assert ((mean > 0) & (mean < 1) & (slope > 0)).all()
