"""Negative binomial regression."""

from tests.differential.kinds import Kind
from tests.differential.kinds.polr import FIXED, data
from tests.differential.known import Known

KNOWN = [
    Known("glm.nb stops short of the optimum", "to_the_optimum", ""),
    Known("rstudent estimates a known dispersion", "known_dispersion", r"^rstudent", is_our_formula=True),
]


def calls(draw):
    fixed = draw.one(FIXED) + draw.maybe(0.25, " + offset(log(q))")
    tables = ["m", "anova(m)", "Anova(m)", 'drop1(m, test = "Chisq")', "confint(m)", "logLik(m)", "rstudent(m)"]
    return [
        "library(MASS)",
        "tolerance(1e-4)",
        f"m <- glm.nb(count ~ {fixed}, data = d{draw.row_arguments(('w',))})",
        "summary(m)",
        *draw.some(4, tables),
        f'emmeans(m, pairwise ~ {"f" if "f " in fixed else "g"}, type = "response")',
    ]


KIND = Kind(calls, data=data, known=KNOWN)
