"""The call that a fit prints: what the user would have typed in R."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.caller import name_of
from ancova.core.settings import CONTRAST_NAMES
from ancova.design.codings import coding_of
from ancova.formula.expressions.deparse import deparse_lines
from ancova.formula.expressions.syntax import Call, Constant, Expression, Name, Unary, call

MAX_SPELLED_OUT = 50


@dataclass(frozen=True, eq=False)
class ModelCall:
    """`arguments` stand in the order of R's own signature. Those that the user left out are None."""

    function: str
    arguments: dict[str, Expression | None]

    @property
    def expression(self) -> Call:
        return Call(self.function, tuple((name, value) for name, value in self.arguments.items() if value is not None))

    @cached_property
    def text(self) -> str:
        return "\n".join(deparse_lines(self.expression))

    @property
    def as_typed(self) -> Call:
        """With the formula unnamed, as people write it."""
        given = self.expression.arguments
        return Call(self.function, tuple((None if name == "formula" else name, node) for name, node in given))

    def changed(self, changes: Mapping[str, Expression | None]) -> ModelCall:
        return ModelCall(self.function, {**self.arguments, **changes})


def spelled_in_r(value: Any, fallback: str) -> Expression:
    """A Python argument as R would show it: a constant, the caller's name for it, or written out if it is short."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, str | bool | None):
        return Constant(value)
    if isinstance(value, int | float | np.number):
        return Unary("-", Constant(float(-value))) if value < 0 else Constant(float(value))
    if callable(value) and hasattr(value, "__name__"):
        return Name(value.__name__.replace("_", "."))
    if name := name_of(value):
        return Name(name)
    if isinstance(value, Mapping):
        return Call("list", tuple((str(key), spelled_in_r(item, fallback)) for key, item in value.items()))
    if isinstance(value, pd.DataFrame) and 1 < len(value) <= MAX_SPELLED_OUT:
        for name in CONTRAST_NAMES:
            if np.array_equal(value, coding_of(name, list(map(str, range(len(value)))), name).values):
                return call(name, Constant(float(len(value))))
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.size <= MAX_SPELLED_OUT:
        return call("cbind", *(spelled_in_r(column, fallback) for column in value.T.tolist()))
    if isinstance(value, list | tuple) and len(value) <= MAX_SPELLED_OUT:
        return call("c", *(spelled_in_r(item, fallback) for item in value))
    label = getattr(value, "name", None)
    return Name(label if isinstance(label, str) and label else fallback)
