"""Everything that says which rows and columns a model has, checked and ready to be evaluated."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ancova.core.arguments import only_given
from ancova.core.caller import name_of
from ancova.core.errors import AncovaError, unknown, warn
from ancova.core.settings import NA_ACTIONS, OPTIONS, r_name
from ancova.design.call import ModelCall, spelled_in_r
from ancova.design.codings import Contrasts, as_contrasts
from ancova.design.source import Source
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.parser import parse_expression
from ancova.formula.expressions.syntax import Expression, Name, names_in
from ancova.formula.formula import Formula, expand_dot, parse_formula, respelled

ROW_ARGUMENTS = ("subset", "weights", "offset")


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """`row_arguments` holds subset, weights and offset where given. `default_contrasts` is the option as it stood."""

    formula: Formula
    source: Source
    call: ModelCall
    na_action: str
    default_contrasts: tuple[str, str]
    row_arguments: dict[str, Expression] = field(default_factory=dict)
    contrasts: dict[str, Contrasts] = field(default_factory=dict)
    implicit_intercept: bool = False

    @property
    def expressions(self) -> dict[str, Expression]:
        """All that has a value for each row, under the names that messages use."""
        return self.formula.parts | {f"{name}=": node for name, node in self.row_arguments.items()}

    def with_formula(self, formula: Formula, data: Any = None) -> ModelSpec:
        """The spec of a related model. `data` supplies the further columns that a pickled fit has left out."""
        call = self.call.changed({"formula": formula.expression})
        return replace(self, formula=formula, source=self.source.extended(data), call=call)

    def showing(self, **arguments: Any) -> ModelSpec:
        """The same spec, with a model's own arguments in its printed call. A value may be a ready expression."""
        shown = {name.replace("_", "."): spelled_in_r(value, name) for name, value in arguments.items()}
        return replace(self, call=self.call.changed(shown))

    def updated(self, template: str | Formula | None, changes: Mapping[str, Any]) -> ModelSpec:
        """R's update(): a new formula from a template, and other values for any of `model_spec`'s arguments."""
        formula = self.formula if template is None else self.formula.updated(template)
        data, options = changes.get("data"), OPTIONS.current
        texts = [text for text in (template, *changes.values()) if isinstance(text, str)]
        source = self.source.updated(data, typed=set(re.findall(r"[\w.]+", " ".join(texts))))
        written = self.call.arguments.get("formula")
        if template is None and data is not None and written and "." in names_in(written):
            formula = expand_dot(parse_formula(deparse(written)), source.known_names())
            formula = formula.split_bars() if self.formula.bars else formula
        for name, node in self.row_arguments.items():
            if data is not None and node == Name(hidden := f"({name})") and name not in changes:
                source.columns[hidden] = self.source.carried_to(source, hidden, f"{name}=")
        na_action = self.na_action if self.call.arguments.get("na.action") else options.na_action
        spec = replace(self, formula=formula, source=source, na_action=na_action, default_contrasts=options.contrasts)
        shown = only_given(formula=template and formula.expression, data=_data_label(data, changes.get("data_name")))
        return _with_arguments(spec.showing(**shown), changes)


def model_spec(
    function: str,
    order: Sequence[str],
    formula: str | Formula,
    data: Any,
    data_name: str | None = None,
    **arguments: Any,
) -> ModelSpec:
    """`order` is R's order of the function's arguments. `arguments`: subset, weights, offset, na_action, contrasts."""
    written, source, options = parse_formula(formula), Source(data), OPTIONS.current
    label = None if data is None else _data_label(data, data_name)
    call = ModelCall(function, dict.fromkeys(order) | {"formula": written.expression, "data": label})
    if written.has_dot and data is None:
        raise AncovaError("A dot in a formula stands for the other columns of the data, but no data was given.")
    if written.repeats_response:
        warn("the response appeared on the right-hand side and was dropped")
    expanded = expand_dot(written, source.known_names()) if written.has_dot else written
    spec = ModelSpec(expanded, source, call, options.na_action, options.contrasts)
    return _with_arguments(spec, given) if (given := only_given(**arguments)) else spec


def _data_label(data: Any, data_name: str | None) -> Expression | None:
    if data is None and data_name is None:
        return None
    if not isinstance(data_name, str | None):
        raise AncovaError(f"data_name must be text, not {type(data_name).__name__}.")
    attributes = getattr(data, "attrs", None)
    name = data_name or name_of(data) or (attributes.get("name") if isinstance(attributes, dict) else None)
    return Name(str(name or "data"))


def _with_arguments(spec: ModelSpec, changes: Mapping[str, Any]) -> ModelSpec:
    """Set the arguments that `changes` names. None takes one away."""
    shown: dict[str, Expression | None] = {}
    rows = dict(spec.row_arguments)
    for name in (name for name in ROW_ARGUMENTS if name in changes):
        rows.pop(name, None)
        shown[name] = None
        if changes[name] is not None:
            rows[name], shown[name] = row_argument(spec.source, name, changes[name])
    if "na_action" in changes:
        action = r_name("na_action", changes["na_action"] or OPTIONS.current.na_action, NA_ACTIONS)
        shown["na.action"] = changes["na_action"] and spelled_in_r(action, "")
        spec = replace(spec, na_action=action)
    if "contrasts" in changes:
        given = changes["contrasts"]
        shown["contrasts"] = None if given is None else spelled_in_r(given, "contrasts")
        spec = replace(spec, contrasts={} if given is None else _contrasts_by_label(given, spec.formula))
    return replace(spec, row_arguments=rows, call=spec.call.changed(shown))


def row_argument(source: Source, name: str, value: Any) -> tuple[Expression, Expression]:
    """The expression to evaluate and the one to print. An array is kept as a hidden column."""
    if isinstance(value, str):
        node = Name(value) if value in source.known_names() else parse_expression(value)
        return node, node
    source.add_column(f"({name})", value, name)
    return Name(f"({name})"), spelled_in_r(value, name)


def _contrasts_by_label(given: Any, formula: Formula) -> dict[str, Contrasts]:
    if not isinstance(given, Mapping):
        raise AncovaError('contrasts must be a dict by factor, such as {"group": "contr.sum"}.')
    contrasts = {}
    for name, value in given.items():
        label = quoted if (quoted := quote_name(str(name))) in formula.variables else respelled(str(name))
        if label not in formula.variables:
            raise unknown("variable in contrasts", name, formula.variables)
        contrasts[label] = as_contrasts(value)
    return contrasts
