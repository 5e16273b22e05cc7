"""Generalized mixed models: first the criterion, closely, and then the tests."""

from tests.differential import clusters
from tests.differential.kinds import Kind
from tests.differential.kinds.lmer import KNOWN

LINKS = ["", "", "", '(link = "probit")', '(link = "cloglog")']


def calls(draw):
    response, random = draw.one(["e", "cbind(s, n - s)", "count"]), draw.one(clusters.RANDOM)
    family = "poisson" if response == "count" else f"binomial{draw.one(LINKS)}"
    # With several points, lme4's likelihood lacks a constant unless the response is binary.
    points = draw.one([0, 1, 1, 1, *[7] * 4 * (response == "e" and random == clusters.INTERCEPT)])
    right = f"{draw.one(clusters.FIXED[:5])}{draw.maybe(0.15, ' + offset(log(w))')} + {random}"
    return [
        f"m <- glmer({response} ~ {right}, data = d, family = {family}, nAGQ = {points})",
        "tolerance(1e-7)",
        "AIC(m)",
        "tolerance(1e-3)",
        "coef(summary(m))",
    ]


KIND = Kind(calls, data=clusters.data, known=KNOWN, for_mends=clusters.optimum)
