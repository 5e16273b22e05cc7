"""The conditional modes: the random effects that are most probable, given the data and the parameters.

The effects b are kept with their *scores* s, such that b = G s. Then b' G^-1 b is s' b, and a singular G needs no care.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ancova.models.mixed.generalized.problem import Problem
from ancova.models.mixed.solver.elimination import Solution, Solver, inner_products
from ancova.models.mixed.solver.newton import MAX_HALVINGS
from ancova.models.mixed.solver.products import Products
from ancova.models.mixed.solver.spreads import Spreads
from ancova.numerics.factored import Array
from ancova.numerics.links import EPSILON

MAX_STEPS = 60
FOUND = 1e-10  # the step that is left, in the linear predictor
ROUNDED = 1e-7  # a step below this that has stopped shrinking is made of rounding errors
SAFE = 0.05  # a step this short is taken without a look at the deviance


def solved(solver: Solver, sums: Sequence[Array]) -> Solution:
    """`Solver.solve` for one vector."""
    return Solution(*([own[0] for own in part] for part in solver.solve([own[None] for own in sums])))


class Modes:
    """A guess at the modes. `criterion` is the penalized deviance, and `rounding` bounds its error."""

    def __init__(self, problem: Problem, coefficients: Array, spreads: Spreads, guess: Solution) -> None:
        self.problem, self.coefficients, self.spreads = problem, coefficients, spreads
        self.scores, self.effects = guess
        self.rows = problem.at(problem.fixed_part(coefficients) + problem.random_part(self.effects))
        self.is_lost = False

    @classmethod
    def from_zero(cls, problem: Problem, coefficients: Array, spreads: Spreads) -> Modes:
        zeros = [np.zeros((len(spread.axes), count)) for spread, count in zip(spreads.by_factor, problem.counts)]
        return cls(problem, coefficients, spreads, Solution(zeros, zeros)).found()

    def moved(self, coefficients: Array, spreads: Spreads) -> Modes:
        """The modes at other parameters. The first guess is right to the first order."""
        problem, rows = self.problem, self.rows
        working = rows.scores + rows.curvatures * (rows.predictor - problem.fixed_part(coefficients))
        guess = solved(self._products.factored(spreads), problem.sums(working))
        return Modes(problem, coefficients, spreads, guess).found()

    def found(self) -> Modes:
        """Newton's method. If it fails, the result `is_lost`, and has a criterion of NaN."""
        guess, previous = self, math.inf
        for _ in range(MAX_STEPS):
            length = guess.step_length
            if length < FOUND or previous / 2 < length < ROUNDED:
                return guess
            if not math.isfinite(length) or (better := guess._improved()) is None:
                break
            guess, previous = better, length
        guess.is_lost = True
        return guess

    def _improved(self) -> Modes | None:
        for k in range(MAX_HALVINGS):
            parts = zip((self.scores, self.effects), self.step)
            guess = Solution(*([own + change / 2**k for own, change in zip(*pair)] for pair in parts))
            trial = Modes(self.problem, self.coefficients, self.spreads, guess)
            if self.step_length < SAFE or trial.criterion < self.criterion:
                return trial
        return None

    @property
    def criterion(self) -> float:
        return math.nan if self.is_lost else self.rows.deviance + sum(map(np.vdot, self.scores, self.effects))

    @property
    def rounding(self) -> float:
        return 64 * EPSILON * (self.criterion + self.rows.weights.sum() + len(self.rows.weights))

    @cached_property
    def _products(self) -> Products:
        return self.problem.products(self.rows.curvatures)

    @cached_property
    def observed(self) -> Solver:
        """With the rows' own curvatures, which say how the modes move."""
        return self._products.factored(self.spreads)

    @cached_property
    def expected(self) -> Solver:
        """With the expected curvatures, which lme4's approximations use."""
        if self.rows.is_canonical:
            return self.observed
        return self.problem.products(self.rows.weights).factored(self.spreads)

    @cached_property
    def imbalance(self) -> list[Array]:
        """Minus half the criterion's gradient by the effects: zero at the modes."""
        return [sums - own for sums, own in zip(self.problem.sums(self.rows.scores), self.scores)]

    @cached_property
    def step(self) -> Solution:
        is_convex = math.isfinite(self.observed.log_determinant)
        return solved(self.observed if is_convex else self.expected, self.imbalance)

    @cached_property
    def step_length(self) -> float:
        return float(sum(np.abs(own).max() for own in self.step.effects))

    def fixed_information(self, solver: Solver, weights: Array) -> tuple[Array, Solution]:
        """X' H^-1 X and the solution for X, for a solver and the weights that it was made with."""
        basis, weighted = self.problem.basis, self.problem.basis * weights
        if not len(basis):
            nothing = [np.zeros((0, *own.shape)) for own in self.scores]
            return np.zeros((0, 0)), Solution(nothing, nothing)
        sums = [np.array(own) for own in zip(*map(self.problem.sums, weighted))]
        solution = solver.solve(sums)
        return weighted @ basis.T - sum(map(inner_products, sums, solution.effects)), solution
