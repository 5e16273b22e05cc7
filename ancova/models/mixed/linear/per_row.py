"""The fitted values and residuals of a linear mixed model, given its random effects."""

from functools import cached_property

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.design.rows import ModelFrame
from ancova.models.mixed.influence import MixedInfluence
from ancova.models.mixed.linear.fit import LinearMixedFit
from ancova.numerics.factored import Array


@public
def fitted(fit: LinearMixedFit) -> pd.Series:
    """The fitted values, with the random effects."""
    return fit.rows.per_row(fit.conditional.fitted)


@public
def residuals(fit: LinearMixedFit, type: str = "response", scaled: bool = False) -> pd.Series:
    """Observed minus fitted values, the random effects included.

    Parameters
    ----------
    type : {"response", "working", "pearson", "deviance"}
        The last two are times the root of the weights.
    scaled : bool
        Divide by sigma.

    Returns
    -------
    Series
    """
    is_weighted = match_choice("type", type, ("response", "working", "pearson", "deviance")) in ("pearson", "deviance")
    compute, scale = fit.conditional.weighted_residuals if is_weighted else fit.conditional.residuals, fit.sigma
    return fit.rows.per_row((lambda frame: compute(frame) / scale) if scaled else compute)


class LinearInfluence(MixedInfluence):
    fit: LinearMixedFit

    def __init__(self, fit: LinearMixedFit, frame: ModelFrame) -> None:
        super().__init__(fit, frame)
        self.weights = np.ones(frame.n) if frame.weights is None else frame.weights
        self.residuals = fit.conditional.residuals(frame)

    @cached_property
    def predicted(self) -> Array:
        return self.fit.conditional.fitted(self.frame)

    @cached_property
    def pearson(self) -> Array:
        return self.residuals * np.sqrt(self.weights)

    @property
    def deviance(self) -> Array:
        return self.pearson

    def studentized(self) -> Array:
        return self.standardized(self.pearson)
