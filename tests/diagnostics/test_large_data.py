"""The paths that only large data takes, against plain dense algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from ancova import lm
from ancova.diagnostics import cluster_sums as clusters
from ancova.diagnostics.quadratic_form import chance_of_negative, pan_chance_of_negative
from ancova.numerics import products


@pytest.fixture(params=["y ~ x + z", "y ~ site + x * t", "y ~ site + other + x"])
def fit(request):
    random, n = np.random.default_rng(3), 3000
    data = {name: random.normal(5, size=n) for name in "xyz"}
    data |= {name: random.integers(0, k, n).astype(str) for name, k in {"site": 170, "other": 70, "t": 2}.items()}
    return lm(request.param, data)


@pytest.mark.parametrize("cheap", [0, np.inf])
def test_products(fit, cheap, monkeypatch):
    monkeypatch.setattr(products, "CHEAP_PRODUCT", cheap)
    matrix, root = fit.rows.matrix, fit.solved.root
    basis, scales = matrix.dense() @ root, np.linspace(1, 2, matrix.n)
    assert_allclose(products.product(matrix, root, scales), basis.T * scales, atol=1e-12)
    for lag, total in zip((1, 2), products.lagged_products(matrix, root, (1, 2))):
        assert_allclose(total, basis[:-lag].T @ basis[lag:], atol=1e-12)


def test_cluster_sums_in_blocks(fit, monkeypatch):
    monkeypatch.setattr(clusters, "MAX_SUMS", 1000)
    matrix, random = fit.rows.matrix, np.random.default_rng(4)
    codes, count = clusters.joint_codes([random.integers(0, 30, matrix.n), random.integers(0, 20, matrix.n)], matrix.n)
    values, expected = random.normal(size=matrix.n), np.zeros((count, matrix.width))
    np.add.at(expected, codes, matrix.dense() * values[:, None])
    assert_allclose(np.vstack(list(clusters.cluster_sums(matrix, values, codes, count))), expected, atol=1e-11)


@pytest.mark.parametrize(("up", "down"), [(1, 1), (1, 4), (3, 2), (40, 7), (900, 1000)])
@pytest.mark.parametrize("ratio", [1e-9, 1e-3, 0.7, 1, 30])
def test_two_distinct_weights_give_a_beta_distribution(up, down, ratio):
    weights = np.repeat([1.0, -ratio], [up, down])
    assert_allclose(chance_of_negative(weights), special.betainc(up / 2, down / 2, ratio / (1 + ratio)), rtol=1e-8)


@pytest.mark.parametrize("shift", [0.2, 0.9, 1.7])
def test_pans_method_converges_to_the_same_chance(shift):
    weights = 2 - 2 * np.cos(np.arange(1, 20) * np.pi / 20) - shift
    assert_allclose(pan_chance_of_negative(weights, 200), chance_of_negative(weights), rtol=1e-8)
