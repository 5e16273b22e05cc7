"""The covariance that `vcov_=` asks for. Every function with that argument reads it here, so all take the same."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError, ArgumentError, unknown
from ancova.core.types import Covariance
from ancova.diagnostics.clustered import vcovCL
from ancova.diagnostics.heteroscedastic import vcovHC
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import is_formula, parse_formula
from ancova.numerics.factored import Array
from ancova.numerics.wald import root_of

CLASSICAL = ("classical", "iid")
ROBUST_TYPES = {"robust": "HC3", "stata": "HC1"} | {f"HC{kind}": f"HC{kind}" for kind in (0, 1, 2, 3, 4, "4m", 5)}
WHITE_TYPES = ("hc3", "hc0", "hc1", "hc2", "hc4")
SLACK = 1e-4  # as a correlation
NOT_DEFINITE = (
    "vcov_ is not positive semi-definite, so some estimate would have a negative variance. "
    "If it comes from several cluster variables, use vcovCL(..., fix=True)."
)


def bound_vcov(function: str, vcov_: Covariance | None, arguments: Mapping[str, Any]) -> Covariance | None:
    """`vcov_` with the further arguments of a call to `function`, which only a function can take."""
    if not arguments:
        return vcov_
    if not callable(vcov_):
        raise ArgumentError(
            f"{function}() got the unexpected argument '{next(iter(arguments))}'. "
            "Further arguments go to vcov_, which must then be a function such as vcovHC."
        )
    return functools.update_wrapper(functools.partial(vcov_, **arguments), vcov_)


def is_robust_type(vcov_: Covariance | None, type: object) -> bool:
    """Whether a call's `type` is meant for its `vcov_` function, as "HC1" is, and not for the call itself."""
    return callable(vcov_) and str(type).upper().startswith(("HC", "CONST"))


def white_vcov(vcov_: Covariance | None, white_adjust: bool | str) -> Covariance | None:
    """Fold car's `white_adjust` into `vcov_`."""
    is_flag = isinstance(white_adjust, bool | np.bool_)
    if is_flag and not white_adjust:
        return vcov_
    kind = match_choice("white_adjust", "hc3" if is_flag else white_adjust, WHITE_TYPES)
    if vcov_ is not None:
        raise AncovaError("Give white_adjust or vcov_, not both.")
    return bound_vcov("white_adjust", vcovHC, {"type": kind.upper()})


def vcov_label(vcov_: Covariance | None) -> str:
    """What a table calls this kind of standard error."""
    if is_formula(vcov_):
        return f"by: {deparse(parse_formula(vcov_).right)}"
    if not isinstance(vcov_, str):
        return "Default" if vcov_ is None else "Custom"
    return "Classical" if vcov_ in CLASSICAL else ROBUST_TYPES[vcov_]


def evaluated_vcov(fit: Fit, vcov_: Covariance) -> Any:
    """The matrix that a name or a function stands for, not yet checked."""
    if is_formula(vcov_):
        if parse_formula(vcov_).response is not None:
            raise AncovaError('As a formula, vcov_ names the clusters and has no left side: "~ firm".')
        return vcovCL(fit, cluster=vcov_)
    if not isinstance(vcov_, str):
        return vcov_(fit) if callable(vcov_) else vcov_
    if vcov_ in CLASSICAL:
        return fit.covariance
    if vcov_ not in ROBUST_TYPES:
        raise unknown("vcov_", vcov_, [*CLASSICAL, *ROBUST_TYPES, "~ cluster"])
    return vcovHC(fit, type=ROBUST_TYPES[vcov_])


def chosen_covariance(fit: Fit, vcov_: Covariance) -> Array:
    """A row and a column for each of the fit's coefficients, with zeros where they are aliased."""
    given = evaluated_vcov(fit, vcov_)
    try:
        matrix = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise AncovaError(
            'vcov_ must be a covariance matrix such as vcovHC(fit), a function that gives one, or a name such as "HC3".'
        ) from None
    width = len(fit.beta)
    if matrix.shape not in ((width, width), (fit.rank, fit.rank)):
        raise AncovaError(f"vcov_ has shape {matrix.shape}, but the fit has {fit.rank} estimated coefficients.")
    names = list(fit.names) if len(matrix) == width else fit.kept_names
    if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex) and list(given.index) != names:
        raise AncovaError("vcov_ is labelled with other coefficients than the fit's, or in another order.")
    covariance, kept = np.zeros((width, width)), np.ix_(fit.kept, fit.kept)
    covariance[kept] = matrix[kept] if len(matrix) == width else matrix
    if (np.abs(covariance - covariance.T) > _slack(covariance)).any():
        raise AncovaError("vcov_ is not symmetric, so it is not a covariance matrix.")
    return covariance


def chosen_errors(fit: Fit, vcov_: Covariance | None) -> Array:
    """The standard errors of the coefficients, with NaN where they are aliased."""
    if vcov_ is None:
        return fit.standard_errors
    variances = chosen_covariance(fit, vcov_).diagonal()
    if (variances < 0).any():
        raise AncovaError(NOT_DEFINITE)
    return np.where(fit.is_aliased, np.nan, np.sqrt(variances))


def chosen_root(fit: Fit, vcov_: Covariance | None) -> Array:
    """F such that F @ F.T is the covariance. It is NaN if that is not finite, as with no residual df."""
    if vcov_ is None:
        return fit.covariance_root
    covariance = chosen_covariance(fit, vcov_)
    if not np.isfinite(covariance).all():
        return np.full(covariance.shape, np.nan)
    root = root_of(covariance)
    if (np.abs(covariance - root @ root.T) > _slack(covariance)).any():
        raise AncovaError(NOT_DEFINITE)
    return root


def covariance_root(fit: Fit, vcov_: Covariance | None) -> Array:
    """`chosen_root` for a test, which has no use for NaN."""
    if vcov_ is None:
        fit.require_testable()
    root = chosen_root(fit, vcov_)
    if not np.isfinite(root).all():
        cause = "residual df = 0" if vcov_ is None and not fit.df_residual else "their covariance is not finite"
        raise AncovaError(f"The coefficients cannot be tested: {cause}.")
    return root


def _slack(covariance: Array) -> Array:
    errors = np.sqrt(np.abs(covariance.diagonal()))
    return SLACK * np.outer(errors, errors)
