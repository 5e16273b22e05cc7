"""How a formula function is written, and what it is told about its call.

It takes R's arguments, with dots in their names turned into underscores, after a `context` if it needs one. Each
argument is converted to the type of its annotation, and NULL stands for its default. A `Value` comes as it is, and
`Annotated[int, 1, 9]` is a whole number in that range.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, NamedTuple

from ancova.design.memory import Memory, Moments
from ancova.design.values import Value
from ancova.formula.expressions.syntax import Call, Expression
from ancova.numerics.factored import Array

Function = Callable[..., Value]
Written = tuple[str | None, Expression, Value]
Numbers = Annotated[Array, "a column, even of a single value"]


class Context(NamedTuple):
    call: Call
    memory: Memory

    def moments(self, values: Array, tag: object = None) -> Moments:
        """The moments of the fitted data's values, whatever rows are at hand."""
        return self.memory.recall((self.call, tag), lambda: Moments.of(values), Moments.merge)

    def as_written(self, positional: Iterable[Value], named: dict[str, Value]) -> Iterator[Written]:
        """The keyword, expression and value of a function's further arguments, in the order of its call."""
        unnamed = iter(positional)
        for name, node in self.call.arguments:
            if name is None or name.replace(".", "_") in named:
                yield name, node, next(unnamed) if name is None else named[name.replace(".", "_")]
