import pytest

from ancova.numerics import multiplicity as m


@pytest.mark.parametrize(
    ("p_value", "critical"),
    [(m.tukey_p, m.tukey_critical), (m.scheffe_p, m.scheffe_critical), (m.dunnettx_p, m.dunnettx_critical)],
)
def test_intervals_agree_with_tests(p_value, critical):
    assert p_value(critical(0.05, 4, 17), 4, 17) == pytest.approx(0.05, rel=1e-7)
