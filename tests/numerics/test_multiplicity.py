import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova.numerics import multiplicity as m


def test_hommel_is_the_closure_of_simes_tests():
    p = np.random.default_rng(3).uniform(0, 0.2, 6)
    subsets = [list(each) for size in range(1, 7) for each in itertools.combinations(range(6), size)]
    simes = [np.min(np.sort(p[each]) * len(each) / np.arange(1, len(each) + 1)) for each in subsets]
    expected = [max(value for value, each in zip(simes, subsets) if i in each) for i in range(6)]
    assert_allclose(m.adjust_p(p, "hommel"), expected)


def test_missing_values_stay_and_are_not_counted():
    assert_allclose(m.adjust_p([[0.02, np.nan], [0.01, 0.6]], "holm"), [[0.04, np.nan], [0.03, 0.6]])


@pytest.mark.parametrize("method", m.P_ADJUST_METHODS)
def test_unseen_members_of_the_family_count_as_ones(method):
    p = [0.04, 0.001, 0.02]
    assert_allclose(m.adjust_p(p, method, n=5), m.adjust_p([*p, 1, 1], method)[:3])


@pytest.mark.parametrize(
    ("p_value", "critical"),
    [(m.tukey_p, m.tukey_critical), (m.scheffe_p, m.scheffe_critical), (m.dunnettx_p, m.dunnettx_critical)],
)
def test_intervals_agree_with_tests(p_value, critical):
    assert p_value(critical(0.05, 4, 17), 4, 17) == pytest.approx(0.05, rel=1e-7)
