"""The random part of a model on its rows: its grouping factors, and the columns of Z.

Each term's columns are made orthonormal before anything is summed, so that neither their units nor their distance from
zero costs digits. The solver sees only those columns, and `scaling` leads back to the user's.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.design import INTERCEPT, Design, design_of
from ancova.design.rows import ModelFrame, Rows, merge_each
from ancova.models.mixed.grouping import Grouping
from ancova.models.mixed.solver.cells import row_effects
from ancova.models.mixed.solver.spreads import Layout, layout_of
from ancova.models.mixed.terms import RandomTerm
from ancova.numerics.factored import Array
from ancova.numerics.least_squares import back_substitute
from ancova.numerics.triangles import merge_triangles, triangle_of

MAX_PARAMETERS = 300
ALIASED = 1e-7


class Part(NamedTuple):
    """Effects with a covariance matrix of their own: those of one term, or of one of its columns after ||.

    `columns` are theirs in `design`, `span` their place in the layout, and `factor` that of their grouping.
    """

    term: RandomTerm
    design: Design
    columns: Array
    factor: int = 0
    span: slice = slice(0)

    @property
    def names(self) -> list[str]:
        return [self.design.names[column] for column in self.columns]


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """`groupings` and `parts` are in lme4's order, the most levels first. The user's Z @ scaling is the solver's."""

    terms: tuple[RandomTerm, ...]
    groupings: tuple[Grouping, ...]
    parts: tuple[Part, ...]
    layout: Layout
    scaling: Array

    @classmethod
    def of(cls, rows: Rows, terms: tuple[RandomTerm, ...]) -> RandomEffects:
        parts = [part for term in terms for part in parts_of(term, rows.design)]
        _require_few_parameters(parts)
        groups = list(dict.fromkeys(term.groups for term in terms))

        def summarize(frame: ModelFrame) -> tuple[object, ...]:
            return *(Grouping.of(own, frame) for own in groups), *(_triangle(part, frame) for part in parts)

        found = rows.fold(summarize, merge_each(*[Grouping.merge] * len(groups), *[merge_triangles] * len(parts)))
        groupings, triangles = dict(zip(groups, found)), found[len(groups) :]
        for grouping in groupings.values():
            if grouping.count < 2:
                raise AncovaError(
                    f"The grouping factor {grouping.name} has only one level in the rows used, and needs at least two "
                    "for a variance. Drop its term."
                )
        order = _lme4_order([groupings[part.term.groups].count for part in parts])
        groups = list(dict.fromkeys(parts[k].term.groups for k in order))
        by_factor = [[k for k in order if parts[k].term.groups == own] for own in groups]
        layout = layout_of(tuple(tuple(len(parts[k].columns) for k in own) for own in by_factor))
        scaling, spans = np.zeros((layout.size, layout.size)), iter(layout.terms)
        for factor, own in enumerate(by_factor):
            for k, span in zip(own, spans):
                parts[k] = parts[k]._replace(factor=factor, span=span)
                scaling[span, span] = _orthonormalizer(parts[k], triangles[k], rows.n)
        return cls(terms, tuple(groupings[own] for own in groups), tuple(parts[k] for k in order), layout, scaling)

    @cached_property
    def counts(self) -> list[int]:
        """Of each factor's levels."""
        return [grouping.count for grouping in self.groupings]

    @cached_property
    def part_names(self) -> list[str]:
        """The name of each part's grouping, made unique as R does: Subject, Subject.1; or a.b, a.b.1 for a:b."""
        given = [self.groupings[part.factor].name for part in self.parts]
        if len(set(given)) < len(given):
            given = [re.sub(r"[^\w.]", ".", name) for name in given]
        return [f"{name}.{given[:k].count(name)}" if name in given[:k] else name for k, name in enumerate(given)]

    def column_names(self, factor: int) -> list[str]:
        return [name for part in self.parts if part.factor == factor for name in part.names]

    def codes(self, frame: ModelFrame) -> list[Array]:
        """Each factor's level in each of the fitted rows."""
        return [grouping.codes(frame) for grouping in self.groupings]

    def columns(self, frame: ModelFrame) -> list[Array | None]:
        """The solver's columns, in the order of the layout. None is a column of ones."""
        in_layout = sorted(self.parts, key=lambda part: part.span.start)
        return [column for part in in_layout for column in self.columns_of(part, frame)]

    def columns_of(self, part: Part, frame: ModelFrame) -> list[Array | None]:
        first = int(part.names[0] == INTERCEPT)
        if first == len(part.columns):
            return [None]
        loadings = np.zeros((len(part.columns), len(part.design.names)))
        loadings[:, part.columns] = self.scaling[part.span, part.span].T
        return [*[None] * first, *map(part.design.matrix(frame.variables, frame.n).dot, loadings[first:])]

    def dense_columns(self, frame: ModelFrame) -> Array:
        """`columns`, as one array with a row for each."""
        return np.array([np.ones(frame.n) if column is None else column for column in self.columns(frame)])

    def dot(self, frame: ModelFrame, effects: Sequence[Array]) -> Array:
        """Z b on the fitted rows. Each factor's `effects` are by the solver's column and by level."""
        return row_effects(self.codes(frame), self.columns(frame), effects)


def parts_of(term: RandomTerm, fixed: Design) -> list[Part]:
    whole = term.within or term.effects
    design = design_of(whole, {label: fixed.shapes[label] for label in whole.variables})
    if term.within is None:
        return [Part(term, design, np.arange(len(design.names)))]
    own = {frozenset(members) for members in term.effects.terms}
    numbers = [number for number, members in enumerate(whole.terms, 1) if frozenset(members) in own] or [0]
    return [Part(term, design, column) for column in np.argwhere(np.isin(design.assign, numbers))]


def _require_few_parameters(parts: Sequence[Part]) -> None:
    count = sum(len(part.columns) * (len(part.columns) + 1) // 2 for part in parts)
    if count > MAX_PARAMETERS:
        widest = max(parts, key=lambda part: len(part.columns)).term
        raise AncovaError(
            f"The random terms have {count:,} variances and covariances; the limit is {MAX_PARAMETERS}. Is a factor "
            f"on the wrong side of the bar in {widest.label}? For one variance of its levels, write (1 | group:factor)."
        )


def _lme4_order(counts: list[int]) -> list[int]:
    """Terms stay as written if their counts of levels never rise. Otherwise they are sorted, and ties reversed."""
    order = list(range(len(counts)))
    return order if counts == sorted(counts, reverse=True) else sorted(order, key=counts.__getitem__)[::-1]


def _triangle(part: Part, frame: ModelFrame) -> Array:
    if part.names == [INTERCEPT]:
        return np.array([[frame.n**0.5]])
    dense = part.design.matrix(frame.variables, frame.n).dense()
    return triangle_of(dense if len(part.columns) == dense.shape[1] else dense[:, part.columns])


def _orthonormalizer(part: Part, triangle: Array, n: int) -> Array:
    """What makes the columns orthogonal, with a mean square of 1. It leaves an intercept as it is."""
    pivots = triangle.diagonal()
    if (is_aliased := np.abs(pivots) <= ALIASED * np.linalg.norm(triangle, axis=0)).any():
        raise AncovaError(
            f"In the random term {part.term.label}, {listing(np.array(part.names)[is_aliased])} is zero, or follows "
            "from the columns before it, so its variance cannot be estimated. Drop it from the term."
        )
    return back_substitute(triangle, np.diag(np.sign(pivots) * n**0.5))
