"""The influence of a generalized linear model's rows, from the weighted regression of its last iteration."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ancova.core.arguments import match_choice
from ancova.fit.influence import Cases
from ancova.numerics.factored import Array

if TYPE_CHECKING:
    from ancova.models.glm.fit import GeneralizedFit


class GeneralizedCases(Cases):
    fit: GeneralizedFit
    is_generalized = True

    @cached_property
    def weights(self) -> Array:
        return self.fit.working_weights_of(self.frame)

    @cached_property
    def has_weight(self) -> Array:
        weights = self.fit.outcome_of(self.frame).weights
        return np.ones(self.frame.n, dtype=bool) if weights is None else weights > 0

    @property
    def working(self) -> Array:
        return self.fit.residuals_of(self.frame, "working")

    @cached_property
    def deviance(self) -> Array:
        return self.fit.residuals_of(self.frame, "deviance")

    @cached_property
    def pearson(self) -> Array:
        return self.fit.residuals_of(self.frame, "pearson")

    def rstandard(self, type: str | None) -> Array:
        kind = match_choice("type", "deviance" if type is None else type, ("deviance", "pearson"))
        return self.standardized(self.pearson if kind == "pearson" else self.deviance)

    def studentized(self) -> Array:
        signed = np.sign(self.deviance) * np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.slack)
        return signed if self.fit.family.has_fixed_dispersion else signed / self.deleted_sigma
