"""What drop1, add1 and step need: a model that scores itself and its neighbours, in the way that suits its kind."""

from __future__ import annotations

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.building import build_rows
from ancova.design.design import Design
from ancova.design.rows import Rows
from ancova.fit.likelihood import Submodel
from ancova.fit.protocol import Fit
from ancova.formula.formula import Formula, Term, term_label
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable, undefined_tests
from ancova.text.numbers import format_number

UNCHANGED = "<none>"

Columns = dict[str, Array]
"""A table whose first row is the model itself, and whose other rows are its neighbours."""


@dataclass(frozen=True)
class Scoring:
    """`scale` is a known error variance, or 0. `k` is the penalty for each parameter."""

    scale: float = 0
    k: float = 2
    test: str = "none"

    def __post_init__(self) -> None:
        for name, value in (("scale", self.scale), ("k", self.k)):
            if not (isinstance(value, Real) and 0 <= value < math.inf):
                raise AncovaError(f"{name} must be a number that is not negative, not {value!r}.")


class Score(NamedTuple):
    edf: int
    aic: float


class Candidate(ABC):
    """A model that a search has reached. `fit` is the one that it began with, or a later one on the same rows."""

    fit: Fit
    formula: Formula
    tests: ClassVar[tuple[str, ...]]
    takes_scale: ClassVar[bool] = False
    can_step: ClassVar[bool] = True

    @property
    @abstractmethod
    def own(self) -> Submodel:
        """This model's deviance and rank."""

    @abstractmethod
    def score(self, scoring: Scoring) -> Score:
        """R's extractAIC()."""

    @abstractmethod
    def deletions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        """R's drop1()."""

    @abstractmethod
    def additions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        """R's add1(), for terms that `within` has been told of."""

    @abstractmethod
    def within(self, largest: Formula) -> Self:
        """The same model, ready to move among the terms of `largest`."""

    @abstractmethod
    def moved(self, formula: Formula) -> Self:
        """A neighbour."""

    def reestimating(self) -> Candidate:
        """The same model, whose neighbours estimate anew what `drop1` and `add1` hold fixed."""
        return self

    @property
    def fixed_terms(self) -> Sequence[Term]:
        """The terms that `step` must leave in."""
        return ()

    def table(self, title: str, terms: Sequence[Term], columns: Columns, scoring: Scoring) -> AnovaTable:
        """How drop1 and add1 show their `columns`."""
        heading = [title, "", "Model:", *self.formula.lines()]
        if scoring.scale:
            heading += ["", f"scale:  {format_number(scoring.scale)} ", ""]
        return AnovaTable(heading, [UNCHANGED, *map(term_label, terms)], columns)

    def finished(self) -> Fit:
        """This model as a fit."""
        fit = self.fit
        return fit if self.formula is fit.formula else fit.updated(fit.spec.with_formula(self.formula))

    @property
    def df_residual(self) -> int:
        return self.fit.df_residual + self.fit.rank - self.own.rank


class SelectableFit(Fit):
    # The arguments of `drop1` that are the model's own, which its `candidate` takes as keywords.
    drop1_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def candidate(self) -> Candidate:
        """This fit as the start of a search. For a model compared by its likelihood, `RefittedCandidate` serves."""


def same_rows(fit: Fit, formula: Formula) -> Rows:
    """The rows for a formula with more or fewer variables, which must be those of the fit."""
    rows = build_rows(fit.spec.with_formula(formula))
    if rows.n != fit.rows.n:
        causes = sorted(incomplete_variables(rows) ^ incomplete_variables(fit.rows))
        raise AncovaError(
            f"The number of rows in use would change from {fit.rows.n} to {rows.n}, because of missing values in "
            f"{listing(causes)}, and models of different rows cannot be compared. Remove the rows with missing values "
            "first, as data.dropna(subset=[...]) does, and fit again."
        )
    return rows


def incomplete_variables(rows: Rows) -> set[str]:
    return rows.fold(lambda frame: set(frame.selection.missing_in), operator.or_) if rows.n_missing else set()


def columns_without(design: Design, terms: Sequence[Term]) -> list[Array]:
    return [np.flatnonzero(design.assign != design.formula.terms.index(term) + 1) for term in terms]


def columns_with(design: Design, present: Sequence[Term], terms: Sequence[Term]) -> list[Array]:
    """In a design that has all these terms: the columns of those present, then the same with each other term."""
    numbers = {frozenset(term): number for number, term in enumerate(design.formula.terms, 1)}
    base = np.isin(design.assign, [0, *(numbers[frozenset(term)] for term in present)])
    return [np.flatnonzero(base), *(np.flatnonzero(base | (design.assign == numbers[frozenset(t)])) for t in terms)]


def changes(values: Array, sign: int) -> Array:
    """How far each neighbour lies above (`sign` 1) or below (-1) the model, whose own row is blank."""
    with np.errstate(invalid="ignore"):
        return np.append(np.nan, sign * (values[1:] - values[0])) + 0.0


def tested(df: Array) -> Array:
    """A change of no degrees of freedom has no test."""
    return np.where(df > 0, df, np.nan)


def f_tests(deviances: Array, df: Array, sign: int, df_residual: int) -> Columns:
    """Each change is tested against the larger of its two models."""
    error, df_error = (deviances[0], df_residual) if sign > 0 else (deviances, df_residual - df)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.maximum(changes(deviances, sign), 0) / tested(df) / (error / df_error)
    return undefined_tests({"F value": ratios, "Pr(>F)": f_tail(ratios, df, df_error)}, df)
