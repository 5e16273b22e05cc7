"""The interpreter of R expressions. It knows a fixed table of functions, and never calls `eval`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, quietly, suggestion
from ancova.design import operators
from ancova.design.columns import text_factor, to_value
from ancova.design.functions import FUNCTIONS, REPLACEABLE
from ancova.design.functions.calling import call_ours, call_theirs
from ancova.design.functions.context import Context
from ancova.design.functions.contrasts import with_coding_named
from ancova.design.functions.text import dates_in
from ancova.design.functions.vectors import GROUP_SUMMARIES
from ancova.design.memory import Memory
from ancova.design.objects import OF_TABLES, READERS, owner_of, read_object
from ancova.design.source import Source
from ancova.design.times import SECONDS_A_DAY, Clock, Times, shared_clock
from ancova.design.values import Factor, Held, Logical, Value, as_numeric, is_missing, kind_of
from ancova.formula.expressions.deparse import deparse, quote_name
from ancova.formula.expressions.parser import mark_word
from ancova.formula.expressions.syntax import (
    Call,
    Chain,
    Constant,
    Expression,
    Name,
    Parentheses,
    Unary,
    children,
    is_call_to,
)
from ancova.numerics.factored import Array

R_CONSTANTS: dict[str, Any] = {"T": True, "F": False, "NA": Logical(np.asarray(np.nan)), "NaN": np.nan, "pi": np.pi}
R_CONSTANTS |= {"True": True, "False": False, "None": None}
R_CONSTANTS |= {f"np.{name}": getattr(np, name) for name in ("pi", "e", "nan", "inf")}
TEXT = (str, Factor)
R_PACKAGES = ("base", "stats", "splines", "survival", "forcats", "car")
# These may read a whole frame or fit, or make dates.
OF_OBJECTS = {*READERS, *OF_TABLES, "as.Date"}
# These see a date as it is written.
OF_TEXT = ("factor", "as.factor", "ordered", "C", "as.character", "paste", "paste0", "interaction", "substr", "grepl")
# These take a number as an amount of whatever their other arguments count; and these, a vector of numbers.
OF_AMOUNTS = ("pmin", "pmax", "ifelse", "c", "np.minimum", "np.maximum", "np.where", "np.clip")
OF_BREAKS = ("cut", "ns", "bs", "cr", "cs", "cc")


class _Explained(AncovaError):
    """An error that already says where in the formula it arose."""


class Evaluator(NamedTuple):
    """`text` is what an error shows to the user, with the offending word marked.

    `clock` is that of the expression at hand, in whose unit all its dates and durations are counted.
    """

    source: Source
    memory: Memory
    text: str
    clock: Clock | None = None

    def __call__(self, node: Expression) -> Value:
        try:
            return self._evaluate(node, is_whole=True)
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

    def settle(self, name: str, value: Held) -> Value:
        """Give a column the levels, or the unit of time, that it had in the fitted data."""
        if isinstance(value, Times):
            clock = self.memory.recall((name, Clock), lambda: Clock.of(value), Clock.merge)
            return np.asarray(value.seconds / clock.unit)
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

    def _evaluate(self, node: Expression, is_whole: bool = False) -> Value:
        if isinstance(node, Name):
            return self._in_unit(node, self.variable(node.name)) if self.clock else self.variable(node.name)
        if isinstance(node, Constant):
            return to_value(node.value)  # type: ignore[return-value]
        try:
            evaluator = self._with_clock_of(node) if is_whole or _has_own_clock(node) else self
            return self._in_unit(node, evaluator._compute(node))
        except _Explained:
            raise
        except AncovaError as error:
            raise _Explained(f"In {deparse(node)}: {str(error).rstrip('.')}.") from error.__cause__

    def _clock_of(self, node: Expression) -> Clock | None:
        """That of a reference which has been evaluated, if it holds times."""
        if not (self.memory.lessons and _is_reference(node)):
            return None
        return self.memory.lessons.get((node.name if isinstance(node, Name) else deparse(node), Clock))

    def _with_clock_of(self, node: Expression) -> Evaluator:
        references = [] if _is_reference(node) else list(_references(node))
        for reference in references:
            with contextlib.suppress(AncovaError):  # it is met again in its turn, unless it is a mere word
                self._evaluate(reference)
        clock = shared_clock(filter(None, map(self._clock_of, references)))
        if _states_units(node):
            if clock is None:
                raise AncovaError("this takes dates or durations; put as.Date() round text")
            clock = clock._replace(unit=1)
        return self if clock == self.clock else self._replace(clock=clock)

    def _in_unit(self, node: Expression, value: Value) -> Value:
        own = self.clock and self._clock_of(node)
        return as_numeric(value) * (own.unit / self.clock.unit) if own and self.clock else value

    @quietly
    def _compute(self, node: Call | Chain | Unary | Parentheses) -> Value:
        if isinstance(node, Parentheses):
            return self._evaluate(node.inner)
        if isinstance(node, Unary):
            return operators.unary(node.operator, self._evaluate(node.operand))
        if _is_reference(node):
            with contextlib.suppress(KeyError):
                return self.settle(deparse(node), self._of_object(node))
        if isinstance(node, Call):
            return self._call(node)
        if node.operators[0] == "$":
            if len(node.operands) == 2 and all(isinstance(side, Name) for side in node.operands):
                raise self._unknown_variable(owner_of(node))
            raise AncovaError("$ takes the name of a data frame and the name of a column")
        operands = list(map(self._evaluate, node.operands))
        self._refuse_bare_numbers(node, operands)
        if (clock := self.clock) and _compares(node) and any(isinstance(side, np.ndarray) for side in operands):
            # Text that is compared with dates is a date.
            operands = [dates_in(x, clock.zone).seconds / clock.unit if isinstance(x, TEXT) else x for x in operands]
        result = operands[0]
        for symbol, operand in zip(node.operators, operands[1:]):
            result = operators.binary(symbol, result, operand)
        return result

    def _refuse_bare_numbers(self, node: Call | Chain, values: list[Value]) -> None:
        """Beside times that count in seconds, a number may well mean days, which is mostly what R would take."""
        if not self.clock or self.clock.unit != 1:
            return
        has_times = has_amount = False
        for child, value in zip(children(node), values):
            if not isinstance(value, np.ndarray) or self._is_seconds_in_r(child):
                continue
            if any(map(self._clock_of, _references(Parentheses(child)))):
                has_times = True
            else:
                has_amount |= _is_amount(node, value)
        if has_times and has_amount:
            raise AncovaError(
                "the times count in seconds here, so a plain number beside them has no clear unit. State one, as in "
                'difftime(end, start, units = "days") or as.numeric(duration, units = "days")'
            )

    def _is_seconds_in_r(self, node: Expression) -> bool:
        """as.numeric() of dates with a time of day leaves no doubt."""
        clock = self._clock_of(children(node)[0]) if is_call_to(node, "as.numeric") else None
        return clock is not None and clock.unit == 1 and not clock.is_duration

    def _dates_as_text(self, node: Expression) -> Value:
        """An argument of a function of text."""
        value, clock = self._evaluate(node), self._clock_of(node)
        if clock is None or clock.is_duration or self.clock is None:
            return value
        numbers = as_numeric(value)
        codes, distinct = pd.factorize(numbers.ravel())
        labels = clock._replace(unit=self.clock.unit).labels(distinct)
        return self.memory.conform((node, "dates"), text_factor(codes.reshape(numbers.shape), labels))

    def _of_object(self, node: Call | Chain) -> Held:
        """What a node reads from one of the caller's fits or frames, or from text. Raises KeyError if it does not."""
        match node:
            case Call("as.Date", ((None, text),)):
                dates = dates_in(self._with_clock_of(Parentheses(text))._dates_as_text(text))
                return Times(dates.seconds // SECONDS_A_DAY * SECONDS_A_DAY)
            case Call("as.Date"):
                raise AncovaError('this takes one argument, with dates written as "2020-01-31"')
        owner = owner_of(node)
        if is_call_to(node, *OF_TABLES) and owner in (*self.source.known_names(), *self.source.columns):
            raise KeyError(owner)
        return self.source.borrow(deparse(node), owner, lambda holder: read_object(node, holder, self._evaluate))

    def _call(self, node: Call) -> Value:
        package, _, name = node.function.rpartition("::")
        function = FUNCTIONS.get(name) if not package or package in R_PACKAGES else None
        own = None if function and name not in REPLACEABLE else self.source.function(node.function)
        if not function and not own:
            if name in READERS and self.memory.is_new_data:
                self.memory.require_fitted_rows()
            raise self._unknown_function(node.function)
        evaluate = self._dates_as_text if name in OF_TEXT and not own else self._evaluate
        if name == "C":
            node = with_coding_named(node, self._is_callers)
        values = [
            deparse(argument) if not own and _names_a_summary(node, position) else evaluate(argument)
            for position, argument in enumerate(children(node))
        ]
        self._refuse_bare_numbers(node, values)
        positional = [value for (keyword, _), value in zip(node.arguments, values) if keyword is None]
        named = {keyword.replace(".", "_"): value for (keyword, _), value in zip(node.arguments, values) if keyword}
        context = Context(node, self.memory)
        if own is None:
            return call_ours(FUNCTIONS[name], context, positional, named)
        result = call_theirs(own, context, dict([*enumerate(positional), *named.items()]))
        if isinstance(result, Times):
            return result.seconds / self.clock.unit if self.clock else self.settle(deparse(node), result)
        return self.memory.conform(node, result) if isinstance(result, Factor) else result

    def _is_callers(self, name: str) -> bool:
        """Whether the name is one of the caller's variables, and no column."""
        with contextlib.suppress(KeyError):
            return name not in self.source.known_names() and self.source.lookup(name) is not None
        return False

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


def _compares(node: Expression) -> bool:
    return isinstance(node, Chain) and node.operators[0] in (*operators.COMPARISONS, "%in%")


def _states_units(node: Expression) -> bool:
    return is_call_to(node, "difftime") or (is_call_to(node, "as.numeric", "as.double") and len(children(node)) > 1)


def _has_own_clock(node: Expression) -> bool:
    return _compares(node) or _states_units(node) or is_call_to(node, *OF_TEXT)


def _is_amount(node: Call | Chain, numbers: Array) -> bool:
    """Whether these numbers, beside times, would give another answer in another unit."""
    if isinstance(node, Call):
        counts = node.function in OF_AMOUNTS or (node.function in OF_BREAKS and numbers.size > 1)
    elif node.operators[0] in ("*", "/"):
        counts = numbers.size == 1 and numbers.item() != 1  # a constant converts the unit, and a column makes a rate
    else:
        counts = node.operators[0] not in ("^", "&", "|")
    return counts and bool((np.isfinite(numbers) & (numbers != 0)).any())


def _names_a_summary(node: Call, position: int) -> bool:
    """In ave(x, g, FUN = mean) and reorder(g, x, mean), the bare name stands for itself."""
    (keyword, argument), function = node.arguments[position], node.function.rpartition("::")[2]
    is_due = (function, keyword) in (("ave", "FUN"), ("reorder", "FUN")) or (function, position) == ("reorder", 2)
    return is_due and isinstance(argument, Name) and argument.name in GROUP_SUMMARIES


def _is_reference(node: Expression) -> bool:
    """Whether a node may stand for a column, a variable or a date, as it comes from the user."""
    if isinstance(node, Call):
        return node.function in OF_OBJECTS
    return isinstance(node, Name) or (isinstance(node, Chain) and node.operators[0] == "$")


def _references(node: Expression) -> Iterator[Expression]:
    """Those whose times must share a unit. A part with its own clock stays apart."""
    for child in children(node):
        if _is_reference(child):
            yield child
        elif not _has_own_clock(child):
            yield from _references(child)
