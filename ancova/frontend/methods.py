"""The methods that every kind of fit has."""

from ancova.inference import coefficients
from ancova.plots import residuals


class FitMethods:
    coef = coefficients.coef
    vcov = coefficients.vcov
    plot = residuals.plot
    tidy = coefficients.tidy
