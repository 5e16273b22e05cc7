"""Dates and durations. A model counts them in days if all are whole days, and otherwise in seconds."""

from __future__ import annotations

import datetime
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array

SECONDS_A_DAY = 86_400
UNITS = {"secs": 1, "mins": 60, "hours": 3_600, "days": SECONDS_A_DAY, "weeks": 7 * SECONDS_A_DAY}


class Times(NamedTuple):
    """In seconds, from 1970 for dates, until the whole column has shown which unit it takes."""

    seconds: Array
    is_duration: bool = False
    zone: datetime.tzinfo | None = None

    @classmethod
    def of_dates(cls, series: pd.Series) -> Times:
        zone = getattr(series.loc[series.notna()].iloc[0], "tzinfo", None) if series.count() else None
        spans = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
        return cls(_seconds(spans), zone=zone)

    @classmethod
    def of_durations(cls, series: pd.Series) -> Times:
        return cls(_seconds(pd.to_timedelta(series)), is_duration=True)

    @classmethod
    def of_text(cls, labels: Sequence[str], zone: datetime.tzinfo | None = None) -> Times:
        try:
            dates = pd.Series(pd.to_datetime(list(labels), format="ISO8601"))
            return cls.of_dates(dates if dates.dt.tz else dates.dt.tz_localize(zone))
        except ValueError:
            raise AncovaError('dates must be written as "2020-01-31" or "2020-01-31 14:30"') from None


def _seconds(spans: pd.Series) -> Array:
    return spans.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def in_units(seconds: Array, units: str) -> Array:
    return seconds / UNITS[match_choice("units", units, UNITS)]


class Clock(NamedTuple):
    """What a whole column of times has shown. `unit` is the seconds that one of the model's numbers stands for."""

    unit: int
    is_duration: bool
    zone: datetime.tzinfo | None

    @classmethod
    def of(cls, times: Times) -> Clock:
        return cls(1 if np.any(times.seconds % SECONDS_A_DAY > 0) else SECONDS_A_DAY, times.is_duration, times.zone)

    def merge(self, other: Clock) -> Clock:
        return Clock(min(self.unit, other.unit), self.is_duration and other.is_duration, self.zone or other.zone)

    def labels(self, numbers: Array) -> list[str]:
        """Dates as R writes them."""
        dates = pd.to_datetime(numbers * self.unit, unit="s", utc=True).tz_convert(self.zone)
        return dates.tz_localize(None).astype(str).str.removesuffix(" 00:00:00").tolist()


def shared_clock(clocks: Iterable[Clock]) -> Clock | None:
    """The clock of an expression: that of its finest column."""
    clocks = list(clocks)
    if len({clock.zone is None for clock in clocks if not clock.is_duration}) > 1:
        raise AncovaError("some of the dates have a time zone and some have none. Give them one with tz_localize()")
    return functools.reduce(Clock.merge, clocks) if clocks else None
