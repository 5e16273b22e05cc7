"""Negative binomial regression, whose theta is estimated."""
