import numpy as np
import pandas as pd
import pytest

from ancova import emm_options, load_dataset


@pytest.fixture(autouse=True)
def default_options():
    with emm_options():
        yield


@pytest.fixture
def pigs():
    return load_dataset("pigs")


@pytest.fixture
def trial():
    """Unbalanced, with a covariate that differs between the groups."""
    random = np.random.default_rng(3)
    n = 90
    group = random.choice(["ctl", "low", "high"], n, p=[0.5, 0.3, 0.2])
    x = random.uniform(1, 5, n) + 2 * (group == "high")
    y = np.exp(0.2 * x + 0.3 * (group == "low") + random.normal(0, 0.2, n))
    site = random.choice(["north", "south"], n, p=[0.7, 0.3])
    dose = random.choice([1, 2, 4], n)
    return pd.DataFrame({"y": y, "x": x, "group": group, "site": site, "dose": dose, "w": random.uniform(0.5, 2, n)})
