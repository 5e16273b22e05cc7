import pytest
from scipy import stats

from ancova.anova_tables.noncentral_f import noncentrality_at


@pytest.mark.parametrize("probability", [0.025, 0.95])
@pytest.mark.parametrize(("f", "df1", "df2"), [(5, 2, 27), (9, 1, 9), (300, 3, 2), (2, 400, 1e6), (4e4, 2, 1e6)])
def test_limit_has_the_stated_probability(probability, f, df1, df2):
    assert stats.ncf.cdf(f, df1, df2, noncentrality_at(probability, f, df1, df2)) == pytest.approx(
        probability, abs=1e-7
    )


def test_limit_stops_at_zero():
    assert noncentrality_at(0.95, 1.2, 2, 20) == 0


def test_a_nearly_perfect_fit_has_a_huge_limit():
    assert noncentrality_at(0.95, 1e25, 1, 20) > 1e12
