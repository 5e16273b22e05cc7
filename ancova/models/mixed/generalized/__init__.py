"""Generalized linear mixed models: glmer.

Given the random effects b, the rows follow a family whose linear predictor is X beta + Z b. The integral over b has no
closed form, so `modes` finds the top of the integrand, `criteria` approximates the integral round it, and `search`
minimizes that. At the modes the model is a weighted linear one, whose arithmetic is that of `mixed.solver`.
"""
