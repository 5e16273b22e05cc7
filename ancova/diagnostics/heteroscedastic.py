"""Covariances that hold when the errors' variances differ from row to row."""

import operator

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice, public
from ancova.core.errors import MAX_LISTED, quietly, warn
from ancova.design.rows import ModelFrame, merge_each
from ancova.fit.coefficients import covariance_frame
from ancova.fit.influence import Cases, RegressionFit, require_regression
from ancova.fit.protocol import Fit
from ancova.numerics.factored import Array
from ancova.numerics.links import EPSILON
from ancova.numerics.products import weighted_triangle

TYPES = ("HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5")
NEAR_ONE = 1 - EPSILON**0.5
SINGULAR = "become (close to) singular if hat values are (close to) 1"
UNSTABLE = "are numerically unstable for hat values close to 1 (and undefined if exactly 1)"


@public
def vcovHC(x: Fit, type: str = "HC3") -> pd.DataFrame:
    """White's heteroscedasticity-consistent covariance of the coefficients, without the aliased ones.

    Parameters
    ----------
    x : fit
        An lm, aov or glm fit.
    type : str, default "HC3"
        The small-sample correction: "HC0" (none), "HC1" (Stata's), "HC2", "HC3", "HC4", "HC4m" or "HC5". "const"
        assumes one variance.

    Returns
    -------
    DataFrame
        The covariance, labelled by the coefficients.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> vcovHC(lm("mpg ~ wt", load_dataset("mtcars"))).round(3)
                 (Intercept)     wt
    (Intercept)        5.889 -1.742
    wt                -1.742  0.545
    """
    fit, kind = require_regression("vcovHC", x), match_choice("type", type, TYPES)
    kind = "HC0" if kind == "HC" else kind
    overall = _overall(fit, kind)

    @quietly
    def summarize(frame: ModelFrame) -> tuple[Array, list[str]]:
        """These rows' share of the covariance, and the labels of those with a leverage near one."""
        cases = fit.cases(frame)
        variances, pivotal = _variances(cases, kind, overall), np.flatnonzero(cases.hat > NEAR_ONE)[:MAX_LISTED]
        is_defined = np.isfinite(variances).all()
        share = fit.sandwich(weighted_triangle(frame.matrix, variances)) if is_defined else fit.bread * np.nan
        return share, [str(label) for label in frame.index[pivotal]] if len(pivotal) else []

    covariance, pivotal_rows = fit.rows.fold(summarize, merge_each(np.add, operator.add))
    if pivotal_rows and kind != "const":
        trouble = SINGULAR if kind in ("HC0", "HC1") else UNSTABLE
        warn(f"{kind} covariances {trouble} as for observation(s) {', '.join(pivotal_rows[:MAX_LISTED])}")
    return covariance_frame(fit, covariance + fit.runaway_covariance)


def _overall(fit: RegressionFit, kind: str) -> float:
    """What a type needs to know of all rows before it can weigh one."""
    if kind == "const":
        return fit.rows.fold(lambda frame: float(np.square(fit.cases(frame).scores).sum()), np.add)
    return fit.rows.fold(lambda frame: float(fit.cases(frame).hat.max()), max) if kind == "HC5" else np.nan


def _variances(cases: Cases, kind: str, overall: float) -> Array:
    """Each type's estimate of the variance of each row's score."""
    fit, squares = cases.fit, np.square(cases.scores)
    if kind == "const":
        return cases.has_weight * overall / fit.df_residual
    if kind in ("HC0", "HC1"):
        return squares if kind == "HC0" else squares * fit.nobs / fit.df_residual
    if kind in ("HC2", "HC3"):
        return squares / (cases.slack if kind == "HC2" else np.square(cases.slack))
    per_mean = fit.nobs / max(1, fit.rank)
    relative = cases.hat * per_mean
    if kind == "HC4m":
        return squares / cases.slack ** (np.minimum(relative, 1) + np.minimum(relative, 1.5))
    power = np.minimum(relative, 4) if kind == "HC4" else np.minimum(relative, max(4, 0.7 * overall * per_mean)) / 2
    return squares / cases.slack**power
