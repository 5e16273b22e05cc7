"""The covariance that a test is to use: the fit's own, the user's, or a heteroscedasticity-consistent one."""

import functools
from typing import Any

import numpy as np

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError, warn
from ancova.diagnostics.heteroscedastic import vcovHC
from ancova.fit.coefficients import resolve_vcov
from ancova.fit.protocol import Fit
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.numerics.wald import root_of

WHITE_TYPES = ("hc3", "hc0", "hc1", "hc2", "hc4")
SLACK = 1e-4  # as a correlation


def chosen_vcov(fit: Fit, vcov_: Any, white_adjust: bool | str) -> Any:
    """Fold car's `white_adjust` into `vcov_`."""
    if isinstance(white_adjust, bool | np.bool_) and not white_adjust:
        return vcov_
    kind = match_choice(
        "white_adjust", "hc3" if isinstance(white_adjust, bool | np.bool_) else white_adjust, WHITE_TYPES
    )
    if vcov_ is not None:
        raise AncovaError("Give white_adjust or vcov_, not both.")
    if not isinstance(fit, LinearFit):
        raise AncovaError("white_adjust applies to lm and aov fits. For others, give vcov_.")
    return functools.update_wrapper(functools.partial(vcovHC, type=kind.upper()), vcovHC)


def check_residuals(fit: LinearFit) -> None:
    if not fit.df_residual:
        raise AncovaError("residual df = 0: the model has a coefficient for each row. Leave out a term.")
    if fit.is_exact:
        raise AncovaError("residual sum of squares is 0 (within rounding error), so nothing can be tested.")


def covariance_root(fit: Fit, vcov_: Any) -> Array:
    """F such that F @ F.T is the covariance that `vcov_` asks for."""
    if vcov_ is None and isinstance(fit, LinearFit):
        check_residuals(fit)
    covariance = fit.covariance_root if vcov_ is None else resolve_vcov(fit, vcov_)
    if not np.isfinite(covariance).all():
        cause = "residual df = 0" if vcov_ is None and not fit.df_residual else "their covariance is not finite"
        raise AncovaError(f"The coefficients cannot be tested: {cause}.")
    if vcov_ is None:
        return covariance
    errors = np.sqrt(np.abs(covariance.diagonal()))
    root, slack = root_of(covariance), SLACK * np.outer(errors, errors)
    if (np.abs(covariance - covariance.T) > slack).any():
        raise AncovaError("vcov_ is not symmetric, so it is not a covariance matrix.")
    if (np.abs(covariance - root @ root.T) > slack).any():
        warn("vcov_ is not positive semi-definite. Its negative part is left out.")
    return root
