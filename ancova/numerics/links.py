"""Links between a mean and a linear predictor, under R's names.

As in R, a mean stays at least one machine epsilon inside its range, and so does a slope, which keeps working weights
finite under separation. The functions take and return float arrays, and leave `np.errstate` to the caller.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ancova.core.errors import look_up
from ancova.numerics.factored import Array

EPSILON = float(np.finfo(np.float64).eps)
LOGIT_LIMIT, PROBIT_LIMIT, CAUCHIT_LIMIT = 30.0, -float(special.ndtri(EPSILON)), 1 / (math.pi * EPSILON)
POWER = re.compile(r"power\((\d*\.?\d+)(?:/([1-9]\d*))?\)")


def extremes(values: Array) -> tuple[float, float]:
    """The least and the greatest; NaN if there is any. On few values, this is five times quicker than min and max."""
    return (values.item(values.argmin()), values.item(values.argmax())) if values.size else (math.inf, -math.inf)


@dataclass(frozen=True, eq=False, repr=False)
class Link:
    """R's linkfun is `predictor`, its linkinv and mu.eta are `mean_and_slope`, and its valideta is `admits`.

    The mean and the slope may be one array.
    """

    name: str
    predictor: Callable[[Array], Array]
    mean_and_slope: Callable[[Array], tuple[Array, Array]]
    admits: Callable[[Array], bool] = lambda eta: True
    exponent: float | None = None

    def mean(self, predictor: Array) -> Array:
        return self.mean_and_slope(predictor)[0]

    def slope(self, predictor: Array) -> Array:
        return self.mean_and_slope(predictor)[1]

    def __reduce__(self) -> tuple[Callable[..., "Link"], tuple[str | float]]:
        """Its functions cannot be pickled."""
        return (link_named, (self.name,)) if self.exponent is None else (_power, (self.exponent,))


def _floored(values: Array) -> Array:
    return values if extremes(values)[0] >= EPSILON else np.maximum(values, EPSILON)


def _is_positive(eta: Array) -> bool:
    return extremes(eta)[0] > 0


def _from_log(eta: Array) -> tuple[Array, Array]:
    mean = _floored(np.exp(eta))
    return mean, mean


def _from_logit(eta: Array) -> tuple[Array, Array]:
    odds, (lowest, highest) = np.exp(eta), extremes(eta)
    if not (lowest >= -LOGIT_LIMIT and highest <= LOGIT_LIMIT):
        odds = np.where(eta < -LOGIT_LIMIT, EPSILON, np.where(eta > LOGIT_LIMIT, 1 / EPSILON, odds))
    total = odds + 1.0
    mean = odds / total
    return mean, mean / total


def _from_probit(eta: Array) -> tuple[Array, Array]:
    density = np.exp(-0.5 * np.square(eta)) / math.sqrt(2 * math.pi)
    return special.ndtr(np.clip(eta, -PROBIT_LIMIT, PROBIT_LIMIT)), _floored(density)


def _from_cauchit(eta: Array) -> tuple[Array, Array]:
    density = 1 / (math.pi * (1 + np.square(eta)))
    return np.arctan2(1, -np.clip(eta, -CAUCHIT_LIMIT, CAUCHIT_LIMIT)) / math.pi, _floored(density)


def _from_cloglog(eta: Array) -> tuple[Array, Array]:
    hazard = np.exp(eta)
    return np.clip(-np.expm1(-hazard), EPSILON, 1 - EPSILON), _floored(np.exp(eta - hazard))


def _power(exponent: float) -> Link:
    def mean_and_slope(eta: Array) -> tuple[Array, Array]:
        return _floored(eta ** (1 / exponent)), _floored(eta ** (1 / exponent - 1) / exponent)

    return Link(f"mu^{round(exponent, 3):g}", lambda mu: mu**exponent, mean_and_slope, _is_positive, exponent)


LINKS = {
    link.name: link
    for link in (
        Link("logit", lambda mu: np.log(mu / (1 - mu)), _from_logit),
        Link("probit", special.ndtri, _from_probit),
        Link("cauchit", lambda mu: np.tan(math.pi * (mu - 0.5)), _from_cauchit),
        Link("cloglog", lambda mu: np.log(-np.log1p(-mu)), _from_cloglog),
        Link("identity", lambda mu: mu, lambda eta: (eta, np.ones_like(eta))),
        Link("log", np.log, _from_log),
        Link("sqrt", np.sqrt, lambda eta: (np.square(eta), 2 * eta), _is_positive),
        Link("inverse", lambda mu: 1 / mu, lambda eta: (1 / eta, -1 / np.square(eta)), lambda eta: bool(eta.all())),
        Link("1/mu^2", lambda mu: 1 / mu**2, lambda eta: (1 / eta**0.5, -0.5 / (eta * eta**0.5)), _is_positive),
    )
}


def link_named(name: str) -> Link:
    """One of `LINKS`, or R's power link as in "power(1/3)"."""
    if not (power := POWER.fullmatch(str(name).replace(" ", ""))):
        return look_up("link", name, LINKS)
    exponent = float(power[1]) / int(power[2] or 1)
    return {0.0: LINKS["log"], 1.0: LINKS["identity"]}.get(exponent) or _power(exponent)
