"""All that a grid keeps of its model: estimates of the coefficients, and how uncertain they are."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ancova.inference.coefficients import resolve_vcov
from ancova.means.scales import NAMED_STEPS, Scale, named_scale
from ancova.models.fit import Fit
from ancova.models.linear import LinearFit
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace
from ancova.numerics.wald import root_of


@dataclass(frozen=True, eq=False)
class Basis:
    """`root @ root.T` is the covariance of `beta`.

    With error strata, `strata` has the columns of `root` that each one's mean square scales, and its df.
    """

    beta: Array
    root: Array
    null_space: NullSpace
    df: float
    sigma: float | None = None
    strata: tuple[tuple[slice, float], ...] = ()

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


def basis_of(fit: Fit, vcov_: Any) -> Basis:
    root = fit.covariance_root
    if vcov_ is not None:
        covariance = resolve_vcov(fit, vcov_)
        root = root_of(covariance) if np.isfinite(covariance).all() else np.full(covariance.shape, np.nan)
    if isinstance(fit, LinearFit):
        return Basis(fit.beta, root, fit.null_space, fit.df_test, fit.sigma)
    # emmeans has t tests for these two families alone, though summary() has them wherever the dispersion is estimated.
    family = _family_name(fit)
    df = fit.df_residual if family in ("gaussian", "Gamma") else np.inf
    sigma = np.sqrt(fit.deviance / df) if family == "gaussian" and df else None
    return Basis(fit.beta, root, fit.null_space, df, sigma)


def link_scale(fit: Fit) -> Scale | None:
    if fit.link == "identity":
        return None
    family = _family_name(fit)
    label = "prob" if "binomial" in family else "rate" if "poisson" in family else "response"
    return named_scale(fit.link, label) if fit.link in NAMED_STEPS else Scale(fit.link, None, fit.link, label)


def _family_name(fit: Fit) -> str:
    return getattr(getattr(fit, "family", None), "name", "")
