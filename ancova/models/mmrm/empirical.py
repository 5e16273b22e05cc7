"""The empirical (sandwich) covariance by subject, and Bell and McCaffrey's degrees of freedom for it.

Q_i are subject i's rows of the whitened design, whose columns are orthonormal. The subject's residuals are inflated by
A_i, a power of I - Q_i Q_i'. See Pustejovsky and Tipton (Journal of Business & Economic Statistics, 2018).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ancova.fit.small_sample import Inference, pooled_df
from ancova.models.mmrm.estimation import Estimates
from ancova.numerics.factored import Array
from ancova.numerics.triangles import triangle_of_all

POWERS = {"Empirical": 0.0, "Empirical-Bias-Reduced": -0.5, "Empirical-Jackknife": -1.0}
FULL_LEVERAGE = 1e-8


@dataclass(frozen=True, eq=False)
class Empirical(Inference):
    """`root` is that of the model's own covariance. `columns` has each block's Q_i, and `inflated` its A_i Q_i."""

    root: Array
    covariance_root: Array
    columns: list[Array]
    inflated: list[Array]

    @classmethod
    def of(cls, estimates: Estimates, vcov: str) -> Empirical:
        whitened = estimates.whitened()
        columns = [values[:, :, :-1] for values in whitened]
        inflated = [_inflated(each, POWERS[vcov]) for each in columns]
        scores = (np.einsum("nsj,ns->nj", each, values[:, :, -1]) for each, values in zip(inflated, whitened))
        return cls(estimates.root, estimates.root @ triangle_of_all(scores).T, columns, inflated)

    def df_of(self, functions: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.array([self._df_along(row / np.linalg.norm(row)) for row in functions @ self.root])

    def scale_and_df(self, functions: Array, count: int) -> tuple[float, float]:
        axes = np.linalg.svd(functions @ self.covariance_root, full_matrices=False)[0][:, :count]
        return 1.0, pooled_df(self.df_of(axes.T @ functions))

    def _df_along(self, direction: Array) -> float:
        """trace(G)^2 / trace(G^2). G, subjects by subjects, is diag(lengths) - shares shares', and is never built."""
        loadings = [each @ direction for each in self.inflated]
        lengths = np.concatenate([np.square(each).sum(axis=1) for each in loadings])
        shares = np.vstack([np.einsum("nsj,ns->nj", own, each) for own, each in zip(self.columns, loadings)])
        shared = np.square(shares).sum(axis=1)
        return (lengths - shared).sum() ** 2 / (lengths @ (lengths - 2 * shared) + np.square(shares.T @ shares).sum())


def _inflated(columns: Array, power: float) -> Array:
    if not power:
        return columns
    leverages, axes = np.linalg.eigh(columns @ columns.transpose(0, 2, 1))
    factors = np.where(1 - leverages > FULL_LEVERAGE, np.maximum(1 - leverages, FULL_LEVERAGE) ** power, 0)
    return (axes * factors[:, None]) @ (axes.transpose(0, 2, 1) @ columns)
