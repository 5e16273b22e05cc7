"""What a formula function is told about its call."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ancova.design.memory import Memory, Moments
from ancova.design.values import Value
from ancova.formula.expressions.syntax import Call, Expression
from ancova.numerics.factored import Array

Function = Callable[..., Value]
"""Takes a Context and then the R arguments, evaluated, with dots in their names turned into underscores."""
Written = tuple[str | None, Expression, Value]
"""An argument's keyword, its expression and its value."""


class Context(NamedTuple):
    call: Call
    memory: Memory

    def moments(self, values: Array, tag: object = None) -> Moments:
        """The moments of the fitted data's values, whatever rows are at hand."""
        return self.memory.recall((self.call, tag), lambda: Moments.of(values), Moments.merge)

    def as_written(self, positional: Iterable[Value], named: dict[str, Value]) -> Iterator[Written]:
        """A function's further arguments, positional and named, in the order of its call."""
        unnamed = iter(positional)
        for name, node in self.call.arguments:
            if name is None or name.replace(".", "_") in named:
                yield name, node, next(unnamed) if name is None else named[name.replace(".", "_")]
