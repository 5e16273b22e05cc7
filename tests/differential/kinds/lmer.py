"""Linear mixed models: first the criterion, closely, and then the tests."""

from tests.differential import clusters
from tests.differential.kinds import Kind
from tests.differential.known import Known

KNOWN = [Known("lme4 stops short of the optimum", "from_the_better_optimum", "")]


def calls(draw):
    arguments = draw.maybe(0.3, ", REML = FALSE") + draw.maybe(0.2, ", weights = w")
    return [
        "options(digits = 7)",  # lmerTest rounds its type III hypotheses to these
        f"m <- lmer(y ~ {draw.one(clusters.FIXED)} + {draw.one(clusters.RANDOM)}, data = d{arguments})",
        "tolerance(1e-8)",
        "AIC(m)",
        "tolerance(1e-3)",
        draw.one(["coef(summary(m))", "as.data.frame(anova(m))"]),
    ]


KIND = Kind(calls, data=clusters.data, known=KNOWN, for_mends=clusters.optimum)
