import numpy as np
import pytest

from ancova.numerics.least_squares import least_squares
from ancova.numerics.triangles import merge_triangles, triangle_of


@pytest.mark.parametrize("n", [40, 150, 400])
@pytest.mark.parametrize("share", [0.02, 0.5, 1])
def test_columns_that_earlier_ones_span_are_set_aside(n, share):
    random = np.random.default_rng(n)
    rows, is_aliased = random.normal(size=(n, 201)), random.random(200) < share
    for column in np.flatnonzero(is_aliased):
        rows[:, column] = rows[:, :column][:, -3:].mean(axis=1) if column % 3 else 0
    solved = least_squares(merge_triangles(*(triangle_of(half.copy()) for half in np.split(rows, 2))))
    kept = np.flatnonzero(~is_aliased)[:n]
    np.testing.assert_array_equal(solved.kept, kept)
    expected = np.linalg.pinv(rows[:, kept]) @ rows[:, -1]
    np.testing.assert_allclose(solved.solution, expected, atol=1e-9)
    assert solved.rss == pytest.approx(np.square(rows[:, -1] - rows[:, kept] @ expected).sum())


def test_a_column_that_is_set_aside_leaves_its_direction_to_later_ones():
    x, z, y = np.random.default_rng(0).normal(size=(3, 30))
    assert least_squares(triangle_of(np.column_stack([x, x + 1e-8 * z, z, y]))).kept.tolist() == [0, 2]
