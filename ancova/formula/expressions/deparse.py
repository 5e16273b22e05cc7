"""A tree back to text, spaced and broken into lines as R does it."""

import functools
import re

from ancova.formula.expressions.syntax import Call, Chain, Constant, Expression, Name, Parentheses, Unary
from ancova.text.numbers import format_number

CALL_WIDTH = 60
TIGHT_OPERATORS = frozenset(("/", "^", ":", "$", "%%", "%/%"))
SYNTACTIC_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL", "Inf"}
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def deparse(node: Expression) -> str:
    """The expression on one line, as in R's term labels."""
    return quote_name(node.name) if isinstance(node, Name) else deparse_lines(node, width=None)[0]


def deparse_lines(node: Expression, width: int | None = CALL_WIDTH) -> list[str]:
    """The expression as R prints a call: a line ends at the first chance after `width` bytes."""
    writer = _Writer(width)
    writer.write(node)
    return ["".join(pieces) for pieces in writer.lines]


@functools.lru_cache(maxsize=1024)
def quote_name(name: str) -> str:
    """The name as it must be typed in a formula."""
    return name if SYNTACTIC_NAME.fullmatch(name) and name not in RESERVED else _quote(name, "`")


def _quote(text: str, mark: str) -> str:
    return mark + text.translate(str.maketrans({**ESCAPES, mark: "\\" + mark})) + mark


def _constant(node: Constant) -> str:
    value = node.value
    if isinstance(value, bool | None):
        return {True: "TRUE", False: "FALSE", None: "NULL"}[value]
    if isinstance(value, str):
        return _quote(value, '"')
    return f"{value:.0f}L" if node.is_integer else format_number(value, 15)


class _Writer:
    def __init__(self, width: int | None) -> None:
        self.width, self.indent = width, 0
        self.lines: list[list[str]] = [[]]

    def break_if_long(self, indent: int) -> None:
        if self.width is not None and len("".join(self.lines[-1]).encode(errors="replace")) > self.width:
            self.lines.append(["    " * min(indent, 4) + "  " * max(indent - 4, 0)])
            self.indent = indent

    def write(self, *parts: Expression | str) -> None:
        for part in parts:
            outer = self.indent
            match part:
                case str():
                    self.lines[-1].append(part)
                case Name():
                    self.lines[-1].append(quote_name(part.name))
                case Chain():
                    self.chain(part, outer)
                case Call("[" | "[[" as opener, ((_, owner), (_, rows))):
                    self.write(owner, opener, rows, "]" * len(opener))
                case Call("[,", ((_, owner), (_, columns))):
                    self.write(owner, "[, ")
                    self.break_if_long(outer + 1)
                    self.write(columns, "]")
                case Call():
                    self.call(part, outer)
                case Constant():
                    self.write(_constant(part))
                case Parentheses(inner):
                    self.write("(", inner, ")")
                case Unary(operator, operand):
                    self.write(operator, operand)
            self.indent = outer

    def chain(self, node: Chain, outer: int) -> None:
        self.write(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:]):
            self.lines[-1].append(operator if operator in TIGHT_OPERATORS else f" {operator} ")
            if operator not in TIGHT_OPERATORS:
                self.break_if_long(outer + 1)
            self.write(operand)
            self.indent = outer

    def call(self, node: Call, outer: int) -> None:
        self.write(node.function if "::" in node.function else quote_name(node.function), "(")
        for position, (name, value) in enumerate(node.arguments):
            if position:
                self.write(", ")
                self.break_if_long(outer + 1)
            self.write("" if name is None else f"{quote_name(name)} = ", value)
        self.write(")")
