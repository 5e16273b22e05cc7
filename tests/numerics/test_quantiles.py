import functools

import numpy as np
import pytest

from ancova.numerics.quantiles import STEP, quantiles_in_parts, quantiles_of

PROBABILITIES = [0, 0.001, 0.25, 0.5, 0.9, 1]
RANDOM = np.random.default_rng(3)
VALUES = {
    "normal": RANDOM.normal(size=50_000),
    "sorted": np.arange(50_001.0),
    "tied": RANDOM.integers(0, 3, 50_000).astype(float),
    "constant": np.ones(40_000),
    "in step with the sample": np.tile(np.arange(float(STEP)), 500) + RANDOM.random(500 * STEP),
    "one": np.array([2.0]),
    "few": RANDOM.normal(size=7),
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("count", [1, 13])
def test_quantiles_are_exact(kind, count):
    values = VALUES[kind]

    def fold(summarize, merge):
        return functools.reduce(merge, map(summarize, np.array_split(values, count)))

    expected = np.quantile(values, PROBABILITIES)
    np.testing.assert_allclose(quantiles_in_parts(fold, PROBABILITIES), expected, rtol=1e-13)
    np.testing.assert_allclose(quantiles_of(values, PROBABILITIES), expected, rtol=1e-13)
