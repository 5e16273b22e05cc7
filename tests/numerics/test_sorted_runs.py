import numpy as np
import pytest

from ancova.numerics.sorted_runs import distinct_values, rising_order

RANDOM = np.random.default_rng(1)
NORMAL = RANDOM.normal(size=20_000)
SAMPLES = {
    "few": NORMAL[:10],
    "normal": NORMAL,
    "tied": NORMAL.round(1),
    "alike in single precision": 1e9 + NORMAL,
    "beyond single precision": NORMAL * 10.0 ** RANDOM.integers(-300, 300, len(NORMAL)),
    "zeros and infinities": RANDOM.choice([0.0, -0.0, np.inf, -np.inf, 1e-320], 5_000),
    "whole": RANDOM.integers(-(2**62), 2**62, 5_000),
}


@pytest.mark.parametrize("values", [*SAMPLES.values(), np.where(NORMAL > 1, np.nan, NORMAL)], ids=[*SAMPLES, "NaN"])
def test_the_order_is_that_of_a_stable_sort(values):
    np.testing.assert_array_equal(rising_order(values), np.argsort(values, kind="stable"))


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_distinct_values_are_those_of_numpy(values):
    for ours, theirs in zip(distinct_values(values), np.unique(values, return_inverse=True)):
        np.testing.assert_array_equal(ours, theirs)
