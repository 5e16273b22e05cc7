"""Every way of reducing rows gives the fit of a dense QR."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, anova, coef, deviance, lm, summary, tidy
from ancova.design import codings, design
from ancova.numerics import reduction, sweeping
from ancova.numerics.cholesky import trusted_factor
from ancova.numerics.cross_products import CentredColumns
from ancova.numerics.least_squares import least_squares
from ancova.numerics.level_squares import LevelSquares
from ancova.numerics.triangles import merge_triangles

N = 3_000
ORDINARY = [
    "y ~ x + z + year",
    "y ~ a * x + z",
    "y ~ year * a + site",
    "y ~ 0 + a + a:x + z",
    "y ~ a:x + site",
    "y ~ x + site + other + a * year",
    "y ~ a * partly_zero + site + other",
    "y ~ x + I(2 * x) + site + other + ordered(a)",
    "y ~ 0 + site + other + year",
    "y ~ I(x * 1e-100) + site + other + I(z * 1e100)",
]
AWKWARD = [
    "y ~ site + nested + x",
    "y ~ nested + x + other + site",
    "y ~ site + ordered(nested) + other",
    "y ~ site + apart + x",
    "y ~ of_site + site + other",
    "y ~ site + other + of_site + I(of_site + z / 1e5)",
    "y ~ I(of_site + z / 1e5) + site + nested + other",
    "y ~ year + I(year^2) + I(year^3) + site + other",
    "y ~ site + other + year + I(year^2) + I(year^3) + I(year^4)",
    "y ~ site + other + x + I(x + z / 2e6)",
    "y ~ site + other + x + I(x + z / 2e7) + z",
    "y ~ start + end + site + I(end - start) + other",
    "y ~ site * of_site + other",
    "y ~ site * date + other",
    "y ~ site * date",
    "y ~ other * (year + I(year^2)) + site",
    "y ~ site * date + other * year",
    "y ~ poly(share, 8, raw = TRUE) + site + other",
    "I(1e6 * x + y) ~ x + site + other",
]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(5)
    frame = pd.DataFrame({name: random.normal(size=N) for name in "xzy"})
    a, site, other = (random.integers(count, size=N) for count in (3, 110, 40))
    factors = {"a": a, "site": site, "other": other, "nested": site // 4, "apart": site // 5 * 2 + other % 2}
    start = random.uniform(1.1e9, 1.7e9, N).round()
    return frame.assign(
        **{name: pd.Categorical(codes) for name, codes in factors.items()},
        year=2000 + random.integers(20, size=N),
        partly_zero=np.where(a == 1, 0, 5 + frame["z"]),
        of_site=random.normal(size=110)[site],
        date=18_000 + 30 * site + random.integers(10, size=N),
        start=start,
        end=start + random.exponential(1000, N).round(),
        share=random.random(N),
        some_zero=random.integers(4, size=N) * (site % 50 > 0),
        uneven=random.random(N) * np.where(site % 7, 1, 1e-9),
        y=frame["y"] + 100 + frame["x"],
    )


def assert_same_fit(triangle, expected, tol=1e-7):
    solved, expected = least_squares(triangle, tol), least_squares(expected, tol)
    np.testing.assert_array_equal(np.tril(triangle, -1), 0)
    np.testing.assert_array_equal(solved.kept, expected.kept)
    errors = np.sqrt(expected.unscaled.diagonal())
    # What QR itself loses grows with the largest inflation of a standard error.
    allowed = 1e-10 + 1e-14 * max(*(errors * expected.norms[:-1]), expected.norms[-1] / np.sqrt(expected.rss))
    np.testing.assert_allclose(np.sqrt(solved.unscaled.diagonal()), errors, rtol=allowed)
    assert solved.rss == pytest.approx(expected.rss, rel=allowed)
    assert (abs(solved.solution - expected.solution) <= allowed * errors[solved.kept] * expected.norms[-1]).all()


@pytest.mark.parametrize("weights", [None, "some_zero", "uneven"])
@pytest.mark.parametrize("formula", ORDINARY + AWKWARD)
def test_every_way_equals_a_dense_qr(data, formula, weights):
    rows = lm(formula, data, weights=weights).rows
    arguments = rows.matrix, [rows.response], rows.weights
    expected = reduction.reduce_by_block(*arguments)
    assert_same_fit(reduction.reduce_by_products(*arguments), expected)
    if len(rows.matrix.groups) == 1:
        assert_same_fit(reduction.reduce_by_cell(*arguments), expected)


@pytest.mark.parametrize("formula", AWKWARD[:7])
def test_partitions_that_lack_levels_merge_to_the_same_fit_at_the_tolerance_of_glm(data, formula):
    rows = lm(formula, data, weights="share").rows
    parts = np.array_split(np.argsort(data["site"].cat.codes.to_numpy()), 3)
    triangles = [reduction.reduce_by_products(rows.matrix.take(p), [rows.response[p]], rows.weights[p]) for p in parts]
    expected = reduction.reduce_by_block(rows.matrix, [rows.response], rows.weights)
    assert_same_fit(merge_triangles(*triangles), expected, tol=1e-11)


@pytest.mark.parametrize("way", [reduction.reduce_by_block, reduction.reduce_by_cell, reduction.reduce_by_products])
def test_several_responses(data, way, monkeypatch):
    rows, responses = lm("y ~ a * x", data, weights="some_zero").rows, data[["y", "z", "y", "year"]].to_numpy()
    monkeypatch.setattr(reduction, "_cheapest_way", lambda *_: way)
    triangle = reduction.reduce_rows(rows.matrix, responses, rows.weights)
    whole = np.hstack([rows.matrix.dense(), responses])
    np.testing.assert_allclose(triangle.T @ triangle, whole.T * rows.weights @ whole, rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ site + nested + other", "y ~ site * of_site + other"])
def test_columns_that_are_exactly_redundant_need_no_sweep(data, formula):
    matrix = lm(formula, data).rows.matrix
    assert len(sweeping.SweptColumns(CentredColumns(matrix, data["share"].to_numpy())).doubtful) <= 1


def test_pivots_that_look_safe_but_compound_are_doubted():
    chain = np.eye(8) / 10 + np.eye(8, k=1)
    assert not trusted_factor(chain.T @ chain, np.square(chain).sum(axis=0)).diagonal().all()


def test_numbers_too_large_to_square_are_refused(data):
    with pytest.raises(AncovaError, match="too large"):
        lm("y ~ site + nested + other + I(x * 1e170)", data)


@pytest.mark.parametrize("formula", ORDINARY[:5])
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


BY_LEVEL = [
    "y ~ site",
    "y ~ 0 + site",
    "y ~ site + nested + x",
    "y ~ nested + x + site + other",
    "y ~ of_site + I(2 * of_site) + x + I(x + of_site^2) + site + z",
    "y ~ x + site + a * year + of_site",
    "y ~ 0 + year + site + other",
    "y ~ 0 + a + site",
    "y ~ apart + site + x",
    "y ~ other + relevel(site, 7) + x",
]
NEARLY_ALIASED = [f"y ~ x + I(x + {part}) + site" for part in ("of_site / 1e9", "of_site / 1e6", "z / 1e9")]


@pytest.fixture
def sites_are_many(monkeypatch):
    monkeypatch.setattr(codings, "MANY_LEVELS", 100)
    monkeypatch.setattr(design, "ONE_GROUP_CELLS", 0)
    monkeypatch.setattr(design, "MERGED_CELLS", 0)


def assert_fit_of_dense_qr(fit, rows):
    triangle = reduction.reduce_by_block(rows.matrix, [rows.response], rows.weights)
    solved, expected = fit.solved, least_squares(triangle)
    assert_same_fit(solved.reduced, triangle)
    if isinstance(solved, LevelSquares):
        np.testing.assert_array_equal(solved.kept, expected.kept)
        np.testing.assert_allclose(solved.variances, expected.variances, rtol=1e-9)
        np.testing.assert_allclose(solved.unscaled.diagonal()[solved.kept], expected.variances, rtol=1e-9)
        assert (abs(solved.solution - expected.solution) < 1e-8 * np.sqrt(expected.variances)).all()
        sums = (np.bincount(rows.design.assign[each.kept], each.squares) for each in (solved, expected))
        np.testing.assert_allclose(*sums, rtol=1e-8)
        assert solved.rss == pytest.approx(expected.rss, rel=1e-10)


@pytest.mark.usefixtures("sites_are_many")
@pytest.mark.parametrize("weights", [None, "some_zero", "uneven"])
@pytest.mark.parametrize("formula", BY_LEVEL + NEARLY_ALIASED + ORDINARY[6:] + AWKWARD[4:12:2])
def test_a_large_factor_gives_the_fit_of_a_dense_qr(data, formula, weights):
    fit = lm(formula, data, weights=weights)
    assert isinstance(fit.solved, LevelSquares) or formula not in BY_LEVEL or weights == "uneven"
    assert_fit_of_dense_qr(fit, fit.rows)


@pytest.mark.usefixtures("sites_are_many")
@pytest.mark.parametrize("formula", BY_LEVEL[2:5])
def test_a_large_factor_in_partitions_that_lack_levels(data, formula):
    parts = pytest.importorskip("dask.dataframe").from_pandas(
        data.sort_values("site", ignore_index=True), npartitions=3
    )
    fit = pickle.loads(pickle.dumps(lm(formula, parts, weights="some_zero")))
    assert_fit_of_dense_qr(fit, lm(formula, data, weights="some_zero").rows)


def test_thousands_of_levels_need_no_square_of_them():
    random, levels = np.random.default_rng(0), np.arange(20_000) % 4_000
    frame = pd.DataFrame({"id": pd.Categorical(levels), "arm": levels % 2, "x": random.normal(size=len(levels))})
    frame["y"] = frame["x"] + random.normal(size=len(levels))
    tracemalloc.start()
    fit = lm("y ~ arm + id + x", frame)
    table, slope, _ = anova(fit), tidy(fit).iloc[-1], summary(fit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    within = frame[["x", "y"]] - frame.groupby(levels)[["x", "y"]].transform("mean")
    assert slope["estimate"] == pytest.approx(within["x"] @ within["y"] / (within["x"] @ within["x"]), rel=1e-12)
    assert table["Df"].tolist() == [1, 3_998, 1, 15_999]
    assert peak < 4_000**2 * 8 / 4
