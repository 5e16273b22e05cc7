"""A formula's text to its two sides. formulaic tokenizes and parses the right side, with R's operators.

Its default parser would `eval` the calls. This one hands each variable, and the response, to our `ExpressionReader`.
"""

import functools
import re
from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any

from formulaic.errors import FormulaSyntaxError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import ASTNode, FormulaParser, Operator, OperatorResolver, Token

from ancova.core.errors import AncovaError
from ancova.formula.expressions.parser import COMMENT, QUOTED, SPECIAL, ExpressionReader, check_nesting
from ancova.formula.expressions.syntax import BINARY, UNARY, Chain, Expression, Parentheses, Unary, strength

Sides = tuple[Expression | None, Expression]

# formulaic's tokenizer knows no comments, no %%, and no bracket within a string, so it is shown these as filler.
MASKED = re.compile(f"(?P<word>{QUOTED})|(?P<operator>{SPECIAL}|%)|(?P<space>{COMMENT})", re.DOTALL)
FILLERS = {"word": "_", "operator": "@", "space": " "}
# formulaic's tree keeps no parentheses, which R prints as typed, so an operator marks each pair.
PREFIXES = {"sign +": UNARY["+"], "sign -": UNARY["-"], "parentheses": max(BINARY.values())}


@functools.lru_cache(maxsize=256)
def read_sides(text: str) -> Sides:
    reader = ExpressionReader(text)
    response = None if reader.next.text == "~" else reader.expression(BINARY["~"])
    if not reader.accept("~"):
        reader.finish()
        raise AncovaError(f'A formula has exactly one ~, as in "y ~ x". This does not: {text}')
    start = reader.next.start
    try:
        if tree := PARSER.get_ast(text, context={"start": start}):
            return response, _expression(tree)
    except FormulaSyntaxError:
        pass  # its messages have terminal colours, and no position to read
    reader.expression(0)
    reader.finish()
    raise AncovaError(f"These terms cannot be read: {text[start:]}. Put arithmetic and indexing inside I().")


class RParser(FormulaParser):
    def get_tokens_from_formula(self, formula: str, *, context: MutableMapping[str, Any]) -> Iterator[Token]:
        """formulaic's tokens from `context["start"]` on, with runs of operators split and each variable made whole."""
        start = context["start"]
        masked = MASKED.sub(lambda found: FILLERS[str(found.lastgroup)] * len(found[0]), formula[start:])
        check_nesting(max(map(len, re.findall(r"[-+*/:^!&|<>=~$@]*", masked))))  # it is slow on a long run of signs
        reader, previous = ExpressionReader(formula, start), "~"
        for token in tokenize(masked):
            while reader.next.start <= start + token.source_end:
                symbol, follows_operand = reader.next.text, previous in ("", ")")
                if symbol == "~":
                    raise AncovaError(f"A formula has exactly one ~. This has more: {formula}")
                if follows_operand or (symbol in ("(", "+", "-") and previous != "^"):
                    yield from _punctuation(symbol, follows_operand)
                    reader.advance()
                    previous = symbol
                else:
                    yield _Variable(reader.expression(BINARY["^"] - (previous == "^")))  # ^ groups to the right
                    previous = ""
        reader.finish()


class ROperators(OperatorResolver):
    @property
    def operators(self) -> list[Operator]:
        return [_infix(symbol) for symbol in BINARY] + [
            Operator(symbol, arity=1, precedence=precedence, fixity="prefix", accepts_context=_is_shallow)
            for symbol, precedence in PREFIXES.items()
        ]

    def resolve(self, token: Token) -> Iterable[tuple[Token, Iterable[Operator]]]:
        """Any %name% is an operator in R."""
        return [(token, [_infix(token.token)])] if token.token.startswith("%") else super().resolve(token)


class _Variable(Token):
    """A name, call or constant, already read."""

    def __init__(self, node: Expression) -> None:
        super().__init__("variable", kind="python")
        self.node = node


def _infix(symbol: str) -> Operator:
    return Operator(symbol, arity=2, precedence=strength(symbol), associativity="left")


def _is_shallow(pending: list[Token | Operator]) -> bool:
    check_nesting(sum(isinstance(each, Operator) for each in pending) + 1)
    return True


def _punctuation(symbol: str, follows_operand: bool) -> Iterator[Token]:
    if symbol == "(":
        yield Token("parentheses", kind="operator")
    if symbol in ("(", ")"):
        yield Token(symbol, kind="context")
    else:
        yield Token(symbol if follows_operand else f"sign {symbol}", kind="operator")


def _expression(tree: Any) -> Expression:
    """formulaic's tree as ours. A long sum leans to the left, so that side is a loop, and comes out flat."""
    if isinstance(tree, _Variable):
        return tree.node
    if tree.operator.symbol in PREFIXES:
        inner = _expression(*tree.args)
        return Parentheses(inner) if tree.operator.symbol == "parentheses" else Unary(tree.operator.symbol[-1], inner)
    operands, operators, precedence = [], [], tree.operator.precedence
    while isinstance(tree, ASTNode) and tree.operator.precedence == precedence:
        operators.append(tree.operator.symbol)
        tree, right = tree.args
        operands.append(_expression(right))
    return Chain((_expression(tree), *reversed(operands)), tuple(reversed(operators)))


PARSER = RParser(operator_resolver=ROperators())
