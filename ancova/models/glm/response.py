"""The response of a generalized linear model: how it is read as numbers, and whether its family allows it."""

from __future__ import annotations

import functools
import math
import operator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ancova.core.errors import AncovaError, listing, quietly, warn
from ancova.design.functions.survival import refuse_survival_times
from ancova.design.rows import ModelFrame, Rows
from ancova.design.values import Factor, Matrix
from ancova.fit.least_squares import numeric_response
from ancova.formula.expressions.deparse import deparse
from ancova.formula.expressions.syntax import Constant
from ancova.models.glm.cell_runs import equal_runs
from ancova.models.glm.distributions import Binomial, Family, Outcome, Poisson, fractional
from ancova.numerics.factored import Array
from ancova.numerics.links import extremes

NEARLY_WHOLE = 1e-3
TINY_DEVIANCE = 1e-4
# Text in which the event is plain: each failure's word with its success's.
PLAIN_ANSWERS = {"no": "yes", "n": "y", "false": "true", "f": "t", "0": "1"}
# Levels in an order that nobody means, but that sorting or the order of appearance can give.
EVENT_FIRST = {("case", "control"), ("cases", "controls"), ("case", "ctrl"), ("event", "no event")}
EVENT_FIRST |= {(success, failure) for failure, success in PLAIN_ANSWERS.items()}
NOT_PROPORTIONS = (
    "The errors of proportions depend on the counts of trials: give those as weights=. "
    "If there are none, use family=quasibinomial."
)
NOT_COUNTS = (
    "The errors of the {} family hold for counts alone: for a rate, model the count with "
    "offset(log(exposure)). Otherwise use family=quasipoisson."
)


class Survey(NamedTuple):
    """What the rows hold. `nobs` counts those with a weight, and `fraction` is a count that is not whole, if any."""

    nobs: int
    weight: float
    weighted_sum: float
    lowest: float
    highest: float
    most_trials: float
    is_binary: bool
    fraction: float

    def merge(self, other: Survey) -> Survey:
        rules: tuple[Any, ...] = (sum, sum, sum, min, max, max, all, max)
        return Survey._make(rule(pair) for rule, pair in zip(rules, zip(self, other)))


@dataclass(frozen=True, eq=False)
class Response:
    """`successes` are the levels of a factor or text that count as 1."""

    family: Family
    successes: frozenset[str]
    survey: Survey

    @classmethod
    def of(cls, rows: Rows, family: Family) -> Response:
        unsurveyed = cls(
            family, _successes(rows) if isinstance(family.distribution, Binomial) else frozenset(), NO_ROWS
        )
        response = replace(unsurveyed, survey=rows.fold(unsurveyed._surveyed, Survey.merge))
        response._check(rows.spec.formula.response_label, "weights" in rows.spec.row_arguments)
        return response

    def outcome_of(self, frame: ModelFrame) -> Outcome:
        response, weights, is_binary = frame.response, frame.weights, self.survey.is_binary
        if not isinstance(self.family.distribution, Binomial):
            return Outcome(numeric_response(frame), weights)
        if isinstance(response, Matrix) and len(response.names) > 1:
            return _proportions(response, frame)._replace(is_binary=is_binary)
        if isinstance(response, Factor):
            values = np.array([level in self.successes for level in response.levels], dtype=float).take(response.codes)
        else:
            values = numeric_response(frame)
        # R takes a response without weight as 0, so that it may lie outside the range.
        return Outcome(values if weights is None else values * (weights > 0), weights, None, is_binary)

    @functools.cached_property
    @quietly
    def deviance_unit(self) -> float:
        """What a change of deviance is judged beside. R's 1 would end a fit at once where the units make all tiny."""
        size = np.array([abs(self.survey.lowest) + abs(self.survey.highest)]) / 2
        unit = (self.survey.weight * size**2 / self.family.variance(size)).item()
        return unit if 0 < unit < TINY_DEVIANCE else 1.0

    @property
    def _is_counts(self) -> bool:
        return isinstance(self.family.distribution, Poisson) and not self.family.is_quasi

    def _surveyed(self, frame: ModelFrame) -> Survey:
        outcome = self.outcome_of(frame)
        return functools.reduce(Survey.merge, (self._survey_of(outcome.take(rows)) for rows in equal_runs(frame.n)))

    @quietly
    def _survey_of(self, outcome: Outcome) -> Survey:
        name, values, weights, trials = self.family.name, outcome.values, outcome.weights, outcome.trials
        is_binary = isinstance(self.family.distribution, Binomial) and not np.count_nonzero(values * (1 - values))
        fractions = np.empty(0)
        if self._is_counts:
            fractions = values[fractional(values)]
        elif name == "binomial" and not (is_binary and weights is None):
            counts = outcome.weighted(values) if trials is None else np.append(values * trials, (1 - values) * trials)
            fractions = counts[np.abs(counts - np.round(counts)) > NEARLY_WHOLE]
        return Survey(
            len(values) if weights is None else int(np.count_nonzero(weights)),
            len(values) if weights is None else float(weights.sum()),
            outcome.total(values),
            *extremes(values),
            0 if trials is None else float(trials.max()),
            is_binary,
            float(fractions[0]) if len(fractions) else 0.0,
        )

    def _check(self, label: str, is_weighted: bool) -> None:
        survey, name, distribution = self.survey, self.family.name, self.family.distribution
        found = f"The response {label} runs from {survey.lowest:g} to {survey.highest:g}"
        if not survey.nobs:
            raise AncovaError("There are no rows to fit: all weights, or all counts of trials, are zero.")
        if isinstance(distribution, Binomial):
            if survey.lowest < 0 or survey.highest > 1:
                raise AncovaError(
                    f"{found}, but for the {name} family y values must be 0 <= y <= 1. For two outcomes, write "
                    f"factor({label}); for counts, cbind(successes, failures)."
                )
        elif survey.lowest <= 0 and not distribution.admits_zero:
            raise AncovaError(f"{found}: non-positive values not allowed for the '{name}' family.")
        elif survey.lowest < distribution.lowest:
            raise AncovaError(f"{found}: negative values not allowed for the '{name}' family.")
        if survey.fraction and not (is_weighted or survey.most_trials):
            advice = NOT_COUNTS.format(name) if self._is_counts else NOT_PROPORTIONS
            raise AncovaError(f"The response {label} has values such as {survey.fraction:g}. {advice}")
        if survey.fraction and self._is_counts:
            warn(f"non-integer x = {survey.fraction:f}")
        elif survey.fraction:
            warn(f"non-integer {'counts' if survey.most_trials else '#successes'} in a binomial glm!")


NO_ROWS = Survey(0, 0.0, 0.0, math.inf, -math.inf, 0, True, 0.0)


def _successes(rows: Rows) -> frozenset[str]:
    """A factor's second level is the event. Text has no order of its own, so its words must say which is."""

    def used(frame: ModelFrame) -> set[tuple[int, str, bool]]:
        response = frame.response
        if not isinstance(response, Factor):
            return set()
        present = set(response.used_levels())
        return {(code, level, response.is_text) for code, level in enumerate(response.levels) if level in present}

    found, label = sorted(rows.fold(used, operator.or_)), rows.spec.formula.response_label
    if not found:
        return frozenset()
    levels, (last_code, last, is_text) = list(dict.fromkeys(level for _, level, _ in found)), found[-1]
    words = {level: level.strip().casefold() for level in levels}
    if is_text or len(levels) == 1:
        for failure, success in PLAIN_ANSWERS.items():
            if set(words.values()) <= {failure, success}:
                return frozenset(level for level, word in words.items() if word == success)
    if not is_text and len(levels) <= 2 and tuple(words.values()) not in EVENT_FIRST:
        return frozenset([last] if last_code else [])
    named = f"I({label} == {deparse(Constant(levels[0]))})"
    if len(levels) > 2:
        raise AncovaError(
            f"A binomial response has two outcomes, but {label} has {len(levels)}: {listing(levels)}. Name the "
            f"event, as in {named}, or leave some rows out with subset=. For ordered answers, use polr()."
        )
    doubt = "which do not tell the event" if is_text else f"in an order that would make '{last}' the event"
    raise AncovaError(
        f"The response {label} has the {'values' if is_text else 'levels'} {listing(levels)}, {doubt}. "
        f"Name the event, as in {named}."
    )


def _proportions(counts: Matrix, frame: ModelFrame) -> Outcome:
    label = frame.spec.formula.response_label
    refuse_survival_times(counts, label)
    if len(counts.names) != 2:
        raise AncovaError(f"The response {label} has {len(counts.names)} columns. Write cbind(successes, failures).")
    if counts.values.min(initial=0) < 0:
        raise AncovaError(f"The response {label} has a negative count. Its columns must be successes and failures.")
    successes, failures = counts.values.T
    trials: Array = successes + failures
    weights = trials if frame.weights is None else trials * frame.weights
    return Outcome(successes / np.where(trials > 0, trials, 1), weights, trials)
