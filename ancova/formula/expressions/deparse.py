"""A tree back to text, spaced and broken into lines as R does it."""

import re

from ancova.formula.expressions.syntax import Call, Chain, Constant, Expression, Name, Parentheses, Unary
from ancova.text.numbers import format_number

CALL_WIDTH = 60
TIGHT_OPERATORS = frozenset(("/", "^", ":", "$", "%%", "%/%"))
BRACKETS = {"[": "[", "[,": "[, "}
SYNTACTIC_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL", "Inf"}
ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def deparse(node: Expression) -> str:
    """The expression on one line, as in R's term labels."""
    return quote_name(node.name) if isinstance(node, Name) else deparse_lines(node, width=None)[0]


def deparse_lines(node: Expression, width: int | None = CALL_WIDTH) -> list[str]:
    """The expression as R prints a call: a line ends at the first chance after `width` bytes."""
    writer = _Writer(width)
    writer.node(node)
    return ["".join(pieces) for pieces in writer.lines]


def quote_name(name: str) -> str:
    """The name as it must be typed in a formula."""
    return name if SYNTACTIC_NAME.fullmatch(name) and name not in RESERVED else _quote(name, "`")


def _quote(text: str, mark: str) -> str:
    return mark + text.translate(str.maketrans({**ESCAPES, mark: "\\" + mark})) + mark


def _constant(node: Constant) -> str:
    value = node.value
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return _quote(value, '"')
    return f"{value:.0f}L" if node.is_integer else format_number(value, 15)


class _Writer:
    def __init__(self, width: int | None) -> None:
        self.width = width
        self.lines: list[list[str]] = [[]]
        self.size = 0
        self.indent = 0

    def write(self, text: str) -> None:
        self.lines[-1].append(text)
        self.size += len(text.encode(errors="replace"))

    def break_if_long(self, indent: int) -> None:
        if self.width is not None and self.size > self.width:
            self.lines.append([])
            self.size, self.indent = 0, indent
            self.write("    " * min(indent, 4) + "  " * max(indent - 4, 0))

    def node(self, node: Expression) -> None:
        match node:
            case Name(name):
                self.write(quote_name(name))
            case Constant():
                self.write(_constant(node))
            case Parentheses(inner):
                self.write("(")
                self.node(inner)
                self.write(")")
            case Unary(operator, operand):
                self.write(operator)
                self.node(operand)
            case Chain():
                self.chain(node)
            case Call():
                self.call(node)

    def chain(self, node: Chain) -> None:
        outer = self.indent
        self.node(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:]):
            if operator in TIGHT_OPERATORS:
                self.write(operator)
            else:
                self.write(f" {operator} ")
                self.break_if_long(outer + 1)
            self.node(operand)
            self.indent = outer

    def call(self, node: Call) -> None:
        outer = self.indent
        if node.function in BRACKETS and len(node.arguments) == 2:
            self.node(node.arguments[0][1])
            self.write(BRACKETS[node.function])
            if node.function == "[,":
                self.break_if_long(outer + 1)
            self.node(node.arguments[1][1])
            self.write("]")
            self.indent = outer
            return
        self.write((node.function if "::" in node.function else quote_name(node.function)) + "(")
        for position, (name, value) in enumerate(node.arguments):
            if position:
                self.write(", ")
                self.break_if_long(outer + 1)
            if name is not None:
                self.write(f"{quote_name(name)} = ")
            self.node(value)
        self.write(")")
        self.indent = outer
