"""All that a grid keeps of its model: estimates of the coefficients, and how uncertain they are."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ancova.design.design import Design
from ancova.diagnostics.covariance import chosen_root
from ancova.fit.protocol import Fit
from ancova.means.scales import Scale, named_scale
from ancova.models.cox.fit import RelativeNullSpace
from ancova.models.glm.fit import GeneralizedFit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace


@dataclass(frozen=True, eq=False)
class Basis:
    """`root @ root.T` is the covariance of `beta`.

    With error strata, `strata` has the columns of `root` that each one's mean square scales, and its df. `columns` has
    the triangle of a fit by least squares and the design that it is of, from which submodels are found. The
    model's rows are measured from `origin`.
    """

    beta: Array
    root: Array
    null_space: NullSpace
    df: float
    sigma: float | None = None
    strata: tuple[tuple[slice, float], ...] = ()
    columns: tuple[Array, Design] | None = None
    origin: Array | float = 0.0

    def df_of(self, rooted: Array) -> Array:
        """The df for each row of functions @ root: Satterthwaite's where it draws on several strata."""
        if not self.strata:
            return np.full(len(rooted), float(self.df))
        shares = np.array([np.square(rooted[:, columns]).sum(axis=1) for columns, _ in self.strata])
        with np.errstate(all="ignore"):
            shares /= shares.sum(axis=0)
            return 1 / (np.array([1 / df for _, df in self.strata]) @ np.square(shares))

    def with_independent(self, error: float) -> Basis:
        """One more coefficient, estimated as zero with this standard error."""
        null_space = NullSpace(np.pad(self.null_space.basis, ((0, 1), (0, 0))), np.append(self.null_space.scales, 1))
        return replace(self, beta=np.append(self.beta, 0), root=block_diag(self.root, error), null_space=null_space)

    def with_unknown(self, count: int) -> Basis:
        """Further coefficients, of which the data says nothing."""
        if not count:
            return self
        space, more = self.null_space, (0, count)
        space = replace(
            space, basis=block_diag(space.basis, np.eye(count)), scales=np.append(space.scales, np.ones(count))
        )
        root = np.pad(self.root, (more, (0, 0)))
        return replace(self, beta=np.pad(self.beta, more), root=root, null_space=space, columns=None)


def basis_of(fit: Fit, vcov_: Any) -> Basis:
    root = chosen_root(fit, vcov_)
    basis = Basis(fit.beta, root, fit.null_space, fit.df_test)
    if isinstance(fit, LinearFit):
        return replace(basis, sigma=fit.sigma, columns=(fit.solved.reduced, fit.design))
    if isinstance(fit, GeneralizedFit):
        # emmeans has t tests for these two families alone, and not wherever the dispersion is estimated.
        df = fit.df_residual if fit.family.name in ("gaussian", "Gamma") else np.inf
        sigma = fit.sigma if fit.family.name == "gaussian" else None
        return replace(basis, df=df, sigma=sigma, columns=(fit.solved.reduced, fit.design))
    space = fit.null_space
    return replace(basis, origin=space.origin) if isinstance(space, RelativeNullSpace) else basis


def link_scale(fit: Fit) -> Scale | None:
    family = fit.family.name if isinstance(fit, GeneralizedFit) else ""
    label = "prob" if "binomial" in family else "rate" if "poisson" in family else "response"
    if fit.link == "identity":
        return None
    scale = named_scale(fit.link, label)
    is_positive = isinstance(fit, GeneralizedFit) and fit.family.distribution.lowest == 0
    # Past the pole of an inverse link, a mean that cannot be negative is infinite.
    return replace(scale, steps=(("power", -1),)) if is_positive and fit.link == "inverse" else scale
