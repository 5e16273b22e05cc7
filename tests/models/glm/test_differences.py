"""Differences from R on purpose. docs/differences.md lists them all."""

import numpy as np
import pytest

from ancova import (
    AncovaError,
    AncovaWarning,
    gaussian,
    glm,
    inverse_gaussian,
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


@pytest.mark.parametrize(
    ("family", "units", "weight"),
    [
        (gaussian("log"), 1e-7, 1),
        (gaussian("log"), 1, 1e-14),
        ("quasipoisson", 1e-13, 1),
        (inverse_gaussian("log"), 1e12, 1),
    ],
)
def test_units_that_make_the_deviance_tiny_do_not_end_a_fit_early(family, units, weight):
    plain = glm("mpg ~ hp", family, CARS, epsilon=1e-14)
    fit = glm("y ~ hp", family, CARS.assign(y=CARS.mpg * units, w=weight), weights="w")
    assert fit.beta[1] == pytest.approx(plain.beta[1], rel=1e-4)
    assert fit.standard_errors == pytest.approx(plain.standard_errors, rel=1e-3)


def test_counts_that_pass_for_zeros_are_refused():
    with pytest.raises(AncovaError, match="too small for the log link"):
        glm("y ~ hp", "poisson", CARS.assign(y=CARS.mpg * 1e-20))


def test_a_response_under_the_floor_of_the_log_link_is_refused():
    with pytest.raises(AncovaError, match="too small for the log link"):
        glm("I(mpg * 1e-18) ~ hp", gaussian("log"), CARS)
