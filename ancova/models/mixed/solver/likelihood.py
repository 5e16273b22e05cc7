"""The likelihood of a linear mixed model, with the coefficients and sigma profiled out, and its exact derivatives.

Derivatives are by the *linear* parameters: first a relative change of the whole covariance, V (1 + t), and then
the entries of the spreads, each of which adds sigma^2 H_i to V. P is H^-1 with the fixed effects projected out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ancova.models.mixed.solver.elimination import inner_products, moments
from ancova.models.mixed.solver.products import Products
from ancova.models.mixed.solver.spreads import Layout, Spreads
from ancova.numerics.factored import Array, runs_of
from ancova.numerics.links import EPSILON

RUN_NUMBERS = 2**18


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The columns of W = [X, y] have been made orthonormal, and `sums` holds Z'W for each factor.

    The criterion needs what that took away: `rss` of y on X, and the log determinant of X'X.
    """

    products: Products
    sums: list[Array]
    n: int
    is_restricted: bool
    rss: float = 1.0
    fixed_log_determinant: float = 0.0
    sum_of_log_weights: float = 0.0

    @property
    def mean_weight(self) -> float:
        return math.exp(self.sum_of_log_weights / self.n)

    @property
    def layout(self) -> Layout:
        return self.products.layout

    @property
    def rank(self) -> int:
        return len(self.sums[0]) - 1

    @property
    def df(self) -> int:
        """What the residual sum of squares is divided by."""
        return self.n - self.rank * self.is_restricted

    def criterion(self, log_determinant: float, pivots: Array) -> float:
        """-2 log likelihood, from the log determinant of H and the pivots of W' H^-1 W."""
        value = log_determinant - self.sum_of_log_weights
        value += self.df * (1 + math.log(2 * math.pi * pivots[-1] * self.rss / self.df))
        return value + self.fixed_log_determinant + float(np.log(pivots[:-1]).sum()) if self.is_restricted else value

    def at(self, spreads: Spreads) -> Point:
        return Point(self, spreads)


class Point:
    """`criterion` is -2 log likelihood: NaN where rounding leaves nothing of it. `triangle` is a root of W' H^-1 W."""

    def __init__(self, likelihood: Likelihood, spreads: Spreads) -> None:
        self.likelihood, self.spreads, self.layout = likelihood, spreads, spreads.layout
        self.solver = likelihood.products.factored(spreads)
        self.solution = self.solver.solve(likelihood.sums)
        self.counts = [sums.shape[-1] for sums in likelihood.sums]
        left = np.eye(likelihood.rank + 1)
        for effects, sums in zip(self.solution.effects, likelihood.sums):
            left -= inner_products(effects, sums)
        self.triangle, failed = lapack.dpotrf(left)
        pivots, df = np.square(self.triangle.diagonal()), likelihood.df
        self.squares = float(pivots[-1])
        self.criterion = self.rounding = math.nan
        if not failed:
            self.criterion = likelihood.criterion(self.solver.log_determinant, pivots)
            largest = spreads.deviations.max() ** 2 * likelihood.mean_weight
            self.rounding = 16 * EPSILON * (abs(self.criterion) + df / self.squares + df * largest + 1 / pivots.min())

    @cached_property
    def whitening(self) -> Array:
        """W times this is [X F, e], with F F' the inverse of X' H^-1 X, and e the residuals scaled to e' H^-1 e = 1."""
        return lapack.dtrtri(self.triangle)[0]

    @cached_property
    def whitened_scores(self) -> list[Array]:
        """Z' H^-1 [X F, e]."""
        return self._whitened(self.solution.scores)

    @cached_property
    def slopes(self) -> Array:
        """For each entry of the spreads, [X F, e]' H^-1 H_i H^-1 [X F, e]."""
        parts = zip(self.layout.derivatives, self.whitened_scores)
        return np.concatenate([np.einsum("kab,iajb->kij", own, moments(scores, scores)) for own, scores in parts])

    @cached_property
    def precisions(self) -> list[Array]:
        return self.solver.precisions()

    @cached_property
    def _traces(self) -> Array:
        """tr(P H_i), or tr(H^-1 H_i) for maximum likelihood."""
        parts = zip(self.layout.derivatives, self.precisions)
        traces = np.concatenate([own.reshape(len(own), -1) @ precision.ravel() for own, precision in parts])
        return traces - self.slopes[:, :-1, :-1].trace(axis1=1, axis2=2) if self.likelihood.is_restricted else traces

    @cached_property
    def gradient(self) -> Array:
        """By the entries of the spreads."""
        return self._traces - self.likelihood.df * self.slopes[:, -1, -1]

    @cached_property
    def _chains(self) -> Array:
        """For each column w of [X F, e], the matrix of w' H^-1 H_i H^-1 H_j H^-1 w."""
        layout, whitened = self.layout, self.whitened_scores
        chains = np.zeros((len(whitened[0]), layout.count, layout.count))
        size = max(1, RUN_NUMBERS // (layout.count * sum(scores[0].size for scores in whitened)))
        for run in runs_of(len(chains), size):
            parts = zip(layout.derivatives, whitened)
            moved = [np.einsum("kab,cbg->ckag", own, scores[run]) for own, scores in parts]
            for factor, (columns, effects) in enumerate(zip(layout.parameters, moved)):
                results = self.solver.scores_of_effects(factor, effects.reshape(-1, *effects.shape[2:]))
                for rows, left, right in zip(layout.parameters, moved, results):
                    right = right.reshape(*effects.shape[:2], -1)
                    chains[run, rows, columns] = left.reshape(*left.shape[:2], -1) @ right.swapaxes(1, 2)
        return chains

    @cached_property
    def second_traces(self) -> Array:
        return self.solver.second_traces()

    @cached_property
    def expected_hessian(self) -> Array:
        """Twice Fisher's information about the linear parameters."""
        traces = self.second_traces
        if self.likelihood.is_restricted:
            fixed = self.slopes[:, :-1, :-1]
            traces = traces - 2 * self._chains[:-1].sum(axis=0) + inner_products(fixed, fixed)
        return _bordered(self.likelihood.df, self._traces, traces)

    @cached_property
    def average_hessian(self) -> Array:
        """Midway between the expected and the observed. Its first row is the residuals' part of the gradient."""
        across = self.slopes[:, :-1, -1]
        return self.likelihood.df * _bordered(1, self.slopes[:, -1, -1], self._chains[-1] - across @ across.T)

    @cached_property
    def hessian(self) -> Array:
        """By the linear parameters."""
        return 2 * self.average_hessian - self.expected_hessian

    @cached_property
    def fixed_slopes(self) -> Array:
        """For each linear parameter, F' X' V^-1 V_i V^-1 X F, as the small-sample tests take it."""
        return np.concatenate([np.eye(self.likelihood.rank)[None], self.slopes[:, :-1, :-1]])

    def second_order(self, weights: Array) -> Array:
        """The sum over linear parameters of weights[i, j] F' X' V^-1 V_i V^-1 V_j V^-1 X F."""
        layout, fixed = self.layout, [scores[:-1] for scores in self.whitened_scores]
        total = np.tensordot(np.append(weights[0, 0], 2 * weights[0, 1:]), self.fixed_slopes, 1)
        for factor, (own, parameters) in enumerate(zip(layout.derivatives, layout.parameters)):
            for derivative, row in zip(own, weights[1:, 1:][parameters]):
                results = self.solver.scores_of_effects(factor, derivative @ fixed[factor])
                mixture = layout.matrix_of(row)
                for span, scores, result in zip(layout.factors, fixed, results):
                    total += inner_products(mixture[span, span] @ scores, result)
        return total

    @cached_property
    def whitened_effects(self) -> list[Array]:
        """The effects that [X F, e] predict. Those of e are the conditional modes, over the root of its squares."""
        return self._whitened(self.solution.effects)

    def _whitened(self, vectors: list[Array]) -> list[Array]:
        return [(self.whitening.T @ own.reshape(len(own), -1)).reshape(own.shape) for own in vectors]

    @property
    def residual_df(self) -> float:
        """How many degrees of freedom the random effects leave to the residuals."""
        return self.likelihood.df - float(self._traces @ self.spreads.entries)


def _bordered(corner: float, edge: Array, body: Array) -> Array:
    whole = np.empty((len(edge) + 1,) * 2)
    whole[0, 0], whole[0, 1:], whole[1:, 0], whole[1:, 1:] = corner, edge, edge, body
    return whole
