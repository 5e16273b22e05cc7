"""The whole analysis of covariance in one call, put together from the public functions."""
