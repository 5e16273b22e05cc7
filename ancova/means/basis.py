"""A model's coefficients as a grid has them: under the chosen covariance, and with any that the grid adds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ancova.core.caller import called_function
from ancova.core.errors import AncovaError
from ancova.core.types import Covariance
from ancova.diagnostics.covariance import chosen_root
from ancova.fit.protocol import Fit, MeansTraits, require_fit
from ancova.means.scales import Scale, named_scale
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace


@dataclass(frozen=True, eq=False)
class Basis:
    """`root @ root.T` is the covariance of `beta`, which begins with the coefficients of `fit`."""

    fit: Fit
    traits: MeansTraits
    beta: Array
    root: Array
    null_space: NullSpace

    @classmethod
    def of(cls, fit: Fit, vcov_: Covariance | None) -> Basis:
        return cls(fit, fit.means_traits, fit.beta, chosen_root(fit, vcov_), fit.null_space)

    def df_of(self, functions: Array) -> Array:
        if self.traits.has_z_tests:
            return np.full(len(functions), np.inf)
        return self.fit.df_of(functions[:, : len(self.fit.beta)])

    def is_like(self, other: Basis) -> bool:
        """Whether a function has the same estimate, error and degrees of freedom under both."""
        is_same = np.array_equal(self.beta, other.beta) and np.array_equal(self.root, other.root, equal_nan=True)
        return is_same and self.regridded().traits.df_method == other.regridded().traits.df_method

    def regridded(self) -> Basis:
        """With R's footnote for a grid that has been moved to another scale."""
        if not (method := self.traits.df_method) or method.startswith("inherited"):
            return self
        return replace(self, traits=self.traits._replace(df_method=f"inherited from {method} when re-gridding"))

    def with_independent(self, error: float) -> Basis:
        """One more coefficient, estimated as zero with this standard error."""
        null_space = NullSpace(np.pad(self.null_space.basis, ((0, 1), (0, 0))), np.append(self.null_space.scales, 1))
        return replace(self, beta=np.append(self.beta, 0), root=block_diag(self.root, error), null_space=null_space)

    def with_unknown(self, count: int) -> Basis:
        """Further coefficients, of which the data says nothing."""
        if not count:
            return self
        basis, scales = self.null_space.basis, self.null_space.scales
        space = replace(self.null_space, basis=block_diag(basis, np.eye(count)), scales=np.append(scales, [1] * count))
        root, traits = np.pad(self.root, ((0, count), (0, 0))), self.traits._replace(triangle=None)
        return Basis(self.fit, traits, np.pad(self.beta, (0, count)), root, space)


def fit_for_means(model: object, vcov_: Covariance | None, arguments: Mapping[str, Any]) -> Fit:
    """The model as adjusted means see it, under those of the `arguments` that are its own."""
    fit = require_fit(called_function(), model)
    seen = fit.for_means(**{name: arguments[name] for name in fit.means_options if name in arguments})
    if vcov_ is not None and not np.array_equal(seen.beta, fit.beta):
        raise AncovaError(
            f"vcov_ does not apply to {called_function()}() of this fit, whose means rest on other coefficients."
        )
    return seen


def link_scale(fit: Fit) -> Scale | None:
    if fit.link == "identity":
        return None
    traits = fit.means_traits
    scale = named_scale(fit.link, traits.response_name)
    # Past the pole of an inverse link, a mean that cannot be negative is infinite.
    return replace(scale, steps=(("power", -1),)) if traits.is_positive and fit.link == "inverse" else scale
