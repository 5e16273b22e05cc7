"""The right side of a formula to its terms. This is the one place that meets formulaic's parser.

formulaic orders the operators and keeps the sets of terms. It is given R's meaning of each operator, and sees each
variable as an opaque token, so it never reaches its own evaluation of Python code.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from formulaic.parser.algos.tokens_to_ast import tokens_to_ast
from formulaic.parser.types import ASTNode, Factor, Operator, OperatorResolver, OrderedSet, Term, Token

from ancova.core.errors import AncovaError
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import BINARY, Chain, Constant, Expression, Parentheses, Unary

MAX_TERMS = 10_000
MAX_PRODUCTS = 200_000
TERM_OPERATORS = frozenset(("+", "-", "*", "/", ":", "%in%", "^"))

Terms: TypeAlias = OrderedSet[Term]


@dataclass(frozen=True)
class Expansion:
    variables: dict[str, Expression]
    terms: list[tuple[str, ...]]
    intercept: bool


def is_term_operation(node: Expression) -> bool:
    """Whether the node joins terms, as opposed to computing one variable."""
    if isinstance(node, Chain):
        return TERM_OPERATORS.issuperset(node.operators)
    return isinstance(node, Parentheses) or (isinstance(node, Unary) and node.operator in "+-")


def expand(right: Expression, response: Expression | None) -> Expansion:
    reader = _Reader({} if response is None else {deparse(response): response})
    tree = tokens_to_ast(list(reader.tokens(right, removing=False)), operator_resolver=R_OPERATORS)
    terms = ([factor.expr for factor in term.factors] for term in _evaluate(tree))
    return in_order(reader.variables, terms, reader.intercept)


def in_order(variables: dict[str, Expression], terms: Iterable[Iterable[str]], intercept: bool) -> Expansion:
    """R's order: by degree, and within a term by each variable's first appearance."""
    order = {label: position for position, label in enumerate(variables)}
    distinct = dict.fromkeys(tuple(sorted(term, key=order.__getitem__)) for term in terms)
    return Expansion(variables, sorted(distinct, key=len), intercept)


def _evaluate(node: Any) -> Any:
    """Several times quicker than the tree's own `to_terms`. A long sum leans to the left, so that side is a loop."""
    above = []
    while isinstance(node, ASTNode):
        above.append(node)
        node = node.args[0]
    value = node.value
    for parent in reversed(above):
        value = MEANINGS[parent.operator.symbol](value, _evaluate(parent.args[1]))
    return value


class _Operand(Token):
    """A token that already knows its value: a set of terms, or the exponent of ^."""

    def __init__(self, value: Terms | int) -> None:
        super().__init__("operand", kind="name")
        self.value = value


class _Reader:
    """Walks the tree left to right, noting the variables and what becomes of the intercept."""

    def __init__(self, variables: dict[str, Expression]) -> None:
        self.variables = variables
        self.intercept = True

    def tokens(self, node: Expression, removing: bool) -> Iterator[Token]:
        if not is_term_operation(node):
            yield self.operand(node, removing)
        elif isinstance(node, Parentheses):
            yield Token("(", kind="context")
            yield from self.tokens(node.inner, removing)
            yield Token(")", kind="context")
        elif isinstance(node, Unary):
            # -a is "nothing minus a"
            difference = Chain((Constant(None), node.operand), (node.operator,))
            yield from self.tokens(Parentheses(difference), removing)
        elif isinstance(node, Chain):
            yield from self.tokens(node.operands[0], removing)
            for symbol, operand in zip(node.operators, node.operands[1:]):
                yield Token(symbol, kind="operator")
                yield from [_exponent(operand)] if symbol == "^" else self.tokens(operand, removing != (symbol == "-"))

    def operand(self, node: Expression, removing: bool) -> Token:
        label = deparse(node)
        if not isinstance(node, Constant):
            self.variables.setdefault(label, node)
            return _Operand(OrderedSet([Term([Factor(label, eval_method="lookup")])]))
        if node.value in (0, 1):
            self.intercept = bool(node.value) != removing
        elif node.value is not None:
            raise AncovaError(f"{label} cannot be a term. Put arithmetic inside I(), and odd names in `backticks`.")
        return _Operand(OrderedSet())


def _exponent(node: Expression) -> Token:
    if not (isinstance(node, Constant) and isinstance(node.value, float) and 2 <= node.value < 2**31):
        raise AncovaError(
            f"In a formula, ^ crosses terms and takes a whole number from 2, not {deparse(node)}. "
            f"For a power of a variable, write I(x^{deparse(node)})."
        )
    return _Operand(int(node.value))


def _too_many_terms() -> AncovaError:
    return AncovaError(f"The formula expands to too many terms; the limit is {MAX_TERMS:,}. Use fewer interactions.")


def _add(left: Terms, right: Iterable[Term]) -> Terms:
    """Extends `left`, which no one else holds, so that a long sum takes linear time."""
    for term in right:
        left.values[term] = None
        if len(left.values) > MAX_TERMS:
            raise _too_many_terms()
    return left


def _remove(left: Terms, right: Terms) -> Terms:
    for term in right:
        left.values.pop(term, None)
    return left


def _interact(left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) > MAX_PRODUCTS:
        raise _too_many_terms()
    return _add(OrderedSet(), itertools.starmap(operator.mul, itertools.product(left, right)))


def _whole(terms: Terms) -> Terms:
    """The one term that holds every variable of the set."""
    return OrderedSet([Term(factor for term in terms for factor in term.factors)])


def _cross(left: Terms, right: Terms) -> Terms:
    products = _interact(left, right)
    return _add(_add(left, right), products) if left else left  # R: 1 * a is empty


def _nest(left: Terms, right: Terms) -> Terms:
    return _add(left, _interact(_whole(left), right)) if left else left


def _within(left: Terms, right: Terms) -> Terms:
    return _interact(left, _whole(right))


def _power(terms: Terms, exponent: int) -> Terms:
    return functools.reduce(lambda product, _: _interact(terms, product), range(min(exponent, len(terms)) - 1), terms)


MEANINGS: dict[str, Callable[..., Terms]] = {
    "+": _add,
    "-": _remove,
    "*": _cross,
    "/": _nest,
    "%in%": _within,
    ":": _interact,
    "^": _power,
}


class _ROperators(OperatorResolver):
    @property
    def operators(self) -> list[Operator]:
        strengths = BINARY | {"%in%": BINARY["%%"]}
        return [Operator(symbol, arity=2, precedence=strengths[symbol], associativity="left") for symbol in MEANINGS]


R_OPERATORS = _ROperators()
