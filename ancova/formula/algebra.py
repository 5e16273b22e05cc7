"""The right side of a formula to its terms: R's meaning of each operator, on formulaic's sets of terms."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import TypeAlias

from formulaic.parser.types import Factor, OrderedSet, Term

from ancova.core.errors import AncovaError
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Chain, Constant, Expression, Parentheses, Unary

MAX_TERMS = 10_000
MAX_PRODUCTS = 200_000
TERM_OPERATORS = frozenset(("+", "-", "*", "/", ":", "%in%", "^"))

Terms: TypeAlias = OrderedSet[Term]


def is_term_operation(node: Expression) -> bool:
    """Whether the node joins terms, as opposed to computing one variable."""
    if isinstance(node, Chain):
        return TERM_OPERATORS.issuperset(node.operators)
    return isinstance(node, Parentheses) or (isinstance(node, Unary) and node.operator in "+-")


def expand(right: Expression, response: Expression | None) -> tuple[dict[str, Expression], list[tuple[str, ...]], bool]:
    """The variables, the terms, and whether there is an intercept.

    Terms are in R's order: by degree, and within a term by each variable's first appearance.
    """
    reader = _Reader({} if response is None else {deparse(response): response})
    terms = [[factor.expr for factor in term.factors] for term in reader.terms(right, removing=False)]
    order = {label: position for position, label in enumerate(reader.variables)}
    distinct = dict.fromkeys(tuple(sorted(term, key=order.__getitem__)) for term in terms)
    return reader.variables, sorted(distinct, key=len), reader.intercept


class _Reader:
    """Walks the tree left to right, noting the variables and what becomes of the intercept."""

    def __init__(self, variables: dict[str, Expression]) -> None:
        self.variables = variables
        self.intercept = True

    def terms(self, node: Expression, removing: bool) -> Terms:
        match node:
            case Parentheses(inner):
                return self.terms(inner, removing)
            case Unary("+" | "-" as sign, operand):
                return self.sum([(sign, operand)], removing)
            case Chain(operands, operators) if operators[0] in ("+", "-"):
                return self.sum(zip(("+", *operators), operands), removing)
            case Chain((base, exponent), ("^",)):
                return _power(self.terms(base, removing), _exponent(exponent))
            case Chain((first, *others), operators) if is_term_operation(node):
                terms = self.terms(first, removing)
                for symbol, other in zip(operators, others):
                    terms = PRODUCTS[symbol](terms, self.terms(other, removing))
                return terms
        return self.variable(node, removing)

    def sum(self, parts: Iterable[tuple[str, Expression]], removing: bool) -> Terms:
        """All parts at once, since a new set for each would take quadratic time."""
        kept: dict[Term, None] = {}
        for sign, part in parts:
            for term in self.terms(part, removing != (sign == "-")):
                if sign == "+":
                    kept[term] = None
                else:
                    kept.pop(term, None)
            _check_count(len(kept), MAX_TERMS)
        return OrderedSet(kept)

    def variable(self, node: Expression, removing: bool) -> Terms:
        label = deparse(node)
        if not isinstance(node, Constant):
            self.variables.setdefault(label, node)
            return OrderedSet([Term([Factor(label)])])
        if node.value in (0, 1):
            self.intercept = bool(node.value) != removing
        elif node.value is not None:
            raise AncovaError(f"{label} cannot be a term. Put arithmetic inside I(), and odd names in `backticks`.")
        return OrderedSet()


def _exponent(node: Expression) -> int:
    if not (isinstance(node, Constant) and isinstance(node.value, float) and 2 <= node.value < 2**31):
        raise AncovaError(
            f"In a formula, ^ crosses terms and takes a whole number from 2, not {deparse(node)}. "
            f"For a power of a variable, write I(x^{deparse(node)})."
        )
    return int(node.value)


def _check_count(count: int, limit: int) -> None:
    if count > limit:
        raise AncovaError(f"The formula expands to too many terms; the limit is {MAX_TERMS:,}. Use fewer interactions.")


def _union(*parts: Iterable[Term]) -> Terms:
    terms = OrderedSet(itertools.chain(*parts))
    _check_count(len(terms), MAX_TERMS)
    return terms


def _interact(left: Terms, right: Terms) -> Terms:
    _check_count(len(left) * len(right), MAX_PRODUCTS)
    return _union(itertools.starmap(operator.mul, itertools.product(left, right)))


def _whole(terms: Terms) -> Terms:
    """The one term that holds every variable of the set."""
    return OrderedSet([Term(factor for term in terms for factor in term.factors)])


def _cross(left: Terms, right: Terms) -> Terms:
    return _union(left, right, _interact(left, right)) if left else left  # R: 1 * a is empty


def _nest(left: Terms, right: Terms) -> Terms:
    return _union(left, _interact(_whole(left), right)) if left else left


def _within(left: Terms, right: Terms) -> Terms:
    return _interact(left, _whole(right))


def _power(terms: Terms, exponent: int) -> Terms:
    return functools.reduce(lambda product, _: _interact(terms, product), range(min(exponent, len(terms)) - 1), terms)


PRODUCTS: dict[str, Callable[[Terms, Terms], Terms]] = {"*": _cross, "/": _nest, "%in%": _within, ":": _interact}
