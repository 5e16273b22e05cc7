"""Likelihood ratio tests between mixed models: those that the user gives, and a model's neighbours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ancova.core.caller import name_of
from ancova.core.errors import held_warnings
from ancova.fit.likelihood import LikelihoodFit, Submodel
from ancova.fit.neighbours import Columns, Score, Scoring, tested
from ancova.fit.protocol import Fit
from ancova.formula.expressions.deparse import deparse, deparse_lines
from ancova.formula.formula import Formula, Term
from ancova.models.mixed.base import MixedFit
from ancova.numerics.distributions import chisq_tail
from ancova.selection.refitted import RefittedCandidate
from ancova.text.anova_table import AnovaTable


def compare(given: Sequence[Fit], fits: Sequence[LikelihoodFit]) -> AnovaTable:
    """`fits` are those `given`, or their refits. Rows are by count of parameters, each tested against the last."""
    names = [name_of(fit) or deparse(fit.spec.call.as_typed) for fit in given]
    if len(set(names)) < len(names):
        names = [f"MODEL{number}" for number in range(1, len(names) + 1)]
    order = sorted(range(len(fits)), key=lambda k: fits[k].log_likelihood.df)
    likelihoods = [fits[k].log_likelihood for k in order]
    counts, deviances = np.array([value.df for value in likelihoods], dtype=float), -2 * np.array(likelihoods)
    dfs, statistics = np.append(np.nan, np.diff(counts)), np.append(np.nan, np.maximum(-np.diff(deviances), 0))
    columns = {
        "npar": counts,
        "AIC": deviances + 2 * counts,
        "BIC": deviances + np.log(likelihoods[0].nobs) * counts,
        "logLik": -deviances / 2,
        "-2*log(L)": deviances,
        "Chisq": statistics,
        "Df": dfs,
        "Pr(>Chisq)": chisq_tail(statistics, tested(dfs)),
    }
    arguments = given[0].spec.call.arguments
    heading = [f"{name.title()}: {deparse(node)}" for name in ("data", "subset") if (node := arguments.get(name))]
    heading += ["Models:", *(f"{names[k]}: {_formula_text(fits[k])}" for k in order)]
    return AnovaTable(heading, [names[k] for k in order], columns)


def _formula_text(fit: Fit) -> str:
    return deparse(fit.called_formula) if isinstance(fit, MixedFit) else fit.formula.text


@dataclass(frozen=True, eq=False)
class MixedCandidate(RefittedCandidate):
    """Neighbours have other fixed terms, and so are compared by maximum likelihood."""

    fit: MixedFit

    can_step: ClassVar[bool] = False

    @cached_property
    def own(self) -> Submodel:
        return Submodel(-2 * self.fit.by_maximum_likelihood().log_likelihood, self.fit.parameter_count)

    def score(self, scoring: Scoring) -> Score:
        return Score(self.own.rank, self.own.deviance + scoring.k * self.own.rank)

    def moved(self, formula: Formula) -> Self:
        with held_warnings():  # about models that the user does not see
            return super().moved(formula)

    def table(self, title: str, terms: Sequence[Term], columns: Columns, scoring: Scoring) -> AnovaTable:
        headings = {"Df": "npar", "Pr(>Chi)": "Pr(Chi)"}
        renamed = {headings.get(name, name): values for name, values in columns.items()}
        heading = [title, "", "Model:", *deparse_lines(self.fit.expanded_formula)]
        return replace(super().table(title, terms, columns, scoring), heading=heading, columns=renamed)
