"""The analysis of variance, with or without error strata."""
