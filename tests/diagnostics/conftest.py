import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    random, n = np.random.default_rng(7), 60
    frame = pd.DataFrame({name: random.normal(size=n) for name in ("x", "z")})
    frame["a"] = random.choice(list("pqr"), n)
    frame["id"] = random.integers(0, 9, n)
    frame["w"] = random.integers(0, 4, n)
    frame["count"] = random.poisson(3, n)
    frame["y"] = frame["x"] + random.normal(size=n) * np.exp(frame["z"] / 2)
    return frame
