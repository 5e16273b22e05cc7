"""The fitted values, residuals and leverages of a generalized mixed model, given its random effects."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import quietly
from ancova.core.types import Data
from ancova.design.rows import ModelFrame
from ancova.fit.augmented import RowColumns
from ancova.fit.influence import Influence
from ancova.fit.protocol import linear_predictor
from ancova.models.mixed.generalized.fit import GeneralizedMixedFit
from ancova.models.mixed.generalized.problem import Working
from ancova.models.mixed.per_row import fitted_variances, predict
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


class GeneralizedInfluence(Influence):
    """glm's measures, for the weighted linear mixed model at the modes."""

    fit: GeneralizedMixedFit
    is_generalized = True

    def __init__(self, fit: GeneralizedMixedFit, frame: ModelFrame) -> None:
        super().__init__(fit, frame, 1.0)
        self.rows = fit.working()

    @property
    def predicted(self) -> Array:
        return self.rows.predictor

    @cached_property
    def pearson(self) -> Array:
        return residuals_of(self.rows, "pearson")

    @cached_property
    def deviance(self) -> Array:
        return residuals_of(self.rows, "deviance")

    @cached_property
    def has_weight(self) -> Array:
        return self.rows.weights > 0

    @cached_property
    def hat(self) -> Array:
        return fitted_variances(self.fit, self.frame) * self.rows.weights

    def studentized(self) -> Array:
        return np.copysign(np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.slack), self.deviance)


def cases(fit: GeneralizedMixedFit, frame: ModelFrame) -> Influence:
    return GeneralizedInfluence(fit, frame)


def augmented(fit: GeneralizedMixedFit, newdata: Data | None, se_fit: bool, **options: Any) -> RowColumns:
    """broom.mixed's columns."""
    predicted = predict(fit, newdata, se_fit=se_fit, **options)
    columns = {".fitted": predicted.fit, ".se.fit": predicted.se_fit} if se_fit else {".fitted": predicted}
    if newdata is not None:
        return columns

    @quietly
    def compute(frame: ModelFrame) -> dict[str, Array]:
        own = GeneralizedInfluence(fit, frame)
        rows, weights = own.rows, own.rows.outcome.weighted(np.ones(frame.n))
        return {
            ".resid": own.deviance,
            ".hat": own.hat,
            ".cooksd": own.cooks_distance(),
            ".fixed": linear_predictor(frame, fit.beta),
            ".mu": rows.mean,
            ".offset": np.zeros(frame.n) if frame.offset is None else frame.offset,
            ".sqrtXwt": np.sqrt(rows.weights),
            ".sqrtrwt": np.sqrt(rows.weights) / rows.slope,
            ".weights": weights,
            ".wtres": own.pearson,
            ".eta": rows.predictor,
        }

    table = fit.rows.per_row(compute)
    return columns | {name: table[name] for name in table.columns}
