"""Small clustered data for the mixed models: unbalanced, with few levels, and with variances that are often zero."""

import numpy as np
import pandas as pd

import ancova
from ancova.models.mixed.base import MixedFit

FIXED = ["x", "f", "f + x", "f * x", "b + x", "b * f", "x + z + f"]
INTERCEPT = "(1 | id)"
RANDOM = [*[INTERCEPT] * 3, "(x | id)", "(x || id)", "(0 + x | id)", "(1 | id/part)", "(1 | id) + (1 | item)"]


def data(random):
    """`f` varies within the levels of `id`, and `b` between them. `part` is nested in `id`, and `item` crosses it."""
    count = random.choice([4, 6, 10, 16])
    who = np.repeat(np.arange(count), random.integers(4, 11, count))
    n = len(who)
    part, item, f = random.integers(2, size=n), random.integers(5, size=n), random.permutation(n) % 3
    x, z, noise = random.normal(size=(3, n))
    x += random.choice([0, 0, 2])
    sizes = random.choice([0, 0.3, 1], 4)
    intercepts, slopes = random.normal(size=(2, count))
    slopes = random.choice([slopes, intercepts])  # the second has a correlation of one
    effects = [intercepts[who], slopes[who] * x / 2, random.normal(size=(count, 2))[who, part], noise[item]]
    signal = sizes @ effects + 0.3 * (x - x.mean()) + 0.2 * f
    chance, trials = 1 / (1 + np.exp(-signal)), random.integers(1, 9, n)
    columns = {
        "y": np.round((signal + random.normal(size=n)) * random.choice([0.1, 1, 100]), 5),
        "e": random.binomial(1, chance),
        "s": random.binomial(trials, chance),
        "n": trials,
        "count": random.poisson(np.exp(0.5 + signal / 2)),
        "x": x.round(3),
        "z": np.where(random.random(n) < 0.05, np.nan, z.round(3)),
        "f": np.array(list("abc"))[f],
        "b": np.array(list("uv"))[who % 2],
        "id": [f"s{level:02}" for level in who],
        "part": np.array(list("pq"))[part],
        "item": [f"i{level}" for level in item],
        "w": random.uniform(0.3, 3, n).round(2),
    }
    return {"d": pd.DataFrame(columns)}, {}


def optimum(result, fit):
    """ancova's AIC, and its estimates as lme4 takes them for a start."""
    if not isinstance(fit, MixedFit):
        return {}
    root = fit.random.scaling @ fit.spreads.root
    triangles = [np.linalg.qr(root[part.span, part.span].T, mode="r") for part in fit.random.parts]
    theta = [value for own in triangles for k, row in enumerate(own) for value in row[k:] * np.copysign(1, row[k])]
    return {"AIC": ancova.AIC(fit), "theta": theta, "fixef": fit.beta[fit.kept].tolist()}
