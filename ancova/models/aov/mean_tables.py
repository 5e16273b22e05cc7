"""R's model.tables: the means or effects of an analysis of variance, term by term.

A term's effect is its share of the fitted values, taken in the order of the formula, and averaged within its cells.
Its means add the effects of the intercept and of the terms that it contains.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from ancova.core.arguments import match_choice, public
from ancova.core.errors import AncovaError, listing, warn
from ancova.formula.formula import Term
from ancova.models.aov.mean_tables_printing import ModelTables, TermTable
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.lm.anova import sequential_sums
from ancova.models.lm.fit import LinearFit
from ancova.numerics.factored import Array
from ancova.posthoc.cells import cell_means, chosen_terms, estimated_terms, is_factorial

USE_EMMEANS = 'For adjusted means, use emmeans(fit, "group"); for effects, contrast() of those.'
SAME_SUM = 1e-9
ORTHOGONAL = 1e-8


@public
def model_tables(
    x: LinearFit | StrataFit, type: str = "effects", se: bool = False, cterms: str | Sequence[str] | None = None
) -> ModelTables:
    """Tables of "effects" or "means" for the terms of an aov fit, or for those in `cterms`.

    The model must have factors alone, and these must be orthogonal. For any other, `emmeans` gives adjusted means.

    Parameters
    ----------
    x : Aov or AovList
        A fit of `aov` or `lm`.
    type : {"effects", "means"}
        What to tabulate.
    se : bool
        Add standard errors, which need equal numbers in a term's cells.
    cterms : str or list of str, optional
        The terms to tabulate. By default all.

    Returns
    -------
    ModelTables
        Its `tables`, `n` and `se` hold the numbers.

    Examples
    --------
    >>> from ancova import aov, load_dataset
    >>> model_tables(aov("weight ~ group", load_dataset("PlantGrowth")), "means").tables["group"].round(3).to_dict()
    {'ctrl': 5.032, 'trt1': 4.661, 'trt2': 5.526}
    """
    if not isinstance(x, LinearFit | StrataFit):
        raise AncovaError(f"model_tables() takes a fit from aov(), not {x.__class__.__name__}.")
    type = match_choice("type", type, ("effects", "means"))
    fit = x if isinstance(x, LinearFit) else x.pooled
    terms = chosen_terms(fit, estimated_terms(fit), cterms)
    sigmas = dict.fromkeys(terms, fit.sigma) if isinstance(x, LinearFit) else _strata_sigmas(x, terms)
    _require_orthogonal_factors(fit)
    tables = {name: _table(fit, term, type) for name, term in terms.items()}
    balanced = all(np.ptp(table.counts) == 0 for table in tables.values())
    errors = None
    if se and (fit.is_weighted or not balanced):
        warn("Design is unbalanced - use emmeans() for standard errors")
    elif se and type == "means" and isinstance(x, StrataFit):
        warn("SEs for type 'means' are not yet implemented")
    elif se:
        factor = 2 if type == "means" else 1
        errors = {name: sigmas[name] * (factor / table.counts.flat[0]) ** 0.5 for name, table in tables.items()}
    has_mean = type == "means" and fit.design.has_intercept
    return ModelTables(type, tables, balanced, float(_share_of(fit, [0])[0]) if has_mean else None, errors or None)


def _require_orthogonal_factors(fit: LinearFit) -> None:
    """Otherwise a table would credit a factor with what is due to the terms after it."""
    terms = estimated_terms(fit)
    if covariates := [name for name, term in terms.items() if not is_factorial(fit, term)]:
        raise AncovaError(f"model_tables() would not adjust the factors for {listing(covariates)}. {USE_EMMEANS}")
    numbers = {term: fit.formula.terms.index(term) + 1 for term in terms.values()}
    assign, triangle = fit.assign[fit.kept], fit.solved.factor
    for first, second in itertools.combinations(terms.values(), 2):
        # What `first` adds to the terms before it must be no part of a later term that does not contain it.
        columns = triangle[:, assign == numbers[second]]
        overlap = np.abs(columns[assign == numbers[first]]) > ORTHOGONAL * np.linalg.norm(columns, axis=0)
        if set(first).isdisjoint(second) and overlap.any():
            raise AncovaError(
                f"{':'.join(first)} and {':'.join(second)} are not orthogonal, as in an unbalanced design or without "
                f"an intercept, so their tables would depend on the order of the formula. {USE_EMMEANS}"
            )


def _table(fit: LinearFit, term: Term, type: str) -> TermTable:
    belongs = set.issubset if type == "means" else set.__eq__
    beta = _share_of(fit, [j for j, each in enumerate([(), *fit.formula.terms]) if belongs(set(each), set(term))])
    levels = {label: fit.design.levels_of(label) for label in term}
    return TermTable(levels, *cell_means(fit.rows, term, lambda frame: frame.matrix.dot(beta)))


def _share_of(fit: LinearFit, term_numbers: list[int]) -> Array:
    """The coefficients of the part of the fitted values that these terms add, each to the terms before it."""
    return fit.solved.root @ (fit.solved.effects * np.isin(fit.design.assign[fit.kept], term_numbers))


def _strata_sigmas(strata: StrataFit, terms: dict[str, Term]) -> dict[str, float]:
    """The residual standard error of each term's stratum. All that is known of the term must lie there."""
    whole = {row.name: row for row in sequential_sums(strata.pooled)}
    slack = SAME_SUM * sum(row.sum_of_squares for row in whole.values())
    sigmas = {
        row.name: each.fit.sigma
        for each in strata.strata.values()
        for row in sequential_sums(each.fit)
        if row.name in terms
        and row.df == whole[row.name].df
        and abs(row.sum_of_squares - whole[row.name].sum_of_squares) <= slack
    }
    for name in (name for name in terms if name not in sigmas):
        raise AncovaError(f"{name} is spread over several strata, as the design is not orthogonal. It has no table.")
    return sigmas
