"""Which values each predictor takes in a reference grid: those of `at`, its own levels, or a summary of it."""

import builtins
import datetime
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import as_items, check_count, check_positive, match_choice, public
from ancova.core.errors import AncovaError, unknown
from ancova.design.columns import label_of, to_value
from ancova.design.evaluation import Evaluator
from ancova.design.rows import Rows
from ancova.formula.expressions.syntax import Name
from ancova.formula.formula import Formula, is_formula, parse_formula
from ancova.means.keywords import as_names, as_numbers
from ancova.means.options import EMM_OPTIONS
from ancova.means.predictors import Predictor

SUMMARIES = ("mean", "median", "range", "min", "max")
SAME_AS = ((np.mean, "mean"), (np.median, "median"), (builtins.range, "range"), (min, "min"), (max, "max"))


@dataclass(frozen=True)
class Interval:
    """Evenly spaced values round a centre, or round the covariate's mean if there is none."""

    centre: float | None
    delta: float
    npts: int

    def around(self, mean: float) -> np.ndarray:
        return (mean if self.centre is None else self.centre) + self.delta * np.linspace(-1, 1, self.npts)

    def __call__(self, values: Any) -> np.ndarray:
        return self.around(float(np.mean(values)))


@public
def make_meanint(delta: float = 1, npts: int = 2) -> Interval:
    """For `cov_reduce`: `npts` values from `delta` below a covariate's mean to `delta` above it.

    Parameters
    ----------
    delta : float
        How far to go each way.
    npts : int
        How many evenly spaced values to give.

    Returns
    -------
    Interval
        A function of a covariate's values.

    Examples
    --------
    >>> make_meanint(2, npts=3)([9, 11]).tolist()
    [8.0, 10.0, 12.0]
    """
    return Interval(None, check_positive("delta", delta), check_count("npts", npts))


@public
def make_symmint(ctr: float, delta: float = 1, npts: int = 2) -> Interval:
    """For `cov_reduce`: `npts` values from `delta` below `ctr` to `delta` above it.

    Parameters
    ----------
    ctr : float
        The centre.
    delta : float
        How far to go each way.
    npts : int
        How many evenly spaced values to give.

    Returns
    -------
    Interval
        A function of a covariate's values.

    Examples
    --------
    >>> make_symmint(0)([9, 11]).tolist()
    [-1.0, 1.0]
    """
    return Interval(float(as_numbers("ctr", [ctr])[0]), check_positive("delta", delta), check_count("npts", npts))


@dataclass(frozen=True)
class Reduction:
    """`at` has the values that were chosen. `rules` and `most_values` are by covariate, and under None for the rest.

    A rule of False keeps every value.
    """

    at: Mapping[str, Any]
    rules: dict[str | None, Any]
    formulas: dict[str, Formula]
    most_values: dict[str | None, float]

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Reduction":
        """From `at`, `cov_reduce` and `cov_keep`."""
        at, cov_reduce = arguments.get("at"), arguments.get("cov_reduce", True)
        if not isinstance(at, Mapping | None):
            raise AncovaError('at must be a dict of values by variable, such as {"income": [5, 10]}.')
        if isinstance(cov_reduce, Mapping):
            given = list(cov_reduce.items())
        else:
            given = [(None, rule) for rule in (cov_reduce if isinstance(cov_reduce, list | tuple) else [cov_reduce])]
        rules: dict[str | None, Any] = {None: "mean"}
        formulas = {}
        for name, rule in given:
            if is_formula(rule):
                formula = parse_formula(rule)
                if not isinstance(formula.response, Name):
                    raise AncovaError(f'A formula in cov_reduce has a covariate on its left, as in "x ~ group": {rule}')
                formulas[formula.response.name] = formula
            else:
                rules[name] = _checked_rule(rule)
        kept = [str(item) for item in as_items(arguments.get("cov_keep", EMM_OPTIONS.current.cov_keep))]
        most: dict[str | None, float] = {None: max((int(item) for item in kept if item.isdecimal()), default=0)}
        most |= {name: math.inf for name in kept if not name.isdecimal()}
        most |= {name: math.inf for name, rule in rules.items() if rule is False}
        return cls(at or {}, rules, formulas, most)

    def check_names(self, predictors: Mapping[str, Predictor]) -> None:
        covariates = [name for name, predictor in predictors.items() if not predictor.is_factor]
        as_names("cov_reduce", [name for name in (*self.rules, *self.formulas) if name is not None], covariates)

    def keeps(self, name: str, predictor: Predictor) -> bool:
        """Whether the predictor's own values are its levels."""
        if predictor.is_factor or predictor.present is None:
            return predictor.is_factor
        return len(predictor.present) <= self.most_values.get(name, self.most_values[None])

    def levels(
        self, rows: Rows, predictors: Mapping[str, Predictor], added: Mapping[str, tuple[str, ...]]
    ) -> dict[str, tuple[Any, ...]]:
        """Of each predictor but a matrix, and of the factors that the model has `added`."""
        single = {name: predictor for name, predictor in predictors.items() if len(predictor.moments) < 2}
        as_names("at", self.at, [*single, *added])
        levels = {name: self._levels_of(name, predictor, rows) for name, predictor in single.items()}
        for name, known in added.items():
            if name in predictors:
                raise AncovaError(f"The model adds a factor {name} to the grid, and has a variable of that name too.")
            levels[name] = _matched_levels(name, known, self.at[name]) if name in self.at else known
        return levels

    def _levels_of(self, name: str, predictor: Predictor, rows: Rows) -> tuple[Any, ...]:
        if name in self.at:
            return _chosen_levels(name, predictor, self.at[name], rows)
        if name not in self.formulas and self.keeps(name, predictor):
            return predictor.levels
        rule = "mean" if name in self.formulas else self.rules.get(name, self.rules[None])
        moments = predictor.moments[0]
        values: Any
        if isinstance(rule, Interval):
            values = rule.around(moments.mean)
        elif callable(rule):
            values = _applied(rule, predictor.values_in(rows.in_memory("cov_reduce with a function of your own")))
        elif rule == "median":
            values = rows.quantiles(predictor.values_in, [0.5])
        else:
            ends = {"range": [moments.low, moments.high], "min": moments.low, "max": moments.high}
            values = ends.get(rule, moments.mean)
        return tuple(dict.fromkeys(as_numbers(f"The value of {name} that cov_reduce gives", values).tolist()))


def _checked_rule(rule: Any) -> Any:
    if isinstance(rule, bool | np.bool_):
        return "mean" if rule else False
    rule = next((name for function, name in SAME_AS if rule is function), rule)
    return rule if callable(rule) else match_choice("cov_reduce", rule, SUMMARIES)


def _applied(function: Callable[[np.ndarray], Any], values: np.ndarray) -> Any:
    try:
        return function(values.copy())
    except Exception as error:
        raise AncovaError(f"Your function in cov_reduce raised {type(error).__name__}: {error}") from error


def _chosen_levels(name: str, predictor: Predictor, given: Any, rows: Rows) -> tuple[Any, ...]:
    """The values that `at` gives, in their order."""
    items = as_items(pd.Series(given) if isinstance(given, np.ndarray) and given.ndim == 1 else given)
    if not predictor.is_factor:
        if items and all(isinstance(item, datetime.date | np.datetime64) for item in items):
            times = to_value(pd.Series(pd.to_datetime(items)))
            items = as_items(Evaluator(rows.spec.source, rows.memory.for_new_data(), name).settle(name, times))
        return tuple(as_numbers(f"{name} in at", items).tolist())
    return _matched_levels(name, predictor.levels, items, predictor.is_numeric)


def _matched_levels(name: str, valid: Sequence[Any], given: Any, takes_numbers: bool = False) -> tuple[Any, ...]:
    if not (items := as_items(given)):
        raise AncovaError(f"at gives no level of {name}.")
    known = {label_of(level): level for level in valid}
    levels = []
    for item in items:
        text = label_of(item if isinstance(item, bool) else float(item)) if isinstance(item, Real) else str(item)
        if text in known or str(item) in known:
            levels.append(known[text if text in known else str(item)])
        elif takes_numbers and isinstance(item, Real):  # cut(x, 3) takes any number, and factor(x) refuses later
            levels.append(float(as_numbers(f"{name} in at", item)[0]))
        else:
            raise unknown(f"level of {name} in at", text, known)
    return tuple(dict.fromkeys(levels))
