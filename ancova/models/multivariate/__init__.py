"""Linear models with several responses: lm with cbind, manova, and their multivariate tests."""
