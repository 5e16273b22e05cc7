"""Factors that are nested in others, so that only some of their combinations belong in a grid."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ancova.core.arguments import as_items
from ancova.core.errors import AncovaError, warn
from ancova.design.rows import Rows
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import names_in
from ancova.means.counts import Cells
from ancova.means.grid import Nesting
from ancova.means.keywords import as_names
from ancova.means.options import EMM_OPTIONS
from ancova.means.predictors import data_nodes


def detect_nesting(rows: Rows, cells: Cells, factors: Sequence[str]) -> Nesting:
    """A factor is nested in another if each of its levels meets one of the other's, or it is in no term without it."""
    formula = rows.spec.formula
    binned = {name for node in formula.calls_to("cut").values() for name in data_nodes(node, rows)}
    factors = [name for name in factors if len(cells.variables[name].levels) > 1 and name not in binned]
    # interaction(a, b) crosses its factors, whatever the other terms are.
    names = {label: read for label, node in formula.variables.items() if len(read := data_nodes(node, rows)) == 1}
    terms = [frozenset(name for label in term for name in names.get(label, ())) for term in formula.terms]
    nesting: dict[str, list[str]] = {}
    for inner in factors:
        for outer in factors:
            if outer == inner or inner in nesting.get(outer, ()):
                continue
            are_inseparable = {(inner in term) + (outer in term) for term in terms} - {0} == {2}  # as in y ~ a:b
            if is_only_with(inner, outer, terms) or (not are_inseparable and _determines(cells, inner, outer)):
                nesting.setdefault(inner, []).append(outer)
    found = {inner: tuple(outers) for inner, outers in nesting.items()}
    if found and EMM_OPTIONS.current.msg_nesting:
        warn(f"NOTE: A nesting structure was detected in the fitted model:\n    {nesting_text(found)}")
    return found


def is_only_with(inner: str, outer: str, terms: Sequence[frozenset[str]]) -> bool:
    """Whether the terms are like those of `outer / inner`."""
    return set() < {term for term in terms if inner in term} < {term for term in terms if outer in term}


def _determines(cells: Cells, inner: str, outer: str) -> bool:
    first, second = (cells.variables[name].take(cells.counts > 0) for name in (inner, outer))
    met = np.zeros(len(first.levels), dtype=np.intp)
    met[first.codes] = second.codes
    return bool((met[first.codes] == second.codes).all())


def given_nesting(given: Any, valid: Collection[str]) -> Nesting:
    """From {"city": ["state"]} or "city %in% state, ..."."""
    if not isinstance(given, Mapping):
        statements = [part for text in as_names("nesting", given) for part in text.split(",")]
        if not all("%in%" in statement for statement in statements):
            raise AncovaError(
                'nesting must be None, text such as "city %in% state", or a dict such as {"city": "state"}.'
            )
        given = {names[0]: names[1:] for names in (names_in(parse_expression(each)) for each in statements) if names}
    nesting = {inner: as_names("nesting", as_items(given[inner]), valid) for inner in as_names("nesting", given, valid)}
    for inner in nesting:
        if not nesting[inner] or inner in enclosing(nesting, [inner]):
            raise AncovaError(f"nesting has {inner} nested in itself.")
    return nesting


def enclosing(nesting: Nesting, names: Collection[str]) -> list[str]:
    """All factors that any of these is nested in, at any depth."""
    found = [outer for name in names for outer in nesting.get(name, ())]
    for name in found:
        found += [outer for outer in nesting.get(name, ()) if outer not in found]
    return list(dict.fromkeys(found))


def nesting_text(nesting: Nesting) -> str:
    return ", ".join(
        f"{inner} %in% " + (outers[0] if len(outers) == 1 else f"({'*'.join(outers)})")
        for inner, outers in nesting.items()
    )
