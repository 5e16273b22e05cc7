import numpy as np
import pandas as pd
import pytest

from ancova import lm, vcovCL
from ancova.numerics import products


@pytest.mark.parametrize("others", ["x", "a * x + I(2 * x)", "year + I(year^2) + I(x * 1e9)"])
def test_sparse_sums_of_many_clusters_give_the_sandwich(others, monkeypatch):
    random, n = np.random.default_rng(0), 6_000
    frame = pd.DataFrame(
        {name: pd.Categorical(random.integers(k, size=n)) for name, k in {"site": 260, "a": 3}.items()}
    )
    frame["x"], frame["y"] = random.normal(size=(2, n))
    frame["year"], frame["id"] = 2000 + random.integers(20, size=n), random.integers(3_000, size=n)
    fit = lm(f"y ~ site + {others}", frame, weights=random.integers(3, size=n))
    expected = vcovCL(fit, "~ id").to_numpy()
    monkeypatch.setattr(products, "MANY_CODES", 0)
    monkeypatch.setattr("ancova.diagnostics.clustered.cluster_sums", None)
    errors = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    np.testing.assert_allclose(vcovCL(fit, "~ id") / errors, expected / errors, atol=1e-8)
