"""The Cox proportional hazards model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ancova.core.errors import AncovaError, listing, quietly, warn
from ancova.design.rows import ModelFrame, Rows
from ancova.design.spec import ModelSpec
from ancova.fit.likelihood import LikelihoodFit, LogLik, Submodel
from ancova.fit.protocol import linear_predictor
from ancova.models.cox.concordance import concordance
from ancova.models.cox.estimates import ChiSquareTest, CoxEstimates, cox_lines, null_model_lines
from ancova.models.cox.exact_ties import ExactLikelihood
from ancova.models.cox.newton import LITTLE_GAIN, CoxSolution, maximize
from ancova.models.cox.partial_likelihood import Evaluation, PartialLikelihood
from ancova.models.cox.risk_sets import RiskSets
from ancova.models.cox.rows import centres_of, cox_rows, risk_sets_of, strata_of
from ancova.models.cox.settings import CoxSettings
from ancova.models.survival.groups import argument_codes, clusters_of, with_groupings
from ancova.numerics.ascent import runaway_root
from ancova.numerics.factored import Array, FactoredMatrix
from ancova.numerics.least_squares import NullSpace

MIN_SPREAD = 1e-6


@dataclass(frozen=True, eq=False)
class RelativeNullSpace(NullSpace):
    """With no intercept, only differences between rows can be estimated.

    `origin` is a row whose value is zero and from which the data's rows differ by what can be estimated.
    """

    origin: Array

    def is_estimable(self, functions: Array) -> Array:
        return self.allows(functions) if self.origin.any() else super().is_estimable(functions)

    def allows(self, deviations: Array) -> Array:
        """A row at a mean differs from it by rounding error alone, so it is measured against a typical deviation."""
        whole = np.maximum(1, np.square(deviations / self.scales).sum(axis=-1))
        return self.is_negligible(np.square(deviations @ self.basis).sum(axis=-1), whole)


@dataclass(frozen=True, eq=False, repr=False)
class CoxFit(LikelihoodFit):
    """`means` is the row at which the linear predictor is zero. `clusters` are codes in step order, or None.

    `robust_root` is the root of the sandwich covariance, where that is used.
    """

    rows: ModelFrame
    settings: CoxSettings
    sets: RiskSets
    means: Array
    solution: CoxSolution
    clusters: Array | None
    robust_root: Array | None

    own_arguments = (*CoxSettings.ARGUMENTS, "cluster", "id")
    fewer_digits = 3

    @classmethod
    def of(cls, rows: Rows, settings: CoxSettings) -> Self:
        frame = rows.in_memory("coxph")
        sets, names = risk_sets_of(frame, settings.control.timefix).in_periods(), frame.design.names
        is_robust, clusters = clusters_of(frame.spec, frame.selection, settings.robust)
        if settings.ties == "exact" and (is_robust or frame.weights is not None):
            raise AncovaError(
                'Case weights and robust errors are not supported for the exact method. Use ties="efron".'
            )
        # R weights the means, except for (start, stop] rows.
        means = centres_of(frame.matrix, frame.weights if sets.exits is None else None, settings.nocenter)
        data = _likelihood(sets, frame.matrix, means, frame.offset, settings.ties)
        solution = maximize(data, settings.start(len(names)), settings.control)
        _warn_of_trouble(solution, names, settings)
        if not settings.singular_ok and len(solution.inverse.kept) < len(names):
            aliased = np.setdiff1d(np.arange(len(names)), solution.inverse.kept)
            raise AncovaError(
                f"X matrix deemed to be singular; variable {' '.join(map(str, aliased + 1))} "
                f"({listing(names[j] for j in aliased)}). Drop it, or leave singular_ok=True."
            )
        clusters = None if clusters is None else clusters[sets.order]
        robust_root = _robust_root(data, solution, clusters) if is_robust and names else None
        return cls(frame, settings, sets, means, solution, clusters, robust_root)

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        return self.of(rows, self.settings.changed(own_arguments))

    def updated(self, spec: ModelSpec, **own_arguments: Any) -> Self:
        groupings: dict[str, Any] = {
            name: own_arguments.pop(name) for name in ("cluster", "id") if name in own_arguments
        }
        return self.refit(cox_rows(with_groupings(spec, groupings)), **own_arguments)

    def submodel(self, columns: Array) -> Submodel:
        frame = self.rows
        matrix = frame.matrix.select(np.asarray(columns, dtype=np.intp))
        centres = centres_of(matrix, frame.weights, self.settings.nocenter)
        data = _likelihood(self.sets, matrix, centres, frame.offset, self.settings.ties)
        solution = maximize(data, np.zeros(matrix.width), self.settings.control)
        _warn_of_trouble(solution, [frame.design.names[j] for j in columns], self.settings)
        return Submodel(-2 * solution.log_likelihood, len(solution.inverse.kept))

    def likelihood(self) -> PartialLikelihood:
        return _likelihood(self.sets, self.rows.matrix, self.means, self.rows.offset, self.settings.ties)

    def evaluation(self) -> Evaluation:
        """The risks and hazards at the estimates. They are too large to keep."""
        return self.likelihood().at(self.solution.beta)

    @cached_property
    def beta(self) -> Array:
        beta = np.zeros(len(self.means))
        beta[self.kept] = self.solution.beta[self.kept]
        return beta

    @property
    def kept(self) -> Array:
        return self.solution.inverse.kept

    @property
    def is_robust(self) -> bool:
        return self.robust_root is not None

    @property
    def covariance_root(self) -> Array:
        return self.solution.inverse.root if self.robust_root is None else self.robust_root

    @cached_property
    def naive_covariance(self) -> Array:
        """The inverse of the information, whether or not the fit is robust."""
        return self.solution.inverse.root @ self.solution.inverse.root.T

    def anchor_weights(self) -> Array:
        """Each stratum's rows, as represented by its events. A row that is never at risk informs of nothing."""
        strata = strata_of(self.rows, self.rows)
        strata = np.zeros(self.rows.n, dtype=np.intp) if strata is None else strata
        is_event = self.sets.in_data_order(self.sets.is_event)
        events, sizes = np.bincount(strata, is_event)[strata], np.bincount(strata)[strata]
        return np.where(events > 0, is_event * sizes / np.maximum(events, 1), 1.0)

    @cached_property
    def null_space(self) -> RelativeNullSpace:
        """The combinations of columns that are constant within every risk set."""
        aliased = np.flatnonzero(self.is_aliased)
        centre = centres_of(self.rows.matrix, self.anchor_weights() if aliased.size else None, ())
        # The spread of a constant column is rounding error.
        scales = np.maximum(self.solution.scales, MIN_SPREAD * np.abs(centre))
        basis = -self.naive_covariance @ self.solution.inverse.information.matrix[:, aliased]
        basis[aliased, np.arange(len(aliased))] = 1
        origin = np.zeros(len(centre))
        origin[aliased] = centre @ basis
        if basis.size:
            basis = np.linalg.qr(basis * scales[:, None])[0] / scales[:, None]
        is_needed = not NullSpace(basis, scales).is_estimable(centre)
        return RelativeNullSpace(basis, scales, origin * is_needed)

    def grid_functions(self, design_rows: Array, offset: Array, added: Mapping[str, Array]) -> tuple[Array, Array]:
        return design_rows - self.null_space.origin, offset

    @property
    def link(self) -> str:
        return "log"

    @cached_property
    def nobs(self) -> int:
        return int(self.sets.deaths.sum())

    @property
    def df_residual(self) -> int:
        """R has none. Tables that need one take the rows less the coefficients."""
        return self.rows.n - self.rank

    @property
    def df_test(self) -> float:
        return math.inf

    @property
    def deviance(self) -> float:
        return -2 * self.solution.log_likelihood

    @property
    def log_likelihood(self) -> LogLik:
        return LogLik(self.solution.log_likelihood, self.rank, self.nobs)

    @cached_property
    def concordance(self) -> tuple[float, float]:
        """The share of comparable pairs in which the higher risk fails first, and its standard error."""
        return concordance(self.sets, linear_predictor(self.rows, self.solution.beta)[self.sets.order], self.clusters)

    @property
    def likelihood_ratio_test(self) -> ChiSquareTest:
        return ChiSquareTest.of(2 * (self.solution.log_likelihood - self.solution.initial_log_likelihood), self.rank)

    def shown_estimates(self, scale: float = 1.0) -> CoxEstimates:
        """As R shows them, aliased coefficients have errors of zero."""
        errors = scale * np.sqrt(self.naive_covariance.diagonal())
        robust_errors = scale * np.nan_to_num(self.standard_errors) if self.is_robust else None
        return CoxEstimates(self.design.names, scale * self.estimates, errors, robust_errors)

    def lines(self) -> list[str]:
        rows = self.rows
        if not self.design.names:
            return null_model_lines(self.call, self.solution.log_likelihood, rows.n, rows.n_missing)
        ids = argument_codes(rows.spec, rows.selection, "id")
        counts = {"n": rows.n, **({} if ids is None else {"unique id": ids.max() + 1}), "number of events": self.nobs}
        return cox_lines(self.call, self.shown_estimates(), self.likelihood_ratio_test, counts, rows.n_missing)


def _likelihood(
    sets: RiskSets, matrix: FactoredMatrix, centres: Array, offset: Array | None, ties: str
) -> PartialLikelihood:
    return (ExactLikelihood if ties == "exact" else PartialLikelihood)(sets, matrix, centres, offset, ties == "efron")


@quietly
def _robust_root(data: PartialLikelihood, solution: CoxSolution, clusters: Array | None) -> Array:
    root = solution.inverse.root
    sandwich = root @ (data.at(solution.beta).score_triangle(clusters)[0] @ root).T
    if not (len(solution.runaway) and (solution.has_converged or solution.inverse.gain < LITTLE_GAIN)):
        return sandwich
    earlier = data.at(solution.beta - solution.inverse.step).information().matrix
    return np.hstack([sandwich, runaway_root(root, root.T @ earlier @ root)])


def _warn_of_trouble(solution: CoxSolution, names: Sequence[str], settings: CoxSettings) -> None:
    """As in R, a fit that was asked for at most one iteration is not expected to converge."""
    if settings.control.iter_max in (0, 1):
        return
    if not solution.has_converged:
        warn(
            "Ran out of iterations and did not converge: one or more coefficients may be infinite. "
            "If not, raise iter_max."
        )
    elif len(solution.runaway):
        warn(
            f"Loglik converged before variable  {','.join(map(str, solution.runaway + 1))} ; coefficient may be "
            f"infinite. The Wald test and interval of {listing(names[j] for j in solution.runaway)} mean nothing."
        )
