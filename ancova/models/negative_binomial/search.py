"""The maximum of the negative binomial likelihood. Theta is optimized before each step in the coefficients."""

import math
from dataclasses import replace

import numpy as np

from ancova.core.errors import AncovaError, listing, quietly
from ancova.design.rows import ModelFrame
from ancova.models.glm.distributions import Totals
from ancova.models.glm.irls import IrlsControl
from ancova.models.glm.problem import Problem
from ancova.models.glm.response import Response
from ancova.models.negative_binomial.distribution import ThetaLikelihood, distribution_of, family_of
from ancova.numerics.ascent import MAX_ITERATIONS, Ascent, Step, drifting
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import least_squares
from ancova.numerics.links import extremes

# Each link is the mean to this power, of which 0 stands for the logarithm.
LINK_POWERS = {"log": 0.0, "sqrt": 0.5, "identity": 1.0}
LEAST_WEIGHT = 1e-6  # of a row's expected information, where its observed one is less


class Search(Ascent):
    """It first finds the Poisson fit, which is the answer if no finite theta does better."""

    def __init__(self, frame: ModelFrame, response: Response, control: IrlsControl) -> None:
        self.frame, self.control, self.family = frame, control, response.family
        self.observations, self.total_weight = Problem(response).observations(frame), response.survey.weight
        self.outcome, self.theta, self.moves_theta = self.observations.outcome, math.inf, False
        self.of_theta = ThetaLikelihood(self.outcome)

    @quietly
    def optimum(self, start: Array | None, first_theta: float | None) -> tuple[Array, float, float]:
        """The coefficients, theta, and its standard error."""
        first = self._first_point(start)
        poisson, drift = self.climb(first)
        # A few huge counts can drive a Poisson fit's other means to zero. It is then no rival, and no place to begin.
        start, limit = (poisson, self._minus_twice_log_likelihood(poisson)) if drift is None else (first, math.inf)
        mean = self._means(start)
        by_moments = np.divide(self.total_weight, self.outcome.total(np.square(self.outcome.values / mean - 1)))
        self.theta, self.moves_theta = first_theta or max(by_moments, 1e-3), True
        beta = self._converged(start)
        if math.isinf(self.theta) or self._minus_twice_log_likelihood(beta) >= limit:
            return beta if math.isinf(self.theta) else poisson, math.inf, math.nan
        theta = self.of_theta.best(self.theta, mean := self._means(beta))
        return beta, float(theta), float(np.sqrt(1 / self.of_theta.score_and_information(theta, mean)[1]))

    def _first_point(self, start: Array | None) -> Array:
        """One step of a glm with a theta of 1, under which large counts weigh no more than others."""
        observations = replace(self.observations, family=family_of(1, self.family.link))
        if start is None and (reduced := observations.sweep(None, True).reduced) is not None:
            solved = least_squares(reduced, self.control.tol)
            start = solved.spread(solved.solution)
        if start is None or not math.isfinite(self.deviance(start)):
            raise AncovaError("No valid set of coefficients has been found. Give start=, or use the log link.")
        return start

    def _converged(self, start: Array) -> Array:
        beta, drift = self.climb(start, max(self.control.maxit, MAX_ITERATIONS))
        if drift is None:
            return beta
        lengths = np.linalg.norm(self.observations.columns.reduce(self.outcome.values, np.ones(self.frame.n)), axis=0)
        names = [self.frame.design.names[column] for column in drifting(drift, lengths[:-1])]
        raise AncovaError(
            f"glm_nb() did not converge, as the likelihood keeps rising along {listing(names)}. This is separation: "
            "the means of some rows go to zero, as where a whole group has no count above zero. Merge that group with "
            "another, leave it out, or drop the term."
        )

    def _means(self, beta: Array) -> Array:
        return self.family.link.mean(self.predictor(beta))

    def _minus_twice_log_likelihood(self, beta: Array) -> float:
        totals = Totals(self.deviance(beta), self.frame.n, self.total_weight)
        return distribution_of(self.theta).minus_twice_log_likelihood(self.outcome, lambda: self._means(beta), totals)

    def predictor(self, point: Array) -> Array:
        return self.observations.predictor(point)

    def deviance(self, point: Array) -> float:
        mean = self.family.link.mean(predictor := self.predictor(point))
        is_valid = self.family.admits(predictor, *extremes(mean))
        return distribution_of(self.theta).deviance(self.outcome, mean) if is_valid else math.nan

    def step(self, point: Array) -> Step:
        """With the observed information. Fisher scoring is slow, or even swings apart, where theta is small."""
        mean, slope = self.family.link.mean_and_slope(self.predictor(point))
        if self.moves_theta:
            self.theta = self.of_theta.best(self.theta, mean)
        distribution, residuals = distribution_of(self.theta), self.outcome.values - mean
        bend = LINK_POWERS[self.family.link.name] / mean + 1 / (mean + self.theta)
        shares = np.maximum(1 + residuals * bend, LEAST_WEIGHT)
        weights = self.outcome.weighted(shares * slope * slope / distribution.variance(mean))
        solved = least_squares(self.observations.columns.reduce(residuals / slope / shares, weights), self.control.tol)
        gain = float(solved.effects @ solved.effects)
        return Step(distribution.deviance(self.outcome, mean), solved.spread(solved.solution), gain)
