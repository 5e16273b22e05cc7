"""The fitted values and residuals of a linear mixed model, given its random effects."""

from functools import cached_property

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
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

    @cached_property
    def predicted(self) -> Array:
        return self.fit.conditional.fitted(self.frame)

    @property
    def weights(self) -> Array:
        return np.ones(self.frame.n) if self.frame.weights is None else self.frame.weights

    @cached_property
    def pearson(self) -> Array:
        return self.fit.conditional.weighted_residuals(self.frame)

    @property
    def residuals(self) -> Array:
        return self.fit.conditional.residuals(self.frame)

    @property
    def deviance(self) -> Array:
        return self.pearson

    def studentized(self) -> Array:
        return self.standardized(self.pearson)
