import numpy as np
import pytest

from ancova.numerics.sorted_runs import distinct_values, places_among, stable_order

NORMAL = np.random.default_rng(1).normal(size=20_000)


@pytest.mark.parametrize("limit", [3, 2**16 + 1, 2**48, 2**49, 2**62])
def test_whole_numbers_are_sorted_stably(limit):
    keys = np.random.default_rng(2).integers(limit, size=10_000).repeat(2)[::-1]
    np.testing.assert_array_equal(stable_order(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("values", [NORMAL[:10], NORMAL, NORMAL.round(1), np.where(NORMAL > 1, np.inf, 0 * NORMAL)])
def test_distinct_values_are_those_of_numpy(values):
    for ours, theirs in zip(distinct_values(values), np.unique(values, return_inverse=True)):
        np.testing.assert_array_equal(ours, theirs)


def test_places_are_those_of_numpy():
    keys = np.sort(NORMAL[:50])
    np.testing.assert_array_equal(places_among(keys, NORMAL), np.searchsorted(keys, NORMAL))
