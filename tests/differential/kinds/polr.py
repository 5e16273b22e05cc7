"""Ordinal regression."""

import numpy as np
import pandas as pd

from tests.differential.data import LABELS
from tests.differential.kinds import Kind
from tests.differential.known import Known

FIXED = ["f + x", "f * x", "f + g + x + z", "f * g", "g + poly(x, 2)"]
METHODS = ["logistic", "logistic", "probit", "loglog", "cloglog"]
KNOWN = [Known("polr stops short of the optimum", "from_the_better_optimum", "")]


def data(random):
    """Enough rows that no group is separated. The negative binomial kind uses them too."""
    n, groups, grades = random.choice([150, 400]), random.integers(2, 5), random.integers(3, 7)
    f, g, (x, z) = random.integers(groups, size=n), random.integers(2, size=n), random.normal(size=(2, n)).round(3)
    signal, theta = f / 3 + x / 2 - g / 3, random.choice([0.4, 1.5, 4])
    levels = {"f": LABELS[random.integers(len(LABELS))][:groups], "g": ["u", "w"], "grade": list("fbdace"[:grades])}
    latent = (signal + random.logistic(size=n)).round(4)
    frame = pd.DataFrame(
        {
            "y": latent,
            "grade": np.array(levels["grade"])[pd.qcut(latent, grades, labels=False)],
            "count": random.poisson(random.gamma(theta, np.exp(signal + random.choice([1, 4])) / theta)),
            "f": np.array(levels["f"])[f],
            "g": np.array(levels["g"])[g],
            "x": x,
            "twice": 2 * x,
            "z": np.where(random.random(n) < random.choice([0, 0.05]), np.nan, z),
            "q": random.uniform(1, 9, n).round(2),
            "w": random.integers(1, 4, n),
        }
    )
    return {"d": frame}, {name: {"levels": labels, "ordered": False} for name, labels in levels.items()}


def calls(draw):
    fixed, rows = draw.one(FIXED), draw.row_arguments(("w",))
    method, factor = draw.one(METHODS), "f" if "f" in fixed else "g"
    # car fits its smaller models by the logistic method, and emmeans cannot undo the loglog link.
    tables = [
        "m",
        "Anova(m)" if method == "logistic" else 'drop1(m, test = "Chisq")',
        "glance(m)",
        "confint(m)",
        "fitted(m)",
        "tidy(m)",
    ]
    means = [f'emmeans(m, pairwise ~ {factor}, mode = "mean.class")', f'emmeans(m, ~ grade | {factor}, mode = "prob")']
    return [
        "library(MASS)",
        "tolerance(1e-4)",
        f'm <- polr(grade ~ {fixed}, data = d{rows}, Hess = TRUE, method = "{method}")',
        "summary(m)",
        *draw.some(4, tables),
        f"emmeans(m, pairwise ~ {factor})",
        *([] if method == "loglog" else means),
    ]


def optimum(result, fit):
    return {} if fit is None else {"deviance": fit.deviance, "start": fit.beta[fit.kept].tolist()}


KIND = Kind(calls, data=data, known=KNOWN, for_mends=optimum)
