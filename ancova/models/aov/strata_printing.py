"""R's text for an aov fit with error strata, and for its coefficients."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import pandas as pd

from ancova.core.errors import look_up
from ancova.design.design import INTERCEPT
from ancova.text.grids import named_vector_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.result import Table


def aovlist_lines(call: str, grand_mean: float | None, strata: Mapping[str, list[str]]) -> list[str]:
    lines = ["", "Call:", *call.split("\n")]
    lines += [] if grand_mean is None else ["", f"Grand Mean: {format_number(grand_mean)}"]
    for number, (name, within) in enumerate(strata.items(), 1):
        lines += ["", f"Stratum {number}: {name}", *within]
    return lines


@dataclass(frozen=True, repr=False, eq=False)
class StrataCoefficients(Table):
    """The coefficients of each error stratum. `result["Within"]` is one stratum's, as a Series."""

    strata: Mapping[str, pd.Series]

    @classmethod
    def of(cls, grand_mean: float | None, strata: Mapping[str, pd.Series]) -> Self:
        return cls({**({} if grand_mean is None else {INTERCEPT: pd.Series({INTERCEPT: grand_mean})}), **strata})

    def __getitem__(self, stratum: str) -> pd.Series:
        return look_up("stratum", stratum, self.strata).copy()

    def to_frame(self) -> pd.DataFrame:
        """All coefficients, indexed by stratum and term."""
        return pd.concat(self.strata, names=["stratum", "term"]).to_frame("estimate")

    def lines(self) -> list[str]:
        lines = []
        for name, values in self.strata.items():
            shown = named_vector_lines(list(values.index), format_numbers(values)) if len(values) else ["numeric(0)"]
            lines += [f"{name} :", *shown, ""]
        return lines
