"""Tests of coefficients whose covariance rests on estimated variance parameters.

The response has covariance V, whose derivative by parameter i is V_i. The coefficients have covariance F F', the
inverse of X' V^-1 X. Everything here is in the coordinates of F, in which that covariance is the identity, so that
nothing is inverted and aliased coefficients need no care.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from ancova.core.errors import AncovaError
from ancova.fit.protocol import JointTest
from ancova.numerics.factored import Array
from ancova.numerics.wald import wald_chi_square

SAME = 1e-8  # the relative gap under which a test counts as exact, as it is in a balanced design


class Inference(ABC):
    """A way to test the coefficients. Standard errors come from `covariance_root`."""

    covariance_root: Array

    @abstractmethod
    def df_of(self, functions: Array) -> Array:
        """The degrees of freedom of each row's estimate. A row of zeros has NaN."""

    @abstractmethod
    def scale_and_df(self, functions: Array, count: int) -> tuple[float, float]:
        """What Wald's F ratio for functions of this rank is multiplied by, and its denominator's degrees of freedom."""

    def joint_test(self, functions: Array, values: Array) -> JointTest:
        """Test that `values`, the estimates of `functions`, are zero."""
        chi_square, count = wald_chi_square(values, functions @ self.covariance_root)
        if not count:
            return JointTest(np.nan, 0, np.nan)
        scale, df = self.scale_and_df(functions, count)
        return JointTest(scale * chi_square / count, count, df)


class Satterthwaite(Inference):
    """`root` is F. `slopes[i]` is F' X' V^-1 V_i V^-1 X F, so that F slopes[i] F' is the covariance's derivative.

    `parameter_covariance` is the inverse of the information about the variance parameters.
    """

    def __init__(self, root: Array, slopes: Array, parameter_covariance: Array) -> None:
        self.root, self.slopes, self.parameter_covariance = root, slopes, parameter_covariance
        self.covariance_root = root

    def df_of(self, functions: Array) -> Array:
        return self._df_along(functions @ self.root)

    def scale_and_df(self, functions: Array, count: int) -> tuple[float, float]:
        """Fai and Cornelius's pooling of t tests."""
        return 1.0, pooled_df(self._df_along(self._principal_axes(functions, count)))

    def _principal_axes(self, functions: Array, count: int) -> Array:
        return np.linalg.svd(functions @ self.root, full_matrices=False)[2][:count]

    def _df_along(self, directions: Array) -> Array:
        with np.errstate(all="ignore"):
            units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
            gradients = np.array([np.einsum("ij,ij->i", units @ slope, units) for slope in self.slopes])
            return 2 / np.einsum("ij,ij->j", self.parameter_covariance @ gradients, gradients)


class KenwardRoger(Satterthwaite):
    """Kenward and Roger's method (Biometrics, 1997), for a V that is linear in its parameters.

    `second_order` is the sum over i and j of parameter_covariance[i, j] F' X' V^-1 V_i V^-1 V_j V^-1 X F.
    For one function, their degrees of freedom have Satterthwaite's form.
    """

    def __init__(self, root: Array, slopes: Array, parameter_covariance: Array, second_order: Array) -> None:
        super().__init__(root, slopes, parameter_covariance)
        inflation = second_order - (slopes @ np.tensordot(parameter_covariance, slopes, 1)).sum(axis=0)
        self.covariance_root = root @ np.linalg.cholesky(np.eye(len(inflation)) + inflation + inflation.T)

    def scale_and_df(self, functions: Array, count: int) -> tuple[float, float]:
        axes = self._principal_axes(functions, count)
        slopes = (axes @ self.slopes @ axes.T).reshape(len(self.slopes), -1)
        traces = slopes[:, :: count + 1].sum(axis=1)
        a1 = float(traces @ self.parameter_covariance @ traces)
        a2 = float(np.vdot(slopes, self.parameter_covariance @ slopes))
        return _matched_moments(a1, a2, count)


def pooled_df(dfs: Array) -> float:
    """The denominator's degrees of freedom for an F test, from those of its independent t tests."""
    if dfs.min() >= (1 - SAME) * dfs.max():
        return float(dfs.mean())
    if dfs.min() <= 2:  # the F ratio has no mean to match
        return 2.0
    return float(2 + len(dfs) / np.sum(1 / (dfs - 2)))


def _matched_moments(a1: float, a2: float, count: int) -> tuple[float, float]:
    """The scale of F and its denominator's degrees of freedom. The letters are the paper's."""
    if a1 >= (1 - SAME) * count * a2:  # F is exact, and at 2 or 4 degrees of freedom the general form is 0 / 0
        return 1.0, 2 * count / a2
    b = (a1 + 6 * a2) / (2 * count)
    g = ((count + 1) * a1 - (count + 4) * a2) / ((count + 2) * a2)
    c1, c2, c3 = np.array([g, count - g, count + 2 - g]) / (3 * count + 2 * (1 - g))
    inverse_mean = 1 - a2 / count
    with np.errstate(all="ignore"):
        rho = (inverse_mean / (1 - c2 * b)) ** 2 * (1 + c1 * b) / (1 - c3 * b) / count
        df = 4 + (count + 2) / (count * rho - 1)
        scale = inverse_mean * df / (df - 2)
    if not (df > 0 and 0 < scale < np.inf):
        raise AncovaError(
            "Kenward and Roger's F test breaks down here: the data say too little about the variances. "
            "Use Satterthwaite's method."
        )
    return float(scale), float(df)
