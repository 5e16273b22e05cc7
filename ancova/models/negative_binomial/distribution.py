"""The negative binomial distribution, whose variance is mean + mean^2 / theta, and the estimate of theta."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ancova.models.glm.distributions import Distribution, Outcome, Poisson, Totals
from ancova.models.glm.families import GlmFamily
from ancova.numerics.factored import Array
from ancova.numerics.links import Link
from ancova.text.numbers import format_number

MAX_STEPS = 100
SETTLED = 1e-7  # a change in log(theta), after which Newton's method has twice as many digits
AS_IF_INFINITE = 1e5  # times the largest mean: the variance is then the Poisson's to five digits


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    theta: float

    def variance(self, mean: Array) -> Array:
        return mean + mean * mean / self.theta

    def unit_deviances(self, values: Array, mean: Array) -> Array:
        """In a form that cancels neither for counts far above theta, nor for a theta far above the counts."""
        theta, residuals = self.theta, values - mean
        counts = np.where(values > 0, values, 1)
        of_counts = _log_ratio(counts * (mean + theta), mean * (values + theta), theta * residuals)
        return 2 * (values * of_counts - theta * _log_ratio(values + theta, mean + theta, residuals))

    def minus_twice_log_likelihood(self, outcome: Outcome, means: Callable[[], Array], totals: Totals) -> float:
        counts, theta, mean = outcome.values, self.theta, means()
        log_ways = -special.betaln(counts + 1, theta) - np.log(counts + theta)
        return -2 * outcome.total(log_ways - counts * np.log1p(theta / mean) - theta * np.log1p(mean / theta))


def _log_ratio(above: Array, below: Array, difference: Array) -> Array:
    return np.copysign(np.log1p(np.abs(difference) / np.minimum(above, below)), difference)


def distribution_of(theta: float) -> Distribution:
    return Poisson() if math.isinf(theta) else NegativeBinomial(theta)


def family_of(theta: float, link: Link) -> GlmFamily:
    return GlmFamily(f"Negative Binomial({format_number(round(theta, 4), 15)})", distribution_of(theta), link)


class ThetaLikelihood:
    """The likelihood of theta at given means. What depends on the counts alone is taken once for each distinct one."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.counts, positions = np.unique(outcome.values, return_inverse=True)
        self.frequencies = np.bincount(positions, outcome.weights)

    def score_and_information(self, theta: float, mean: Array) -> tuple[float, float]:
        total, shifted, sums = self.outcome.total, self.counts + theta, mean + theta
        excess = (mean - self.outcome.values) / sums
        score = self.frequencies @ (special.digamma(shifted) - special.digamma(theta))
        information = self.frequencies @ (special.zeta(2, theta) - special.zeta(2, shifted))
        return score + total(excess - np.log1p(mean / theta)), information + total((excess - mean / theta) / sums)

    def best(self, theta: float, mean: Array) -> float:
        """Newton's method on log(theta), with steps that shrink whenever they turn back."""
        ceiling, radius, last = AS_IF_INFINITE * mean.max(), 2.0, 0.0
        theta = min(theta, ceiling)
        for _ in range(MAX_STEPS):
            score, information = self.score_and_information(theta, mean)
            radius = abs(last) / 2 if score * last < 0 else radius
            bend = theta * information - score
            last = math.copysign(min(abs(score) / bend, radius) if bend > 0 else radius, score)
            theta *= math.exp(last)
            if theta > ceiling:
                return math.inf
            if abs(last) < SETTLED:
                break
        return theta
