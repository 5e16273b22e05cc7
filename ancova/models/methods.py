"""The methods that every kind of fit has."""

from types import MethodType
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from ancova.plots import residuals


class FitMethods:
    if TYPE_CHECKING:
        plot = residuals.plot
    else:

        @property
        def plot(self) -> MethodType:
            """R's diagnostic panels."""
            from ancova.plots import residuals  # noqa: PLC0415 (an optional part, and a fifth of the start-up time)

            return MethodType(residuals.plot, self)

    @property
    def fitted_values(self: Any) -> pd.Series:
        """R's `$fitted.values`."""
        return self.fitted()

    @property
    def xlevels(self: Any) -> dict[str, list[str]]:
        """The levels of each factor."""
        return {label: list(shape.levels) for label, shape in self.design.shapes.items() if shape.levels is not None}

    @property
    def coefficients(self: Any) -> pd.Series:
        """R's `$coefficients`, with NaN where aliased."""
        return self.coef(complete=True)
