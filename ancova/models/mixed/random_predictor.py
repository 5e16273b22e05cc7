"""The random effects' share of predictions, for the fitted rows or new ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.core.types import Data
from ancova.design.building import new_rows
from ancova.design.design import Design
from ancova.design.evaluation import Evaluator
from ancova.design.memory import Memory
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Column, take
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, names_in
from ancova.formula.formula import FormulaLike, parse_formula
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.grouping import Grouping
from ancova.models.mixed.structure import Part, parts_of
from ancova.models.mixed.terms import random_terms
from ancova.numerics.factored import Array

RandomForm: TypeAlias = FormulaLike | float | None
"""Which random effects to use: None for all, NaN, "NA" or "~ 0" for none, or a formula of some random terms."""


class Share(NamedTuple):
    """Some `columns` of a design, their `places` in the layout, and their `effects` by column and level."""

    factor: int
    grouping: Grouping
    nodes: Sequence[Expression]
    design: Design
    columns: Array
    places: Array
    effects: Array


class RandomPredictor(NamedTuple):
    """Unlike the fit, it is small enough to send to the workers of a cluster."""

    shares: Sequence[Share]
    is_new: bool
    allow_new_levels: bool

    @classmethod
    def of(
        cls, fit: MixedFit, re_form: RandomForm = None, is_new: bool = False, allow_new_levels: bool = False
    ) -> Self:
        return cls([_share(fit, part) for part in _parts_in(fit, re_form)], is_new, allow_new_levels)

    def codes(self, share: Share, frame: ModelFrame) -> Array:
        if not self.is_new:
            return share.grouping.codes(frame)
        return share.grouping.new_codes(frame, [_as_given(frame, node) for node in share.nodes], self.allow_new_levels)

    def columns(self, share: Share, frame: ModelFrame) -> Array:
        """The user's columns of Z, with a row for each."""
        return share.design.matrix(frame.variables, frame.n).dense().T[share.columns]

    def values(self, frame: ModelFrame) -> Array:
        """Z b. A new level has no effects, and a missing one gives NaN."""
        total = np.zeros(frame.n)
        for share in self.shares:
            effects = np.hstack([share.effects, np.tile([0, np.nan], (len(share.effects), 1))])
            total += np.einsum("in,in->n", self.columns(share, frame), effects[:, self.codes(share, frame)])
        return total


def _as_given(frame: ModelFrame, node: Expression) -> Column:
    """Groups are known by their labels, so new data may have numbers where the fitted data had text, or the reverse."""
    lessons = {key: lesson for key, lesson in frame.memory.lessons.items() if key not in names_in(node)}
    value = Evaluator(frame.spec.source, Memory(lessons), deparse(node))(node)
    return take(value, frame.selection.positions)


def prediction_rows(fit: MixedFit, newdata: Data, shares: Sequence[Share]) -> Rows:
    """New data needs only the variables of the fixed terms, and of the random ones in use."""
    slopes = [term for share in shares for term in share.design.formula.terms]
    reading = fit.rows.with_design(fit.design)
    reading.spec = replace(fit.spec, formula=replace(fit.formula, terms=(*fit.formula.terms, *slopes)))
    nodes = [node for share in shares for node in share.nodes]
    return new_rows(reading, newdata).reading(*nodes)


def _parts_in(fit: MixedFit, re_form: RandomForm) -> Sequence[Part]:
    if re_form is None:
        return fit.random.parts
    if (isinstance(re_form, float) and np.isnan(re_form)) or (isinstance(re_form, str) and re_form == "NA"):
        return []
    if isinstance(re_form, FormulaLike):
        formula = parse_formula(re_form).split_bars()
        if not (formula.bars or formula.terms or formula.intercept):
            return []
        if formula.bars and formula.variables.keys() <= fit.formula.variables.keys():
            return [part for term in random_terms(formula) for part in parts_of(term, fit.design)]
    raise AncovaError(
        're_form must be None for all random effects, "~ 0" or NaN for none, or some of the fit\'s own, such as '
        f'"~ {fit.random.terms[0].label}".'
    )


def _share(fit: MixedFit, part: Part) -> Share:
    random = fit.random
    for factor, (grouping, span) in enumerate(zip(random.groupings, random.layout.factors)):
        names = random.column_names(factor)
        if set(grouping.variables) == set(part.term.groups) and set(part.names) <= set(names):
            own = np.array([names.index(name) for name in part.names])
            nodes = [fit.formula.variables[label] for label in grouping.variables]
            effects = random.scaling[span, span][own] @ fit.modes[factor]
            return Share(factor, grouping, nodes, part.design, part.columns, span.start + own, effects)
    raise AncovaError(
        f"re_form has {part.term.label}, which is not in the fit. It has {listing(t.label for t in random.terms)}."
    )


def with_new_effects(fit: MixedFit, kept: RandomPredictor, generator: np.random.Generator) -> RandomPredictor:
    """All random effects, of which those that `kept` does not use are drawn afresh."""
    root = fit.random_root
    is_kept = np.isin(range(len(root)), [place for share in kept.shares for place in share.places])
    shares = []
    for share in RandomPredictor.of(fit).shares:
        drawn = root[np.ix_(share.places, share.places)] @ generator.standard_normal(share.effects.shape)
        shares.append(share._replace(effects=np.where(is_kept[share.places, None], share.effects, drawn)))
    return kept._replace(shares=shares)
