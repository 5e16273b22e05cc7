"""anova: the F tests of one fit's terms, or likelihood ratio tests of several fits."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.anova_tables.recoding import Recoding
from ancova.anova_tables.term_tables import recoding_notes
from ancova.core.arguments import public
from ancova.core.errors import AncovaError, look_up
from ancova.fit.comparison import comparable
from ancova.fit.measures import AIC, BIC
from ancova.formula.expressions.deparse import deparse
from ancova.models.mmrm.fit import MmrmFit
from ancova.models.mmrm.term import CovarianceTerm
from ancova.models.mmrm.term_tests import coefficients_by_term, f_tests
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.numerics.factored import Array
from ancova.text.frames import frame_lines
from ancova.text.result import Table


@dataclass(frozen=True, repr=False, eq=False)
class MmrmAnova(Table):
    """Tests by term or by model, which print as R's data frame. `table["p_value"]` is a column."""

    row_names: Sequence[str | int]
    columns: Mapping[str, Sequence[Any] | Array]
    notes: Sequence[str] = ()

    def lines(self) -> list[str]:
        shown = {name: self[name] for name in self.columns}
        return [*frame_lines(shown, [str(name) for name in self.row_names]), *self.notes]

    def __getitem__(self, column: str) -> pd.Series:
        return pd.Series(look_up("column", column, self.columns), index=self.row_names, name=column, copy=True)

    def to_frame(self) -> pd.DataFrame:
        """The table, with R's row and column names."""
        return pd.DataFrame(dict(self.columns), index=self.row_names, copy=True)


@public
def anova(self: MmrmFit, *others: MmrmFit, test: bool = True, refit: bool = False) -> MmrmAnova:
    """Test each term after all the others or, given further fits, each fit against the one before it.

    Parameters
    ----------
    *others : Mmrm
        Larger fits, in order. REML fits must have the same fixed terms, and differ in their covariance.
    test : bool
        Whether to add likelihood ratio tests. Without them the fits need not be nested, or weighted alike.
    refit : bool
        Whether to fit again on the rows that all of the fits share, where missing values have made them differ.
    """
    if not others:
        if refit or not test:
            raise AncovaError("test and refit apply to a comparison of several fits.")
        return _of_terms(self)
    given = [self, *others]
    if not all(isinstance(fit, MmrmFit) for fit in given):
        raise AncovaError("anova() compares an mmrm fit only with other fits of mmrm().")
    first, *rest = _on_shared_rows(given) if refit else given
    fits = comparable(first, rest, type(self), any_weights=not test)
    likelihoods = [fit.likelihood_beside(fits) for fit in fits]
    columns: dict[str, Any] = {
        "Model": list(range(1, len(fits) + 1)),
        "refit": list(map(operator.is_not, fits, given)),
        "REML": [fit.reml for fit in fits],
        "n_param": [fit.estimated.parameters.size for fit in fits],
        "n_coef": [fit.rank for fit in fits],
        "df": [each.df for each in likelihoods],
        "AIC": [AIC(fit) for fit in fits],
        "BIC": [BIC(fit) for fit in fits],
        "logLik": [float(each) for each in likelihoods],
    }
    if test:
        for number, (smaller, larger) in enumerate(itertools.pairwise(fits), 1):
            _require_nested(number, smaller, larger)
        ratios = np.diff(likelihoods, prepend=np.nan)
        columns["test"] = [None, *(f"{number} vs {number + 1}" for number in range(1, len(fits)))]
        columns["log_likelihood_ratio"] = ratios
        columns["p_value"] = chisq_tail(2 * ratios, np.diff(columns["df"], prepend=np.nan))
    return MmrmAnova(columns["Model"], columns | {"call": [deparse(fit.spec.call.expression) for fit in fits]})


def _of_terms(fit: MmrmFit) -> MmrmAnova:
    recoded = Recoding.of(fit.rows, "III").factors
    hypotheses = coefficients_by_term(fit, is_recoded=bool(recoded), intercept=True)
    f, df, denominator_df = f_tests(fit, hypotheses)
    columns = {"num_df": df, "denom_df": denominator_df, "f_stat": f, "p_val": f_tail(f, df, denominator_df)}
    return MmrmAnova(list(hypotheses), columns, recoding_notes(recoded))


def _on_shared_rows(fits: Sequence[MmrmFit]) -> list[MmrmFit]:
    if not all(fit.rows.index.is_unique for fit in fits):
        raise AncovaError("refit=True matches rows by the data's index, which has repeats. Use reset_index() first.")
    shared = functools.reduce(np.intersect1d, (fit.rows.index for fit in fits))
    return [fit if fit.rows.n == len(shared) else _on_rows(fit, shared) for fit in fits]


def _on_rows(fit: MmrmFit, shared: Array) -> MmrmFit:
    positions = fit.rows.selection.positions
    chosen = np.flatnonzero(fit.rows.index.isin(shared))
    return fit.updated(fit.spec.updated(None, {"subset": 1 + (chosen if positions is None else positions[chosen])}))


def _require_nested(number: int, smaller: MmrmFit, larger: MmrmFit) -> None:
    if smaller.log_likelihood.df >= larger.log_likelihood.df:
        fault = "it does not have fewer parameters"
    elif not _fixed_terms(smaller) <= _fixed_terms(larger) or smaller.formula.offsets != larger.formula.offsets:
        fault = "it has fixed terms that the other lacks"
    elif not _is_special_case(smaller.term, larger.term):
        fault = "its covariance is not a special case of the other's"
    else:
        return
    raise AncovaError(
        f"Model {number} is not nested in model {number + 1}: {fault}. Give the fits from the smallest to the largest, "
        "or compare them by AIC with test=False."
    )


def _fixed_terms(fit: MmrmFit) -> set[frozenset[str]]:
    """The empty one is the constant, which any term of factors alone also spans."""
    has_constant = fit.formula.intercept or any(all(map(fit.design.levels_of, term)) for term in fit.formula.terms)
    return set(map(frozenset, [*fit.formula.terms, *[()] * has_constant]))


def _is_special_case(smaller: CovarianceTerm, larger: CovarianceTerm) -> bool:
    return (
        smaller.structure.is_special_case_of(larger.structure)
        and (smaller.visits, smaller.subject) == (larger.visits, larger.subject)
        and smaller.group in (None, larger.group)
    )
