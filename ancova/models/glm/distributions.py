"""Exponential families: how the variance, the deviance and the likelihood depend on the mean.

The functions take and return float arrays, and leave `np.errstate` to the caller.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ancova.numerics.factored import Array
from ancova.numerics.links import Link, extremes

STIRLING_FROM = 1e3
MANY_CHANCES, CHANCES_A_LOG = 2_000, 16


class Outcome(NamedTuple):
    """A response as numbers, with its prior weights.

    For counts of successes and failures, `values` are proportions and `weights` include the `trials`.
    `is_binary` says that all values are 0 or 1, and allows a quicker deviance that holds for valid means.
    """

    values: Array
    weights: Array | None = None
    trials: Array | None = None
    is_binary: bool = False

    def each(self, change: Callable[[Array], Array]) -> Outcome:
        weights, trials = (None if part is None else change(part) for part in (self.weights, self.trials))
        return Outcome(change(self.values), weights, trials, self.is_binary)

    def take(self, rows: slice) -> Outcome:
        return self if rows == slice(0, len(self.values)) else self.each(lambda part: part[rows])

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def total(self, values: Array) -> float:
        return float(np.add.reduce(values) if self.weights is None else np.einsum("i,i->", values, self.weights))


class Totals(NamedTuple):
    """What a likelihood needs of all rows."""

    deviance: float
    n: int
    weight: float


class Distribution(ABC):
    """Means lie strictly between `lowest` and `highest`."""

    lowest = -math.inf
    highest = math.inf
    admits_zero = True  # as a response
    minimizes_deviance = True

    @abstractmethod
    def variance(self, mean: Array) -> Array:
        """The variance function. It may return its argument."""

    @abstractmethod
    def unit_deviances(self, values: Array, mean: Array) -> Array:
        """Each row's share of the deviance, before weights."""

    @abstractmethod
    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        """Shares that add up over all rows. As in R, an unknown dispersion is taken as the mean deviance."""

    def deviance(self, outcome: Outcome, mean: Array) -> float:
        return outcome.total(self.unit_deviances(outcome.values, mean))

    def starting_means(self, outcome: Outcome) -> Array:
        return outcome.values


class Normal(Distribution):
    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        return np.square(values - mean)

    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        log_weights = 0.0 if outcome.weights is None else np.log(outcome.weights).sum()
        return float(len(outcome.values) * (np.log(2 * math.pi * totals.deviance / totals.n) + 1) - log_weights)


class Binomial(Distribution):
    lowest, highest = 0.0, 1.0

    def variance(self, mean: Array) -> Array:
        return mean * (1.0 - mean)

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        return 2 * (_times_log_ratio(values, mean) + _times_log_ratio(1 - values, 1 - mean))

    def deviance(self, outcome: Outcome, mean: Array) -> float:
        if not outcome.is_binary:
            return super().deviance(outcome, mean)
        chance = 1.0 - outcome.values
        chance -= mean
        np.abs(chance, out=chance)
        return -2 * (_sum_of_logs(chance) if outcome.weights is None else outcome.total(np.log(chance, out=chance)))

    def starting_means(self, outcome: Outcome) -> Array:
        sizes = outcome.weights if outcome.trials is None else outcome.trials
        return outcome.values * 0.5 + 0.25 if sizes is None else (sizes * outcome.values + 0.5) / (sizes + 1)

    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        """Without `trials`, the weights are the counts of trials. R rounds counts that are not whole."""
        if outcome.weights is None:
            return self.deviance(Outcome(np.rint(outcome.values), is_binary=True), means())
        if outcome.is_binary and outcome.trials is None:
            return self.deviance(outcome._replace(weights=np.rint(outcome.weights)), means())
        sizes = outcome.weights if outcome.trials is None else outcome.trials
        trials, successes = np.rint(sizes), np.rint(sizes * outcome.values)
        saturated = _at_own_mean(successes) + _at_own_mean(trials - successes) - _at_own_mean(trials)
        shares = trials * self.unit_deviances(successes / np.maximum(trials, 1), means()) - 2 * saturated
        return float((shares * outcome.weights / np.where(sizes > 0, sizes, 1)).sum())


class Poisson(Distribution):
    lowest = 0.0

    def variance(self, mean: Array) -> Array:
        return mean

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        shares = _times_log_ratio(values, mean)
        shares -= values - mean
        shares *= 2
        return shares

    def starting_means(self, outcome: Outcome) -> Array:
        return outcome.values + 0.1

    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        impossible = fractional(outcome.values)
        if np.count_nonzero(impossible):
            return outcome.total(np.where(impossible, np.inf, 0))
        deviance = totals.deviance * len(outcome.values) / totals.n
        return deviance - 2 * outcome.total(_at_own_mean(np.rint(outcome.values)))


class GammaDistribution(Distribution):
    lowest, admits_zero = 0.0, False

    def variance(self, mean: Array) -> Array:
        return np.square(mean)

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        shares = (values - mean) / mean
        shares -= np.log(values / mean)
        shares *= 2
        return shares

    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        shape = np.divide(totals.weight, totals.deviance)
        constant = _stirling_gap(shape) + np.log(shape) - 0.5
        return 2 * outcome.total(np.log(outcome.values) - constant)


class InverseNormal(Distribution):
    admits_zero = False

    def variance(self, mean: Array) -> Array:
        return np.square(mean) * mean

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        return np.square((values - mean) / mean) / values

    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        constant = np.log(2 * math.pi * totals.deviance / totals.weight) + 1
        return outcome.total(3 * np.log(outcome.values) + constant)


@dataclass(frozen=True, eq=False)
class Family:
    """`name` is R's. A quasi family has a distribution's variance and deviance, a free dispersion and no likelihood."""

    name: str
    distribution: Distribution
    link: Link

    @property
    def family(self) -> str:
        """The name, as R's family objects hold it."""
        return self.name

    @property
    def is_quasi(self) -> bool:
        return self.name.startswith("quasi")

    @property
    def has_fixed_dispersion(self) -> bool:
        return isinstance(self.distribution, Binomial | Poisson) and not self.is_quasi

    def variance(self, mean: Array) -> Array:
        return self.distribution.variance(mean)

    def admits(self, predictor: Array, lowest: float, highest: float) -> bool:
        """Whether a linear predictor, whose means have these extremes, is valid."""
        limits = self.distribution
        return limits.lowest < lowest and highest < limits.highest and self.link.admits(predictor)

    def starting_predictor(self, outcome: Outcome) -> Array:
        return self.link.predictor(self.distribution.starting_means(outcome))

    def working_weights(self, outcome: Outcome, mean: Array, slope: Array) -> Array:
        weights = slope / self.variance(mean)
        weights *= slope
        return outcome.weighted(weights)


def _sum_of_logs(chances: Array) -> float:
    """Logarithms are slow, so one is taken of the product of several chances, unless that would underflow."""
    if len(chances) > MANY_CHANCES:
        end = len(chances) - len(chances) % CHANCES_A_LOG
        products = chances[:end].reshape(CHANCES_A_LOG, -1).prod(axis=0)
        if products.min() > np.finfo(float).tiny:
            chances = np.append(products, chances[end:])
    return float(np.log(chances).sum())


def fractional(counts: Array) -> Array:
    """Which counts are too far from whole numbers for R's densities."""
    return np.abs(counts - np.rint(counts)) > 1e-9 * np.maximum(counts, 1)


def _times_log_ratio(values: Array, mean: Array) -> Array:
    """y log(y / mean), which is 0 at y = 0, even if the mean is 0 too."""
    is_zero = (values == 0).astype(np.float64)
    ratio = values / (mean + is_zero)
    ratio += is_zero
    np.log(ratio, out=ratio)
    ratio *= values
    return ratio


def _at_own_mean(counts: Array) -> Array:
    """The log of each whole count's Poisson probability, when that count is the mean."""
    largest = extremes(counts)[1]
    if largest < len(counts):
        return _stirling_gap(np.arange(largest + 1)).take(counts.astype(np.intp))
    return _stirling_gap(counts)


def _stirling_gap(x: Array) -> Array:
    """x log x - x - log x!, by Stirling's series where the terms would cancel."""
    direct, is_large = special.xlogy(x, x) - x - special.gammaln(x + 1), x >= STIRLING_FROM
    return np.where(is_large, -0.5 * np.log(2 * math.pi * x) - (1 - 1 / (30 * x * x)) / (12 * x), direct)
