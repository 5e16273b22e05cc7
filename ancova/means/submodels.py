"""Means as a model with fewer terms would give them, but with the error variance of the whole model."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError, unknown
from ancova.formula.formula import is_formula, parse_formula
from ancova.means.grid import G
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import on_columns, solve


def projected(grid: G, submodel: Any) -> G:
    """`submodel` is a formula; "minimal", the terms within the grid's variables; or "type2", the last of those."""
    if submodel is None:
        return grid
    reduced, design = grid.basis.traits.triangle, grid.basis.fit.design
    if reduced is None or grid.is_tangent:
        raise AncovaError("submodel applies to an lm, aov or glm fit, before any regrid().")
    terms = [frozenset(term) for term in design.formula.terms]
    kind = "formula" if is_formula(submodel) else match_choice("submodel", submodel, ("minimal", "type2"))
    if kind == "formula":
        wanted = parse_formula(submodel).terms
        for term in (term for term in wanted if frozenset(term) not in terms):
            raise unknown("term in submodel", ":".join(term), design.formula.term_labels)
        chosen = sorted(terms.index(frozenset(term)) for term in wanted)
    else:
        chosen = [i for i, names in enumerate(grid.terms) if names <= grid.variables.keys()]

    def columns(positions: Collection[int]) -> Array:
        return np.flatnonzero(np.isin(design.assign - 1, list(positions)))

    tested, before = columns([-1, *chosen]), columns([])
    if kind == "type2" and chosen:
        tested = columns(chosen[-1:])
        before = columns([-1, *(i for i, term in enumerate(terms) if not terms[chosen[-1]] <= term)])
    ordered = np.concatenate([before, tested])
    kept = ordered[on_columns(reduced, ordered).kept]
    is_tested = np.isin(kept, tested)
    linfct = grid.linfct[:, kept[is_tested]] @ solve(reduced[:, kept], reduced[:, :-1])[is_tested]
    note = "submodel: ~ " + (" + ".join(design.formula.term_labels[i] for i in chosen) or "1")
    return replace(grid, linfct=linfct, notes=(*grid.notes, note))
