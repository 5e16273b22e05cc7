"""The interpreter of R expressions. It knows a fixed table of functions, and never calls `eval`."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError, listing, suggestion
from ancova.core.settings import CONTRAST_NAMES
from ancova.design import operators
from ancova.design.columns import SECONDS_A_DAY, Times, to_pandas, to_value
from ancova.design.functions import FUNCTIONS, REPLACEABLE
from ancova.design.functions.context import Context, Function
from ancova.design.functions.vectors import GROUP_SUMMARIES
from ancova.design.memory import Memory
from ancova.design.source import READERS, Source
from ancova.design.values import Factor, Logical, Value, is_missing, kind_of
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.parser import mark_word
from ancova.formula.expressions.syntax import Call, Chain, Constant, Expression, Name, Parentheses, Unary

R_CONSTANTS: dict[str, Any] = {
    "pi": np.pi,
    "np.pi": np.pi,
    "np.e": np.e,
    "T": True,
    "F": False,
    "True": True,
    "False": False,
}
R_CONSTANTS |= {"NaN": np.nan, "np.nan": np.nan, "np.inf": np.inf, "NA": Logical(np.asarray(np.nan))}
R_PACKAGES = ("base", "stats", "splines", "survival", "forcats", "car")
CONTRAST_WORDS = {*CONTRAST_NAMES, *(name.removeprefix("contr.") for name in CONTRAST_NAMES)}
# Bare names that stand for themselves, after the first argument of these functions.
WORDS = {"C": CONTRAST_WORDS, "ave": {*GROUP_SUMMARIES}, "reorder": {*GROUP_SUMMARIES}}


class _Explained(AncovaError):
    """An error that already says where in the formula it arose."""


@dataclass(frozen=True)
class Evaluator:
    """`text` is what an error shows to the user, with the offending word marked."""

    source: Source
    memory: Memory
    text: str

    def __call__(self, node: Expression) -> Value:
        try:
            if isinstance(node, Name):
                return self.variable(node.name)
            with np.errstate(all="ignore"):
                return self._evaluate(node)
        except _Explained as error:
            raise AncovaError(str(error)) from error.__cause__

    def variable(self, name: str) -> Value:
        try:
            value = self.source.lookup(name)
        except KeyError:
            if name not in R_CONSTANTS:
                raise self._unknown_variable(name) from None
            value = to_value(R_CONSTANTS[name])
        return self.settle(name, value)

    def settle(self, name: str, value: Value | Times) -> Value:
        """Give a column the levels, or the unit of time, that it had in the fitted data."""
        if isinstance(value, Times):
            has_time_of_day = self.memory.moments((name, "clock"), value.seconds % SECONDS_A_DAY).high > 0
            return value.seconds if has_time_of_day else value.seconds / SECONDS_A_DAY
        was_factor = name in self.memory.lessons
        is_other_kind = was_factor != isinstance(value, Factor) and not isinstance(value, str | None)
        if is_other_kind and (was_factor or self.memory.is_new_data):
            return self._as_fitted_kind(name, value, was_factor)
        return self.memory.conform(name, value) if isinstance(value, Factor) else value

    def _as_fitted_kind(self, name: str, value: Any, was_factor: bool) -> Value:
        missing = is_missing(value)
        if missing.all():
            levels = self.memory.lessons[name].levels if was_factor else None
            return np.full(missing.shape, np.nan) if levels is None else Factor(np.full(missing.shape, -1), levels)
        if not was_factor and name in self.source.constants:
            return value
        fitted = f"a factor with levels {listing(self.memory.lessons[name].levels)}" if was_factor else "numeric"
        raise _Explained(f"The variable '{name}' was fitted as {fitted}, but in the new data it is {kind_of(value)}.")

    def _evaluate(self, node: Expression) -> Value:
        match node:
            case Name(name):
                return self.variable(name)
            case Constant(value):
                return value if isinstance(value, str | None) else _literal(value)
            case Parentheses(inner):
                return self._evaluate(inner)
        try:
            return self._compute(node)
        except _Explained:
            raise
        except AncovaError as error:
            raise _Explained(f"In {deparse(node)}: {str(error).rstrip('.')}.") from None

    def _compute(self, node: Call | Chain | Unary) -> Value:
        if isinstance(node, Unary):
            return operators.unary(node.operator, self._evaluate(node.operand))
        if isinstance(node, Call):
            return self._call(node)
        if node.operators[0] == "$":
            return self._member(node)
        result = self._evaluate(node.operands[0])
        for symbol, operand in zip(node.operators, node.operands[1:]):
            result = operators.binary(symbol, result, self._evaluate(operand))
        return result

    def _member(self, node: Chain) -> Value:
        match node.operands:
            case (Name(owner), Name(name)):
                try:
                    return self.settle(f"{owner}${name}", self.source.member(owner, name))
                except KeyError:
                    raise self._unknown_variable(owner) from None
        raise AncovaError("$ takes the name of a data frame and the name of a column")

    def _call(self, node: Call) -> Value:
        match node:
            case Call(reader, ((None, Name(owner)),)) if reader in READERS:
                with contextlib.suppress(KeyError):
                    return self.settle(deparse(node), self.source.read(owner, reader, deparse(node)))
                if self.memory.is_new_data and not self.source.function(reader):
                    raise AncovaError("this belongs to the fitted rows. For new data, make it a column before fitting")
        package, _, name = node.function.rpartition("::")
        function = FUNCTIONS.get(name) if not package or package in R_PACKAGES else None
        own = None if function and name not in REPLACEABLE else self.source.function(node.function)
        if not function and not own:
            raise self._unknown_function(node.function)
        positional, named = [], {}
        for position, (keyword, argument) in enumerate(node.arguments):
            is_word = not own and position and isinstance(argument, Name) and argument.name in WORDS.get(name, ())
            is_word = is_word and (name == "C" or keyword == "FUN" or (name == "reorder" and position == 2))
            value = deparse(argument) if is_word else self._evaluate(argument)
            if keyword is None:
                positional.append(value)
            else:
                named[keyword.replace(".", "_")] = value
        if function and not own:
            return _call_ours(function, Context(node, self.memory), positional, named)
        return self._call_theirs(own, node, positional, named)

    def _call_theirs(self, function: Any, node: Call, positional: list[Value], named: dict[str, Value]) -> Value:
        self.memory.require_whole()  # nothing says that it works row by row
        try:
            result = function(*map(_for_user, positional), **{key: _for_user(value) for key, value in named.items()})
        except Exception as error:
            raise _Explained(f"In {deparse(node)}, your function raised {type(error).__name__}: {error}") from error
        value = to_value(result)
        if isinstance(value, Times):
            return self.settle(deparse(node), value)
        return self.memory.conform(node, value) if isinstance(value, Factor) else value

    def _unknown_variable(self, name: str) -> AncovaError:
        known = self.source.known_names()
        if self.memory.is_new_data:
            problem = f"The new data has no column '{name}', which the model needs."
        elif self.source.lost_its_data:
            problem = f"'{name}' is not among the columns that this pickled fit keeps. Pass the data again, as data=."
        else:
            problem = f"Unknown variable '{name}': it is not a column of the data, nor one of your variables."
        advice = suggestion(name, known) or (f"The columns are {listing(known)}." if known else "")
        return _Explained(f"{problem}\n{mark_word(self.text, quote_name(name))}\n{advice}".rstrip())

    def _unknown_function(self, name: str) -> AncovaError:
        advice = suggestion(name, FUNCTIONS) or "Define it as a Python function, or add its result as a column."
        return _Explained(f"Unknown function '{name}'.\n{mark_word(self.text, name)}\n{advice}")


def _literal(value: float | bool) -> Value:
    number = np.asarray(value, dtype=np.float64)
    return Logical(number) if isinstance(value, bool) else number


def _for_user(value: Value) -> Any:
    """Copies, so that a function which writes to its argument harms neither the data nor the fit."""
    if value is None or isinstance(value, str):
        return value
    converted = to_pandas(value)
    if converted.ndim:
        return converted.astype(np.float64) if getattr(converted.dtype, "kind", "") == "i" else converted.copy()
    number = converted.item()
    return int(number) if isinstance(number, float) and number.is_integer() else number


@functools.cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function)


def _call_ours(function: Function, context: Context, positional: list[Value], named: dict[str, Value]) -> Value:
    """Match the arguments as R does: named ones first, which may be shortened, and then the rest in order."""
    signature = _signature(function)
    parameters = list(signature.parameters.values())[1:]
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    for keyword in [keyword for keyword in named if keyword not in names]:
        matches = [name for name in names if name.startswith(keyword)]
        if len(matches) == 1:
            named[matches[0]] = named.pop(keyword)
    if named and not any(p.kind == p.VAR_POSITIONAL for p in parameters):
        free = [p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD and p.name not in named]
        named, positional = {**dict(zip(free, positional)), **named}, positional[len(free) :]
    try:
        signature.bind(context, *positional, **named)
    except TypeError as mismatch:
        raise AncovaError(f"{mismatch}. It takes: {', '.join(n.strip('_') for n in names).replace('_', '.')}") from None
    return function(context, *positional, **named)
