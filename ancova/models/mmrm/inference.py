"""The choice of degrees of freedom, and of the coefficients' covariance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame
from ancova.fit.small_sample import Inference, KenwardRoger, Satterthwaite
from ancova.models.mmrm.empirical import POWERS, Empirical
from ancova.models.mmrm.estimation import Estimates
from ancova.numerics.factored import Array

KENWARD_ROGER = "Kenward-Roger"
DEFAULT_VCOV = {
    "Satterthwaite": "Asymptotic",
    KENWARD_ROGER: "Kenward-Roger-Linear",
    "Residual": "Empirical",
    "Between-Within": "Asymptotic",
}
VCOVS = ("Asymptotic", KENWARD_ROGER, "Kenward-Roger-Linear", *POWERS)
NEGLIGIBLE = 1e-10


def chosen_methods(method: str, vcov: str | None, reml: bool) -> tuple[str, str]:
    """The full names of `method` and `vcov`."""
    method = match_choice("method", method, DEFAULT_VCOV)
    vcov = DEFAULT_VCOV[method] if vcov is None else match_choice("vcov", vcov, VCOVS)
    if (method == KENWARD_ROGER) != vcov.startswith(KENWARD_ROGER):
        raise AncovaError(
            f'Kenward-Roger degrees of freedom and covariance only go together, but method is "{method}" and vcov is '
            f'"{vcov}". Leave out vcov.'
        )
    if method == KENWARD_ROGER and not reml:
        raise AncovaError('Kenward-Roger only works for REML. Give reml=True, or method="Satterthwaite".')
    return method, DEFAULT_VCOV[method] if method == KENWARD_ROGER else vcov


@dataclass(frozen=True, eq=False)
class CountedDf(Inference):
    """Each coefficient has its own `dfs`, and a test takes the least among those that it involves.

    `errors` are their model-based standard errors, by which a weight that is only a rounding error is told.
    """

    covariance_root: Array
    dfs: Array
    errors: Array

    def df_of(self, functions: Array) -> Array:
        sizes = np.abs(functions) * self.errors
        is_involved = sizes > NEGLIGIBLE * sizes.max(axis=1, keepdims=True)
        return np.where(is_involved, self.dfs, self.dfs.max()).min(axis=1)

    def scale_and_df(self, functions: Array, count: int) -> tuple[float, float]:
        return 1.0, float(self.df_of(functions).min())


def inference_for(frame: ModelFrame, estimates: Estimates, method: str, vcov: str) -> Inference:
    root, likelihood = estimates.root, estimates.likelihood
    empirical = Empirical.of(estimates, vcov) if vcov in POWERS else None
    if method == KENWARD_ROGER:
        weights = estimates.parameter_covariance
        return KenwardRoger(root, likelihood.derivatives.slopes, weights, likelihood.second_order(weights))
    if method == "Satterthwaite":
        return empirical or Satterthwaite(root, likelihood.derivatives.slopes, estimates.parameter_covariance)
    residual = np.full(len(root), float(len(estimates.used) - estimates.ordinary.rank))
    dfs = residual if method == "Residual" else _between_within(frame, estimates)
    return CountedDf(empirical.covariance_root if empirical else root, dfs, np.linalg.norm(root, axis=1))


def _between_within(frame: ModelFrame, estimates: Estimates) -> Array:
    """A column that is constant within every subject has the between-subject df. The intercept has the within."""
    schedule, kept = estimates.schedule, estimates.ordinary.kept
    order = schedule.in_order()
    columns = frame.matrix.take(estimates.used[order]).dense()[:, kept]
    changes = np.abs(np.diff(columns, axis=0)[np.diff(schedule.subjects[order]) == 0]).max(axis=0, initial=0)
    is_constant = changes <= NEGLIGIBLE * np.ptp(columns, axis=0)
    between = schedule.subject_count - is_constant.sum()
    within = len(order) - schedule.subject_count - (~is_constant).sum()
    dfs = np.full(len(estimates.beta), float(within))
    dfs[kept[is_constant & (frame.design.assign[kept] > 0)]] = between
    if dfs[kept].min() <= 0:
        raise AncovaError(
            f"There are {between} degrees of freedom between subjects and {within} within, too few for tests. "
            'Use method="Satterthwaite".'
        )
    return dfs
