"""lme4's measures of each row's influence, which take the variances as known."""

from functools import cached_property

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.fit.influence import Influence
from ancova.fit.protocol import linear_predictor
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.prediction import error_variances
from ancova.numerics.factored import Array
from ancova.numerics.links import LINKS

ROUNDING = 1e-10  # a leverage this close to one is that of a row with a coefficient of its own


class MixedInfluence(Influence):
    fit: MixedFit
    weights: Array  # of the rows in the linear mixed model that the fit is, or that approximates it at the modes
    residuals: Array  # of the default type

    def __init__(self, fit: MixedFit, frame: ModelFrame) -> None:
        super().__init__(fit, frame, fit.sigma)

    @cached_property
    def has_weight(self) -> Array:
        return self.weights > 0

    @cached_property
    def hat(self) -> Array:
        random, frame = self.fit.random, self.frame
        hat = error_variances(self.fit, frame, random.codes(frame), random.dense_columns(frame)) * self.weights
        return np.where(hat > 1 - ROUNDING, 1, hat)

    def augmented(self) -> dict[str, Array]:
        """broom.mixed's columns."""
        fit, frame, prior_weights = self.fit, self.frame, self.fit.prior_weights_of(self.frame)
        mean, slope = LINKS[fit.link].mean_and_slope(self.predicted)
        return {
            ".resid": self.residuals,
            ".hat": self.hat,
            ".cooksd": self.cooks_distance(),
            **({".std.resid": self.standardized(self.pearson)} if self.is_generalized else {}),
            ".fixed": linear_predictor(frame, fit.beta),
            ".mu": mean,
            ".offset": np.zeros(frame.n) if frame.offset is None else frame.offset,
            ".sqrtXwt": np.sqrt(self.weights),
            ".sqrtrwt": np.sqrt(self.weights) / slope,
            ".weights": np.ones(frame.n) if prior_weights is None else prior_weights,
            ".wtres": self.pearson,
            **({".eta": self.predicted} if self.is_generalized else {}),
        }
