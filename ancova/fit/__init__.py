"""The `Fit` protocol, and the generic functions that are written once on it."""
