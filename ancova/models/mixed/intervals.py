"""What the confidence intervals of all mixed models share: their parameters, and where a profile crosses its bound."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ancova.core.errors import AncovaError, quietly
from ancova.fit.coefficients import Parm, chosen_columns
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.variance_profile import Parameter, VarianceProfile
from ancova.models.mixed.variances import VarCorr
from ancova.numerics.factored import Array

MAX_STRIDES = 60
FAR_BEYOND = 3
PRECISION = 1e-6  # of the first stride
FIRST_STRIDE = 0.2  # of a correlation, or of the standard error of one level's effect

Profile: TypeAlias = Callable[[float], float]
"""The least criterion with one parameter at a given value."""


def variance_parameters(fit: MixedFit) -> list[Parameter]:
    """In the order of `VarCorr(fit).to_frame()`."""
    parameters = []
    for part, own in zip(fit.random.parts, VarCorr(fit).components.values()):
        for i, j, estimate in own.parameters():
            name = f"sd_{own.names[i]}" if i == j else f"cor_{own.names[j]}.{own.names[i]}"
            name += f"|{fit.random.groupings[part.factor].name}"
            parameters.append(Parameter(part.span.start + i, part.span.start + j, name, estimate))
    end = fit.random.layout.size
    return parameters + [Parameter(end, end, "sigma", fit.sigma)] * fit.has_sigma


def chosen_parameters(fit: MixedFit, parm: Parm, signames: bool) -> tuple[list[str], list[int]]:
    """The names that `parm` asks for, and their positions among the variance parameters and then the coefficients."""
    own = [parameter.name for parameter in variance_parameters(fit)]
    if signames:
        own = [".sigma" if name == "sigma" else f".sig{k:02}" for k, name in enumerate(own, 1)]
    names, sets = [*own, *fit.kept_names], {"theta_": own, "beta_": fit.kept_names}
    chosen = chosen_columns(names, sets.get(parm, parm) if isinstance(parm, str) else parm, "parameter")
    return [names[k] for k in chosen], chosen


def wald_bounds(fit: MixedFit, critical: float) -> Array:
    """For all parameters. Those of the variances have none."""
    fixed = fit.beta[fit.kept, None] + np.outer(fit.standard_errors[fit.kept], [-critical, critical])
    return np.vstack([np.full((fit.parameter_count - fit.rank, 2), np.nan), fixed])


def crossing(profile: Profile, lowest: float, critical: float, estimate: float, stride: float, limit: float) -> float:
    """Where, from `estimate` towards `limit`, a profile has risen by `critical` squared; the limit if it never does."""
    from scipy.optimize import brentq  # noqa: PLC0415 (slow to import, and needed by no fit)

    known = {estimate: -critical}

    def excess(value: float) -> float:
        if value not in known:
            known[value] = min(math.sqrt(max(profile(value) - lowest, 0)), FAR_BEYOND * critical) - critical
        return known[value]

    inner, distance = estimate, stride
    for _ in range(MAX_STRIDES):
        outer = estimate + math.copysign(distance, limit - estimate) if distance < abs(limit - estimate) else limit
        if not excess(outer) < 0:
            return float(brentq(excess, inner, outer, xtol=PRECISION * stride))
        if outer == limit:
            return limit
        # The root of a profile's rise is nearly straight, so aim just past where its line meets the bound.
        inner, distance = outer, distance * 1.1 * critical / max(excess(outer) + critical, critical / 3)
    raise AncovaError('The likelihood is too flat for a profile interval. Give method="Wald", or a lower level.')


class Profiles(ABC):
    """`lowest` is the criterion at the maximum of the likelihood, which `fit` has."""

    def __init__(self, fit: MixedFit, critical: float, lowest: float) -> None:
        self.fit, self.critical, self.lowest, self.parameters = fit, critical, lowest, variance_parameters(fit)
        self.found: dict[int, list[float]] = {}

    @abstractmethod
    def coefficient_profile(self, position: int) -> Profile:
        """Of the coefficient at this position among those that were estimated."""

    @abstractmethod
    def variance_profile(self, parameter: Parameter) -> VarianceProfile: ...

    @quietly
    def bounds(self, k: int) -> list[float]:
        """Of the parameter at this position among the variance parameters and then the coefficients."""
        if k not in self.found:
            count = len(self.parameters)
            self.found[k] = self._of_variance(self.parameters[k]) if k < count else self._of_coefficient(k - count)
        return self.found[k]

    def _crossings(
        self, profile: Callable[[], Profile], estimate: float, stride: float, limits: tuple[float, float]
    ) -> list[float]:
        return [crossing(profile(), self.lowest, self.critical, estimate, stride, limit) for limit in limits]

    def _of_coefficient(self, position: int) -> list[float]:
        fit, column = self.fit, self.fit.kept[position]
        profile = functools.partial(self.coefficient_profile, position)
        stride = self.critical * fit.standard_errors[column]
        return self._crossings(profile, fit.beta[column], stride, (-np.inf, np.inf))

    def _of_variance(self, parameter: Parameter) -> list[float]:
        profile = functools.partial(self.variance_profile, parameter)
        if not parameter.is_correlation:
            return self._crossings(profile, parameter.estimate, FIRST_STRIDE * profile().unit, (0, np.inf))
        own = [k for k, other in enumerate(self.parameters) if other.row == other.column and other.row in parameter[:2]]
        if any(self.bounds(k)[0] == 0 for k in own):  # beside a variance of zero, all correlations fit alike
            return [-1.0, 1.0]
        return self._crossings(profile, parameter.estimate, FIRST_STRIDE, (-1, 1))
