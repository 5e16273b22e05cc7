"""Calls that a reader can paste and run. They need nothing but the data, under the name that the caller gave it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from ancova.formula.expressions.deparse import quote_name
from ancova.formula.formula import Formula
from ancova.models.glm.distributions import Family
from ancova.models.glm.families import as_family


def literal(value: Any) -> str:
    """Python's own spelling, with double quotes where that is safe."""
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, Family):
        is_usual, link = value.link.name == as_family(value.name).link.name, literal(value.link.name)
        return literal(value.name) if is_usual else f"{value.name.replace('.', '_')}(link={link})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(literal, value))}]" if isinstance(value, list | tuple) else repr(value)


@dataclass(frozen=True)
class Calls:
    """`written` is the user's formula and `fitted` the model's, if `lm` alone can fit it again.

    `given` has the arguments that differ from their defaults.
    """

    written: Formula
    fitted: Formula | None
    data: str | None
    data_is_pandas: bool
    given: dict[str, Any]

    def ancova(self, formula: Formula | None = None, data: str | None = None, **changes: Any) -> str:
        return _call("ancova", formula or self.written, data or self.data, self.given | changes)

    def on_fit(self, function: str, *arguments: str) -> str:
        subset = {"subset": self.given.get("subset")}
        fit = _call("lm", self.fitted, self.data, subset) if self.fitted else f"{self.ancova()}.fit"
        return f"{function}({', '.join([fit, *arguments])})"

    def with_factor(self, column: str) -> str:
        label = quote_name(column)
        terms = [tuple(f"factor({v})" if v == label else v for v in term) for term in self.written.terms]
        return self.ancova(self.written.with_terms(terms), slopes=None)

    def with_response(self, function: str) -> str:
        return self.ancova(self.written.updated(f"{function}(.) ~ ."))


def _call(function: str, formula: Formula, data: str | None, arguments: dict[str, Any]) -> str:
    named = [f"{name}={literal(value)}" for name, value in arguments.items() if value is not None]
    return f"{function}({', '.join([literal(formula.text), *filter(None, [data]), *named])})"
