"""Differences from R on purpose. docs/differences.md lists them all."""

import numpy as np
import pytest

from ancova import (
    AncovaWarning,
    glm,
    load_dataset,
    logLik,
)

CARS = load_dataset("mtcars")


def test_a_glm_prints_though_its_null_model_has_no_valid_fit():
    data = CARS.assign(shift=-CARS.wt, y=1 / (0.1 + CARS.wt / 50 + CARS.qsec / 1000))
    fit = glm("y ~ wt + offset(shift)", "Gamma", data)
    with pytest.warns(AncovaWarning, match="null deviance is NaN"):
        assert "Null Deviance:\t    NaN" in str(fit)


@pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")
def test_the_likelihood_of_a_separated_fit_keeps_its_digits():
    fit = glm("I(wt > 3.3) ~ wt", "binomial", CARS, weights="gear")
    chances = np.where(CARS.wt > 3.3, fit.fitted(), 1 - fit.fitted())
    assert logLik(fit) == pytest.approx(CARS.gear @ np.log(chances), rel=1e-12, abs=0)
