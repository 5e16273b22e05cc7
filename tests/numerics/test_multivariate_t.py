import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova.numerics.distributions import normal_tail, t_two_tails
from ancova.numerics.multiplicity import sidak_p, tukey_critical, tukey_p
from ancova.numerics.multivariate_t import LargestT, max_t_tail


def all_pairs(means):
    rows = np.array([a - b for a, b in itertools.combinations(np.eye(means), 2)])
    return rows @ rows.T / 2


@pytest.mark.parametrize(("means", "df"), [(3, 5), (4, np.inf), (7, 30)])
def test_all_pairs_follow_the_studentized_range(means, df):
    largest, t = LargestT(all_pairs(means), df), np.linspace(0, 12, 25)
    assert_allclose(largest.tail(t), tukey_p(t, means, df), rtol=0, atol=2e-4)
    assert_allclose(largest.tail(t), tukey_p(t, means, df), rtol=0.03)
    assert largest.critical(0.05) == pytest.approx(tukey_critical(0.05, means, df), abs=1e-3)


def test_one_sided_independent_tests_follow_sidak():
    t = np.array([-2, -0.5, 0.5, 1.5, 2.5, 6])
    assert_allclose(max_t_tail(t, np.eye(4), np.inf, sides=1), sidak_p(normal_tail(t), 4), atol=2e-4)


def test_copies_of_one_statistic_need_no_adjustment():
    assert_allclose(max_t_tail([2, 9], np.array([[1, -1], [-1, 1]]), 10), t_two_tails([2, 9], 10), rtol=1e-3)


def test_reruns_and_rounding_noise_change_nothing():
    noisy = all_pairs(5) + 1e-15 * np.cov(np.random.default_rng(1).normal(size=(10, 30)))
    assert max_t_tail(2.0, all_pairs(5), 20) == pytest.approx(max_t_tail(2.0, noisy, 20), abs=1e-7)


def test_two_dimensions_are_exact():
    t = np.array([0.1, 1, 3, 8, 25])
    assert_allclose(max_t_tail(t, all_pairs(3), 40), tukey_p(t, 3, 40), rtol=1e-8)
    assert_allclose(max_t_tail(t - 2, np.eye(2), np.inf, sides=1), sidak_p(normal_tail(t - 2), 2), rtol=1e-8)
