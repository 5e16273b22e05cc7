"""Mixed models: fixed effects, and random effects for the levels of grouping factors."""
