"""The tree of an R expression."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

# Binding strengths, from R's ?Syntax. Every %name% operator has the strength of "%%".
BINARY = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%%": 8, ":": 9, "^": 11, "$": 12}
BINARY |= dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), 5)
BINARY |= dict.fromkeys(("%", "//"), BINARY["*"])  # Python's
UNARY = {"~": 1, "!": 4, "+": 10, "-": 10}


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    """A number, a string, TRUE, FALSE or NULL."""

    value: float | str | bool | None
    is_integer: bool = False


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: tuple[tuple[str | None, Expression], ...]


@dataclass(frozen=True, slots=True)
class Unary:
    operator: str
    operand: Expression


@dataclass(frozen=True, slots=True)
class Chain:
    """Operands joined, left to right, by operators of one strength. Being flat, a sum of 5,000 terms is not deep."""

    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Parentheses:
    inner: Expression


Expression = Name | Constant | Call | Unary | Chain | Parentheses


def strength(operator: str) -> int:
    """How tightly a binary operator binds, or 0 for any other token."""
    return BINARY.get("%%" if operator.startswith("%") and operator != "%" else operator, 0)


def join(operator: str, operands: Sequence[Expression]) -> Expression:
    """Join one or more operands with one operator."""
    return operands[0] if len(operands) == 1 else Chain(tuple(operands), (operator,) * (len(operands) - 1))


def sum_of(terms: Sequence[Expression], has_intercept: bool = True) -> Expression:
    """The right side of a formula, as R writes it."""
    parts = terms or [Constant(1.0)]
    return join("+", parts) if has_intercept else Chain((*parts, Constant(1.0)), (*"+" * (len(parts) - 1), "-"))


def call(function: str, *positional: Expression, **named: Expression) -> Call:
    return Call(function, (*((None, value) for value in positional), *named.items()))


def children(node: Expression) -> Sequence[Expression]:
    match node:
        case Call(_, arguments):
            return [value for _, value in arguments]
        case Chain(operands, _):
            return operands
        case Unary(_, inner) | Parentheses(inner):
            return [inner]
    return []


def map_children(node: Expression, change: Callable[[Expression], Expression]) -> Expression:
    match node:
        case Call(_, arguments):
            return replace(node, arguments=tuple((name, change(value)) for name, value in arguments))
        case Chain(operands, _):
            return replace(node, operands=tuple(map(change, operands)))
        case Unary(operator, operand):
            return Unary(operator, change(operand))
        case Parentheses(inner):
            return Parentheses(change(inner))
    return node


def walk(node: Expression) -> Iterator[Expression]:
    yield node
    for child in children(node):
        yield from walk(child)


def names_in(*nodes: Expression) -> list[str]:
    """The variable names in expressions, in order of first appearance, as R's all.vars gives them."""
    return list(dict.fromkeys(part.name for node in nodes for part in walk(node) if isinstance(part, Name)))


def is_call_to(node: Expression | None, *functions: str) -> bool:
    return isinstance(node, Call) and node.function in functions
