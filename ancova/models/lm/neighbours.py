"""Neighbours of a linear model, from reduced rows.

A smaller formula is not always a subset of a larger one's columns: without `x`, the term `a:x` gets a slope for each
level of `a`, and not contrasts. For those, the data is reduced once under indicators for every term in scope, of which
each model's columns are a linear map.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ancova.core.errors import warn
from ancova.design.design import Design, design_of, indicator_design
from ancova.design.rows import Rows
from ancova.fit.least_squares import ROUNDING, reduced_rows
from ancova.fit.likelihood import Submodel
from ancova.fit.neighbours import (
    Candidate,
    Columns,
    Score,
    Scoring,
    changes,
    columns_with,
    columns_without,
    f_tests,
    incomplete_variables,
    same_rows,
    tested,
)
from ancova.formula.formula import Formula, Term
from ancova.models.lm.fit import LinearFit
from ancova.numerics.distributions import chisq_tail
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import LeastSquares, least_squares, on_columns
from ancova.numerics.triangles import triangle_of
from ancova.numerics.wald import wald_chi_square
from ancova.selection.scope import with_added

MANY_COLUMNS = 40


@dataclass(frozen=True, eq=False)
class Pool:
    """The reduced rows of every term in scope."""

    fit: LinearFit
    rows: Rows

    @cached_property
    def _as_coded(self) -> Array:
        return self.fit.solved.reduced if self.rows is self.fit.rows else reduced_rows(self.rows)

    @cached_property
    def _as_indicators(self) -> tuple[Design, Array]:
        design = indicator_design(self.rows.design.formula, self.rows.design.shapes)
        return design, reduced_rows(self.rows.with_design(design))

    def coded(self, formula: Formula) -> tuple[Design, Array]:
        """A formula's design, and the triangle of its columns and the response."""
        largest = self.rows.design
        design = design_of(formula, {label: largest.shapes[label] for label in formula.variables})
        if _codings(design).items() <= _codings(largest).items() and design.has_intercept == largest.has_intercept:
            intercept = np.arange(int(design.has_intercept))
            places = np.concatenate([intercept, *map(largest.columns_of, formula.terms), [-1]])
            return design, triangle_of(self._as_coded[:, places])
        wide, reduced = self._as_indicators
        return design, triangle_of(np.column_stack([reduced[:, :-1] @ design.loadings_on(wide), reduced[:, -1]]))


def _codings(design: Design) -> dict[Term, list[tuple[str, ...]]]:
    return {term: [matrix.names for matrix in coding.values()] for term, coding in design.codings.items()}


@dataclass(frozen=True, eq=False)
class LinearCandidate(Candidate):
    fit: LinearFit
    formula: Formula
    design: Design
    solved: LeastSquares
    largest: Formula

    tests = ("none", "Chisq", "F")
    takes_scale = True

    @classmethod
    def of(cls, fit: LinearFit) -> Self:
        return cls(fit, fit.formula, fit.design, fit.solved, fit.formula)

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.fit, self.fit.rows if self.largest is self.fit.formula else same_rows(self.fit, self.largest))

    @property
    def own(self) -> Submodel:
        return self._submodel(self.solved)

    def _submodel(self, solved: LeastSquares) -> Submodel:
        """Rounding errors count as no residuals at all, so that they never choose between models."""
        is_exact = solved.rank == self.fit.nobs or solved.rss <= (ROUNDING * solved.norms[-1]) ** 2
        return Submodel(0.0 if is_exact else float(solved.rss), solved.rank)

    def within(self, largest: Formula) -> Self:
        return replace(self, largest=largest)

    def moved(self, formula: Formula) -> Self:
        if incomplete_variables(self.fit.rows) & (self.formula.variables.keys() - formula.variables.keys()):
            same_rows(self.fit, formula)
        design, reduced = self.pool.coded(formula)
        neighbour = replace(self, formula=formula, design=design, solved=least_squares(reduced, self.fit.tol))
        vars(neighbour)["pool"] = self.pool
        return neighbour

    def score(self, scoring: Scoring) -> Score:
        edf = self.own.rank
        return Score(edf, float(self._misfit(np.array(self.own.deviance), scoring) + scoring.k * edf))

    def _misfit(self, rss: Array, scoring: Scoring) -> Array:
        """-2 log L, up to a constant."""
        n = self.fit.nobs
        with np.errstate(divide="ignore"):
            return rss / scoring.scale - n if scoring.scale else n * np.log(rss / n)

    def deletions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        if self.solved.rank == self.solved.width > MANY_COLUMNS:
            smaller = [self._without(self.design.columns_of(term)) for term in terms]
        else:
            smaller = self._fitted(self.solved.reduced, columns_without(self.design, terms))
        return self._table([self.own, *smaller], 1, scoring)

    def _without(self, columns: Array) -> Submodel:
        """At full rank, the rise in RSS is Wald's statistic for an error variance of 1, which needs no new fit."""
        rise, df = wald_chi_square(self.solved.solution[columns], self.solved.root[columns])
        return Submodel(self.own.deviance + rise, self.solved.rank - df)

    def additions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        design, reduced = self.pool.coded(with_added(self.formula, terms))
        return self._table(self._fitted(reduced, columns_with(design, self.formula.terms, terms)), -1, scoring)

    def _fitted(self, reduced: Array, column_sets: list[Array]) -> list[Submodel]:
        return [self._submodel(on_columns(reduced, columns, self.fit.tol)) for columns in column_sets]

    def _table(self, models: list[Submodel], sign: int, scoring: Scoring) -> Columns:
        if self.solved.is_essentially_perfect:
            warn("attempting model selection on an essentially perfect fit is nonsense")
        rss, ranks = np.array(models, dtype=float).T
        misfit, df = self._misfit(rss, scoring), changes(ranks, -sign)
        squares = np.where(df == 0, 0, changes(rss, sign))
        criterion = "Cp" if scoring.scale else "AIC"
        table = {"Df": df, "Sum of Sq": squares, "RSS": rss, criterion: misfit + scoring.k * ranks}
        if scoring.test == "Chisq":
            table["Pr(>Chi)"] = chisq_tail(changes(misfit, sign), tested(df))
        return table | f_tests(rss, df, sign, self.df_residual) if scoring.test == "F" else table
