"""A model formula: its response, variables and terms, and the formulas derived from it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeGuard

import formulaic

from ancova.core.errors import AncovaError
from ancova.formula.algebra import expand, is_term_operation
from ancova.formula.bars import BarSides, bar_sides
from ancova.formula.expressions.deparse import deparse, deparse_lines
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import (
    BINARY,
    UNARY,
    Call,
    Chain,
    Expression,
    Name,
    Parentheses,
    Unary,
    is_call_to,
    join,
    map_children,
    names_in,
    strength,
    sum_of,
)
from ancova.formula.from_formulaic import sides_of
from ancova.formula.grammar import Sides, read_sides

Term = tuple[str, ...]
"""The labels of the variables that a term multiplies: ("sex", "log(income)")."""

DOT = Name(".")


@dataclass(frozen=True, eq=False)
class Bar:
    """A term such as (1 + x | a/b) or us(visit | id). `effects` and `groups` are its two sides, as one-sided formulas.

    `label` is "1 + x | a/b", `is_double` says that the bar is ||, and `structure` is "us", or None without a call.
    """

    label: str
    node: Expression
    effects: Formula
    groups: Formula
    is_double: bool
    structure: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """`variables` maps R's label to the expression, for all that the right side names, even in a removed term.

    `bars` is empty until `split_bars` is called.
    """

    response: Expression | None
    right: Expression
    variables: dict[str, Expression]
    terms: tuple[Term, ...]
    offsets: dict[str, Expression]
    intercept: bool
    repeats_response: bool = False
    bars: tuple[Bar, ...] = ()

    @functools.cached_property
    def expression(self) -> Expression:
        return Unary("~", self.right) if self.response is None else join("~", [self.response, self.right])

    @functools.cached_property
    def text(self) -> str:
        return deparse(self.expression)

    @functools.cached_property
    def response_label(self) -> str:
        """The response as R's tables name it, without backticks round a bare name."""
        if self.response is None:
            return ""
        return self.response.name if isinstance(self.response, Name) else deparse(self.response)

    @functools.cached_property
    def parts(self) -> dict[str, Expression]:
        """The response, if there is one, then the variables and the offsets."""
        response = {} if self.response is None else {f"the response {self.response_label}": self.response}
        return response | self.variables | self.offsets

    @functools.cached_property
    def term_labels(self) -> tuple[str, ...]:
        return tuple(map(term_label, self.terms))

    @functools.cached_property
    def has_dot(self) -> bool:
        return "." in self.variables

    @functools.cached_property
    def barred_variables(self) -> dict[str, BarSides]:
        """Those that are written with a bar, and that `split_bars` has not moved."""
        return {label: sides for label, node in self.variables.items() if (sides := bar_sides(node))}

    @functools.cached_property
    def used_variables(self) -> dict[str, Expression]:
        """Those that are in some term."""
        used = {label for term in self.terms for label in term}
        return {label: node for label, node in self.variables.items() if label in used}

    def lines(self) -> list[str]:
        """The formula as R's deparse breaks it into lines."""
        return deparse_lines(self.expression)

    def __repr__(self) -> str:
        return self.text

    def calls_to(self, function: str) -> dict[str, Call]:
        """The variables that are calls to a special function such as Error or strata."""
        variables = self.variables.items()
        return {label: node for label, node in variables if isinstance(node, Call) and node.function == function}

    def split_bars(self) -> Formula:
        """Move the terms written with a bar to `bars`, and leave the fixed part in `terms`.

        The text stays whole. The bars' own variables join `variables`, so that they take part in choosing the rows.
        """
        found = {label: _bar(label, self.variables[label], sides) for label, sides in self.barred_variables.items()}
        for term in self.terms:
            if len(term) > 1 and not found.keys().isdisjoint(term):
                raise AncovaError('A term with a bar stands alone and in parentheses, as in "y ~ x + (1 | g)".')
        bars = (*self.bars, *(found[term[0]] for term in self.terms if term[0] in found))
        variables = {label: node for label, node in self.variables.items() if label not in found}
        for bar in bars:
            variables |= bar.effects.variables | bar.groups.variables
        return replace(self.ignoring((label,) for label in found), variables=variables, bars=bars)

    def with_terms(self, terms: Iterable[Term]) -> Formula:
        """The formula that R would write for these terms, with the same response, offsets, intercept and bars."""

        def operand(label: str) -> Expression:
            node = self.variables.get(label) or parse_expression(label)
            return Parentheses(node) if isinstance(node, Chain | Unary) else node

        parts = [join(":", list(map(operand, term))) for term in (*terms, *((bar.label,) for bar in self.bars))]
        return self._split_alike(_formula(self.response, sum_of([*parts, *self.offsets.values()], self.intercept)))

    def ignoring(self, terms: Iterable[Term]) -> Formula:
        """The same text and variables, but with no columns for these terms."""
        ignored = set(terms)
        return replace(self, terms=tuple(term for term in self.terms if term not in ignored))

    def updated(self, template: FormulaLike) -> Formula:
        """R's update.formula: a dot stands for what was on that side, and the result is simplified."""
        response, right = split_sides(template)
        if self.response is not None:
            response = _substitute(response or DOT, self.response)
        changed = _formula(response, _substitute(right, self.right))
        return self._split_alike(changed.with_terms(changed.terms))

    def _split_alike(self, other: Formula) -> Formula:
        return other.split_bars() if self.bars else other


FormulaLike: TypeAlias = str | Formula | formulaic.Formula
"""What may be given as a formula. It works in `isinstance` too."""


def is_formula(given: object) -> TypeGuard[FormulaLike]:
    """For an argument that may also be a name: text is a formula if it has a tilde."""
    return "~" in given if isinstance(given, str) else isinstance(given, FormulaLike)


def _bar(label: str, node: Expression, sides: BarSides) -> Bar:
    effects, groups = _formula(None, sides.left), _formula(None, sides.right)
    inside = [*effects.variables.values(), *groups.variables.values()]
    if not groups.terms or effects.offsets or groups.offsets or any(bar_sides(each) or each == DOT for each in inside):
        raise AncovaError(f"({label}) needs terms to the left of one bar and groups to its right, as in (1 + x | g).")
    return Bar(label, node, effects, groups, sides.is_double, sides.structure)


def term_label(term: Term) -> str:
    return ":".join(term)


def parse_formula(formula: FormulaLike) -> Formula:
    """Parse a formula. A dot stays a variable until `expand_dot` is given the columns, and a bar until `split_bars`."""
    if isinstance(formula, Formula) and not formula.bars:
        return formula
    return _parse_text(formula) if isinstance(formula, str) else _formula(*split_sides(formula))


@functools.lru_cache(maxsize=256)
def _parse_text(text: str) -> Formula:
    return _formula(*read_sides(text))


def split_sides(formula: FormulaLike) -> Sides:
    """The trees to the left and right of the tilde, with no term algebra applied."""
    if isinstance(formula, str):
        return read_sides(formula)
    if isinstance(formula, Formula):
        return formula.response, formula.right
    if isinstance(formula, formulaic.Formula):
        return sides_of(formula)
    raise AncovaError(f'The formula must be a string such as "y ~ x", not {type(formula).__name__}.')


def respelled(text: str) -> str:
    """A user's name for a variable as R would label it, if it is an expression: "log( x )" is "log(x)"."""
    try:
        return deparse(parse_expression(text))
    except AncovaError:
        return text


def expand_dot(formula: Formula, columns: Sequence[str]) -> Formula:
    """Replace the dot by every column that the response does not use."""
    return _expand_dot(formula, tuple(columns))


@functools.lru_cache(maxsize=32)
def _expand_dot(formula: Formula, columns: tuple[str, ...]) -> Formula:
    used = set() if formula.response is None else set(names_in(formula.response))
    others: list[Expression] = [Name(column) for column in columns if column not in used]
    return _formula(formula.response, _substitute(formula.right, sum_of(others)))


def _formula(response: Expression | None, right: Expression) -> Formula:
    named, written, intercept = expand(right, response)
    offsets = {label: node for label, node in named.items() if is_call_to(node, "offset")}
    own = None if response is None else deparse(response)
    terms = tuple(term for term in written if term != (own,) and offsets.keys().isdisjoint(term))
    left_out = {*offsets} if any(own in term for term in terms) else {*offsets, own}
    variables = {label: node for label, node in named.items() if label not in left_out}
    return Formula(response, right, variables, terms, offsets, intercept, (own,) in written)


def _substitute(node: Expression, value: Expression) -> Expression:
    """Put `value` for each dot, in parentheses where an operator would otherwise split it."""
    if node == DOT:
        return value
    binding = UNARY[node.operator] if isinstance(node, Unary) else _binding(node)
    is_plain_sum = isinstance(node, Chain) and is_term_operation(value) and _only_added(node)
    is_loose = 0 < _binding(value) <= max(binding, BINARY["+"])
    wrapped = Parentheses(value) if binding and is_loose and not is_plain_sum else value
    return map_children(node, lambda child: wrapped if child == DOT else _substitute(child, value))


def _binding(node: Expression) -> int:
    return strength(node.operators[0]) if isinstance(node, Chain) else 0


def _only_added(node: Chain) -> bool:
    """Whether each dot in the chain has only plus signs beside it."""
    signs = ("+", *node.operators, "+")
    return all(signs[i] == signs[i + 1] == "+" for i, operand in enumerate(node.operands) if operand == DOT)
