"""A model that ancova knows nothing of. It implements `Fit` and no more: least squares by the textbook formulas."""

from dataclasses import dataclass

import numpy as np

from ancova.design.building import build_rows
from ancova.design.rows import Rows
from ancova.design.spec import model_spec
from ancova.fit.protocol import Fit
from ancova.numerics.least_squares import NullSpace


@dataclass(frozen=True, eq=False, repr=False)
class Toy(Fit):
    rows: Rows
    estimated: np.ndarray
    root: np.ndarray

    @property
    def beta(self):
        return self.estimated

    @property
    def kept(self):
        return np.arange(len(self.beta))

    @property
    def covariance_root(self):
        return self.root

    @property
    def null_space(self):
        return NullSpace(np.empty((len(self.beta), 0)), np.ones(len(self.beta)))

    @property
    def nobs(self):
        return self.rows.n

    @property
    def df_residual(self):
        return self.nobs - self.rank

    @property
    def df_test(self):
        return self.df_residual

    def lines(self):
        return [self.call]


def toy(formula, data):
    frame = build_rows(model_spec("toy", ("formula", "data"), formula, data)).in_memory("toy")
    x, y = frame.matrix.dense(), frame.response
    beta, (rss,), *_ = np.linalg.lstsq(x, y, rcond=None)
    return Toy(frame, beta, np.linalg.cholesky(np.linalg.inv(x.T @ x) * rss / (len(y) - len(beta))))
