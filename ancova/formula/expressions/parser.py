"""R's expression grammar: text to a tree. Nothing is run."""

import functools
import re
from typing import NamedTuple

from ancova.core.errors import AncovaError
from ancova.formula.expressions.syntax import (
    BINARY,
    UNARY,
    Call,
    Chain,
    Constant,
    Expression,
    Name,
    Parentheses,
    Unary,
    strength,
)

MAX_CHARACTERS = 500_000
MAX_NESTING = 100
SHOWN_AROUND_MARK = 60

TOKEN = re.compile(
    r"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>(?:[^\W\d]|\.)(?:[\w.]|[^\x00-\x7f\s\u2010-\u2bff\u00a0-\u00bf\u00d7\u00f7])*(?:::[\w.]+)?)
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<operator>%[^%\s]*%|\*\*|&&|\|\||[<>=!]=|[-+*/^:~<>!&|$(),=\[\]])""",
    re.VERBOSE | re.DOTALL,
)
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
WORDS: dict[str, bool | float | None] = {"TRUE": True, "FALSE": False, "NULL": None, "Inf": float("inf")}


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def marked(text: str, start: int, length: int) -> str:
    """The text, and under it a mark at the given place."""
    first = max(0, start - SHOWN_AROUND_MARK)
    shown = re.sub(r"\s", " ", text[first : start + length + SHOWN_AROUND_MARK])
    return f"    {shown}\n    {' ' * (start - first)}{'^' * max(1, length)}"


def mark_word(text: str, word: str) -> str:
    """The text with the word's first appearance marked."""
    found = re.search(rf"(?<![\w.]){re.escape(word)}(?![\w.])", text)
    return marked(text, found.start(), len(word)) if found else f"    {text}"


@functools.lru_cache(maxsize=256)
def parse_expression(text: str) -> Expression:
    """Parse one R expression. Python's `**` is read as `^`."""
    if len(text) > MAX_CHARACTERS:
        raise AncovaError(f"The formula has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. Use `y ~ .`.")
    parser = _Parser(text)
    tree = parser.expression(0)
    if parser.next.kind != "end":
        raise parser.unexpected(" Put `backticks` round a name that has spaces or signs.")
    return tree


def _unescape(quoted: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    return ESCAPE.sub(character, quoted[1:-1])


def _tokenize(text: str) -> list[Token]:
    tokens, position = [], 0
    while position < len(text):
        match = TOKEN.match(text, position)
        if not match:
            character = text[position]
            problem = "This quote is never closed" if character in "\"'`" else f"A formula cannot hold {character!r}"
            raise AncovaError(f"{problem}:\n{marked(text, position, 1)}")
        if match.lastgroup != "space":
            tokens.append(Token(str(match.lastgroup), "^" if match[0] == "**" else match[0], position))
        position = match.end()
    return [*tokens, Token("end", "", len(text))]


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _tokenize(text)
        self.position = 0
        self.depth = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def accept(self, operator: str) -> bool:
        found = self.next.kind == "operator" and self.next.text == operator
        self.position += found
        return found

    def unexpected(self, advice: str = "") -> AncovaError:
        token = self.next
        problem = "The formula ends too soon." if token.kind == "end" else f"Unexpected '{token.text[:40]}'."
        return AncovaError(f"{problem}{advice}\n{marked(self.text, token.start, len(token.text[:40]))}")

    def binary_strength(self) -> int:
        return (strength(self.next.text) or 0) if self.next.kind == "operator" else 0

    def expression(self, floor: int) -> Expression:
        """Parse as far as the operators bind more tightly than `floor`."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise AncovaError(f"The formula is nested more than {MAX_NESTING} deep, which is the limit.")
        left = self.operand()
        while True:
            if floor < BINARY["$"] and self.accept("["):
                left = self.indexed(left)
            if (level := self.binary_strength()) <= floor:
                break
            operands, operators = [left], []
            while self.binary_strength() == level:
                operator = self.next.text
                self.position += 1
                operators.append(operator)
                operands.append(self.expression(level - 1 if operator == "^" else level))  # ^ groups to the right
            left = Chain(tuple(operands), tuple(operators))
        self.depth -= 1
        return left

    def operand(self) -> Expression:
        kind, text, _ = self.next
        if kind == "end" or (kind == "operator" and text != "(" and text not in UNARY):
            raise self.unexpected()
        self.position += 1
        if kind == "number":
            return Constant(float(text.removesuffix("L")), is_integer=text.endswith("L"))
        if kind == "string":
            return Constant(_unescape(text))
        if kind == "operator":
            return self.closed(Parentheses(self.expression(0))) if text == "(" else self.unary(text)
        if text in WORDS:
            return Constant(WORDS[text])
        name = _unescape(text) if kind == "quoted" else text
        return self.call(name) if self.accept("(") else Name(name)

    def indexed(self, owner: Expression) -> Expression:
        """x[i] is a call to "[", and x[, j] one to "[,"."""
        function = "[," if self.accept(",") else "["
        if self.next.text == "[":
            raise self.unexpected(" For a column of a data frame, write data$name.")
        node = Call(function, ((None, owner), (None, self.expression(0))))
        if not self.accept("]"):
            raise self.unexpected(" A closing ']' is due here. To fit some rows only, use subset=.")
        if self.next.text == "$":
            raise self.unexpected(" To fit some rows only, use subset=.")
        return node

    def unary(self, operator: str) -> Expression:
        return Unary(operator, self.expression(UNARY[operator]))

    def closed(self, node: Expression) -> Expression:
        if not self.accept(")"):
            raise self.unexpected(" A closing ')' is due here.")
        return node

    def call(self, function: str) -> Expression:
        if self.accept(")"):
            return Call(function, ())
        arguments = [self.argument()]
        while self.accept(","):
            arguments.append(self.argument())
        return self.closed(Call(function, tuple(arguments)))

    def argument(self) -> tuple[str | None, Expression]:
        kind, text, _ = self.next
        if kind in ("name", "quoted", "string") and self.tokens[self.position + 1].text == "=":
            self.position += 2
            return (text if kind == "name" else _unescape(text)), self.expression(0)
        return None, self.expression(0)
