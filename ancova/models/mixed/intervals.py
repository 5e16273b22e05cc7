"""What the confidence intervals of all mixed models share: their parameters, and where a profile crosses its bound."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ancova.core.errors import AncovaError
from ancova.fit.coefficients import Parm, chosen_columns
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.variances import VarianceComponents
from ancova.numerics.factored import Array

MAX_STRIDES = 60
PRECISION = 1e-6  # of the first stride


class Parameter(NamedTuple):
    """A standard deviation or a correlation, at its place in the layout. Sigma comes just after the layout's end."""

    row: int
    column: int
    name: str
    estimate: float

    @property
    def is_correlation(self) -> bool:
        return self.row != self.column


def variance_parameters(fit: MixedFit) -> list[Parameter]:
    """In the order of `VarCorr(fit).to_frame()`."""
    parameters = []
    for part, own in zip(fit.random.parts, VarianceComponents.of(fit).components.values()):
        for i, j in own.positions():
            name = f"sd_{own.names[i]}" if i == j else f"cor_{own.names[j]}.{own.names[i]}"
            estimate = own.deviations[i] if i == j else own.correlations[i, j]
            name += f"|{fit.random.groupings[part.factor].name}"
            parameters.append(Parameter(part.span.start + i, part.span.start + j, name, float(estimate)))
    end = fit.random.layout.size
    return parameters + ([] if fit.residual_sd is None else [Parameter(end, end, "sigma", fit.residual_sd)])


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


def crossing(
    profile: Callable[[float], float], lowest: float, critical: float, estimate: float, stride: float, limit: float
) -> float:
    """Where, from `estimate` towards `limit`, a profile has risen by `critical` squared; the limit if it never does."""
    from scipy.optimize import brentq  # noqa: PLC0415 (slow to import, and needed by no fit)

    known = {estimate: -critical}

    def excess(value: float) -> float:
        if value not in known:
            known[value] = math.sqrt(max(profile(value) - lowest, 0)) - critical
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
