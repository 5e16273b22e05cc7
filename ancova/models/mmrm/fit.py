"""The fitted model, as generic code sees it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ancova.core.arguments import check_flag
from ancova.core.errors import AncovaError
from ancova.design.rows import ModelFrame, Rows
from ancova.fit.comparison import unweighted_log_determinant
from ancova.fit.likelihood import LikelihoodFit, LogLik
from ancova.fit.protocol import Fit, JointTest
from ancova.fit.small_sample import Inference
from ancova.models.mmrm.estimation import Estimates, estimate
from ancova.models.mmrm.inference import chosen_methods, inference_for
from ancova.models.mmrm.term import CovarianceTerm
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import NullSpace


@dataclass(frozen=True, eq=False, repr=False)
class MmrmFit(LikelihoodFit):
    """`method` names the degrees of freedom, and `vcov_method` the coefficients' covariance."""

    rows: ModelFrame
    reml: bool
    method: str
    vcov_method: str
    drop_visit_levels: bool
    estimated: Estimates
    inference: Inference

    own_arguments = ("reml", "method", "vcov", "drop_visit_levels")

    @classmethod
    def of(cls, rows: Rows, reml: bool, method: str, vcov: str | None, drop_visit_levels: bool) -> Self:
        reml, drop_visit_levels = check_flag("reml", reml), check_flag("drop_visit_levels", drop_visit_levels)
        method, vcov = chosen_methods(method, vcov, reml)
        frame = rows.in_memory("mmrm")
        estimated = estimate(frame, reml, drop_visit_levels)
        inference = inference_for(frame, estimated, method, vcov)
        return cls(frame, reml, method, vcov, drop_visit_levels, estimated, inference)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        """A new method comes with its own default covariance, unless the call names one."""
        is_default = "method" in own_arguments and rows.spec.call.arguments["vcov"] is None
        settings = {"reml": self.reml, "method": self.method, "drop_visit_levels": self.drop_visit_levels}
        return self.of(rows, **{**settings, "vcov": None if is_default else self.vcov_method, **own_arguments})

    @property
    def term(self) -> CovarianceTerm:
        return self.estimated.schedule.term

    @property
    def beta(self) -> Array:
        return self.estimated.beta

    @property
    def kept(self) -> Array:
        return self.estimated.ordinary.kept

    @property
    def covariance_root(self) -> Array:
        return self.inference.covariance_root

    @property
    def null_space(self) -> NullSpace:
        return self.estimated.ordinary.null_space

    @property
    def nobs(self) -> int:
        return len(self.estimated.used)

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def df_test(self) -> float:
        return self.df_residual

    @property
    def df_coeftest(self) -> float:
        """As in R, the functions that take one value for all their tests use z."""
        return math.inf

    def df_of(self, functions: Array) -> Array:
        return self.inference.df_of(functions)

    @property
    def coefficient_dfs(self) -> Array:
        return np.where(self.is_aliased, np.nan, super().coefficient_dfs)

    def joint_test(self, functions: Array, rhs: Array | float = 0.0) -> JointTest:
        return self.inference.joint_test(functions, functions @ self.beta - rhs)

    @property
    def log_likelihood(self) -> LogLik:
        """As in SAS, BIC counts subjects, and REML counts the variance parameters alone."""
        df = self.estimated.parameters.size + (0 if self.reml else self.rank)
        return LogLik(-self.estimated.deviance / 2, df, self.estimated.schedule.subject_count)

    def likelihood_beside(self, fits: Sequence[Fit]) -> LogLik:
        if self.reml and not all(isinstance(fit, MmrmFit) and self._has_criterion_of(fit) for fit in fits):
            raise AncovaError(
                "REML likelihoods can only be compared among REML fits of mmrm() with the same fixed terms and "
                "contrasts. Fit all of them by maximum likelihood, with reml=False."
            )
        own = self.log_likelihood
        # Beside other kinds of model, BIC has to count rows, as theirs does.
        return own if all(isinstance(fit, MmrmFit) for fit in fits) else LogLik(own, own.df, self.nobs)

    def _has_criterion_of(self, other: MmrmFit) -> bool:
        volumes = [unweighted_log_determinant(fit.rows, fit.estimated.ordinary) for fit in (self, other)]
        terms = [{*map(frozenset, fit.formula.terms), *fit.formula.offsets} for fit in (self, other)]
        return other.reml and terms[0] == terms[1] and (self.nobs != other.nobs or math.isclose(*volumes, abs_tol=1e-6))
