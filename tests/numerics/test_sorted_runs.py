import numpy as np
import pytest

from ancova.numerics.sorted_runs import distinct_values, in_rising_order, stable_order

RANDOM = np.random.default_rng(1)
NORMAL = RANDOM.normal(size=150_000)
SAMPLES = {
    "few": NORMAL[:10],
    "normal": NORMAL,
    "tied": NORMAL.round(1),
    "alike in single precision": 1e9 + NORMAL,
    "beyond single precision": NORMAL * 10.0 ** RANDOM.integers(-300, 300, len(NORMAL)),
    "zeros and infinities": RANDOM.choice([0.0, -0.0, np.inf, -np.inf, 1e-320], len(NORMAL)),
    "whole": RANDOM.integers(-(2**62), 2**62, len(NORMAL)),
    "all infinite": np.full(len(NORMAL), np.inf),
    "all alike": np.full(len(NORMAL), -3.0),
}
WITH_NAN = {
    "NaN of both signs": np.where(abs(NORMAL) > 1, np.copysign(np.nan, NORMAL), NORMAL),
    "all NaN": np.full(len(NORMAL), np.nan),
}


@pytest.mark.parametrize("values", [*SAMPLES.values(), *WITH_NAN.values()], ids=[*SAMPLES, *WITH_NAN])
def test_the_order_is_that_of_a_stable_sort(values):
    order, ordered = in_rising_order(values)
    np.testing.assert_array_equal(order, np.argsort(values, kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(values))


@pytest.mark.parametrize("limit", [3, 2**16 + 1, 2**21, 2**50])
@pytest.mark.parametrize("skew", [1, 30])
def test_whole_numbers_are_sorted_stably(limit, skew):
    keys = (np.random.default_rng(2).random(len(NORMAL)) ** skew * limit).astype(np.int64)
    np.testing.assert_array_equal(stable_order(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_distinct_values_are_those_of_numpy(values):
    for ours, theirs in zip(distinct_values(values), np.unique(values, return_inverse=True)):
        np.testing.assert_array_equal(ours, theirs)
