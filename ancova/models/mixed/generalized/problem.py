"""The rows of a generalized mixed model as arrays, and their derivatives by the linear predictor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ancova.design.rows import ModelFrame
from ancova.models.glm.distributions import Family, Outcome
from ancova.models.mixed.solver.cells import Cells, blocks_by_cell, distinct_cells, row_effects
from ancova.models.mixed.solver.products import Products, products_of
from ancova.models.mixed.structure import RandomEffects
from ancova.numerics.factored import Array, times
from ancova.numerics.links import extremes

CANONICAL_LINKS = {"binomial": "logit", "poisson": "log"}
# The derivative of the log of each link's slope.
BENDS: dict[str, Callable[[Array], Array | float]] = {
    "logit": lambda predictor: -np.tanh(predictor / 2),
    "probit": np.negative,
    "cauchit": lambda predictor: -2 * predictor / (1 + np.square(predictor)),
    "cloglog": lambda predictor: -np.expm1(predictor),
    "log": lambda _: 1.0,
    "identity": lambda _: 0.0,
    "sqrt": np.reciprocal,
}


class Problem:
    """`basis` has a row for each column of X @ root. They are orthogonal, with a mean square of 1."""

    def __init__(self, frame: ModelFrame, random: RandomEffects, family: Family, outcome: Outcome, root: Array) -> None:
        self.family, self.outcome, self.layout, self.counts = family, outcome, random.layout, random.counts
        self.basis = np.empty((root.shape[1], frame.n))
        for run, block in frame.matrix.blocks():
            self.basis[:, run] = root.T @ block.T
        self.offset = frame.offset
        self.codes, self.columns = random.codes(frame), random.columns(frame)
        self.dense_columns = random.dense_columns(frame)
        self._cell_of_row, self._cell_codes = distinct_cells(self.codes, self.counts)

    def fixed_part(self, coefficients: Array) -> Array:
        return coefficients @ self.basis if self.offset is None else coefficients @ self.basis + self.offset

    def random_part(self, effects: Sequence[Array]) -> Array:
        """Z b."""
        return row_effects(self.codes, self.columns, effects)

    def sums(self, values: Array) -> list[Array]:
        """Z' values: for each factor, by column and level."""
        return [
            np.array([np.bincount(codes, times(column, values), count) for column in self.columns[span]])
            for span, codes, count in zip(self.layout.factors, self.codes, self.counts)
        ]

    def products(self, weights: Array) -> Products:
        blocks = blocks_by_cell(self._cell_of_row, len(self._cell_codes[0]), self.columns, weights)
        return products_of(self.layout, Cells(self._cell_codes, blocks), self.counts)

    def at(self, predictor: Array) -> Working:
        return Working(self.family, self.outcome, predictor)


class Working:
    """Each row's log-likelihood has the derivative `scores`, and minus its second derivative is `curvatures`.

    `weights` are the expected curvatures. Under a canonical link the two are the same.
    """

    def __init__(self, family: Family, outcome: Outcome, predictor: Array) -> None:
        self.family, self.outcome, self.predictor = family, outcome, predictor
        self.is_canonical = family.link.name == CANONICAL_LINKS[family.name]
        self.mean, self.slope = family.link.mean_and_slope(predictor)
        self._gain = times(outcome.weights, None if self.is_canonical else self.slope / family.variance(self.mean))
        self.scores = self._gained(outcome.values - self.mean)

    def _gained(self, values: Array) -> Array:
        return values if self._gain is None else values * self._gain

    @cached_property
    def weights(self) -> Array:
        return self._gained(self.slope)

    @cached_property
    def _variance_bend(self) -> Array | float:
        """The derivative of the log of the variance."""
        by_mean = 1 - 2 * self.mean if self.family.name == "binomial" else 1.0
        return by_mean if self.is_canonical else by_mean * self.slope / self.family.variance(self.mean)

    @cached_property
    def _bend(self) -> Array | float:
        return self._variance_bend if self.is_canonical else BENDS[self.family.link.name](self.predictor)

    @cached_property
    def curvatures(self) -> Array:
        return self.weights if self.is_canonical else self.weights - self.scores * (self._bend - self._variance_bend)

    @property
    def weight_slopes(self) -> Array:
        return self.weights * (self._bend if self.is_canonical else 2 * self._bend - self._variance_bend)

    @property
    def unit_deviances(self) -> Array:
        return self.outcome.weighted(self.family.distribution.unit_deviances(self.outcome.values, self.mean))

    @property
    def is_valid(self) -> bool:
        distribution, (lowest, highest) = self.family.distribution, extremes(self.mean)
        is_inside = distribution.lowest < lowest and highest < distribution.highest
        return is_inside and self.family.link.admits(self.predictor)

    @cached_property
    def deviance(self) -> float:
        return self.family.distribution.deviance(self.outcome, self.mean) if self.is_valid else np.nan
