"""Mixed models for repeated measures, on trials with dropout."""

import numpy as np
import pandas as pd

from tests.differential.data import LABELS
from tests.differential.kinds import Kind
from tests.differential.known import MEANS, Known

STRUCTURES = ["us", "us", "us", "cs", "csh", "ar1", "ar1h", "toep", "toeph", "ad", "adh", "sp_exp"]
FIXED = ["f * v", "x + f * v", "x * v + f * v", "f + v", "f * g + v + z", "x + f * t", "f * v + twice + x"]
METHODS = [
    "",
    "",
    ", reml = FALSE",
    ', method = "Kenward-Roger", vcov = "Kenward-Roger-Linear"',
    ', method = "Kenward-Roger", vcov = "Kenward-Roger-Linear"',
    ', method = "Between-Within"',
    ', method = "Residual"',
    ', vcov = "Empirical"',
    ', vcov = "Empirical-Jackknife"',
    ', vcov = "Empirical-Bias-Reduced"',
]
KNOWN = [
    Known("mmrm's AIC leaves out the coefficients", "ml_criteria", r"^(summary|glance)\(m", "reml = FALSE"),
    Known("mmrm does not find the optimum", "from_the_optimum", r"^m <- ", "toep", "no optimizer converges"),
    Known("emmeans refuses a coordinate as a covariate", "coordinate_of_its_own", MEANS, r"\* t \+ sp_exp"),
]


def data(random):
    subjects, visits = random.choice([30, 60, 150]), random.integers(2, 7)
    arms, times = random.integers(2, 4), np.cumsum(random.choice([1, 2, 4], visits))
    who, when = np.repeat(np.arange(subjects), visits), np.tile(np.arange(visits), subjects)
    arm, x = (who % arms), random.normal(size=subjects)[who]
    decay = random.choice([-0.4, 0.3, 0.8]) ** np.abs(np.subtract.outer(range(visits), range(visits)))
    errors = random.multivariate_normal(np.zeros(visits), decay + random.choice([0, 1]), subjects)
    y = x / 2 + arm * when / 5 + (errors * random.uniform(1, 2, visits)).ravel()
    is_missed = (random.random(len(who)) < random.choice([0, 0.15])) | (when >= random.geometric(0.06, subjects)[who])
    arm_names, visit_names = LABELS[random.integers(len(LABELS))][:arms], [f"Week {time}" for time in times]
    frame = pd.DataFrame(
        {
            "y": np.where(is_missed, np.nan, (y + random.choice([0, 30])) * random.choice([0.1, 1, 10])),
            "x": x.round(3),
            "twice": 2 * x.round(3),
            "z": random.normal(size=len(who)).round(3),
            "f": np.array(arm_names)[arm],
            "g": np.array(["u", "w"])[who // arms % 2],
            "v": np.array(visit_names)[when],
            "t": times[when] + random.choice([0, 0.8]) * random.random(len(who)).round(2),
            "id": [f"s{subject}" for subject in who],
            "w": random.uniform(0.3, 3, len(who)).round(2),
        }
    )
    levels = {"f": arm_names, "g": ["u", "w"], "v": visit_names, "id": list(frame["id"].unique())}
    return {"d": frame}, {name: {"levels": labels, "ordered": False} for name, labels in levels.items()}


def calls(draw):
    structure, fixed = draw.one(STRUCTURES), draw.one(FIXED)
    term = f"{structure}({'t' if structure == 'sp_exp' else 'v'} | {draw.maybe(0.2, 'g/')}id)"
    weights = draw.maybe(0.2, ", weights = d$w")
    tables = ["glance(m)", "logLik(m)", "vcov(m)", "confint(m)", 'residuals(m, type = "normalized")', "predict(m)"]
    return [
        "library(mmrm)",
        "tolerance(1e-4)",
        f"m <- mmrm(y ~ {fixed} + {term}, data = d{weights}{draw.one(METHODS)})",
        "summary(m)",
        "Anova(m)",
        *([] if "twice" in fixed else ["Anova(m, type = 3)"]),
        *draw.some(2, tables),
        f'as.data.frame(pairs(emmeans(m, ~ f{" | v" if "v" in fixed else ""}), adjust = "holm"))',
    ]


def toeplitz_optimum(result, fit):
    """ancova's estimates, with those of the covariance as R's manual has its parameters."""
    if fit is None or "toep" not in fit.call:
        return {}
    theta, estimated = [], fit.estimated
    for matrix in estimated.covariances(estimated.schedule.places):
        spreads = np.sqrt(matrix.diagonal())
        correlations = matrix[0, 1:] / (spreads[0] * spreads[1:])
        theta += [*np.log(spreads if "toeph" in fit.call else spreads[:1]), *np.tan(np.arcsin(correlations))]
    return {"theta": theta, "deviance": fit.deviance, "beta": fit.beta[fit.kept].tolist()}


KIND = Kind(calls, data=data, known=KNOWN, for_mends=toeplitz_optimum)
