"""A fit whose rows belong to units, such as subjects or sites, that have predictions of their own."""

from abc import abstractmethod
from collections.abc import Collection
from typing import NamedTuple

from ancova.design.rows import ModelFrame
from ancova.fit.protocol import Fit
from ancova.numerics.factored import Array


class Units(NamedTuple):
    """For each row: its unit, its linear predictor, and the part of that which is the unit's own trend."""

    name: str
    codes: Array
    predictor: Array
    trend: Array


class UnitsFit(Fit):
    @abstractmethod
    def units(self, frame: ModelFrame, name: str | None, along: Collection[str]) -> Units:
        """Those of the grouping factor `name`, or of the likeliest. A trend is along these columns or variables."""
