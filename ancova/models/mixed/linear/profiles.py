"""The profiles of a linear mixed model's likelihood."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from ancova.models.mixed.intervals import Profile, Profiles
from ancova.models.mixed.linear.fit import LinearMixedFit
from ancova.models.mixed.solver.likelihood import Likelihood
from ancova.models.mixed.solver.newton import Slope, minimum
from ancova.models.mixed.solver.search import profiled_slope
from ancova.models.mixed.solver.spreads import Spreads
from ancova.models.mixed.variance_profile import Parameter, Settle, VarianceProfile
from ancova.numerics.factored import Array


class LinearProfiles(Profiles):
    def __init__(self, fit: LinearMixedFit, critical: float) -> None:
        self.fit: LinearMixedFit = fit.by_maximum_likelihood()
        super().__init__(self.fit, critical, self.fit.point.criterion)

    def coefficient_profile(self, position: int) -> Profile:
        return _CoefficientProfile(self.fit, position)

    def variance_profile(self, parameter: Parameter) -> VarianceProfile:
        return VarianceProfile(self.fit, parameter, self._least)

    def _least(self, root: Array, directions: Array, settled: Settle) -> tuple[float, Array]:
        likelihood = self.fit.point.likelihood

        def slope_at(position: _Unprofiled) -> Slope[_Unprofiled]:
            def moved(step: Array) -> _Unprofiled:
                return _Unprofiled(likelihood, settled(position.root + np.tensordot(step, directions, 1)))

            return Slope(*position.derivatives(directions), moved)

        best = minimum(_Unprofiled(likelihood, root), slope_at)
        return best.criterion, best.root


class _CoefficientProfile:
    """The least criterion with one coefficient at a given value. Each search starts where the last one ended."""

    def __init__(self, fit: LinearMixedFit, position: int) -> None:
        self.likelihood, self.spreads, self.position = fit.point.likelihood, fit.spreads, position
        self.triangle = block_diag(fit.solved.factor, math.sqrt(fit.solved.rss))
        self.triangle[:-1, -1] = fit.solved.effects

    def __call__(self, value: float) -> float:
        columns = np.delete(self.triangle, self.position, axis=1)
        columns[:, -1] -= value * self.triangle[:, self.position]
        basis, triangle = np.linalg.qr(columns)
        sums = [np.tensordot(basis.T, own, 1) for own in self.likelihood.sums]
        likelihood = replace(self.likelihood, sums=sums, rss=triangle[-1, -1] ** 2)
        best = minimum(likelihood.at(self.spreads), profiled_slope)
        self.spreads = best.spreads
        return best.criterion


class _Unprofiled:
    """The criterion at a root. `ratio` is the sigma squared that would be best there, over the root's own."""

    def __init__(self, likelihood: Likelihood, root: Array) -> None:
        self.root, self.variance = root, root[-1, -1] ** 2
        self.point = likelihood.at(Spreads.of_root(likelihood.layout, root[:-1, :-1] / root[-1, -1]))
        self.ratio = self.point.squares * likelihood.rss / likelihood.df / self.variance
        self.criterion = self.point.criterion + likelihood.df * (self.ratio - 1 - np.log(self.ratio))
        self.rounding = self.point.rounding * max(1, self.ratio)

    def derivatives(self, directions: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian along some changes of the root."""
        point, layout = self.point, self.point.layout
        entries = (slice(None), [-1, *layout.rows], [-1, *layout.columns])
        # From changes of sigma squared and of the covariance's entries, over it, to the linear parameters.
        linear = np.eye(layout.count + 1)
        linear[1:, 0] = -point.spreads.entries
        gradient = (point.expected_hessian[0] - self.ratio * point.average_hessian[0]) @ linear
        hessian = linear.T @ (2 * self.ratio * point.average_hessian - point.expected_hessian) @ linear
        directions = directions / self.root[-1, -1]
        halves = directions @ self.root.T / self.root[-1, -1]
        jacobian = (halves + halves.swapaxes(1, 2))[entries]
        slopes = block_diag(layout.slope_matrix(gradient[1:]), gradient[0])
        bending = 2 * np.einsum("kij,lij->kl", slopes @ directions, directions)
        return jacobian @ gradient, jacobian @ hessian @ jacobian.T + bending
