"""What a formula function is told about its call."""

from collections.abc import Callable
from typing import NamedTuple

from ancova.design.memory import Memory, Moments
from ancova.design.values import Value
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Call, Name
from ancova.numerics.factored import Array

Function = Callable[..., Value]
"""Takes a Context and then the R arguments, evaluated, with dots in their names turned into underscores."""


class Context(NamedTuple):
    call: Call
    memory: Memory

    def moments(self, values: Array, tag: object = None) -> Moments:
        """The moments of the fitted data's values, whatever rows are at hand."""
        return self.memory.moments((self.call, tag), values)

    def argument_names(self) -> list[str]:
        """For each argument, the name that it was given, else its own if it is a bare name, else nothing."""
        return [name or (node.name if isinstance(node, Name) else "") for name, node in self.call.arguments]

    def in_order(self, positional: tuple[Value, ...], named: dict[str, Value]) -> list[Value]:
        """Positional and named arguments together, as they were written."""
        unnamed = iter(positional)
        return [next(unnamed) if name is None else named[name.replace(".", "_")] for name, _ in self.call.arguments]

    def argument_texts(self) -> list[str]:
        return [name or deparse(node) for name, node in self.call.arguments]
