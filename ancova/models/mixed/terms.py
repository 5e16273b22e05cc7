"""From a formula's bars to its random terms: (x || a/b) is four of them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ancova.core.errors import AncovaError
from ancova.design.design import Shape
from ancova.design.spec import ModelSpec
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Expression, Parentheses, join, map_children
from ancova.formula.formula import Bar, Formula, Term, parse_formula, term_label


class RandomTerm(NamedTuple):
    """`effects` is a one-sided formula, and `groups` the variables whose combinations are the levels.

    A term that came from || has the bar's whole left side as `within`, whose coding of factors it keeps.
    """

    effects: Formula
    groups: Term
    within: Formula | None = None

    @property
    def label(self) -> str:
        return f"({deparse(self.effects.right)} | {term_label(self.groups)})"


# A formula that is fitted again comes back as the same object, so that its designs are remembered.
_split_bars = functools.lru_cache(maxsize=64)(Formula.split_bars)


def with_random_terms(spec: ModelSpec) -> ModelSpec:
    """The spec of a mixed model, from the one that `model_spec` gives."""
    return replace(spec, formula=_split_bars(spec.formula))


@functools.lru_cache(maxsize=64)
def random_terms(formula: Formula) -> tuple[RandomTerm, ...]:
    """Of a formula whose bars have been split."""
    if not formula.bars:
        raise AncovaError(
            f'The formula has no random effects term, such as (1 | group): "{formula.text}". Add one, or use lm().'
        )
    return distinct([term for bar in formula.bars for term in _expanded(bar)])


def distinct(terms: Sequence[RandomTerm]) -> tuple[RandomTerm, ...]:
    """As with fixed terms, one that is written twice counts once."""
    return tuple({term.label: term for term in terms}.values())


def effects_formula(terms: Sequence[Term], intercept: bool) -> Formula:
    return parse_formula("~ " + " + ".join(["1" if intercept else "0", *map(term_label, terms)]))


def with_single_bars(node: Expression, formula: Formula, shapes: Mapping[str, Shape]) -> Expression:
    """A formula as lme4 writes it: (x || g) is ((1 | g) + (0 + x | g)). With a factor x that would be another model."""
    for bar in formula.bars:
        if bar.is_double and node == bar.node and not any(shapes[label].levels for label in bar.effects.variables):
            sides = (join("|", [single.right, bar.groups.right]) for single in _singles(bar.effects))
            return join("+", list(map(Parentheses, sides)))
    return map_children(node, lambda child: with_single_bars(child, formula, shapes))


def _singles(effects: Formula) -> list[Formula]:
    return [effects_formula((), True)] * effects.intercept + [effects_formula([t], False) for t in effects.terms]


def _expanded(bar: Bar) -> list[RandomTerm]:
    if bar.structure not in (None, "us", "diag"):
        raise AncovaError(
            f"A random term has no {bar.structure}() structure: write (x | g) for correlated effects, or (x || g) for "
            "independent ones. For correlated residuals, use mmrm()."
        )
    effects, groups = bar.effects, bar.groups.terms
    if not (effects.intercept or effects.terms):
        raise AncovaError(f"The random term ({bar.label}) has no effects. For an intercept, write (1 | group).")
    if isinstance(bar.groups.right, Chain) and "/" in bar.groups.right.operators:
        groups = tuple(term[::-1] for term in reversed(groups))  # as in lme4, a/b is b:a, and then a
    if not (bar.is_double or bar.structure == "diag"):
        return [RandomTerm(effects, group) for group in groups]
    return [RandomTerm(single, group, effects) for single in _singles(effects) for group in groups]
