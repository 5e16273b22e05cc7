"""The fitted values, residuals and leverages of a generalized mixed model, given its random effects."""

from functools import cached_property

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import quietly
from ancova.design.rows import ModelFrame
from ancova.models.mixed.generalized.fit import GeneralizedMixedFit
from ancova.models.mixed.generalized.problem import Working
from ancova.models.mixed.influence import MixedInfluence
from ancova.numerics.factored import Array


@quietly
def residuals_of(rows: Working, type: str) -> Array:
    differences = rows.outcome.values - rows.mean
    if type == "deviance":
        return np.copysign(np.sqrt(np.maximum(rows.unit_deviances, 0)), differences)
    if type == "pearson":
        return differences * np.sqrt(rows.outcome.weighted(1 / rows.family.variance(rows.mean)))
    return differences / rows.slope if type == "working" else differences


@public
def fitted(fit: GeneralizedMixedFit) -> pd.Series:
    """The fitted means, on the scale of the response and with the random effects."""
    return fit.rows.per_row(lambda _: fit.working().mean)


@public
def residuals(fit: GeneralizedMixedFit, type: str = "deviance") -> pd.Series:
    """The residuals about the fitted means, the random effects included.

    Parameters
    ----------
    type : {"deviance", "pearson", "working", "response"}
        As for `glm`.

    Returns
    -------
    Series
    """
    kind = match_choice("type", type, ("deviance", "pearson", "working", "response"))
    return fit.rows.per_row(lambda _: residuals_of(fit.working(), kind))


class GeneralizedInfluence(MixedInfluence):
    """glm's measures, for the weighted linear mixed model at the modes."""

    fit: GeneralizedMixedFit
    is_generalized = True

    def __init__(self, fit: GeneralizedMixedFit, frame: ModelFrame) -> None:
        super().__init__(fit, frame)
        self.rows = fit.working()
        self.weights, self.residuals = self.rows.weights, residuals_of(self.rows, "deviance")

    @property
    def predicted(self) -> Array:
        return self.rows.predictor

    @cached_property
    def pearson(self) -> Array:
        return residuals_of(self.rows, "pearson")

    @property
    def deviance(self) -> Array:
        return self.residuals

    def studentized(self) -> Array:
        return np.copysign(np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.slack), self.deviance)
