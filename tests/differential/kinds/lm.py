"""Linear models: their tables, means, predictions and stepwise selection."""

from tests.differential.kinds import Kind

INTERVALS = ('"conf"', '"pred", weights = 2')


def calls(draw):
    right = draw.right_side() + draw.maybe(0.12, " - 1")
    response = draw.one(["y", "y", "y", "log(p)"])
    coding = draw.maybe(0.15, f'options(contrasts = c("{draw.one(["contr.sum", "contr.helmert"])}", "contr.poly"))')
    tables = ["m", "anova(m)", "Anova(m)", "confint(m)", "drop1(m)", "glance(m)", "tidy(m)", "logLik(m)"]
    return [
        *filter(None, [coding, draw.maybe(0.15, f"options(width = {draw.one([50, 120])})")]),
        f"m <- lm({response} ~ {right}, data = d{draw.row_arguments()})",
        "summary(m)",
        *draw.some(4, tables),
        *(["Anova(m, type = 3)"] if coding else []),
        *draw.means(right, draw.maybe(0.5 if response != "y" else 0, ', type = "response"')),
        draw.one(["predict(m, new)", *(f"predict(m, new, interval = {kind})" for kind in INTERVALS)]),
        *filter(None, [draw.maybe(0.4, "step(m)")]),
    ]


KIND = Kind(calls)
