import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ancova.numerics import distributions as d

ALPHAS = np.array([0.9, 0.5, 0.05, 1e-6, 1e-30])


@pytest.mark.parametrize("df", [1, 2.5, 30, 1e6, np.inf])
def test_critical_values_invert_tails(df):
    assert_allclose(d.t_tail(d.t_critical(ALPHAS, df), df), ALPHAS, rtol=1e-6)
    assert_allclose(d.f_tail(d.f_critical(ALPHAS, 3, df), 3, df), ALPHAS, rtol=1e-6)


def test_infinite_df_is_the_limit():
    assert d.t_two_tails(-9, np.inf) == pytest.approx(2 * stats.norm.sf(9), rel=1e-12, abs=0)
    assert d.t_quantile(0.975, np.inf) == pytest.approx(1.959963984540054)
    assert d.f_tail(40, 3, np.inf) == pytest.approx(stats.chi2.sf(120, 3), rel=1e-12, abs=0)


def test_lower_and_upper_tails_add_up():
    x = np.array([0, 0.3, 4, np.inf])
    assert_allclose(d.f_tail(x, 2, 7) + d.f_lower_tail(x, 2, 7), 1)
    assert_allclose(d.chisq_tail(x, 2) + stats.chi2.cdf(x, 2), 1)


def test_no_df_or_no_statistic_is_nan():
    answers = [d.t_tail(1, 0), d.t_critical(0.5, 0), d.f_tail(1, 0, 5), d.f_tail(np.nan, 1, 5), d.chisq_tail(1, 0)]
    assert np.isnan(answers).all()
