"""The columns of a model: R's rules for coding each term, learned once and applied to any rows."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ancova.core.errors import AncovaError
from ancova.design.codings import Contrasts, SparseCoding, coding_of, indicators
from ancova.design.functions.survival import strata_terms
from ancova.design.values import Column, Matrix, as_numeric, code_type
from ancova.formula.formula import Formula, Term
from ancova.numerics.factored import Array, FactoredMatrix, Group

MAX_COLUMNS = 10_000
INTERCEPT = "(Intercept)"
ONE_GROUP_CELLS = 4_096
ONE_GROUP_TABLE = 2**21
MERGED_CELLS = 256


class Shape(NamedTuple):
    """What coding needs to know of a variable: a factor's levels and contrasts, or a numeric one's column suffixes."""

    levels: tuple[str, ...] | None = None
    contrasts: Contrasts | None = None
    suffixes: tuple[str, ...] = ("",)


Product = tuple[tuple[str, int], ...]
"""A numeric column: the product of these columns of these variables."""


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """`assign` gives each column's term, counted from 1, with 0 for the intercept.

    `codings` has, for each term, the matrix of each of its factors: contrasts, or indicators where R uses those.
    """

    formula: Formula
    shapes: dict[str, Shape]
    has_intercept: bool
    codings: dict[Term, dict[str, Matrix]]
    names: tuple[str, ...]
    assign: Array
    products: tuple[Product, ...]
    factor_sets: tuple[tuple[str, ...], ...]
    groups: tuple[Group, ...]

    def columns_of(self, term: Term) -> Array:
        return np.flatnonzero(self.assign == self.formula.terms.index(term) + 1)

    def levels_of(self, label: str) -> tuple[str, ...]:
        """A numeric variable has none."""
        return self.shapes[label].levels or ()

    def matrix(self, variables: Mapping[str, Column], n: int) -> FactoredMatrix:
        """`variables` are complete, and their factors have the levels of `shapes`."""
        cells = tuple(_cells([variables[label] for label in labels]) for labels in self.factor_sets)
        numerics = tuple(_product(variables, product) for product in self.products)
        return FactoredMatrix(n, len(self.names), self.groups, cells, numerics)

    def term_block(self, term: Term, values: Mapping[str, Array]) -> Array:
        """A term's columns on made-up rows, in which a factor is a row of weights on its levels."""
        coding = self.codings[term]
        return row_products([values[v] @ coding[v].values if v in coding else values[v] for v in term])

    def loadings_on(self, wide: Design) -> Array:
        """M such that X = wide's X @ M, where `wide` is the `indicator_design` of a formula with all these terms."""
        loadings = np.zeros((len(wide.names), len(self.names)))
        loadings[0, : self.has_intercept] = 1
        by_members = {frozenset(term): term for term in wide.formula.terms}
        for term, coding in self.codings.items():
            parts = [coding[v].values if v in coding else np.eye(len(self.shapes[v].suffixes)) for v in term]
            block = functools.reduce(np.kron, reversed(parts))
            theirs = by_members[frozenset(term)]
            axes = [term[::-1].index(label) for label in reversed(theirs)]
            reordered = block.reshape(*(len(part) for part in reversed(parts)), -1).transpose(*axes, len(term))
            loadings[np.ix_(wide.columns_of(theirs), self.columns_of(term))] = reordered.reshape(block.shape)
        return loadings


def row_products(parts: Sequence[Array]) -> Array:
    """In each row, the product of one column of each part, the first varying fastest. A single row serves all."""
    block = parts[0]
    for part in parts[1:]:
        products = part[:, :, None] * block[:, None, :]
        block = products.reshape(len(products), -1)
    return block


def design_of(formula: Formula, shapes: Mapping[str, Shape], implicit_intercept: bool = False) -> Design:
    """With `implicit_intercept`, as in a Cox model, factors are coded as beside an intercept that gets no column.

    The strata of such a model get no columns either.
    """
    items = tuple(shapes.items())
    is_small = math.prod(len(shape.levels or "1") for _, shape in items) <= MERGED_CELLS
    return (_remembered_design if is_small else _design)(formula, items, implicit_intercept)


def indicator_design(formula: Formula, shapes: Mapping[str, Shape]) -> Design:
    """An intercept, and an indicator for every cell of every term. Any coding of these terms is a linear map of it."""
    codings = {term: {v: indicators(levels) for v in term if (levels := shapes[v].levels)} for term in formula.terms}
    return _lay_out(formula, dict(shapes), True, codings)


def _design(formula: Formula, items: tuple[tuple[str, Shape], ...], implicit_intercept: bool) -> Design:
    shapes = dict(items)
    uses_contrasts = uses_contrasts_in(formula.terms, shapes, formula.intercept or implicit_intercept)
    for term in strata_terms(formula) if implicit_intercept else ():
        del uses_contrasts[term]
    _check_size(term_widths(uses_contrasts, shapes))
    labels = {label for choices in uses_contrasts.values() for label in choices}
    contrasts = {v: coding_of(s.contrasts or "", s.levels or (), v) for v, s in items if v in labels}
    codings = {
        term: {v: contrasts[v] if chosen else indicators(shapes[v].levels or ()) for v, chosen in choices.items()}
        for term, choices in uses_contrasts.items()
    }
    return _lay_out(formula, shapes, formula.intercept and not implicit_intercept, codings)


_remembered_design = functools.lru_cache(maxsize=64)(_design)


def uses_contrasts_in(terms: Sequence[Term], shapes: dict[str, Shape], intercept: bool) -> dict[Term, dict[str, bool]]:
    """A factor gets contrasts if the rest of its term lies inside an earlier term, and indicators otherwise.

    Without an intercept, the first factor met gets indicators in any case.
    """
    earlier: set[frozenset[str]] = {frozenset()}
    choices: dict[Term, dict[str, bool]] = {}
    for term in terms:
        members = frozenset(term)
        rests = {label: members - {label} for label in term if shapes[label].levels is not None}
        choices[term] = {v: rest in earlier or any(rest <= seen for seen in earlier) for v, rest in rests.items()}
        if rests and not intercept:
            choices[term][next(iter(rests))], intercept = False, True
        earlier.add(members)
    return choices


def term_widths(uses_contrasts: dict[Term, dict[str, bool]], shapes: dict[str, Shape]) -> dict[Term, int]:
    """How many columns each term gets."""
    return {
        term: math.prod(len(shapes[v].levels or shapes[v].suffixes) - choices.get(v, False) for v in term)
        for term, choices in uses_contrasts.items()
    }


def _check_size(widths: dict[Term, int]) -> None:
    if sum(widths.values()) > MAX_COLUMNS:
        widest = max(widths, key=widths.__getitem__)
        raise AncovaError(
            f"The model would have {sum(widths.values()):,} columns, and the limit is {MAX_COLUMNS:,}. The term "
            f"{':'.join(widest)} alone has {widths[widest]:,}. Is a factor an ID, or a number that was read as text?"
        )


def _lay_out(
    formula: Formula, shapes: dict[str, Shape], has_intercept: bool, codings: dict[Term, dict[str, Matrix]]
) -> Design:
    """Name the columns, the first variable of a term varying fastest, and tabulate them by cell."""
    names: list[str] = []
    numeric: list[int] = []
    products: dict[Product, int] = {(): 0}
    spans: dict[Term, range] = {}
    every_coding = {(): {}, **codings} if has_intercept else codings
    for term, coding in every_coding.items():
        suffixes = {v: coding[v].names if v in coding else shapes[v].suffixes for v in reversed(term)}
        labelled = [[v + suffix for suffix in own] for v, own in suffixes.items()]
        picks = [[None if v in coding else (v, j) for j in range(len(own))] for v, own in suffixes.items()]
        names += [":".join(backwards[::-1]) or INTERCEPT for backwards in itertools.product(*labelled)]
        spans[term] = range(len(numeric), len(names))
        for backwards in itertools.product(*picks):
            numeric.append(products.setdefault(tuple(filter(None, backwards[::-1])), len(products)))
    factor_sets = _factor_sets([tuple(coding) for coding in codings.values()], shapes, len(names))
    homes = {t: next(each for each in factor_sets if coding.keys() <= {*each}) for t, coding in every_coding.items()}
    groups = []
    for labels in factor_sets:
        held = [term for term, home in homes.items() if home == labels]
        columns = np.array([column for term in held for column in spans[term]], dtype=np.intp)
        tables = [_table(term, every_coding[term], labels, shapes) for term in held]
        if any(map(sparse.issparse, tables)):
            table = sparse.vstack(list(map(sparse.csr_array, tables)), format="csr")
        else:
            table = np.vstack([np.empty((0, _cell_count(labels, shapes))), *tables])
        groups.append(Group(columns, np.array(numeric, dtype=np.intp)[columns], table))
    assign = np.repeat(np.arange(len(formula.terms) + 1), [len(spans.get(t, ())) for t in ((), *formula.terms)])
    return Design(
        formula, shapes, has_intercept, codings, tuple(names), assign, tuple(products)[1:], factor_sets, tuple(groups)
    )


def _cell_count(labels: Sequence[str], shapes: dict[str, Shape]) -> int:
    return math.prod(len(shapes[label].levels or ()) for label in labels)


def _factor_sets(needs: list[tuple[str, ...]], shapes: dict[str, Shape], width: int) -> tuple[tuple[str, ...], ...]:
    """All factors together if their cells are few; otherwise sets, each large enough for the terms that it holds."""
    everything = tuple(dict.fromkeys(itertools.chain.from_iterable(needs)))
    cells = _cell_count(everything, shapes)
    if cells <= ONE_GROUP_CELLS and cells * width <= ONE_GROUP_TABLE:
        return (everything,)
    sets: list[tuple[str, ...]] = []
    for need in sorted(dict.fromkeys(needs), key=lambda labels: -_cell_count(labels, shapes)):
        unions = [tuple(dict.fromkeys((*labels, *need))) for labels in sets]
        if any(union == labels for union, labels in zip(unions, sets)):
            continue
        roomy = next((i for i, union in enumerate(unions) if _cell_count(union, shapes) <= MERGED_CELLS), len(sets))
        sets[roomy : roomy + 1] = [[*unions, need][roomy]]
    return tuple(sets) if len(sets) == 1 else ((), *sets)


def _table(
    term: Term, coding: dict[str, Matrix], labels: tuple[str, ...], shapes: dict[str, Shape]
) -> Array | sparse.csr_array:
    """The multiplier of each of a term's columns in each cell of the factors `labels`."""
    if term == labels and len(term) == 1 and isinstance(own := coding[term[0]], SparseCoding):
        return own.stored.T.tocsr()
    cells = np.arange(_cell_count(labels, shapes))
    table = np.ones((1, len(cells)))
    for label in term:
        if label in coding:
            stride = _cell_count(labels[: labels.index(label)], shapes)
            part = coding[label].values[cells // stride % len(coding[label].values)].T
        else:
            part = np.ones((len(shapes[label].suffixes), 1))
        table = (part[:, None, :] * table).reshape(-1, len(cells))
    return table


def _cells(factors: Sequence[Any]) -> Array | None:
    """Each row's cell, the first factor varying fastest."""
    if len(factors) < 2:
        return factors[0].codes if factors else None
    cells = factors[-1].codes.astype(code_type(math.prod(len(factor.levels) for factor in factors)))
    for factor in factors[-2::-1]:
        cells *= len(factor.levels)
        cells += factor.codes
    return cells


def _product(variables: Mapping[str, Column], product: Product) -> Array:
    values = [(variables[label], pick) for label, pick in product]
    columns = [value.values[:, pick] if isinstance(value, Matrix) else as_numeric(value) for value, pick in values]
    if len(columns) == 1:
        return columns[0]
    with np.errstate(over="ignore"):
        return functools.reduce(np.multiply, columns)
