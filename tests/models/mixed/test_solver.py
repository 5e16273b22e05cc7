"""The solvers and the likelihood's derivatives, beside their definitions in dense matrices."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from ancova.models.mixed.solver import crossed
from ancova.models.mixed.solver.cells import Cells, sums_by
from ancova.models.mixed.solver.likelihood import Likelihood
from ancova.models.mixed.solver.products import products_of
from ancova.models.mixed.solver.spreads import Spreads, layout_of

N = 150
DESIGNS = {
    "one factor": (((3, 1),), [12], "nested"),
    "nested": (((2,), (1, 1), (2,), (1,)), [24, 12, 4, 2], "nested"),
    "enclosed": (((2,), (2, 1), (1,), (2,)), [14, 11, 8, 4], "enclosed"),
    "crossed": (((2, 1), (2,), (1,)), [10, 6, 3], "crossed"),
    "crossed intercepts": (((1,), (1,), (1,)), [10, 6, 3], "crossed"),
}


class Case:
    def __init__(self, widths, counts, kind, is_singular):
        rng = np.random.default_rng(5)
        self.layout = layout = layout_of(widths)
        self.codes = [rng.permutation(np.append(range(count), rng.integers(count, size=N - count))) for count in counts]
        if kind == "nested":
            self.codes = [self.codes[0] % count for count in counts]
        if kind == "enclosed":
            outer = self.codes[-1]
            self.codes = [outer + 4 * rng.integers((count - outer + 3) // 4) for count in counts]
        self.columns = rng.normal(size=(layout.size, N))
        root = block_diag(*(rng.normal(size=(term.stop - term.start,) * 2) for term in layout.terms))
        spreads = Spreads.of_root(layout, root)
        is_last = np.isin(range(layout.size), [term.stop - 1 for term in layout.terms])
        self.spreads = Spreads(layout, spreads.axes, np.where(is_last & is_singular, 0, spreads.deviations))
        self.w = np.linalg.qr(rng.normal(size=(N, 4)))[0]
        parts = list(zip(layout.factors, self.codes, counts))
        self.z = np.hstack([self.columns[j, :, None] * np.eye(n)[codes] for own, codes, n in parts for j in np.r_[own]])
        self.repeated = lambda matrix: block_diag(*(np.kron(matrix[own, own], np.eye(n)) for own, _, n in parts))
        self.sums = [sums_by(codes, self.w.T[:, None] * self.columns[own], n) for own, codes, n in parts]
        self.products = products_of(layout, Cells.of(self.codes, counts, list(self.columns), None), counts)
        assert kind in type(self.products).__name__.lower()
        self.h = np.eye(N) + self.z @ self.repeated(self.spreads.matrix) @ self.z.T

    def point(self, is_restricted):
        return Likelihood(self.products, self.sums, N, is_restricted).at(self.spreads)


@pytest.fixture(params=[(name, singular, False) for name in DESIGNS for singular in (0, 1)] + [("crossed", 1, True)])
def case(request, monkeypatch):
    name, is_singular, is_sparse = request.param
    if is_sparse:
        for constant in ("SPARSE_COST", "SMALL_PRODUCT", "RUN_COLUMNS"):
            monkeypatch.setattr(crossed, constant, 2)
    return Case(*DESIGNS[name], bool(is_singular))


@pytest.mark.parametrize("is_restricted", [True, False])
def test_the_criterion_and_its_derivatives(case, is_restricted):
    point, x, y = case.point(is_restricted), case.w[:, :-1], case.w[:, -1]
    inverse = np.linalg.inv(case.h)
    information = x.T @ inverse @ x
    p = inverse - inverse @ x @ np.linalg.solve(information, x.T @ inverse)
    df = N - 3 * is_restricted
    variance = y @ p @ y / df
    logs = np.linalg.slogdet(case.h)[1] + is_restricted * np.linalg.slogdet(information)[1]
    assert point.criterion == pytest.approx(logs + df * (1 + np.log(2 * np.pi * variance)))

    derivatives = np.array([case.h, *(case.z @ case.repeated(unit) @ case.z.T for unit in case.layout.units)])
    traced, moved = (p if is_restricted else inverse) @ derivatives, derivatives @ p @ y
    expected = np.einsum("iab,jba->ij", traced, traced)
    assert point.gradient == pytest.approx((np.einsum("iaa->i", traced) - moved @ p @ y / variance)[1:])
    assert point.expected_hessian == pytest.approx(expected)
    assert point.hessian == pytest.approx(2 * moved @ p @ moved.T / variance - expected)

    weights = np.linalg.inv(expected)
    fixed = derivatives @ inverse @ x @ point.whitening[:-1, :-1]
    assert point.second_order(weights) == pytest.approx(np.einsum("ij,ina,jnb->ab", weights, fixed, inverse @ fixed))


def test_the_effects_covariance_given_the_data(case):
    solver, g = case.point(True).solver, case.repeated(case.spreads.matrix)
    variance = g - g @ case.z.T @ np.linalg.solve(case.h, case.z @ g)
    assert solver.row_variances(case.codes, case.columns) == pytest.approx((case.z @ variance @ case.z.T).diagonal())
    diagonals = [np.einsum("aag->ag", blocks).ravel() for blocks in solver.level_variances()]
    assert np.concatenate(diagonals) == pytest.approx(variance.diagonal())


def test_rows_may_mix_levels_that_never_met(case):
    solver, g = case.point(True).solver, case.repeated(case.spreads.matrix)
    variance = g - g @ case.z.T @ np.linalg.solve(case.h, case.z @ g)
    codes = [np.roll(own, k) for k, own in enumerate(case.codes)]
    parts = zip(case.layout.factors, codes)
    z = np.hstack([case.columns[j, :, None] * np.eye(own.max() + 1)[own] for span, own in parts for j in np.r_[span]])
    assert solver.row_variances(codes, case.columns) == pytest.approx((z @ variance @ z.T).diagonal())
