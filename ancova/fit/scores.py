"""Each row's share of the equations that the coefficients solve, from which a sandwich covariance is made."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame
from ancova.fit.protocol import Fit
from ancova.numerics.factored import Array, FactoredMatrix


class Scores(NamedTuple):
    """Row i's scores are `multipliers[i]` times row i of `matrix`, which has a column for each coefficient."""

    matrix: FactoredMatrix
    multipliers: Array
    has_weight: Array


class SandwichFit(Fit):
    # The default `type` of vcovCL.
    cluster_correction: ClassVar[str] = "HC0"

    @property
    @abstractmethod
    def bread(self) -> Array:
        """The inverse of the summed scores' derivative, with zeros where aliased."""

    @abstractmethod
    def scores_of(self, frame: ModelFrame) -> Scores:
        """For the fitted rows or a partition of them."""

    @property
    def runaway_covariance(self) -> Array:
        """What to add to a whole sandwich, for coefficients on their way to infinity."""
        return np.zeros_like(self.bread)

    def sandwich(self, scores: Array) -> Array:
        """The covariance that these rows of scores (or any rows with their cross-products) imply."""
        with np.errstate(all="ignore"):
            changes = scores @ self.bread
            covariance = changes.T @ changes
        if not np.isfinite(covariance).all():
            raise AncovaError("The covariance is too large for double precision. Rescale the data.")
        return covariance
