"""Analysis of deviance for Cox models: term by term, and between fits."""

import math
from collections.abc import Sequence

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError
from ancova.design.functions.survival import strata_labels, strata_terms
from ancova.fit.comparison import comparable, differences
from ancova.fit.likelihood import Submodel
from ancova.fit.neighbours import Columns, Scoring
from ancova.formula.expressions.deparse import deparse
from ancova.formula.formula import Formula
from ancova.models.cox.estimates import ChiSquareTest
from ancova.models.cox.fit import CoxFit
from ancova.numerics.factored import Array
from ancova.selection.refitted import RefittedCandidate
from ancova.text.anova_table import AnovaTable


@public
def anova(fit: CoxFit, *others: CoxFit, test: str | None = "Chisq") -> AnovaTable:
    """Likelihood ratio tests: of the terms in their order, or of each of several nested fits against the one before.

    Parameters
    ----------
    *others : fit
        Further fits to the same rows.
    test : str, default "Chisq"
        "Chisq", or None for no p-values.

    Returns
    -------
    AnovaTable
        A row for each term, or for each fit.
    """
    has_test = test is not None and bool(match_choice("test", test, ("Chisq",)))
    fits = comparable(fit, others, CoxFit)
    for each in fits:
        _refuse_if_robust(each)
    return _comparison(fits, has_test) if len(fits) > 1 else _sequential(fit, has_test)


class CoxCandidate(RefittedCandidate):
    fit: CoxFit

    def compared(self, formulas: list[Formula], sign: int, scoring: Scoring) -> Columns:
        if scoring.test != "none":
            _refuse_if_robust(self.fit)
        return super().compared(formulas, sign, scoring)


def _refuse_if_robust(fit: CoxFit) -> None:
    if fit.is_robust:
        raise AncovaError(
            "Can't do anova tables with robust variances, as likelihood ratio tests do not hold for them. "
            'Use Anova(fit, test_statistic="Wald") or linearHypothesis().'
        )


def _sequential(fit: CoxFit, has_test: bool) -> AnovaTable:
    absorbed = strata_terms(fit.formula)
    numbers = [number for number, term in enumerate(fit.formula.terms, 1) if term not in absorbed]
    models = [fit.submodel(np.flatnonzero(fit.design.assign < number)) for number in numbers]
    models.append(Submodel(fit.deviance, fit.rank))
    change, df = differences([model.deviance for model in models]), -differences([model.rank for model in models])
    heading = f" Cox model: response is {fit.formula.response_label}", "Terms added sequentially (first to last)", ""
    names = ["NULL", *(fit.formula.term_labels[number - 1] for number in numbers)]
    return _table(heading, names, models, np.where(df == 0, 0, change), df, has_test)


def _comparison(fits: list[CoxFit], has_test: bool) -> AnovaTable:
    if len({fit.settings.ties for fit in fits}) > 1:
        raise AncovaError("To be compared, all models must have the same ties option.")
    if len({frozenset(strata_labels(fit.formula)) for fit in fits}) > 1:
        raise AncovaError("The models do not have the same strata, so their likelihoods cannot be compared.")
    models = [Submodel(fit.deviance, fit.rank) for fit in fits]
    change, df = (np.abs(differences(values)) for values in zip(*models))
    width = len(str(len(fits)))
    heading = [f" Cox model: response is  {fits[0].formula.response_label}"]
    heading += [f" Model {number:{width}}: ~ {deparse(fit.formula.right)}" for number, fit in enumerate(fits, 1)]
    return _table(heading, [str(number + 1) for number in range(len(fits))], models, change, df, has_test)


def _table(
    heading: Sequence[str], names: list[str], models: list[Submodel], change: Array, df: Array, has_test: bool
) -> AnovaTable:
    columns = {"loglik": [-model.deviance / 2 for model in models], "Chisq": change, "Df": df + 0.0}
    if has_test:
        # Different models of one size are not nested, and have no test.
        columns["Pr(>|Chi|)"] = [ChiSquareTest.of(x, n).pvalue if n or not x else math.nan for x, n in zip(change, df)]
    return AnovaTable(["Analysis of Deviance Table", *heading], names, columns)
