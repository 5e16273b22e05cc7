"""The whole analysis of covariance in one call, put together from the public functions."""

from ancova.reporting.report import ancova

__all__ = ["ancova"]
