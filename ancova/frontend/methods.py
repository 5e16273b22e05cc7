"""The methods that every kind of fit has."""

from types import MethodType
from typing import TYPE_CHECKING

from ancova.inference import coefficients

if TYPE_CHECKING:
    from ancova.plots import residuals


class FitMethods:
    coef = coefficients.coef
    vcov = coefficients.vcov
    tidy = coefficients.tidy

    if TYPE_CHECKING:
        plot = residuals.plot
    else:

        @property
        def plot(self) -> MethodType:
            """R's diagnostic panels."""
            from ancova.plots import residuals  # noqa: PLC0415 (an optional part, and a fifth of the start-up time)

            return MethodType(residuals.plot, self)
