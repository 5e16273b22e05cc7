"""The methods that every kind of fit has."""

from ancova.inference import coefficients


class FitMethods:
    coef = coefficients.coef
    vcov = coefficients.vcov
    tidy = coefficients.tidy
