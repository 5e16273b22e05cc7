import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="package")
def study():
    """Unequal classes in schools, seen by raters who cross them."""
    rng, n = np.random.default_rng(3), 400
    classes, rater = rng.integers(36, size=n), rng.integers(9, size=n)
    data = pd.DataFrame({"school": classes // 3, "room": classes % 3, "rater": [f"r{k}" for k in rater]})
    data["x"], data["w"] = rng.normal(size=n), rng.uniform(0.5, 2, n)
    data["a"], data["b"] = rng.choice(list("pqr"), n), rng.choice(list("uv"), n)
    by_school = rng.normal(size=(2, 12))[:, data["school"]]
    noise = rng.normal(size=36)[classes] + rng.normal(size=9)[rater] + rng.normal(size=n)
    return data.assign(y=by_school[0] + (1 + by_school[1]) * data["x"] + (data["a"] == "q") + noise)
