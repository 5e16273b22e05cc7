"""Several responses: lm and manova, with their multivariate tests."""

import numpy as np

from tests.differential.data import draw_frames
from tests.differential.kinds import Kind
from tests.differential.known import Known

SHAPES = ["F", "F + X", "X + F", "F * X", "F + F + X", "X + X", "F * X + F"]
STATISTICS = ["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
COLUMNS = {"F": ["f", "g", "h", "factor(k)"], "X": ["x", "z", "log(q)"]}
KNOWN = [Known("tidy leaves out aliased coefficients", "tidy_by_response", r"^tidy\(m")]


def data(random):
    frames, factors = draw_frames(random)
    d = frames["d"]
    d["y1"], d["y2"] = (np.round(d["p"] + random.normal(size=len(d)) * scale, 4) for scale in (0.3, 1))
    d["y3"] = d["p"]  # a column called p would be compared as p-values are
    return frames, factors


def calls(draw):
    unused = {kind: draw.some(3, names) for kind, names in COLUMNS.items()}
    right = " ".join(unused[part].pop() if part in unused else part for part in draw.one(SHAPES).split())
    responses = draw.one(["y, y3", "y1, y2, y3", "y, y1, y2, time", "a = log(p), y2"])
    subset, test = draw.maybe(0.15, ", subset = q > 2"), draw.one(STATISTICS)
    tables = ["m", "summary(m)", "coef(m)", "vcov(m)", "confint(m)", "tidy(m)", "residuals(m)", "fitted(m)"]
    spherical = ['anova(r, X = ~ 1, test = "Spherical")', "mauchly.test(r, X = ~ 1)"]
    return [
        f"m <- lm(cbind({responses}) ~ {right}, data = d{subset})",
        f'anova(m, test = "{test}")',
        *draw.some(3, tables),
        f"a <- manova(cbind({responses}) ~ {right}, data = d{draw.row_arguments(['w'])})",
        f'summary(a, test = "{draw.one(STATISTICS)}")',
        draw.one(["a", "summary.aov(a)", "tidy(a)"]),
        f"r <- lm(cbind(y1, y2, y3) ~ h + q, data = d{subset})",
        f'Anova(r, test.statistic = "{test}")',
        draw.one(["summary(Anova(r))", 'linearHypothesis(r, c("h.L", "q"))']),
        f'anova(update(r, . ~ q), r, test = "{test}")',
        *spherical,
    ]


KIND = Kind(calls, data=data, known=KNOWN)
