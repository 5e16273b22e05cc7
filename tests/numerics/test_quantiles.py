import functools

import numpy as np
import pytest

from ancova.numerics import quantiles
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


def in_parts(values, count):
    """The quantiles, and how many passes they took."""
    passes = []

    def fold(summarize, merge):
        passes.append(summarize)
        return functools.reduce(merge, map(summarize, np.array_split(values, count)))

    return quantiles_in_parts(fold, PROBABILITIES, len(values)), len(passes)


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("count", [1, 13])
@pytest.mark.parametrize("spare", [0, 10**4, 10**6])
def test_quantiles_are_exact(kind, count, spare, monkeypatch):
    monkeypatch.setattr(quantiles, "SPARE_VALUES", spare)
    values = VALUES[kind]
    expected = np.quantile(values, PROBABILITIES)
    np.testing.assert_allclose(in_parts(values, count)[0], expected, rtol=1e-13)
    np.testing.assert_allclose(quantiles_of(values, PROBABILITIES), expected, rtol=1e-13)


@pytest.mark.parametrize(("kind", "passes"), [("normal", 1), ("tied", 1), ("sorted", 2)])
def test_partitions_that_are_alike_are_read_once(kind, passes, monkeypatch):
    monkeypatch.setattr(quantiles, "SPARE_VALUES", 0)
    assert in_parts(VALUES[kind], 13)[1] == passes
