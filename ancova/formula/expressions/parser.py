"""R's expression grammar: text to a tree. Nothing is run.

Python's spellings are read too, where R has no meaning for them, and become R's: `{x**2}` is `I(x^2)`.
"""

import functools
import re
from typing import NamedTuple, TypeVar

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
    call,
    is_call_to,
    strength,
)

MAX_CHARACTERS = 500_000
MAX_NESTING = 100
SHOWN_AROUND_MARK = 60

COMMENT = r"\#[^\n]*"
SPECIAL = r"%[^%\s()\"'`#]*%"
QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*{mark}" for mark in "`\"'")
SPACE = re.compile(rf"(?:\s|{COMMENT})*")
TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    |(?P<name>(?:[^\W\d]|\.)(?:[\w.]|[^\x00-\x7f\s\u2010-\u2bff\u00a0-\u00bf\u00d7\u00f7])*(?:::[\w.]+)?)
    |(?P<quoted>(?!``)(?:{QUOTED}))
    |(?P<operator>{SPECIAL}|\*\*|//|&&|\|\||[<>=!]=|[-+*/%^:~<>!&|$(),=\[\]{{}}])
    |(?P<end>\Z)""",
    re.VERBOSE | re.DOTALL,
)
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}
WORDS: dict[str, bool | float | None] = {"TRUE": True, "FALSE": False, "NULL": None, "Inf": float("inf")}
# The methods of a pandas Series, as in x.mean(), and R's functions for them.
METHODS = {"std": "sd"} | {name: name for name in ("mean", "median", "var", "min", "max", "sum")}

T = TypeVar("T")
Argument = tuple[str | None, Expression]


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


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
    reader = ExpressionReader(text)
    tree = reader.expression(0)
    reader.finish()
    return tree


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise AncovaError(f"The formula is nested more than {MAX_NESTING} deep, which is the limit.")


def _unescape(quoted: str) -> str:
    return ESCAPE.sub(lambda code: chr(int(code[1], 16)) if code[1] else CONTROLS.get(code[2], code[2]), quoted[1:-1])


def _token_at(text: str, position: int) -> Token:
    start = space.end() if (space := SPACE.match(text, position)) else position
    if not (match := TOKEN.match(text, start)):
        problem = "This quote is never closed" if text[start] in "\"'`" else f"A formula cannot hold {text[start]!r}"
        raise AncovaError(f"{problem}:\n{marked(text, start, 1)}")
    return Token(str(match.lastgroup), "^" if match[0] == "**" else match[0], start, match.end())


def _call(function: str, arguments: list[Argument]) -> Expression:
    owner, _, method = function.rpartition(".")
    match arguments:
        case [(None, Constant(str(name)))] if function == "Q" and name:
            return Name(name)
        case [] if owner not in ("", "contr", "np") and method in METHODS:
            return Call(METHODS[method], ((None, Name(owner)), ("na.rm", Constant(True))))
    return Call(function, tuple(arguments))


def _collection(items: list[Argument]) -> Expression:
    """A Python list, tuple or dict is a vector, or if it holds vectors, a list."""
    return Call("list" if any(is_call_to(item, "c") for _, item in items) else "c", tuple(items))


class ExpressionReader:
    """Reads expressions from `start` on. `next` is the first token that it has not used."""

    def __init__(self, text: str, start: int = 0) -> None:
        if len(text) > MAX_CHARACTERS:
            raise AncovaError(f"The formula is over the limit of {MAX_CHARACTERS:,} characters. Use `y ~ .`.")
        self.text = text
        self.next = _token_at(text, start)
        self.depth = 0

    def advance(self) -> Token:
        token, self.next = self.next, _token_at(self.text, self.next.end)
        return token

    def accept(self, operator: str) -> bool:
        return self.next.text == operator and bool(self.advance())

    def finish(self) -> None:
        if self.next.kind != "end":
            raise self.unexpected(" Put `backticks` round a name that has spaces or signs.")

    def unexpected(self, advice: str = "") -> AncovaError:
        token = self.next
        problem = "The formula ends too soon." if token.kind == "end" else f"Unexpected '{token.text[:40]}'."
        return AncovaError(f"{problem}{advice}\n{marked(self.text, token.start, len(token.text[:40]))}")

    def expression(self, floor: int) -> Expression:
        """Parse as far as the operators bind more tightly than `floor`."""
        self.depth += 1
        check_nesting(self.depth)
        left = self.operand()
        while True:
            if floor < BINARY["$"] and self.accept("["):
                left = self.indexed(left)
            if (level := strength(self.next.text)) <= floor:
                break
            operands, operators = [left], []
            while strength(self.next.text) == level:
                operator = self.advance().text
                operators.append(operator)
                operands.append(self.expression(level - 1 if operator == "^" else level))  # ^ groups to the right
            left = Chain(tuple(operands), tuple(operators))
        self.depth -= 1
        return left

    def operand(self) -> Expression:
        if self.next.kind in ("end", "operator") and self.next.text not in UNARY:
            return self.bracketed()
        kind, text, *_ = self.advance()
        if kind == "operator":
            return Unary(text, self.expression(UNARY[text]))
        if kind == "number":
            return Constant(float(text.removesuffix("L")), is_integer=text.endswith("L"))
        if text[0] in "\"'":
            return Constant(_unescape(text))
        if text in WORDS:
            return Constant(WORDS[text])
        name = _unescape(text) if kind == "quoted" else text
        return _call(name, self.items(")", "=")) if self.accept("(") else Name(name)

    def bracketed(self) -> Expression:
        if self.accept("["):
            return _collection(self.items("]"))
        if self.accept("{"):
            if self.next.kind == "quoted" and _token_at(self.text, self.next.end).text == ":":
                return _collection(self.items("}", ":"))
            return self.closed(call("I", self.expression(0)), "}")
        if not self.accept("("):
            raise self.unexpected()
        first = self.expression(0)
        if self.accept(","):
            return _collection([(None, first), *self.items(")")])
        return self.closed(Parentheses(first), ")")

    def indexed(self, owner: Expression) -> Expression:
        """x[i] is a call to "[", x[, j] one to "[,", and x[[j]] or Python's x["name"] one to "[["."""
        opener = "[," if self.accept(",") else "[[" if self.accept("[") else "["
        index = self.expression(0)
        is_name = opener == "[" and isinstance(index, Constant) and isinstance(index.value, str)
        node = Call("[[" if is_name else opener, ((None, owner), (None, index)))
        if not all(self.accept("]") for _ in range(opener.count("["))):
            raise self.unexpected(" A closing ']' is due here. To fit some rows only, use subset=.")
        if self.next.text == "$":
            raise self.unexpected(" To fit some rows only, use subset=.")
        return node

    def closed(self, node: T, closer: str) -> T:
        if not self.accept(closer):
            raise self.unexpected(f" A closing '{closer}' is due here.")
        return node

    def items(self, closer: str, namer: str | None = None) -> list[Argument]:
        """What stands between commas, up to the closing bracket. `namer` is the sign that follows an item's name."""
        items: list[Argument] = []
        while self.next.text != closer:
            name = None
            if self.next.kind in ("name", "quoted") and _token_at(self.text, self.next.end).text == namer:
                kind, text, *_ = self.advance()
                name = text if kind == "name" else _unescape(text)
                self.advance()
            items.append((name, self.expression(0)))
            if not self.accept(","):
                break
        return self.closed(items, closer)
