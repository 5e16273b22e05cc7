"""With one variance for each of several groups, both methods have answers in closed form."""

import numpy as np
import pytest
from scipy import stats

from ancova.fit.small_sample import KenwardRoger, Satterthwaite

VARIANCES, SIZES = np.array([2.0, 9.0]), np.array([5, 12])


def test_two_means_with_their_own_variances_give_welchs_test():
    slopes = np.array([np.diag(unit / VARIANCES) for unit in np.eye(2)])
    method = Satterthwaite(np.diag(np.sqrt(VARIANCES / SIZES)), slopes, np.diag(2 * VARIANCES**2 / (SIZES - 1)))
    welch = stats.ttest_ind_from_stats(1.5, VARIANCES[0] ** 0.5, 5, 0, VARIANCES[1] ** 0.5, 12, equal_var=False)
    test = method.joint_test(np.array([[1.0, -1.0], [-2.0, 2.0]]), np.array([1.5, -3.0]))
    assert test.df == 1
    assert test.p_value == pytest.approx(welch.pvalue)
    assert method.df_of(np.eye(2)) == pytest.approx(SIZES - 1)


@pytest.mark.parametrize("df", [1, 2, 4, 17])
def test_one_variance_gives_the_exact_f_test(df):
    root, variance = np.triu(np.ones((3, 3))), 3.0
    spread = 2 * variance**2 / df
    method = KenwardRoger(root, np.eye(3)[None] / variance, np.array([[spread]]), np.eye(3) * spread / variance**2)
    assert method.covariance_root == pytest.approx(root)
    assert method.joint_test(np.eye(3), root @ [1, 2, 2]) == pytest.approx((3, 3, df))
