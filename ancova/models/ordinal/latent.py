"""The distributions of the latent variable, which `polr` calls its methods.

They are not glm's links, which stop short of 0 and 1: the chance of an interval far out in a tail needs all its digits.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ancova.numerics.factored import Array

MAX_EXPONENT = 700.0


class Tails(NamedTuple):
    """At some points: the chances to fall below and above, the density, and the density's slope."""

    below: Array
    above: Array
    density: Array
    bend: Array

    def at(self, index: slice | tuple[slice, slice]) -> "Tails":
        return Tails._make(part[index] for part in self)


class Latent(NamedTuple):
    link: str
    tails: Callable[[Array], Tails]
    quantile: Callable[[Array], Array]


def between(lower: Tails, upper: Tails) -> Array:
    """The chance of an interval, from the tail in which it does not cancel."""
    return np.where(lower.below < upper.above, upper.below - lower.below, lower.above - upper.above)


def _logistic(x: Array) -> Tails:
    odds = np.exp(np.minimum(x, MAX_EXPONENT))
    above = 1 / (1 + odds)
    below = odds * above
    density = below * above
    return Tails(below, above, density, density * (above - below))


def _normal(x: Array) -> Tails:
    density = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    return Tails(special.ndtr(x), special.ndtr(-x), density, -x * density)


def _least_extreme(x: Array) -> Tails:
    hazard = np.exp(np.minimum(x, MAX_EXPONENT))
    above = np.exp(-hazard)
    density = hazard * above
    return Tails(-np.expm1(-hazard), above, density, density * (1 - hazard))


def _greatest_extreme(x: Array) -> Tails:
    mirrored = _least_extreme(-x)
    return Tails(mirrored.above, mirrored.below, mirrored.density, -mirrored.bend)


def _cauchy(x: Array) -> Tails:
    density = 1 / (math.pi * (1 + x * x))
    return Tails(np.arctan2(1, -x) / math.pi, np.arctan2(1, x) / math.pi, density, -2 * math.pi * x * density**2)


METHODS = {
    "logistic": Latent("logit", _logistic, special.logit),
    "probit": Latent("probit", _normal, special.ndtri),
    "loglog": Latent("loglog", _greatest_extreme, lambda p: -np.log(-np.log(p))),
    "cloglog": Latent("cloglog", _least_extreme, lambda p: np.log(-np.log1p(-p))),
    "cauchit": Latent("cauchit", _cauchy, lambda p: np.tan(math.pi * (p - 0.5))),
}
