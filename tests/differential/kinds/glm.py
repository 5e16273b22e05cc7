"""Generalized linear models."""

from tests.differential.calls import SHAPES
from tests.differential.kinds import Kind
from tests.differential.known import Known

FAMILIES = {
    "e": ["binomial", "binomial", 'binomial(link = "probit")', 'binomial(link = "cloglog")', "quasibinomial"],
    "cbind(count, k)": ["binomial", "quasibinomial"],
    "count": ["poisson", "poisson", "quasipoisson", 'poisson(link = "sqrt")'],
    "p": ["Gamma", 'Gamma(link = "log")', 'inverse.gaussian(link = "log")', 'gaussian(link = "log")'],
    "y": ["gaussian"],
}
KNOWN = [
    Known("glm stops after 25 iterations", "more_iterations", ""),
    Known("glm stops after 25 iterations", "at_ancovas_estimates", "", is_our_formula=True),
    Known("glm stops at the null model", "null_fit_may_fail", r"^m <- glm", "offset", "no valid set"),
    Known(
        "a deviance near 0 loses digits",
        "exact_binary_deviance",
        r"^(glance|summary)\(m",
        r"glm\(e ~",
        is_our_formula=True,
    ),
]


def calls(draw):
    right, response = draw.right_side(SHAPES[:13]) + draw.maybe(0.1, " - 1"), draw.one(list(FAMILIES))
    family = draw.one(FAMILIES[response])
    rows = draw.row_arguments(("k", "w0") if "binomial" in family else ("w", "w0"))
    tables = ["m", "anova(m)", "Anova(m)", "drop1(m)", "glance(m)", "confint.default(m)"]
    return [
        f"m <- glm({response} ~ {right}, family = {family}, data = d{rows})",
        "summary(m)",
        *draw.some(3, tables),
        *draw.means(right, draw.maybe(0.5, ', type = "response"'))[:2],
        draw.one(["predict(m, new)", 'predict(m, new, type = "response")', "step(m)"]),
    ]


def estimates(result, fit):
    return {} if fit is None else {"beta": fit.beta.tolist(), "iter": fit.iter}


KIND = Kind(calls, known=KNOWN, for_mends=estimates)
