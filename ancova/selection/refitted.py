"""Neighbours of a model that has to be fitted anew for each formula, and is compared by its likelihood."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ancova.design.functions.survival import strata_terms
from ancova.fit.likelihood import LikelihoodFit, Submodel
from ancova.fit.neighbours import Candidate, Columns, Score, Scoring, changes, same_rows, tested
from ancova.formula.formula import Formula, Term
from ancova.numerics.distributions import chisq_tail
from ancova.selection.scope import with_added, with_dropped


@dataclass(frozen=True, eq=False)
class RefittedCandidate(Candidate):
    fit: LikelihoodFit
    formula: Formula

    tests: ClassVar[tuple[str, ...]] = ("none", "Chisq")

    @property
    def own(self) -> Submodel:
        return Submodel(self.fit.deviance, self.fit.rank)

    @property
    def fixed_terms(self) -> Sequence[Term]:
        """Likelihoods under different strata are not comparable."""
        return strata_terms(self.formula)

    def within(self, largest: Formula) -> Self:
        return self

    def moved(self, formula: Formula) -> Self:
        fit = self.fit.updated(self.fit.spec.with_formula(formula))
        if fit.rows.n != self.fit.rows.n:
            same_rows(self.fit, fit.formula)
        return replace(self, fit=fit, formula=fit.formula)

    def score(self, scoring: Scoring) -> Score:
        return Score(self.fit.rank, self.fit.deviance + scoring.k * self.fit.rank)

    def deletions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        return self.compared([with_dropped(self.formula, term) for term in terms], 1, scoring)

    def additions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        return self.compared([with_added(self.formula, [term]) for term in terms], -1, scoring)

    def compared(self, formulas: list[Formula], sign: int, scoring: Scoring) -> Columns:
        models = itertools.chain([self], map(self.moved, formulas))
        deviances, ranks, criteria = np.array([(*model.own, model.score(scoring).aic) for model in models]).T
        table = {"Df": changes(ranks, -sign), "AIC": criteria}
        if scoring.test == "Chisq":
            table["LRT"] = changes(deviances, sign)
            table["Pr(>Chi)"] = chisq_tail(table["LRT"], tested(table["Df"]))
        return table
