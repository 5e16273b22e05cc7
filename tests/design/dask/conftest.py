import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="package")
def frame():
    """The first partition has no complete row, and the first level of `a` shows only in the last."""
    random, n = np.random.default_rng(1), 1500
    data = pd.DataFrame({"x": random.normal(size=n), "z": random.uniform(1, 5, n), "w": random.uniform(size=n)})
    data["y"] = 9 + data["x"] + random.normal(size=n)
    data["e"] = random.logistic(size=n) < data["x"]
    data["k"] = random.integers(1, 12, n)
    data["a"] = [*random.choice(list("bcD"), n - 40), *"A" * 40]
    data["c"] = pd.Categorical(random.choice(["lo", "hi"], n), ["lo", "hi"])
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 99, n), "D")
    data.loc[:400, "x"] = np.nan
    return data


@pytest.fixture(scope="package")
def partitioned(frame):
    return dd.from_pandas(frame, npartitions=5)
