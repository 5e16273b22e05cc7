"""The covariance structures. In each, an entry of the matrix is a product of powers of the parameters.

With three visits, ar1h has parameters v1, v2, v3 and rho, and entry (1, 3) is v1^0.5 v2^0 v3^0.5 rho^2. So a structure
is just a table of exponents, and one rule gives the derivatives of all of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ancova.numerics.factored import Array

NEARLY_ZERO = 1e-30  # stands in for a parameter of exactly zero, which derivatives divide by
AUTO_REGRESSIVE = "auto-regressive order one"


class Covariance(NamedTuple):
    """Stacked matrices, and their first and second derivatives by each parameter, as multiples of their entries."""

    matrices: Array
    first: Array
    second: Array

    @property
    def derivatives(self) -> Array:
        return self.first * self.matrices

    def _weighted(self, weights: Array) -> Array:
        """One matrix may stand for a whole stack of `weights`."""
        return (weights * self.matrices).reshape(-1, self.matrices.size).sum(axis=0)

    def slope(self, weights: Array) -> Array:
        """The first derivatives of the weighted sum of all entries."""
        return self.first.reshape(len(self.first), -1) @ self._weighted(weights)

    def curvature(self, weights: Array) -> Array:
        """Its second derivatives."""
        weighted = self._weighted(weights)
        first = self.first.reshape(len(self.first), -1)
        curvature = (first * weighted) @ first.T
        np.fill_diagonal(curvature, self.second.reshape(len(first), -1) @ weighted)
        return curvature


def _common(distances: Array) -> Array:
    return (distances > 0)[None]


def _by_distance(distances: Array) -> Array:
    return distances[None]


def _by_lag(distances: Array) -> Array:
    return distances == np.arange(1, distances.shape[-1])[:, None, None, None]


def _by_step(distances: Array) -> Array:
    visits = np.arange(distances.shape[-1])
    is_later = visits > visits[:-1, None]
    return is_later[:, None, :, None] != is_later[:, None, None, :]


def _by_entry(distances: Array) -> Array:
    first, second = np.triu_indices(distances.shape[-1])
    exponents = np.zeros((len(first), *distances.shape))
    each = np.arange(len(first))
    exponents[each, 0, first, second] = exponents[each, 0, second, first] = 1
    return exponents


def _one_variance(distances: Array) -> Array:
    return np.ones((1, *distances.shape))


def _each_variance(distances: Array) -> Array:
    halves = np.eye(distances.shape[-1]) / 2
    return halves[:, None, :, None] + halves[:, None, None, :]


@dataclass(frozen=True)
class Structure:
    """Each of `parts` gives the exponents of some parameters, from stacked matrices of distances between visits.

    `within` are the nearest structures of which this is a special case, and `simpler` is the one to try if it fails.
    """

    name: str
    title: str
    parts: tuple[Callable[[Array], Array], ...]
    within: tuple[str, ...] = ()
    simpler: str | None = None

    is_spatial: ClassVar[bool] = False  # whether visits are coordinates, and not the levels of a factor

    def is_special_case_of(self, other: Structure) -> bool:
        return self == other or any(STRUCTURES[name].is_special_case_of(other) for name in self.within)

    @property
    def is_by_distance(self) -> bool:
        """Whether the distance between two visits is all that matters. If not, a matrix has a row for every visit."""
        return set(self.parts) <= {_one_variance, _common, _by_distance}

    @property
    def is_ordered(self) -> bool:
        """Whether the order of the visits matters."""
        return not set(self.parts).isdisjoint((_by_distance, _by_lag, _by_step))

    def exponents(self, distances: Array) -> Array:
        return np.concatenate([part(distances) for part in self.parts], dtype=float)

    def covariance(self, parameters: Array, exponents: Array) -> Covariance:
        bases = np.where(parameters == 0, NEARLY_ZERO, parameters)[:, None, None, None]
        first = exponents / bases
        return Covariance((bases**exponents).prod(axis=0), first, first * (exponents - 1) / bases)

    def start(self, variances: Array, correlation: float) -> Array:
        """Parameters near those of visits with these variances and this common correlation."""
        if self.parts == (_by_entry,):
            matrix = np.sqrt(np.outer(variances, variances)) * correlation + np.diag(variances) * (1 - correlation)
            return matrix[np.triu_indices(len(variances))]
        scales = variances if _each_variance in self.parts else variances.mean(keepdims=True)
        return np.append(scales, np.full(self.count(len(variances)) - len(scales), correlation))

    def count(self, visits: int) -> int:
        """How many parameters there are."""
        return 2 if self.is_by_distance else len(self.exponents(np.zeros((1, visits, visits))))

    def shortened(self, step: Array) -> Array:
        """A step of the search, with a row for each group, cut to a length that is safe to try."""
        return step


class Exponential(Structure):
    """The correlation at distance d is exp(-d exp(rate)). Unlike a power of rho, that is smooth as it nears zero."""

    is_spatial = True

    def covariance(self, parameters: Array, exponents: Array) -> Covariance:
        (variance, rate), (ones, distances) = parameters, exponents
        decay = distances * np.exp(rate)
        first, second = np.array([ones / variance, -decay]), np.array([0 * ones, decay * (decay - 1)])
        return Covariance(variance * np.exp(-decay), first, second)

    def start(self, variances: Array, correlation: float) -> Array:
        return np.array([variances.mean(), np.log(-np.log(correlation))])

    def shortened(self, step: Array) -> Array:
        # A long step would land where the correlation has vanished, and the likelihood is flat.
        return step / max(1, np.abs(step[:, 1]).max())


STRUCTURES = {
    structure.name: structure
    for structure in (
        Structure("us", "unstructured", (_by_entry,), simpler="csh"),
        Structure("cs", "compound symmetry", (_one_variance, _common), ("csh", "toep")),
        Structure("csh", "heterogeneous compound symmetry", (_each_variance, _common), ("toeph",), "cs"),
        Structure("ar1", AUTO_REGRESSIVE, (_one_variance, _by_distance), ("ar1h", "toep", "ad")),
        Structure("ar1h", f"heterogeneous {AUTO_REGRESSIVE}", (_each_variance, _by_distance), ("toeph", "adh"), "ar1"),
        Structure("toep", "Toeplitz", (_one_variance, _by_lag), ("toeph",), "ar1"),
        Structure("toeph", "heterogeneous Toeplitz", (_each_variance, _by_lag), ("us",), "ar1"),
        Structure("ad", "ante-dependence", (_one_variance, _by_step), ("adh",), "ar1"),
        Structure("adh", "heterogeneous ante-dependence", (_each_variance, _by_step), ("us",), "ar1"),
        Exponential("sp_exp", "spatial exponential", (_one_variance, _by_distance)),
    )
}
