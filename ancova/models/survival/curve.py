"""One survival curve: its confidence limits, its values at any time, its quantiles and its area."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ancova.core.arguments import check_level, match_choice
from ancova.core.errors import quietly
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.text.numbers import UNDEFINED

COUNTS = ("n_risk", "n_event", "n_censor")
ESTIMATES = ("surv", "log_error", "cumhaz", "std_chaz")
LEVEL = float(np.finfo(float).eps ** 0.5)  # a curve this near a height is at it

# For each scale of the intervals: a survival probability, moved by so much of its log on that scale.
MOVED: dict[str, Callable[[Array, Array], Array]] = {
    "log": lambda s, by: s * np.exp(by),
    "log-log": lambda s, by: s ** np.exp(by / np.log(s)),
    "plain": lambda s, by: s * (1 + by),
    "logit": lambda s, by: special.expit(special.logit(s) + by / (1 - s)),
    "arcsin": lambda s, by: np.sin(np.clip(np.arcsin(s**0.5) + by / 2 * (s / (1 - s)) ** 0.5, 0, np.pi / 2)) ** 2,
}


class Confidence(NamedTuple):
    has_errors: bool
    level: float
    scale: str

    @classmethod
    def of(cls, se_fit: bool, conf_int: float, conf_type: str) -> Confidence:
        """As in R, conf_int may also be just True or False."""
        scale = match_choice("conf_type", conf_type, (*MOVED, "none"))
        level = 0.95 if isinstance(conf_int, bool) else check_level("conf_int", conf_int)
        return cls(se_fit, level, scale if se_fit and conf_int else "none")

    @property
    def has_limits(self) -> bool:
        return self.scale != "none"


@dataclass(frozen=True, eq=False)
class Curve:
    """A step function that is 1 from `origin` to the first `time`. `log_error` is the standard error of its log.

    `risk_counts[j]` rows are at risk after `risk_times[j - 1]`, up to `risk_times[j]`. With late entry, these are more
    than the curve's own times.
    """

    records: int
    origin: float
    confidence: Confidence
    risk_times: Array
    risk_counts: Array
    time: Array
    n_risk: Array
    n_event: Array
    n_censor: Array
    surv: Array
    log_error: Array
    cumhaz: Array
    std_chaz: Array

    def take(self, kept: Array) -> Curve:
        return replace(self, **{name: getattr(self, name)[kept] for name in ("time", *COUNTS, *ESTIMATES)})

    def at(self, times: Array) -> Curve:
        """Events and censored rows are counted since the last earlier one of these times."""
        passed = np.searchsorted(self.time, times, side="right")
        values: dict[str, Any] = {name: np.append(name == "surv", getattr(self, name))[passed] for name in ESTIMATES}
        distinct, places = np.unique(times, return_inverse=True)
        for name in ("n_event", "n_censor"):
            values[name] = np.bincount(np.searchsorted(distinct, self.time), getattr(self, name), len(distinct))[places]
        n_risk = np.append(self.risk_counts, 0)[np.searchsorted(self.risk_times, times)]
        return replace(self, time=times, n_risk=n_risk, **values)

    def at_events(self) -> Curve:
        has_event = self.n_event > 0
        n_censor = np.bincount(np.cumsum(has_event) - has_event, self.n_censor)[: np.count_nonzero(has_event)]
        return replace(self.take(np.flatnonzero(has_event)), n_censor=n_censor)

    @property
    @quietly
    def std_err(self) -> Array:
        return np.where(np.isinf(self.log_error), UNDEFINED, self.surv * self.log_error)

    @cached_property
    def lower(self) -> Array:
        return self._limit(-1)

    @cached_property
    def upper(self) -> Array:
        return self._limit(1)

    @quietly
    def _limit(self, side: int) -> Array:
        _, level, scale = self.confidence
        limit = MOVED[scale](self.surv, side * normal_quantile((1 + level) / 2) * self.log_error).clip(0, 1)
        limit[self.surv == 1] = 1
        limit[self.surv == 0] = 0
        limit[np.isinf(self.log_error)] = UNDEFINED if scale == "plain" else np.nan
        return limit

    def crossing(self, part: str, height: float, end: float | None = None, tolerance: float = LEVEL) -> float:
        """When the curve, or a limit, first falls to a height; or the middle of its stay there, if it lasts.

        A stay from which it never falls lasts until `end`, or is taken as an instant.
        """
        values = getattr(self, part)
        has_reached, has_passed = values < height + tolerance, values < height - tolerance
        if not has_reached.any():
            return np.nan
        first = self.time[has_reached.argmax()]
        return (first + (self.time[has_passed.argmax()] if has_passed.any() else first if end is None else end)) / 2

    @quietly
    def restricted_mean(self, end: float) -> tuple[float, float]:
        """The area under the curve up to `end`, and its standard error by Greenwood's formula."""
        count = np.searchsorted(self.time, end, side="right")
        areas = np.diff(self.time[:count], prepend=self.origin, append=end) * np.append(1, self.surv[:count])
        later, n, deaths = np.cumsum(areas[::-1])[::-1], self.n_risk[:count], self.n_event[:count]
        return later[0], np.sqrt(np.square(later[1:]) @ np.where(n > deaths, deaths / n / (n - deaths), 0))
