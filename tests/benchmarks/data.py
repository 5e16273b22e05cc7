"""The seeded data that every tool is timed on."""

import numpy as np
import pandas as pd

LEVELS = {"t": 2, "b": 4, "a": 10, "g": 25, "site": 500, "u": 1000, "v": 1000, **{f"f{i}": 10 for i in range(1, 11)}}
NUMERIC = [f"x{i}" for i in range(1, 21)]


def make(n, seed=1, messy=False, columns=None):
    """Messy data has text for its factors, weights that vary, and one value of x in twenty missing."""
    random = np.random.default_rng(seed)
    codes = {name: random.permutation(np.arange(n) % count) for name, count in LEVELS.items()}
    data = {name: random.normal(size=n) for name in ("x", "z", *NUMERIC)}
    signal = 0.3 * data["x"] + 0.2 * data["z"] + 0.1 * codes["b"] + 0.05 * codes["a"] + 0.2 * codes["t"] * data["x"]
    signal += 0.1 * sum(data[name] for name in NUMERIC[:10])
    data["y"] = 10 + signal + random.normal(size=n)
    data["e"] = (random.logistic(size=n) < signal - 0.5).astype(int)
    data["count"] = random.poisson(np.exp(signal / 2))
    data["time"] = np.ceil(100 * random.exponential(size=n) / np.exp(signal))
    data["status"] = (random.random(n) < 0.7).astype(int)
    data["w"] = random.uniform(0.5, 2, n)
    for name, count in LEVELS.items():
        factor = pd.Categorical.from_codes(codes[name], [f"{name}{level:04}" for level in range(count)])
        if columns is None or name in columns:
            data[name] = np.asarray(factor) if messy else factor
    if messy:
        data["x"][::20] = np.nan
    return pd.DataFrame({name: data[name] for name in columns or data})
