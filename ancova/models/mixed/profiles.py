"""Confidence intervals for a linear mixed model, from the profiles of its likelihood.

The covariance of the response is a quadratic function of one *root*: a matrix that holds a square root of the random
effects' covariance, and in its last corner sigma. Fixing a standard deviation or a correlation keeps that root in a
flat subspace, along which Newton's method finds the profile.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ancova.core.arguments import check_level, match_choice, public
from ancova.core.errors import quietly
from ancova.fit.coefficients import Parm, interval_frame
from ancova.models.mixed.fit import LinearMixedFit
from ancova.models.mixed.intervals import Parameter, chosen_parameters, crossing, variance_parameters, wald_bounds
from ancova.models.mixed.solver.likelihood import Likelihood
from ancova.models.mixed.solver.newton import Slope, minimum
from ancova.models.mixed.solver.search import chart_at, profiled_slope
from ancova.models.mixed.solver.spreads import Spreads
from ancova.numerics.distributions import t_critical
from ancova.numerics.factored import Array
from ancova.numerics.triangles import triangle_of

FIRST_STRIDE = 0.2  # of a correlation, or of the standard error of one level's effect
LEAST_START = 1e-3  # of that standard error, so that a search never starts where a correlation has no meaning


@public
def confint(
    fit: LinearMixedFit, parm: Parm = None, level: float = 0.95, method: str = "profile", *, signames: bool = True
) -> pd.DataFrame:
    """Confidence intervals for the standard deviations, the correlations, sigma and the fixed effects.

    Parameters
    ----------
    parm : str, int or list, optional
        The parameters, by name or by number from 1; "theta_" means those of the variances, and "beta_" the fixed
        effects. By default all.
    level : float
        The confidence level.
    method : {"profile", "Wald"}
        Profiles are of the likelihood itself, also for a REML fit. Wald intervals are normal, and for the fixed
        effects alone.
    signames : bool
        Name the variance parameters .sig01, .sig02 and so on. False spells them out, as in "sd_Days|Subject".

    Returns
    -------
    DataFrame
    """
    critical = float(t_critical((1 - check_level("level", level)) / 2, np.inf))
    names, chosen = chosen_parameters(fit, parm, signames)
    if match_choice("method", method, ("profile", "Wald")) == "Wald":
        return interval_frame(names, wald_bounds(fit, critical)[chosen], level)
    profiles = _Profiles(fit.by_maximum_likelihood(), critical)
    return interval_frame(names, np.array([profiles.bounds(k) for k in chosen]).reshape(-1, 2), level)


class _Profiles:
    def __init__(self, fit: LinearMixedFit, critical: float) -> None:
        self.fit, self.critical, self.parameters = fit, critical, variance_parameters(fit)
        self.found: dict[int, list[float]] = {}

    @quietly
    def bounds(self, k: int) -> list[float]:
        """Of the parameter at this position among the variance parameters and then the coefficients."""
        if k not in self.found:
            count = len(self.parameters)
            self.found[k] = self._of_variance(self.parameters[k]) if k < count else self._of_coefficient(k - count)
        return self.found[k]

    def _crossings(
        self,
        profile: Callable[[], Callable[[float], float]],
        estimate: float,
        stride: float,
        limits: tuple[float, float],
    ) -> list[float]:
        lowest = self.fit.point.criterion
        return [crossing(profile(), lowest, self.critical, estimate, stride, limit) for limit in limits]

    def _of_coefficient(self, position: int) -> list[float]:
        fit, column = self.fit, self.fit.kept[position]
        profile = functools.partial(_CoefficientProfile, fit, position)
        return self._crossings(
            profile, fit.beta[column], self.critical * fit.standard_errors[column], (-np.inf, np.inf)
        )

    def _of_variance(self, parameter: Parameter) -> list[float]:
        profile = functools.partial(_VarianceProfile, self.fit, parameter)
        if not parameter.is_correlation:
            return self._crossings(profile, parameter.estimate, FIRST_STRIDE * profile().unit, (0, np.inf))
        own = [k for k, other in enumerate(self.parameters) if other.row == other.column and other.row in parameter[:2]]
        if any(self.bounds(k)[0] == 0 for k in own):  # beside a variance of zero, all correlations fit alike
            return [-1.0, 1.0]
        return self._crossings(profile, parameter.estimate, FIRST_STRIDE, (-1, 1))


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
        # From changes of sigma squared and of the covariance's entries to the linear parameters.
        linear = np.eye(layout.count + 1) / self.variance
        linear[1:, 0] = -point.spreads.matrix[layout.rows, layout.columns] / self.variance
        gradient = (point.expected_hessian[0] - self.ratio * point.average_hessian[0]) @ linear
        hessian = linear.T @ (2 * self.ratio * point.average_hessian - point.expected_hessian) @ linear
        halves = directions @ self.root.T
        jacobian = (halves + halves.swapaxes(1, 2))[entries]
        slopes = block_diag(layout.slope_matrix(gradient[1:]), gradient[0])
        bending = 2 * np.einsum("kij,lij->kl", slopes @ directions, directions)
        return jacobian @ gradient, jacobian @ hessian @ jacobian.T + bending


class _VarianceProfile:
    """The least criterion with a standard deviation or a correlation at a given value.

    `triangle` is a lower triangular root on the user's columns, reordered so that the parameter's own come first.
    """

    def __init__(self, fit: LinearMixedFit, parameter: Parameter) -> None:
        self.likelihood, self.parameter = fit.point.likelihood, parameter
        layout, chart = fit.random.layout, chart_at(fit.point)
        order = list(dict.fromkeys([parameter.row, parameter.column, *range(layout.size + 1)]))
        self.to_solver = np.linalg.inv(block_diag(fit.random.scaling, 1))[:, order]
        self.back = np.argsort(order)
        self.errors = block_diag(fit.spreads.axes * chart.errors, 1) * fit.sigma
        self.unit = float(np.linalg.norm(np.linalg.solve(self.to_solver, self.errors)[0]))
        start = self.errors * np.append(np.maximum(fit.spreads.deviations / chart.errors, LEAST_START), 1)
        upper = triangle_of(np.linalg.solve(self.to_solver, start).T)
        self.triangle = upper.T * np.sign(upper.diagonal())
        self.is_free = np.tril(block_diag(layout.units.any(axis=0), True)[np.ix_(order, order)]).astype(bool)

    def __call__(self, value: float) -> float:
        triangle, is_free, turned = self.triangle * self.is_free, self.is_free.copy(), []
        if self.parameter.is_correlation:
            turned = [np.zeros(is_free.shape)]
            turned[0][1, :2] = value, math.sqrt(1 - value**2)
            triangle[1], is_free[1] = turned[0][1] * np.linalg.norm(triangle[1]), False
        else:
            triangle[0, 0], is_free[0, 0] = value, False
        units = np.eye(is_free.size)[is_free.ravel()].reshape(-1, *is_free.shape)
        directions = self._orthonormal(self._root(np.array([*units, *turned])))

        def slope_at(position: _Unprofiled) -> Slope[_Unprofiled]:
            def moved(step: Array) -> _Unprofiled:
                return _Unprofiled(
                    self.likelihood, self._same_signs(position.root + np.tensordot(step, directions, 1), value)
                )

            return Slope(*position.derivatives(directions), moved)

        best = minimum(_Unprofiled(self.likelihood, self._root(triangle)), slope_at)
        self.triangle = self._triangle(best.root)
        return best.criterion

    def _root(self, triangles: Array) -> Array:
        return self.to_solver @ triangles[..., self.back]

    def _triangle(self, root: Array) -> Array:
        return np.linalg.solve(self.to_solver, root)[:, np.argsort(self.back)]

    def _orthonormal(self, directions: Array) -> Array:
        """The same span, in units of the standard errors."""
        scaled = np.linalg.solve(self.errors, directions).reshape(len(directions), -1)
        return self.errors @ np.linalg.qr(scaled.T)[0].T.reshape(directions.shape)

    def _same_signs(self, root: Array, value: float) -> Array:
        """A step through a standard deviation of zero would change the correlation's sign, and so is reflected."""
        if not self.parameter.is_correlation:
            return root
        triangle = self._triangle(root)
        triangle[:, 0] *= np.copysign(1, triangle[0, 0])
        triangle[1, :2] = np.linalg.norm(triangle[1]) * np.array([value, math.sqrt(1 - value**2)])
        return self._root(triangle)
