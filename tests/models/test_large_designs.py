"""Ill-conditioned fits, against the same models written in columns that stand well apart."""

import numpy as np
import pandas as pd
import pytest

from ancova import coef, deviance, glm, hatvalues, lm, tidy
from ancova.numerics.products import lagged_products


@pytest.fixture(scope="module")
def visits():
    random, n = np.random.default_rng(0), 20_000
    frame = pd.DataFrame({name: pd.Categorical(random.integers(70, size=n)) for name in ("site", "rater")})
    start, minutes = random.uniform(1.1e9, 1.7e9, n).round(), random.exponential(160, n).round()
    z, u = random.normal(size=(2, n))
    return frame.assign(
        start=start,
        end=start + minutes,
        z=z,
        near_z=z + 5e-7 * u,
        year=2000 + random.integers(-30, 30, n),
        y=minutes / 100 + u + random.normal(size=n),
        count=random.poisson(np.exp(u / 3)),
        w=random.integers(3, size=n),
    )


PAIRS = [
    ("site + rater + start + end", "site + rater + start + I(end - start)"),
    ("z + site + rater + near_z", "z + site + rater + I(near_z - z)"),
    ("year + I(year^2) + site + rater + I(year^3)", "poly(year, 2) + site + rater + I((year - 2000)^3)"),
]


def assert_same_last_term(fit, plain):
    assert fit.df_residual == plain.df_residual
    assert deviance(fit) == pytest.approx(deviance(plain), rel=1e-9)
    columns = ["estimate", "std.error"]
    np.testing.assert_allclose(tidy(fit)[columns].iloc[-1], tidy(plain)[columns].iloc[-1], rtol=1e-6)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("pair", PAIRS)
def test_lm(visits, pair, weights):
    assert_same_last_term(*(lm(f"y ~ {right}", visits, weights=weights) for right in pair))


@pytest.mark.parametrize("pair", PAIRS)
def test_glm(visits, pair):
    assert_same_last_term(*(glm(f"count ~ {right}", "poisson", visits) for right in pair))


@pytest.mark.parametrize("pair", PAIRS)
def test_partitions(visits, pair):
    parts = pytest.importorskip("dask.dataframe").from_pandas(visits, npartitions=3)
    assert_same_last_term(lm(f"y ~ {pair[0]}", parts), lm(f"y ~ {pair[1]}", visits))


@pytest.mark.parametrize(("tol", "is_aliased"), [(1e-7, False), (4e-7, False), (6e-7, True)])
def test_tol_decides_what_is_aliased(visits, tol, is_aliased):
    assert np.isnan(coef(lm("y ~ site + rater + z + near_z", visits, tol=tol))["near_z"]) == is_aliased


@pytest.mark.parametrize(("n", "factors"), [(200, ""), (20_000, ""), (20_000, "site + rater +")])
def test_glm_does_not_fit_rounding_error(visits, n, factors):
    fit = glm(f"count ~ {factors} start + end + I(end - start)", "poisson", visits[:n])
    assert coef(fit).index[coef(fit).isna()].tolist() == ["I(end - start)"]


@pytest.mark.parametrize("pair", PAIRS)
def test_leverages_and_lagged_products_by_cell(visits, pair):
    fit, plain = (lm(f"y ~ {right}", visits) for right in pair)
    np.testing.assert_allclose(hatvalues(fit), hatvalues(plain), rtol=1e-7)
    lagged = [abs(lagged_products(each.rows.matrix, each.solved.root, (1,))[0]) for each in (fit, plain)]
    np.testing.assert_allclose(*lagged, atol=1e-8)
