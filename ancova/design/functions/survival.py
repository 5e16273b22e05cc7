"""Formula functions for survival models: the response `Surv`, and `strata`."""

from collections.abc import Sequence

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.design.functions.context import Context, Function
from ancova.design.leveling import occurring_pairs, to_factor, with_missing_level
from ancova.design.operators import same_length
from ancova.design.values import (
    Factor,
    Logical,
    Matrix,
    Value,
    as_numeric,
    code_type,
    kind_of,
)
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Expression, is_call_to
from ancova.formula.formula import Formula, Term
from ancova.numerics.factored import Array
from ancova.text.strings import pad

RIGHT_CENSORED = ("time", "status")
COUNTING_PROCESS = ("start", "stop", "status")


def refuse_survival_times(response: Value, label: str) -> None:
    """To a model that takes several columns, they would pass for two responses, or for successes and failures."""
    if isinstance(response, Matrix) and response.names in (RIGHT_CENSORED, COUNTING_PROCESS):
        raise AncovaError(f"The response {label} holds censored times. Fit it with coxph().")


def is_special(node: Expression, function: str) -> bool:
    """Whether the node calls this function of R's survival package."""
    return is_call_to(node, function, f"survival::{function}")


def strata_labels(formula: Formula) -> list[str]:
    """The calls to strata() that some term uses."""
    return [label for label, node in formula.used_variables.items() if is_special(node, "strata")]


def strata_terms(formula: Formula) -> list[Term]:
    """The terms made of strata alone. The baseline hazards absorb them, so they get no columns."""
    labels = set(strata_labels(formula))
    return [term for term in formula.terms if labels.issuperset(term)]


def survival_times(
    time: Value, time2: Value = None, event: Value = None, type: str | None = None, origin: float = 0
) -> Matrix:
    if event is None:
        time2, event = None, time2
    kind = "right" if time2 is None else "counting"
    if type is not None and not kind.startswith(type):
        raise AncovaError(
            f"type '{type}' is not supported with these arguments. "
            "Write Surv(time, status) for right-censored times, or Surv(start, stop, status)"
        )
    times = [_times(given) - origin for given in ((time,) if time2 is None else (time, time2))]
    if time2 is not None and (is_backwards := np.greater_equal(*same_length(*times))).any():
        raise AncovaError(
            f"Stop time must be > start time, and in {np.count_nonzero(is_backwards)} row(s) it is not. "
            "Mend those rows, or drop them from the data"
        )
    columns = [*times, np.ones(times[0].shape) if event is None else _status(event)]
    if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
        raise AncovaError("Time and status are different lengths: each needs one value for every row")
    return Matrix(np.array(columns).T, RIGHT_CENSORED if time2 is None else COUNTING_PROCESS)


def _times(time: Value) -> Array:
    if isinstance(time, Factor | Logical | str):
        raise AncovaError(f"Time variable is not numeric, but {kind_of(time)}")
    return as_numeric(time)


def _status(event: Value) -> Array:
    """1 for an event and 0 for a censored time. A status that reaches 2 is read as 1 = censored, 2 = event."""
    if isinstance(event, Factor | str):
        raise AncovaError(
            f"the status must be 0/1, 1/2 or true/false, but it is {kind_of(event)}. Multi-state models are not "
            "supported: name the event, as in Surv(time, status == 'dead')"
        )
    status = as_numeric(event)
    is_known = ~np.isnan(status)
    for censored in (0, 1):
        if ((status == censored) | (status == censored + 1) | ~is_known).all():
            return status - censored
    codes = [f"{code:g}" for code in np.unique(status[is_known])]
    raise AncovaError(
        f"the status must be 0/1, 1/2 or true/false, but its codes are {listing(codes)}. Name the event, as in "
        f"Surv(time, status == {codes[-1]}), which counts the other codes as censored"
    )


def _strata(
    context: Context,
    *positional: Value,
    na_group: bool = False,
    shortlabel: bool | None = None,
    sep: str = ", ",
    **named: Value,
) -> Value:
    parts = {name or deparse(node): value for name, node, value in context.as_written(positional, named)}
    if not parts:
        raise AncovaError("at least one variable is needed")
    factors = [to_factor(part, context.memory, (context.call, text)) for text, part in parts.items()]
    if na_group:
        factors = list(map(with_missing_level, factors))
    if shortlabel is None:
        shortlabel = not named and all(isinstance(part, Factor) for part in positional)
    return context.memory.conform(context.call, crossed(factors, None if shortlabel else list(parts), sep))


def crossed(factors: Sequence[Factor], names: Sequence[str] | None, separator: str = ", ") -> Factor:
    """The combinations that occur, the last factor varying fastest. With `names`, a label is such as "sex=1, arm=A"."""
    labels = [list(factor.levels) for factor in factors]
    if names is not None:
        labels = [[f"{name}={level}" for level in levels] for name, levels in zip(names, labels)]
        labels[1:] = map(pad, labels[1:])
    columns = np.broadcast_arrays(*same_length(*(factor.codes for factor in factors)))
    codes, levels = columns[0], labels[0]
    for column, further in zip(columns[1:], labels[1:]):
        codes, pairs = occurring_pairs(codes, column, len(further))
        levels = [f"{levels[pair // len(further)]}{separator}{further[pair % len(further)]}" for pair in pairs]
    factor = Factor(codes.astype(code_type(len(levels))), tuple(levels))
    return factor.with_levels(factor.used_levels())


FUNCTIONS: dict[str, Function] = {"Surv": survival_times, "strata": _strata}
