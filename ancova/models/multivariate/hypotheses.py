"""The test of one hypothesis about several responses: by four multivariate statistics, or under sphericity.

Sums of squares and products are held as roots, A with A'A the matrix, so that no condition number is squared.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ancova.core.errors import AncovaError, quietly
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute, without_response
from ancova.numerics.triangles import triangle_of

STATISTICS = ("Pillai", "Wilks", "Hotelling-Lawley", "Roy")
DEPENDENT = 1e-7  # a response with no more than this share of its residuals to itself follows from the others


class Approximation(NamedTuple):
    """A multivariate statistic, and the F ratio that stands for it."""

    statistic: float
    f: float
    df: float
    denominator_df: float


UNTESTED = Approximation(math.nan, math.nan, math.nan, math.nan)


@dataclass(frozen=True, eq=False)
class Variation:
    """The root of some sums of squares and products, and their degrees of freedom."""

    root: Array
    df: int

    @cached_property
    def products(self) -> Array:
        return self.root.T @ self.root

    @property
    def sums_of_squares(self) -> Array:
        return np.square(self.root).sum(axis=0)


@dataclass(frozen=True, eq=False)
class ErrorTerm(Variation):
    """That of the residuals. `floors` are the lengths of their mere rounding errors."""

    floors: Array

    def transformed(self, contrasts: Array) -> ErrorTerm:
        """That of the responses times `contrasts`."""
        return ErrorTerm(triangle_of(self.root @ contrasts), self.df, self.floors @ np.abs(contrasts))

    @property
    def size(self) -> int:
        return self.root.shape[1]

    @cached_property
    def rank(self) -> int:
        is_real = np.sqrt(self.sums_of_squares) > self.floors
        return min(self.df, without_response(self.root * is_real, DEPENDENT).rank)

    def require_full_rank(self) -> None:
        if self.rank == self.size:
            return
        if self.df < self.size:
            cause = f"there are only {self.df} residual degrees of freedom. Use fewer responses or terms"
        else:
            cause = "a response follows exactly from the terms and the other responses. Leave it out"
        raise AncovaError(f"residuals have rank {self.rank} < {self.size}: {cause}.")

    @property
    @quietly
    def generalized_variance(self) -> float:
        """The geometric mean of the covariance's eigenvalues."""
        return float(np.exp(np.log(np.square(self.root.diagonal()) / self.df).mean()))

    @property
    def greenhouse_geisser(self) -> float:
        """This and what follows are for orthonormal contrasts."""
        shares = self.products / self.sums_of_squares.sum()
        return float(1 / (self.size * np.square(shares).sum()))

    @property
    def huynh_feldt(self) -> float:
        """With Lecoutre's correction for several groups. It can pass 1."""
        effective = self.size * self.greenhouse_geisser
        if self.df == 1:  # the ratio is zero over zero, and nothing speaks against the lower bound
            return 1 / self.size
        return ((self.df + 1) * effective - 2) / (self.size * (self.df - effective))

    def mauchly(self, response_count: int) -> tuple[float, float]:
        """W and its p-value, by Box's expansion. R has the count of responses in one place of its second term."""
        p, n = self.size, self.df
        if p == 1:
            return 1.0, 1.0
        log_w = p * math.log(self.generalized_variance * n * p / self.sums_of_squares.sum())
        rho = 1 - (2 * p**2 + p + 2) / (6 * p * n)
        cubic = 2 * p**3 + 6 * p**2 + 3 * response_count + 2
        omega = (p + 2) * (p - 1) * (p - 2) * cubic / (288 * (n * p * rho) ** 2)
        first, second = chisq_tail(max(0, -n * rho * log_w), p * (p + 1) / 2 - 1 + np.array([0, 4]))
        return math.exp(log_w), min(1, float(first + omega * (second - first)))


@dataclass(frozen=True, eq=False)
class Hypothesis(Variation):
    """What a hypothesis leaves unexplained, and the `error` against which that is tested."""

    name: str
    error: ErrorTerm

    def transformed(self, contrasts: Array) -> Hypothesis:
        return Hypothesis(self.root @ contrasts, self.df, self.name, self.error.transformed(contrasts))

    def approximation(self, statistic: str) -> Approximation:
        """Rao's F for Wilks, Pillai and Samson's for the two traces, and an upper bound for Roy."""
        p, q, residual_df = self.error.size, self.df, self.error.df
        if not q or self.error.rank < p:
            return UNTESTED
        s, r = min(p, q), max(p, q)
        whitened = back_substitute(self.error.root, self.root.T, transposed=True)
        roots = np.square(np.linalg.svd(whitened, compute_uv=False)[:s])
        if statistic == "Pillai":
            value, df2 = (roots / (1 + roots)).sum(), s * (residual_df - p + s)
            return Approximation(value, value / (1 / (1 + roots)).sum() * df2 / (p * q), p * q, df2)
        if statistic == "Wilks":
            power = math.sqrt(((p * q) ** 2 - 4) / (p**2 + q**2 - 5)) if p**2 + q**2 > 5 else 1
            minus_log, rao_df = np.log1p(roots).sum(), (residual_df - (p - q + 1) / 2) * power - (p * q - 2) / 2
            return Approximation(math.exp(-minus_log), np.expm1(minus_log / power) * rao_df / (p * q), p * q, rao_df)
        if statistic == "Hotelling-Lawley":
            df2 = s * (residual_df - p - 1) + 2
            return Approximation(roots.sum(), roots.sum() / s * df2 / (p * q) if df2 > 0 else math.nan, p * q, df2)
        return Approximation(roots[0], roots[0] * (residual_df - r + q) / r, r, residual_df - r + q)

    def spherical(self) -> Approximation:
        """The sum of squares and F ratio of orthonormal contrasts that are taken to be independent and alike."""
        total, df, df2 = self.sums_of_squares.sum(), self.df * self.error.size, self.error.df * self.error.size
        return Approximation(total, total / df / (self.error.sums_of_squares.sum() / df2), df, df2) if df else UNTESTED


def approximation_columns(tests: Sequence[Approximation], statistic_name: str) -> dict[str, Array]:
    values, f, df, df2 = np.array(tests, dtype=float).reshape(-1, 4).T
    return {statistic_name: values, "approx F": f, "num Df": df, "den Df": df2, "Pr(>F)": f_tail(f, df, df2)}


def corrected_p(f: Array, df: Array, denominator_df: Array, epsilon: Array | float) -> Array:
    share = np.minimum(epsilon, 1)
    return f_tail(f, share * df, share * denominator_df)
