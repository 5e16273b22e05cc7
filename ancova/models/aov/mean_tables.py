"""R's model.tables: the means or effects of an analysis of variance, term by term.

A term's effect is its share of the fitted values, taken in the order of the formula, and averaged within its cells.
Its means add the effects of the intercept and of the terms that it contains.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ancova.core.arguments import as_items, match_choice, public
from ancova.core.errors import AncovaError, unknown, warn
from ancova.formula.formula import Term
from ancova.models.aov.mean_tables_printing import ModelTables, TermTable
from ancova.models.aov.strata_fit import StrataFit
from ancova.models.lm.fit import LinearFit
from ancova.models.lm.tables import sequential_sums
from ancova.numerics.factored import Array
from ancova.posthoc.cells import cell_means

SAME_SUM = 1e-9


@public
def model_tables(
    x: LinearFit | StrataFit, type: str = "effects", se: bool = False, cterms: str | Sequence[str] | None = None
) -> ModelTables:
    """Tables of "effects" or "means" for the terms of an aov fit, or for those in `cterms`.

    They suit balanced designs, for which `se` adds standard errors. For others, emmeans gives adjusted means.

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
    tables = sequential_tables(fit, terms, type)
    covariates = [name for name, term in terms.items() if not is_factorial(fit, term)]
    if covariates:
        warn(f"non-factors ignored: {', '.join(covariates)}")
    balanced = all(np.ptp(table.counts) == 0 for name, table in tables.items() if name not in covariates)
    errors = None
    if se and (fit.is_weighted or not balanced):
        warn("Design is unbalanced - use emmeans() for standard errors")
    elif se and type == "means" and isinstance(x, StrataFit):
        warn("SEs for type 'means' are not yet implemented")
    elif se:
        factor = 2 if type == "means" else 1
        errors = {n: sigmas[n] * (factor / t.counts.flat[0]) ** 0.5 for n, t in tables.items() if n not in covariates}
    has_mean = type == "means" and fit.design.has_intercept
    return ModelTables(type, tables, balanced, float(_share_of(fit, [0])[0]) if has_mean else None, errors or None)


def is_factorial(fit: LinearFit, term: Term) -> bool:
    return len(fit.design.codings[term]) == len(term)


def estimated_terms(fit: LinearFit) -> dict[str, Term]:
    """The terms that are not wholly aliased, by label."""
    terms = dict(zip(fit.formula.term_labels, fit.formula.terms))
    return {row.name: terms[row.name] for row in sequential_sums(fit)}


def chosen_terms(fit: LinearFit, available: dict[str, Term], wanted: Any) -> dict[str, Term]:
    """Terms are named by label, with or without backticks, or numbered from 1."""
    if wanted is None:
        wanted = list(available)
    numbered = enumerate(fit.formula.term_labels, 1)
    keys: dict[Any, str] = {key: name for j, name in numbered for key in (j, name.replace("`", ""), name)}
    chosen = {}
    for key in as_items(wanted):
        if not isinstance(key, str | int | np.integer) or keys.get(key, "") not in available:
            raise unknown("term", key, available)
        chosen[keys[key]] = available[keys[key]]
    if not chosen:
        raise AncovaError("There is no term to tabulate.")
    return chosen


def sequential_tables(fit: LinearFit, terms: dict[str, Term], type: str) -> dict[str, TermTable]:
    members = [set(), *map(set, fit.formula.terms)]
    belongs = set.issubset if type == "means" else set.__eq__
    parts = {term: [j for j, each in enumerate(members) if belongs(each, set(term))] for term in terms.values()}
    tables = cell_means(fit.rows, {term: _share_of(fit, numbers) for term, numbers in parts.items()})
    return {name: tables[term] for name, term in terms.items()}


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
