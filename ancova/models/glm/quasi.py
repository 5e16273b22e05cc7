"""The variance functions of `quasi`. They are those of other families, but R starts them in its own way."""

import numpy as np

from ancova.models.glm.distributions import (
    Binomial,
    Distribution,
    GammaDistribution,
    InverseNormal,
    Normal,
    Outcome,
    Poisson,
)
from ancova.numerics.factored import Array


def _off_zero(distribution: Distribution, outcome: Outcome) -> Array:
    return outcome.values + 0.1 * (outcome.values == 0)


class ProportionVariance(Binomial):
    def starting_means(self, outcome: Outcome) -> Array:
        return np.clip(outcome.values, 0.001, 0.999)


class LinearVariance(Poisson):
    starting_means = _off_zero


class SquareVariance(GammaDistribution):
    admits_zero = True
    minimizes_deviance = False  # as that of a zero is only a stand-in
    starting_means = _off_zero

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        """A zero has no finite deviance, so R takes its logarithm as that of 1."""
        return np.maximum(2 * ((values - mean) / mean - np.log(np.where(values == 0, 1, values) / mean)), 0)


class CubeVariance(InverseNormal):
    lowest = 0.0


VARIANCES: dict[str, Distribution] = {
    "constant": Normal(),
    "mu(1-mu)": ProportionVariance(),
    "mu": LinearVariance(),
    "mu^2": SquareVariance(),
    "mu^3": CubeVariance(),
}
