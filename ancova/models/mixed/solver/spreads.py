"""The variance parameters: the covariance of the random effects, relative to the residual variance."""

from __future__ import annotations

import functools
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ancova.numerics.factored import Array


class Layout:
    """Where the parameters stand in one block-diagonal matrix, which has the columns of every factor.

    `widths` has, for each factor, the count of columns in each of its terms. Effects correlate only within a term, so
    the parameters are the lower triangles of the terms' blocks, at `rows` and `columns`.
    """

    def __init__(self, widths: tuple[tuple[int, ...], ...]) -> None:
        self.factors = _runs([sum(own) for own in widths])
        self.terms = _runs([width for own in widths for width in own])
        self.size = self.factors[-1].stop
        pairs = [(i, j) for term in self.terms for j in range(term.start, term.stop) for i in range(j, term.stop)]
        self.count = len(pairs)
        self.rows, self.columns = np.array(pairs).T
        self.parameters = _runs([sum(width * (width + 1) // 2 for width in own) for own in widths])
        self.units = np.zeros((self.count, self.size, self.size))
        self.units[range(self.count), self.rows, self.columns] = 1
        self.units[range(self.count), self.columns, self.rows] = 1
        # For each factor, the derivative of its spread by each of its own parameters.
        self.derivatives = [self.units[own, span, span].copy() for own, span in zip(self.parameters, self.factors)]

    def matrix_of(self, values: Array) -> Array:
        """The symmetric matrix that holds these values of the parameters."""
        return (values @ self.units.reshape(self.count, -1)).reshape(self.size, self.size)

    def slope_matrix(self, gradient: Array) -> Array:
        """The symmetric S such that a change D of the matrix changes a function with this gradient by tr(S D)."""
        return self.matrix_of(np.where(self.rows == self.columns, gradient, gradient / 2))


layout_of = functools.lru_cache(maxsize=64)(Layout)


def _runs(lengths: list[int]) -> list[slice]:
    return [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(lengths)])]


class Spread(NamedTuple):
    """One factor's covariance, by its principal `axes` and their standard deviations."""

    axes: Array
    deviations: Array
    derivatives: Array

    @property
    def matrix(self) -> Array:
        root = self.axes * self.deviations
        return root @ root.T


@dataclass(frozen=True, eq=False)
class Spreads:
    """A value of all the parameters. Within a term `deviations` fall, and on the boundary the last are exactly zero."""

    layout: Layout
    axes: Array
    deviations: Array

    @classmethod
    def of_root(cls, layout: Layout, root: Array) -> Spreads:
        """The value `root @ root.T`."""
        axes, deviations = np.eye(layout.size), np.abs(root.diagonal())
        for term in layout.terms:
            if term.stop > term.start + 1:
                axes[term, term], deviations[term] = lapack.dgesvd(root[term, term])[:2]
        return cls(layout, axes, deviations)

    def moved(self, step: Array) -> Spreads:
        """The nearest covariance to where a step in the entries leads, which may have negative variances."""
        layout, matrix = self.layout, self.matrix + self.layout.matrix_of(step)
        axes, variances = np.eye(layout.size), -matrix.diagonal()
        for term in layout.terms:
            if term.stop > term.start + 1:
                variances[term], axes[term, term] = lapack.dsyevd(-matrix[term, term])[:2]
        return Spreads(layout, axes, np.sqrt(np.maximum(-variances, 0)))

    @cached_property
    def root(self) -> Array:
        return self.axes * self.deviations

    @cached_property
    def matrix(self) -> Array:
        return self.root @ self.root.T

    @property
    def entries(self) -> Array:
        """The value of each parameter."""
        return self.matrix[self.layout.rows, self.layout.columns]

    @cached_property
    def by_factor(self) -> list[Spread]:
        parts = zip(self.layout.factors, self.layout.derivatives)
        return [Spread(self.axes[span, span], self.deviations[span], derivatives) for span, derivatives in parts]
