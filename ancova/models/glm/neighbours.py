"""Neighbours of a generalized linear model, each fitted by iteration on some of a design's columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ancova.core.errors import warn
from ancova.design.rows import Rows
from ancova.fit.likelihood import Submodel
from ancova.fit.neighbours import (
    Columns,
    Score,
    Scoring,
    changes,
    columns_with,
    columns_without,
    f_tests,
    same_rows,
    tested,
)
from ancova.formula.formula import Formula, Term
from ancova.models.glm.fit import GeneralizedFit
from ancova.numerics.distributions import chisq_tail
from ancova.selection.refitted import RefittedCandidate
from ancova.selection.scope import with_added


@dataclass(frozen=True, eq=False)
class GeneralizedCandidate(RefittedCandidate):
    """`pool` has the variables of every term in scope."""

    fit: GeneralizedFit
    pool: Rows

    tests = ("none", "Rao", "LRT", "Chisq", "F")
    takes_scale = True

    def within(self, largest: Formula) -> Self:
        return replace(self, pool=same_rows(self.fit, largest))

    def score(self, scoring: Scoring) -> Score:
        edf = self.fit.rank
        return Score(edf, self.fit.aic + (scoring.k - 2) * edf)

    def deletions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        fit, smaller = self.fit, columns_without(self.fit.design, terms)

        def scores() -> list[float]:
            return [fit.score_statistic(np.arange(len(fit.beta)), columns, centred=True) for columns in smaller]

        return self._deviance_table([self.own, *map(fit.submodel, smaller)], scores, 1, scoring)

    def additions(self, terms: Sequence[Term], scoring: Scoring) -> Columns:
        fit, rows = self.fit, self.pool.recoded(with_added(self.formula, terms))
        base, *larger = columns_with(rows.design, self.formula.terms, terms)

        def scores() -> list[float]:
            return [fit.score_statistic(columns, base, rows, centred=True) for columns in larger]

        return self._deviance_table([fit.submodel(columns, rows) for columns in (base, *larger)], scores, -1, scoring)

    def _deviance_table(
        self, models: list[Submodel], scores: Callable[[], list[float]], sign: int, scoring: Scoring
    ) -> Columns:
        deviances, ranks = np.array(models, dtype=float).T
        n, family, dispersion = self.fit.nobs, self.fit.family.name, scoring.scale or self.fit.dispersion
        with np.errstate(divide="ignore", invalid="ignore"):
            misfit = n * np.log(deviances / n) if family == "gaussian" and not scoring.scale else deviances / dispersion
            criteria = misfit + scoring.k * ranks
            criteria += self.score(scoring).aic - criteria[0]
        df = changes(ranks, -sign)
        table = {"Df": df, "Deviance": deviances} | ({} if np.isnan(criteria).all() else {"AIC": criteria})
        if scoring.test == "F":
            if family in ("binomial", "poisson"):
                warn(f"F test assumes 'quasi{family}' family")
            return table | f_tests(deviances, df, sign, self.df_residual)
        if scoring.test == "none":
            return table
        if scoring.test == "Rao":
            name = "Rao score" if dispersion == 1 else "scaled Rao sc."
            statistics = np.array([np.nan, *scores()]) / dispersion
        else:
            name, statistics = "LRT" if dispersion == 1 else "scaled dev.", changes(misfit, sign)
        statistics = np.maximum(statistics, 0)
        return table | {name: statistics, "Pr(>Chi)": chisq_tail(statistics, tested(df))}
