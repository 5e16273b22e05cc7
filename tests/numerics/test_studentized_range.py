import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ancova.numerics.distributions import t_two_tails
from ancova.numerics.studentized_range import range_critical, range_tail


@pytest.mark.parametrize(("means", "df"), [(3, 1), (2.56, 4), (5, 27), (25, 1950), (100, 10), (10, np.inf)])
def test_agrees_with_scipy(means, df):
    q = [0.7, 3.5, 6.0]
    assert_allclose(range_tail(q, means, df), stats.studentized_range.sf(q, means, df), rtol=0, atol=1e-8)


@pytest.mark.parametrize("df", [1, 3, 40, 1e5, np.inf])
def test_two_means_are_a_t_test_far_into_the_tail(df):
    q = np.geomspace(1e-3, 45, 3000)
    assert_allclose(range_tail(q, 2, df), t_two_tails(q / math.sqrt(2), df), rtol=1e-8)


def test_far_tail_is_the_sum_over_pairs():
    assert_allclose(range_tail(30, 6, 5000), 15 * t_two_tails(30 / math.sqrt(2), 5000), rtol=1e-8)


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-9])
def test_critical_value_inverts_the_tail(alpha):
    df = np.array([1, 12, np.inf])
    assert_allclose(range_tail(range_critical(alpha, 7, df), 7, df), alpha, rtol=1e-7)


def test_edges():
    assert_allclose(range_tail([-1, 0, np.inf, np.nan], 3, 10), [1, 1, 0, np.nan])
    assert np.isnan([range_tail(2, 1, 10), range_tail(2, 3, 0), range_critical(0.05, 3, np.nan)]).all()
