"""Large, ill-conditioned designs, which take the ways of reducing rows that small data never does."""

import numpy as np
import pandas as pd

from tests.differential.kinds import Kind

FACTORS = [
    ["site"],
    ["site", "rater"],
    ["site", "rater", "region"],
    ["site", "apart"],
    ["arm", "site", "rater"],
    ["arm * x", "site", "rater"],
    ["rater * date", "site"],
    ["site * of_site", "rater"],
    ["arm * x"],
]
COVARIATES = [
    ["x"],
    ["year", "I(year^2)"],
    ["year", "I(year^2)", "I(year^3)"],
    ["start", "end"],
    ["start", "end", "I(end - start)"],
    ["x", "near_x"],
    ["x", "near_x", "z"],
    ["of_site", "x"],
    ["near_site"],
]
MODELS = ["lm(y", "lm(y", "lm(y", "glm(count", "glm(e"]
FAMILIES = {"glm(count": ", family = poisson", "glm(e": ", family = binomial"}


def data(random):
    n, sites, raters = random.choice([6_000, 20_000]), random.choice([40, 120]), random.choice([25, 40])
    site = random.choice(sites, n, p=random.dirichlet(np.full(sites, 30)))
    rater, arm = random.integers(raters, size=n), random.integers(3, size=n)
    codes = {"site": site, "rater": rater, "arm": arm, "region": site // 2, "apart": site // 4 * 2 + rater % 2}
    x, z, noise = random.normal(size=(3, n))
    of_site, start = random.normal(size=sites)[site], random.uniform(1.1e9, 1.7e9, n).round()
    signal, scale = (x + z + of_site + arm) / 5, 10.0 ** random.choice([0, 0, -9, 9])
    frame = pd.DataFrame(
        {
            **{name: [f"{name[0]}{code:03}" for code in values] for name, values in codes.items()},
            "y": signal + noise * random.choice([1, 1e-3]) + random.choice([0, 1e4]),
            "count": random.poisson(np.exp(1 + signal)),
            "e": (random.logistic(size=n) < signal).astype(int),
            "x": x * scale,
            "z": z,
            "near_x": (x + z * random.choice([1e-3, 1e-5, 5e-7, 2e-8, 0])) * scale,
            "of_site": of_site,
            "near_site": of_site + z * random.choice([1e-3, 1e-5]),
            "year": 2000 + random.integers(random.choice([10, 60]), size=n),
            "date": 18_000 + 90 * rater + random.integers(20, size=n),
            "start": start,
            "end": start + random.exponential(random.choice([20, 2_000]), n).round(),
            "w": random.integers(1, 5, n),
            "w0": random.integers(3, size=n) * (site % 15 > 0),
        }
    )
    return {"d": frame}, {}


def calls(draw):
    terms, model = [*draw.one(FACTORS), *draw.one(COVARIATES)], draw.one(MODELS)
    if model in FAMILIES:  # R's glm keeps this aliased column or not as its rounding falls
        terms = [term for term in terms if term != "I(end - start)"]
    right = " + ".join(draw.some(len(terms), terms)) + draw.maybe(0.1, " - 1")
    weights = draw.maybe(0.4, f", weights = {draw.one(['w', 'w0'])}")
    fit = f"m <- {model} ~ {right}{FAMILIES.get(model, '')}, data = d{weights})"
    return [fit, "df.residual(m)", "deviance(m)", "coef(m)", "tidy(m)", *(["anova(m)"] if model == "lm(y" else [])]


KIND = Kind(calls, data=data)
