"""Every way of reducing rows gives the fit of a dense QR."""

import numpy as np
import pandas as pd
import pytest

from ancova import coef, deviance, lm, model_matrix
from ancova.numerics import reduction
from ancova.numerics.cross_products import CrossProducts
from ancova.numerics.least_squares import least_squares
from ancova.numerics.triangles import triangle_of

N = 6_000
FORMULAS = [
    "y ~ x + z + year",
    "y ~ a * x + z",
    "y ~ year * a + site",
    "y ~ 0 + a + a:x + z",
    "y ~ a:x + site",
    "y ~ x + site + other + a * year",
    "y ~ site + nested + x",
    "y ~ a * partly_zero + site + other",
    "y ~ x + I(2 * x) + site + other + ordered(a)",
]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(5)
    frame = pd.DataFrame({name: random.normal(size=N) for name in "xzy"})
    for name, count in {"a": 3, "site": 120, "other": 60}.items():
        frame[name] = pd.Categorical(random.integers(count, size=N))
    frame["nested"] = pd.Categorical(frame["site"].cat.codes // 10)
    frame["year"] = 2000 + random.integers(20, size=N)
    frame["partly_zero"] = np.where(frame["a"] == 1, 0, 5 + frame["z"])
    frame["w"] = random.integers(4, size=N)
    return frame.assign(y=frame["y"] + 100 + frame["x"])


def by_dense_qr(fit, data, weights):
    rows = np.column_stack([model_matrix(fit), data["y"]]) * np.sqrt(data["w"].to_numpy()[:, None] if weights else 1)
    return least_squares(triangle_of(rows))


def assert_same_fit(solved, expected):
    np.testing.assert_array_equal(solved.kept, expected.kept)
    np.testing.assert_allclose(solved.solution, expected.solution, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(solved.unscaled.diagonal(), expected.unscaled.diagonal(), rtol=1e-7)
    assert solved.rss == pytest.approx(expected.rss, rel=1e-10)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_the_fit_equals_a_dense_qr(data, formula, weights):
    fit = lm(formula, data, weights=weights)
    expected = by_dense_qr(fit, data, weights)
    assert_same_fit(fit.solved, expected)
    triangle = CrossProducts(fit.rows.matrix, fit.rows.response, fit.rows.weights).triangle(is_last_resort=True)
    assert_same_fit(least_squares(triangle), expected)


def test_cross_products_give_up_on_a_nearly_aliased_column(data):
    rows = lm("y ~ x + I(x + z / 1e5)", data).rows
    assert CrossProducts(rows.matrix, rows.response, None).triangle(is_last_resort=True) is None


@pytest.mark.parametrize("formula", FORMULAS[:5])
@pytest.mark.parametrize("numbers", [2**8, 2**12])
def test_the_size_of_a_block_does_not_matter(data, formula, numbers, monkeypatch):
    expected = lm(formula, data)
    for name in ("CACHED_NUMBERS", "TALLEST_NUMBERS"):
        monkeypatch.setattr(reduction, name, numbers)
    monkeypatch.setattr(reduction, "MIN_ROWS_A_CELL", 1)
    monkeypatch.setattr(reduction, "CHEAP_QR", np.inf)
    fit = lm(formula, data)
    np.testing.assert_allclose(coef(fit), coef(expected), rtol=1e-7, atol=1e-9)
    assert deviance(fit) == pytest.approx(deviance(expected), rel=1e-11)
