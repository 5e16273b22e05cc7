"""Repeated-measures ANOVA as afex gives it: one multivariate model of the subjects, and its univariate tests."""
