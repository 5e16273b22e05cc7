"""The generalized linear model."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ancova.core.arguments import finite_numbers
from ancova.core.errors import AncovaError, listing, quietly, warn
from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.fit.influence import RegressionFit
from ancova.fit.likelihood import LogLik, Submodel
from ancova.fit.protocol import MeansTraits
from ancova.models.glm.cases import GeneralizedCases
from ancova.models.glm.cell_runs import equal_runs
from ancova.models.glm.deviances import Deviances, glm_lines
from ancova.models.glm.distributions import Family, Outcome, Totals
from ancova.models.glm.irls import IrlsControl, Iterated
from ancova.models.glm.problem import Problem
from ancova.models.glm.response import Response
from ancova.models.glm.sweeps import Observations
from ancova.numerics.ascent import runaway_root
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, NullSpace, least_squares
from ancova.numerics.products import weighted_triangle
from ancova.numerics.triangles import merge_triangles

WorkingValues = Callable[[ModelFrame], tuple[Array, Array]]
MIN_LOGGED = 1e-12  # the log link keeps all means above 2e-16
AT_REST = 1e-3  # a coefficient that last moved by less than this share of itself is finite


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedFit(RegressionFit):
    """`given_dispersion` replaces the family's own, where a summary or a prediction was told one."""

    rows: Rows
    response: Response
    control: IrlsControl
    start: Array | None
    iterated: Iterated
    given_dispersion: float | None = None

    fewer_digits = 3

    @classmethod
    def of(cls, rows: Rows, family: Family, control: IrlsControl, start: Any = None) -> Self:
        response = Response.of(rows, family)
        if family.link.name == "log" and 0 < (highest := response.survey.highest) < MIN_LOGGED:
            raise AncovaError(
                f"The response {rows.spec.formula.response_label} is at most {highest:g}, which is too small for the "
                "log link. Give it in smaller units."
            )
        start = None if start is None else checked_start(start, rows.design.names)
        return cls(rows, response, control, start, Problem(response).solve(rows, control, start))

    def refit(self, rows: Rows, **own_arguments: Any) -> Self:
        start = self.start if rows.design.names == self.design.names else None
        return self.of(rows, **{"family": self.family, "control": self.control, "start": start, **own_arguments})

    def submodel(self, columns: Array, rows: Rows | None = None) -> Submodel:
        """`rows` may be the same rows under a wider design, whose columns are then meant."""
        fit = self._on_columns(columns, rows or self.rows)
        return Submodel(fit.deviance, fit.solved.rank)

    def _on_columns(self, columns: Array, rows: Rows) -> Iterated:
        """From R's starting values, and not from this fit: under separation, where it stops depends on the path."""
        if rows is self.rows and len(columns) == len(self.beta):
            return self.iterated
        return Problem(self.response, np.asarray(columns, dtype=np.intp)).solve(rows, self.control)

    def score_statistic(
        self, columns: Array, base_columns: Array, rows: Rows | None = None, centred: bool | None = None
    ) -> float:
        """Rao's statistic for going from `base_columns` to `columns`, not yet divided by the dispersion."""
        base = Problem(self.response, np.asarray(base_columns, dtype=np.intp))
        fit = self._on_columns(base_columns, rows or self.rows)
        return self.score(partial(base.working_values, fit), columns, rows, centred)

    def score(
        self, working_values: WorkingValues, columns: Array, rows: Rows | None = None, centred: bool | None = None
    ) -> float:
        """How much of a smaller fit's working residuals these columns explain; with an intercept, beyond their mean."""
        problem = Problem(self.response, np.asarray(columns, dtype=np.intp))

        def summarize(frame: ModelFrame) -> tuple[Array, Array]:
            residuals, weights = working_values(frame)
            sums = np.array([weights.sum(), (weights * residuals).sum()])
            return problem.observations(frame).columns.reduce(residuals, weights), sums

        rows = rows or self.rows
        reduced, (weight, total) = rows.fold(summarize, merge_each(merge_triangles, np.add))
        effects = least_squares(reduced, self.control.tol).effects
        is_centred = self.design.has_intercept if centred is None else centred
        return float(effects @ effects - (total**2 / weight if is_centred else 0))

    def with_dispersion(self, dispersion: Any) -> Self:
        if dispersion is None:
            return self
        if not (isinstance(dispersion, int | float | np.number) and 0 < dispersion < math.inf):
            raise AncovaError(f"dispersion must be a positive number, not {dispersion!r}.")
        return replace(self, given_dispersion=float(dispersion))

    @property
    def family(self) -> Family:
        return self.response.family

    @property
    def link(self) -> str:
        return self.family.link.name

    @property
    def is_linear(self) -> bool:
        return self.family.name == "gaussian" and self.link == "identity"

    @property
    def solved(self) -> LeastSquares:  # type: ignore[override]
        """The weighted regression of the last iteration."""
        return self.iterated.solved

    @property
    def iter(self) -> int:
        return self.iterated.iterations

    @property
    def converged(self) -> bool:
        return self.iterated.converged

    @property
    def boundary(self) -> bool:
        return self.iterated.boundary

    @cached_property
    def beta(self) -> Array:
        beta = self.iterated.beta
        return beta if self.rank == len(beta) else self.solved.spread(beta[self.kept])

    @property
    def kept(self) -> Array:
        return self.solved.kept

    @cached_property
    def covariance_root(self) -> Array:
        return self.solved.spread(self.solved.root[self.kept] * math.sqrt(self.dispersion))

    @cached_property
    def runaway_covariance(self) -> Array:
        last, solved = self.iterated.weighted_at, self.solved
        is_cut_short = self.boundary or (not self.converged and self.control.is_brief)
        if last is None or is_cut_short:
            return super().runaway_covariance
        step = solved.spread(solved.solution) - last
        if (np.abs(step) <= AT_REST * np.abs(last)).all():
            return super().runaway_covariance

        def earlier_information(frame: ModelFrame) -> Array:
            weights = self._observations(frame).working_weights(last - step)
            whitened = weighted_triangle(frame.matrix, weights) @ solved.root
            return whitened.T @ whitened

        root = runaway_root(solved.root, self.rows.fold(earlier_information, np.add))
        return root @ root.T

    @property
    def null_space(self) -> NullSpace:
        return self.solved.null_space

    @property
    def nobs(self) -> int:
        return self.response.survey.nobs

    @property
    def df_residual(self) -> int:
        return self.nobs - self.solved.rank

    @property
    def df_null(self) -> int:
        return self.nobs - self.design.has_intercept

    @property
    def estimates_dispersion(self) -> bool:
        return self.given_dispersion is None and not self.family.has_fixed_dispersion

    @property
    def df_test(self) -> float:
        return self.df_residual if self.estimates_dispersion else math.inf

    @property
    def deviance(self) -> float:
        return self.iterated.deviance

    @cached_property
    def dispersion(self) -> float:
        """As R's summary has it: from the working residuals and weights, so nearly Pearson's statistic over its df."""
        if not self.estimates_dispersion:
            return self.given_dispersion or 1.0
        problem, fit = Problem(self.response), self.iterated

        def squares(frame: ModelFrame) -> float:
            residuals, weights = problem.working_values(fit, frame)
            return float(np.einsum("i,i,i->", weights, residuals, residuals))

        return self.rows.fold(squares, operator.add) / self.df_residual if self.df_residual > 0 else math.nan

    @property
    def sigma(self) -> float:
        return math.sqrt(self.dispersion)

    @cached_property
    def pearson_chi_square(self) -> float:
        return self.rows.fold(lambda frame: float(np.square(self.residuals_of(frame, "pearson")).sum()), operator.add)

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with the intercept alone, or with nothing if the model has none. Any offset stays."""
        response, family, has_intercept = self.response, self.family, self.design.has_intercept
        if has_intercept and (self.formula.offsets or "offset" in self.spec.row_arguments):
            problem = Problem(response, np.zeros(1, dtype=np.intp), begin_at=self.iterated.beta)
            try:
                null = problem.solve(self.rows, self.control._replace(trace=False))
            except AncovaError:
                warn("The intercept and the offset alone give no valid fit, so the null deviance is NaN.")
                return math.nan
            if not null.converged:
                warn("fitting to calculate the null deviance did not converge -- increase 'maxit'?")
            return null.deviance

        @quietly
        def share(frame: ModelFrame) -> float:
            if has_intercept:
                mean = np.array([response.survey.weighted_sum / response.survey.weight])
            else:
                mean = family.link.mean(np.zeros(1) if frame.offset is None else frame.offset)
            outcome, deviance = response.outcome_of(frame), family.distribution.deviance
            if not (has_intercept or 0 < mean.min() <= mean.max() < 1):
                outcome = outcome._replace(is_binary=False)
            return sum(
                deviance(outcome.take(run), mean if len(mean) == 1 else mean[run]) for run in equal_runs(frame.n)
            )

        return self.rows.fold(share, operator.add)

    @cached_property
    def log_likelihood(self) -> LogLik:
        survey, distribution = self.response.survey, self.family.distribution
        totals = Totals(self.deviance, self.rows.n, survey.weight)

        @quietly
        def share(frame: ModelFrame) -> float:
            outcome = self.outcome_of(frame)
            # Where no row has several trials, R takes the weights as the trials, as it does for proportions.
            outcome = outcome if survey.most_trials > 1 else outcome._replace(trials=None)
            return distribution.minus_twice_log_likelihood(outcome, partial(self.means_of, frame), totals)

        if self.family.is_quasi:
            value = math.nan
        elif survey.is_binary and not survey.most_trials and not self.is_weighted:
            value = self.deviance
        else:
            value = self.rows.fold(share, operator.add)
        return LogLik(-value / 2, self.rank + (not self.family.has_fixed_dispersion), self.rows.n)

    @property
    def aic(self) -> float:
        return 2 * (self.log_likelihood.df - self.log_likelihood)

    @property
    def deviances(self) -> Deviances:
        aic = None if self.family.is_quasi else self.aic
        return Deviances(self.null_deviance, self.df_null, self.deviance, self.df_residual, aic, self.rows.n_missing)

    def cases(self, frame: ModelFrame) -> GeneralizedCases:
        return GeneralizedCases(self, frame)

    def outcome_of(self, frame: ModelFrame) -> Outcome:
        """The response as numbers and the prior weights, for the fitted rows or a partition of them."""
        return self.response.outcome_of(frame)

    def response_of(self, frame: ModelFrame) -> Array:
        return self.outcome_of(frame).values

    def prior_weights_of(self, frame: ModelFrame) -> Array | None:
        return self.outcome_of(frame).weights

    @property
    def means_traits(self) -> MeansTraits:
        """emmeans has t tests for two families alone, and not wherever the dispersion is estimated."""
        name = self.family.name
        return MeansTraits(
            response_name="prob" if "binomial" in name else "rate" if "poisson" in name else "response",
            has_z_tests=name not in ("gaussian", "Gamma"),
            is_positive=self.family.distribution.lowest == 0,
            error_sd=self.sigma if (name, self.link) == ("gaussian", "identity") and not self.is_weighted else None,
            triangle=self.solved.reduced,
        )

    def _observations(self, frame: ModelFrame) -> Observations:
        return Problem(self.response).observations(frame)

    @quietly
    def means_of(self, frame: ModelFrame) -> Array:
        return self.family.link.mean(self._observations(frame).predictor(self.iterated.beta))

    def working_weights_of(self, frame: ModelFrame) -> Array:
        """The weights that `solved` was made with."""
        return self._observations(frame).working_weights(self.iterated.weighted_at)

    @quietly
    def residuals_of(self, frame: ModelFrame, type: str = "deviance") -> Array:
        """The type is "deviance", "pearson", "working" or "response"."""
        if type == "working":
            return self._observations(frame).working_residuals(self.iterated.beta)
        outcome, mean = self.outcome_of(frame), self.means_of(frame)
        residuals = outcome.values - mean
        if type == "response":
            return residuals
        if type == "pearson":
            return residuals * np.sqrt(outcome.weighted(1 / self.family.variance(mean)))
        if self.df_residual <= 0:
            return np.zeros(frame.n)
        shares = outcome.weighted(self.family.distribution.unit_deviances(outcome.values, mean))
        return np.copysign(np.sqrt(np.maximum(shares, 0)), residuals)

    def lines(self) -> list[str]:
        return glm_lines(self.call, self.design.names, self.estimates, self.deviances)


def checked_start(start: Any, names: tuple[str, ...]) -> Array:
    values = finite_numbers(start)
    if values is None or values.shape != (len(names),):
        raise AncovaError(
            f"The length of 'start' should equal {len(names)}, with a finite number for each of {listing(names)}."
        )
    return values
