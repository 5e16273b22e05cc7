import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova import AncovaError, p_adjust
from ancova.numerics.adjusted_p import P_ADJUST_METHODS, adjust_p


def test_hommel_is_the_closure_of_simes_tests():
    p = np.random.default_rng(3).uniform(0, 0.2, 6)
    subsets = [list(each) for size in range(1, 7) for each in itertools.combinations(range(6), size)]
    simes = [np.min(np.sort(p[each]) * len(each) / np.arange(1, len(each) + 1)) for each in subsets]
    expected = [max(value for value, each in zip(simes, subsets) if i in each) for i in range(6)]
    assert_allclose(adjust_p(p, "hommel"), expected)


def test_missing_values_stay_and_are_not_counted():
    assert_allclose(adjust_p([[0.02, np.nan], [0.01, 0.6]], "holm"), [[0.04, np.nan], [0.03, 0.6]])


@pytest.mark.parametrize("method", P_ADJUST_METHODS)
def test_unseen_members_of_the_family_count_as_ones(method):
    p = [0.04, 0.001, 0.02]
    assert_allclose(adjust_p(p, method, n=5), adjust_p([*p, 1, 1], method)[:3])


@pytest.mark.parametrize("seed", range(40))
def test_hommel_holds_with_ties_zeros_and_tiny_values(seed):
    random = np.random.default_rng(seed)
    p = random.random(random.integers(2, 200)) ** random.choice([1, 4, 200])
    p = np.sort(p.round(random.choice([1, 3, 300])))
    by_size = [size * np.minimum(p, (p[-size:] / np.arange(1, size + 1)).min()) for size in range(1, len(p) + 1)]
    assert_allclose(adjust_p(p, "hommel"), np.max(by_size, axis=0), rtol=1e-13)


@pytest.mark.parametrize("method", ["holm", "hommel", "BH"])
def test_a_huge_family_needs_no_memory_and_may_be_written_as_in_r(method):
    assert p_adjust([1e-14, 0.5], method, n=1e12).tolist() == pytest.approx([0.01, 1])


def test_an_absurd_family_is_refused():
    with pytest.raises(AncovaError, match="n must be a whole number"):
        p_adjust([0.1], n=10**30)
