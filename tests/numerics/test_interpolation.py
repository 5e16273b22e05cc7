import numpy as np
import pytest

from ancova.numerics.interpolation import broken_line, cubic_spline


@pytest.mark.parametrize("count", [2, 3, 4, 9])
def test_the_spline_reproduces_a_polynomial(count):
    x, at = np.arange(count) ** 1.5, np.linspace(0, count - 1, 20)
    polynomial = np.polynomial.Polynomial([1, -2, 0.5, 0.3][:count])
    np.testing.assert_allclose(cubic_spline(x, polynomial(x), at), polynomial(at), atol=1e-10)


def test_a_broken_line_averages_ties_and_does_not_extrapolate():
    values = broken_line(np.array([2.0, 0, 0]), np.array([6.0, 1, 3]), np.array([-1, 0, 1, 3]))
    np.testing.assert_array_equal(values, [np.nan, 2, 4, np.nan])
