"""The levels of a grouping factor as units, each with a line of its own."""

from collections.abc import Collection

import numpy as np

from ancova.core.errors import look_up
from ancova.design.rows import ModelFrame
from ancova.fit.protocol import linear_predictor
from ancova.fit.units import Units
from ancova.models.mixed.base import MixedFit
from ancova.models.mixed.random_predictor import RandomPredictor, Share
from ancova.models.mixed.solver.nested import parents_of
from ancova.numerics.factored import Array


def units(fit: MixedFit, frame: ModelFrame, name: str | None, along: Collection[str]) -> Units:
    """A unit has its own random effects, and those of any factor that it is nested in.

    By default it is the factor with the most levels, but one with a slope goes first, and one with single rows last.
    """
    random, predictor = fit.random, RandomPredictor.of(fit)
    codes, is_moving = random.codes(frame), [_is_moving(share, frame, along) for share in predictor.shares]
    if name is None:
        sloped = {share.factor for share, moving in zip(predictor.shares, is_moving) if moving.any()}
        factor = min(range(len(codes)), key=lambda k: (k not in sloped, random.counts[k] == frame.n))
    else:
        factor = look_up("unit", name, {grouping.name: k for k, grouping in enumerate(random.groupings)})
    whole, trend = linear_predictor(frame, fit.beta), np.zeros(frame.n)
    for share, moving in zip(predictor.shares, is_moving):
        if parents_of([codes[factor], codes[share.factor]], [random.counts[factor]]) is not None:
            terms = predictor.columns(share, frame) * share.effects[:, codes[share.factor]]
            whole += terms.sum(axis=0)
            trend += terms[moving].sum(axis=0)
    return Units(random.groupings[factor].name, codes[factor], whole, trend)


def _is_moving(share: Share, frame: ModelFrame, along: Collection[str]) -> Array:
    """Which of these columns of Z depend on any of `along`."""
    formula = share.design.formula
    moving = {label for label, node in formula.variables.items() if {label, *frame.columns_read(node)} & set(along)}
    by_term = [False, *(not moving.isdisjoint(term) for term in formula.terms)]
    return np.array(by_term)[share.design.assign[share.columns]]
