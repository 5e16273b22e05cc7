"""The terms of a fit that are made of factors, and the counts and means in their cells."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError, unknown
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import array_of
from ancova.fit.protocol import Fit
from ancova.formula.formula import Term
from ancova.means.options import EMM_OPTIONS
from ancova.means.slices import Slices
from ancova.numerics.factored import Array

MAX_CELLS = 1_000_000


def is_factorial(fit: Fit, term: Term) -> bool:
    return len(fit.design.codings[term]) == len(term)


def estimated_terms(fit: Fit) -> dict[str, Term]:
    """The terms that are not wholly aliased, by label."""
    numbered = enumerate(zip(fit.formula.term_labels, fit.formula.terms), 1)
    return {name: term for number, (name, term) in numbered if number in fit.assign[fit.kept]}


def chosen_terms(fit: Fit, available: dict[str, Term], wanted: Any) -> dict[str, Term]:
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


def cell_codes(frame: ModelFrame, term: Term) -> Array:
    """Each row's cell, the first factor varying fastest."""
    sizes = [len(frame.design.levels_of(label)) for label in term]
    return np.asarray(np.ravel_multi_index([array_of(frame.variables[label]) for label in term], sizes, order="F"))


def cell_sums(rows: Rows, term: Term, values_of: Callable[[ModelFrame], Array] | None = None) -> Array:
    """The total of a value in each cell, or else the count of its rows, with an axis for each factor."""
    sizes = [len(rows.design.levels_of(label)) for label in term]
    if math.prod(sizes) > MAX_CELLS:
        raise AncovaError(f"The table for {':'.join(term)} would have over {MAX_CELLS:,} cells. Leave it out.")

    def sums(frame: ModelFrame) -> Array:
        return np.bincount(cell_codes(frame, term), values_of(frame) if values_of else None, math.prod(sizes))

    return np.reshape(rows.fold(sums, operator.add), sizes, order="F")


def cell_means(rows: Rows, term: Term, values_of: Callable[[ModelFrame], Array]) -> tuple[Array, Array]:
    """The means, NaN in an empty cell, and the counts."""
    counts = cell_sums(rows, term)
    return cell_sums(rows, term, values_of) / np.where(counts, counts, np.nan), counts


def cell_functions(fit: Fit, term: Term, *, as_differences: bool = False) -> Array:
    """Each cell's adjusted mean as weights on the coefficients. For differences, what all share may be left out."""
    differenced = term if as_differences else ()
    return Slices.of(fit, term, differenced=differenced, cov_keep=EMM_OPTIONS.current.cov_keep).cell_functions()
