"""Formula functions that compute numbers: row by row, or from the whole fitted column."""

import functools
from collections.abc import Callable
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import special

from ancova.core.errors import AncovaError, warn
from ancova.design.columns import numbered, text_factor
from ancova.design.functions.context import Context, Function
from ancova.design.leveling import to_factor
from ancova.design.memory import Moments
from ancova.design.operators import elementwise, same_length
from ancova.design.times import in_units
from ancova.design.values import (
    Factor,
    Logical,
    Matrix,
    Value,
    array_of,
    as_double,
    as_labels,
    as_numeric,
    is_missing,
    logical,
)
from ancova.formula.expressions.syntax import Name
from ancova.numerics.factored import Array
from ancova.text.rounding import round_one, signif

Digits = Annotated[int, -300, 300]
QUARTILES = np.linspace(0, 1, 5)

AS_IN_NUMPY = "abs sqrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh sign floor trunc"
ROW_BY_ROW: dict[str, Callable[[Array], Array]] = {name: getattr(np, name) for name in AS_IN_NUMPY.split()}
ROW_BY_ROW |= {f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
ROW_BY_ROW |= {"ceiling": np.ceil, "qlogis": special.logit, "plogis": special.expit, "lgamma": special.gammaln}
ROW_BY_ROW |= {"qnorm": special.ndtri, "pnorm": special.ndtr, "inverse": lambda x: 1 / x}

NUMPY_SPELLINGS = {f"np.arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
NUMPY_SPELLINGS |= {
    f"np.{name}": name for name in (*ROW_BY_ROW, "log", "mean", "median", "min", "max", "sum") if hasattr(np, name)
}
NUMPY_SPELLINGS |= {"np.ceil": "ceiling", "np.where": "ifelse", "np.maximum": "pmax", "np.minimum": "pmin"}
NUMPY_SPELLINGS |= {"np.absolute": "abs", "np.isnan": "is.na"}


def _row_by_row(function: Callable[[Array], Array], x: Value) -> Value:
    return elementwise(function, x)


def _log(x: Value, base: Array | None = None) -> Value:
    if base is None:
        return elementwise(np.log, x)
    exact = {2.0: np.log2, 10.0: np.log10}.get(base.item()) if base.size == 1 else None
    return elementwise(exact, x) if exact else elementwise(np.divide, elementwise(np.log, x), np.log(base))


def _as_numeric(x: Value, *, units: str | None = None) -> Value:
    """With `units`, the evaluator hands a duration over in seconds."""
    if not isinstance(x, str | Factor):
        return as_numeric(x) if units is None else in_units(as_numeric(x), units)
    x = to_factor(x)
    numbers = list(map(as_double, x.levels)) if x.is_text else range(1, len(x.levels) + 1)
    if x.is_text and np.isnan(numbers).any():
        warn("NAs introduced by coercion")
    return np.array([*numbers, np.nan], dtype=np.float64)[x.codes]


def _ifelse(test: Array, yes: Value, no: Value) -> Value:
    if isinstance(yes, Factor | str) or isinstance(no, Factor | str):
        first, second = _text_branch(yes), _text_branch(no)
        same_length(test, first.codes, second.codes)
        shifted = np.where(second.codes < 0, -1, second.codes.astype(np.intp) + len(first.levels))
        codes = np.where(np.isnan(test), -1, np.where(test != 0, first.codes, shifted))
        return text_factor(codes, [*first.levels, *second.levels])
    chosen = np.where(*same_length(test != 0, as_numeric(yes), as_numeric(no)))
    chosen = np.where(np.isnan(test), np.nan, chosen)
    return Logical(chosen) if isinstance(yes, Logical) and isinstance(no, Logical) else chosen


def _text_branch(value: Value) -> Factor:
    if isinstance(value, Factor) and value.is_text:
        return value
    if isinstance(value, Factor) or (not isinstance(value, str) and as_numeric(value).size != 1):
        raise AncovaError("both branches must be text, or both numbers; put as.character() round a factor")
    is_na = not isinstance(value, str) and np.isnan(as_numeric(value)).all()
    return Factor(np.asarray(-1), ()) if is_na else Factor(np.asarray(0), tuple(as_labels(value)))


def _parallel(strict: np.ufunc, lenient: np.ufunc, first: Value, *others: Value, na_rm: bool = False) -> Value:
    return elementwise(lambda *arrays: functools.reduce(lenient if na_rm else strict, arrays), first, *others)


def _rounded(rule: Callable[[float, int], float], default: int, x: Value, digits: Digits | None = None) -> Value:
    places = default if digits is None else digits

    def by_distinct_value(values: Array) -> Array:
        distinct, codes = np.unique(values, return_inverse=True)
        return np.array([rule(value, places) for value in distinct.tolist()])[codes].reshape(values.shape)

    return elementwise(np.rint if rule is not signif and places == 0 else by_distinct_value, x)


def _statistic(pick: Callable[[Moments], float], context: Context, x: Array, *, na_rm: bool = False) -> Value:
    moments = context.moments(x)
    return np.asarray(np.nan if moments.missing and not na_rm else pick(moments))


def _quantile(context: Context, x: Array, probs: Array = QUARTILES, na_rm: bool = False) -> Array:
    if not ((probs >= 0) & (probs <= 1)).all():
        raise AncovaError("probs must lie between 0 and 1")
    if context.moments(x).missing and not na_rm:
        return probs * np.nan
    found = context.memory.quantiles(context.call, x[~np.isnan(x)], probs.ravel().tolist())
    return found.reshape(probs.shape)


def _median(context: Context, x: Array, na_rm: bool = False) -> Value:
    return _quantile(context, x, np.asarray(0.5), na_rm)


def _interquartile_range(context: Context, x: Array, na_rm: bool = False) -> Value:
    return np.diff(_quantile(context, x, np.array([0.25, 0.75]), na_rm)).reshape(())


def _rank(context: Context, x: Array) -> Value:
    context.memory.require_fitted_rows()
    _, codes, counts = np.unique(x, return_inverse=True, return_counts=True, equal_nan=False)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes]


def _combine(*parts: Value) -> Value:
    if any(isinstance(part, str | Factor) for part in parts):
        texts = [to_factor(part) for part in parts if part is not None]
        codes, labels = pd.factorize(np.concatenate([np.atleast_1d(text.labels()) for text in texts]))
        return text_factor(codes, labels.tolist())
    numbers = np.concatenate([np.empty(0), *(as_numeric(part).ravel() for part in parts if part is not None)])
    return Logical(numbers) if parts and all(isinstance(part, Logical) for part in parts) else numbers


def _cbind(context: Context, *positional: Value, **named: Value) -> Value:
    columns: list[Array] = []
    names: list[str] = []
    for name, node, value in context.as_written(positional, named):
        columns += list(value.values.T) if isinstance(value, Matrix) else [np.atleast_1d(as_numeric(value))]
        names += value.names if isinstance(value, Matrix) else [name or (node.name if isinstance(node, Name) else "")]
    if not columns:
        raise AncovaError("there is nothing to bind")
    values = np.stack(np.broadcast_arrays(*same_length(*columns))).T  # each column stays in one piece
    return Matrix(values, tuple(names) if any(names) else numbered(len(names)))


def _length(context: Context, x: Value) -> Value:
    moments = context.moments(np.zeros(1 if isinstance(x, str | None) else array_of(x).shape[:1]))
    return np.asarray(float(moments.count))


def _logit(p: Array) -> Value:
    if ((p <= 0) | (p >= 1)).any():  # car would take percentages, or shrink all values towards a half
        raise AncovaError("the values must lie strictly between 0 and 1; rescale them")
    return special.logit(p)


def _box_cox(U: Array, lambda_: float) -> Value:
    if (U <= 0).any():
        raise AncovaError("the values must be above zero")
    return special.boxcox(U, lambda_)


LESS_USUAL: dict[str, Function] = {"logit": _logit, "bcPower": _box_cox, "IQR": _interquartile_range, "logb": _log}
LESS_USUAL |= {"pow": lambda x, y: elementwise(np.power, x, y)}

STATISTICS: dict[str, Callable[[Moments], float]] = {
    "mean": lambda moments: moments.mean,
    "sum": lambda moments: moments.mean * moments.count,
    "var": lambda moments: moments.variance,
    "sd": lambda moments: np.sqrt(moments.variance),
    "min": lambda moments: moments.low,
    "max": lambda moments: moments.high,
}

FUNCTIONS: dict[str, Function] = {
    **{name: functools.partial(_row_by_row, function) for name, function in ROW_BY_ROW.items()},
    **{name: functools.partial(_statistic, pick) for name, pick in STATISTICS.items()},
    "log": _log,
    **dict.fromkeys(("I", "offset"), lambda x: x),
    **dict.fromkeys(("as.numeric", "as.double"), _as_numeric),
    "as.integer": lambda x: elementwise(np.trunc, _as_numeric(x)),
    "as.logical": lambda x: logical(as_numeric(x) != 0, np.isnan(as_numeric(x))),
    "is.na": lambda x: logical(np.asarray(False) if isinstance(x, str | None) else is_missing(x)),
    "ifelse": _ifelse,
    "pmax": functools.partial(_parallel, np.maximum, np.fmax),
    "pmin": functools.partial(_parallel, np.minimum, np.fmin),
    "round": functools.partial(_rounded, round_one, 0),
    "signif": functools.partial(_rounded, signif, 6),
    "median": _median,
    "quantile": _quantile,
    "rank": _rank,
    "length": _length,
    "c": _combine,
    "cbind": _cbind,
    "np.power": LESS_USUAL["pow"],
    "np.round": functools.partial(_rounded, np.round, 0),
    "np.clip": lambda x, low, high: elementwise(np.clip, x, low, high),
    "np.std": functools.partial(_statistic, lambda moments: np.sqrt(np.divide(moments.squares, moments.count))),
    **{f"np.{name}": functools.partial(_row_by_row, getattr(np, name)) for name in ("square", "cbrt")},
}
FUNCTIONS |= {spelling: FUNCTIONS[name] for spelling, name in NUMPY_SPELLINGS.items()}
