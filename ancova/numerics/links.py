"""Links between a mean and a linear predictor, under R's names.

As in R, a mean stays at least one machine epsilon inside its range, and so does a slope, which keeps working weights
finite under separation. The functions take and return float arrays, and leave `np.errstate` to the caller.
"""

import math
import re
from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from ancova.core.errors import look_up
from ancova.numerics.factored import Array

EPSILON = float(np.finfo(np.float64).eps)
LOGIT_LIMIT = 30.0
POWER = re.compile(r"power\((\d*\.?\d+)(?:/([1-9]\d*))?\)")


def extremes(values: Array) -> tuple[float, float]:
    """The least and the greatest; NaN if there is any. On few values, this is five times quicker than min and max."""
    return (values.item(values.argmin()), values.item(values.argmax())) if values.size else (math.inf, -math.inf)


class Link(ABC):
    name: str

    @abstractmethod
    def predictor(self, mean: Array) -> Array:
        """R's linkfun."""

    @abstractmethod
    def mean(self, predictor: Array) -> Array:
        """R's linkinv."""

    @abstractmethod
    def slope(self, predictor: Array) -> Array:
        """R's mu.eta: the derivative of the mean."""

    def mean_and_slope(self, predictor: Array) -> tuple[Array, Array]:
        """Both at once, where that saves work. They may be one array."""
        return self.mean(predictor), self.slope(predictor)

    def admits(self, predictor: Array) -> bool:
        """R's valideta."""
        return True


class Identity(Link):
    name = "identity"

    def predictor(self, mean: Array) -> Array:
        return mean

    def mean(self, predictor: Array) -> Array:
        return predictor

    def slope(self, predictor: Array) -> Array:
        return np.ones_like(predictor)


class Log(Link):
    name = "log"

    def predictor(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, predictor: Array) -> Array:
        mean = np.exp(predictor)
        return mean if extremes(mean)[0] >= EPSILON else np.maximum(mean, EPSILON)

    slope = mean

    def mean_and_slope(self, predictor: Array) -> tuple[Array, Array]:
        mean = self.mean(predictor)
        return mean, mean


class Logit(Link):
    name = "logit"

    def predictor(self, mean: Array) -> Array:
        return np.log(mean / (1 - mean))

    def mean(self, predictor: Array) -> Array:
        return self.mean_and_slope(predictor)[0]

    def slope(self, predictor: Array) -> Array:
        return self.mean_and_slope(predictor)[1]

    def mean_and_slope(self, predictor: Array) -> tuple[Array, Array]:
        odds = np.exp(predictor)
        lowest, highest = extremes(predictor)
        if not (lowest >= -LOGIT_LIMIT and highest <= LOGIT_LIMIT):
            odds = np.where(predictor < -LOGIT_LIMIT, EPSILON, np.where(predictor > LOGIT_LIMIT, 1 / EPSILON, odds))
        total = odds + 1.0
        mean = odds / total
        return mean, mean / total


class Probit(Link):
    name = "probit"
    limit = -float(special.ndtri(EPSILON))

    def predictor(self, mean: Array) -> Array:
        return special.ndtri(mean)

    def mean(self, predictor: Array) -> Array:
        return special.ndtr(np.clip(predictor, -self.limit, self.limit))

    def slope(self, predictor: Array) -> Array:
        return np.maximum(np.exp(-0.5 * np.square(predictor)) / math.sqrt(2 * math.pi), EPSILON)


class Cauchit(Link):
    name = "cauchit"
    limit = 1 / (math.pi * EPSILON)

    def predictor(self, mean: Array) -> Array:
        return np.tan(math.pi * (mean - 0.5))

    def mean(self, predictor: Array) -> Array:
        return np.arctan2(1, -np.clip(predictor, -self.limit, self.limit)) / math.pi

    def slope(self, predictor: Array) -> Array:
        return np.maximum(1 / (math.pi * (1 + np.square(predictor))), EPSILON)


class Cloglog(Link):
    name = "cloglog"

    def predictor(self, mean: Array) -> Array:
        return np.log(-np.log1p(-mean))

    def mean(self, predictor: Array) -> Array:
        return np.clip(-np.expm1(-np.exp(predictor)), EPSILON, 1 - EPSILON)

    def slope(self, predictor: Array) -> Array:
        return np.maximum(np.exp(predictor - np.exp(predictor)), EPSILON)


class Sqrt(Link):
    name = "sqrt"

    def predictor(self, mean: Array) -> Array:
        return np.sqrt(mean)

    def mean(self, predictor: Array) -> Array:
        return np.square(predictor)

    def slope(self, predictor: Array) -> Array:
        return 2 * predictor

    def admits(self, predictor: Array) -> bool:
        return extremes(predictor)[0] > 0


class Inverse(Link):
    name = "inverse"

    def predictor(self, mean: Array) -> Array:
        return 1 / mean

    def mean(self, predictor: Array) -> Array:
        return 1 / predictor

    def slope(self, predictor: Array) -> Array:
        return -1 / np.square(predictor)

    def admits(self, predictor: Array) -> bool:
        return bool(predictor.all())


class InverseSquare(Link):
    name = "1/mu^2"

    def predictor(self, mean: Array) -> Array:
        return 1 / np.square(mean)

    def mean(self, predictor: Array) -> Array:
        return 1 / np.sqrt(predictor)

    def slope(self, predictor: Array) -> Array:
        return -0.5 / (predictor * np.sqrt(predictor))

    admits = Sqrt.admits


class Power(Link):
    def __init__(self, exponent: float) -> None:
        self.exponent, self.name = exponent, f"mu^{round(exponent, 3):g}"

    def predictor(self, mean: Array) -> Array:
        return mean**self.exponent

    def mean(self, predictor: Array) -> Array:
        return np.maximum(predictor ** (1 / self.exponent), EPSILON)

    def slope(self, predictor: Array) -> Array:
        return np.maximum(predictor ** (1 / self.exponent - 1) / self.exponent, EPSILON)

    admits = Sqrt.admits


LINKS: dict[str, Link] = {
    link.name: link
    for link in (Logit(), Probit(), Cauchit(), Cloglog(), Identity(), Log(), Sqrt(), Inverse(), InverseSquare())
}


def link_named(name: str) -> Link:
    """One of `LINKS`, or R's power link as in "power(1/3)"."""
    if not (power := POWER.fullmatch(str(name).replace(" ", ""))):
        return look_up("link", name, LINKS)
    exponent = float(power[1]) / int(power[2] or 1)
    return {0.0: LINKS["log"], 1.0: LINKS["identity"]}.get(exponent) or Power(exponent)
