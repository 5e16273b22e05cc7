"""dummy_coef: a coefficient for every level, whatever the contrasts."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError, look_up
from ancova.design.design import INTERCEPT
from ancova.fit.influence import require_regression
from ancova.fit.protocol import Fit
from ancova.formula.formula import Term
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_numbers
from ancova.text.result import Table
from ancova.text.rprint import list_lines


@dataclass(frozen=True, repr=False, eq=False)
class DummyCoefficients(Table):
    """`result["wool"]` is a term's coefficients, as a Series by level."""

    terms: Mapping[str, pd.Series]
    columns: Sequence[str]
    has_factors: bool

    def __getitem__(self, term: str) -> pd.Series:
        return look_up("term", term, self.terms).copy()

    def to_frame(self) -> pd.DataFrame:
        """The coefficients, indexed by term and level."""
        return pd.concat(self.terms, names=["term", "level"]).to_frame("estimate")

    def lines(self) -> list[str]:
        if not self.has_factors:
            return list_lines(dict(zip(self.columns, itertools.chain(*self.terms.values()))))
        names: list[str] = []
        rows: list[list[str]] = []
        for term, values in self.terms.items():
            names += [f"{term}:   "] if len(values) == 1 else [f"{term}:   ", ""]
            rows += [format_numbers(values)] if len(values) == 1 else [list(values.index), format_numbers(values)]
        columns = list(itertools.zip_longest(*rows, fillvalue=""))
        return ["Full coefficients are ", *matrix_lines(names, [""] * len(columns), columns)]


@public
def dummy_coef(object: Fit, use_na: bool = False) -> DummyCoefficients:
    """The coefficients with one for every level of each factor, including those that the contrasts imply.

    Parameters
    ----------
    object : fit
        An lm, aov or glm fit, without `Error()` strata.
    use_na : bool, default False
        Whether what depends on an aliased coefficient is NaN. Otherwise that coefficient counts as zero.

    Returns
    -------
    DummyCoefficients
        A Series for each term.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> fit = lm("breaks ~ tension", load_dataset("warpbreaks"), contrasts={"tension": "contr.sum"})
    >>> dummy_coef(fit)["tension"].round(2).to_dict()
    {'L': 8.24, 'M': -1.76, 'H': -6.48}
    """
    fit = require_regression("dummy_coef", object)
    if not fit.names:
        raise AncovaError("The model has no coefficients.")
    terms = {INTERCEPT: pd.Series(fit.beta[:1], [INTERCEPT])} if fit.design.has_intercept else {}
    for term, label in zip(fit.formula.terms, fit.formula.term_labels):
        terms[label] = _by_level(fit, term, label, use_na)
    return DummyCoefficients(terms, fit.names, any(fit.design.codings.values()))


def _by_level(fit: Fit, term: Term, label: str, use_na: bool) -> pd.Series:
    """The first variable varies fastest. One of several columns, such as poly(x, 2), has its columns as levels."""
    design, columns = fit.design, fit.design.columns_of(term)
    coding, levels = design.codings[term], [design.levels_of(v) or design.shapes[v].suffixes for v in reversed(term)]
    parts = [coding[v].values if v in coding else np.eye(len(own)) for v, own in zip(reversed(term), levels)]
    loadings = functools.reduce(np.kron, parts)
    is_unknown = (loadings[:, fit.is_aliased[columns]] != 0).any(axis=1) & use_na
    names = [":".join(filter(None, cell[::-1])) or label for cell in itertools.product(*levels)]
    return pd.Series(np.where(is_unknown, np.nan, loadings @ fit.beta[columns]), names)
