"""The seeded data that every tool is timed on."""

import numpy as np
import pandas as pd

LEVELS = {"t": 2, "b": 4, "a": 10, "g": 25, "site": 500, "u": 1000, "v": 1000, "school": 9000}
LEVELS |= {f"f{i}": 10 for i in range(1, 11)}
NUMERIC = [f"x{i}" for i in range(1, 21)]
ROWS_A_SUBJECT = 20


def make(n):
    """The responses `level`, `growth` and `cured` vary between the subjects `id`; `growth` also in its slope."""
    random = np.random.default_rng(1)
    codes = {name: random.permutation(np.arange(n) % count) for name, count in LEVELS.items()}
    data = {name: random.normal(size=n) for name in ("x", "z", *NUMERIC)}
    signal = 0.3 * data["x"] + 0.2 * data["z"] + 0.1 * codes["b"] + 0.05 * codes["a"] + 0.2 * codes["t"] * data["x"]
    signal += 0.1 * sum(data[name] for name in NUMERIC[:10])
    data["y"] = 10 + signal + random.normal(size=n)
    data["e"] = (random.logistic(size=n) < signal - 0.5).astype(int)
    data["wait"] = random.exponential(size=n) / np.exp(signal)
    data["time"] = np.ceil(100 * data["wait"])
    data["status"] = (random.random(n) < 0.7).astype(int)
    data["id"] = random.integers(n // ROWS_A_SUBJECT, size=n)
    intercepts, slopes = random.normal(size=(2, n // ROWS_A_SUBJECT))[:, data["id"]]
    data["level"] = data["y"] + intercepts
    data["growth"] = data["level"] + 0.5 * slopes * data["x"]
    data["cured"] = (random.logistic(size=n) < signal + intercepts - 0.5).astype(int)
    data["entry"] = random.random(n) * 0.9 * data["wait"]
    for name, count in LEVELS.items():
        data[name] = pd.Categorical.from_codes(codes[name], [f"{name}{level:04}" for level in range(count)])
    return pd.DataFrame(data)
