"""The comparison of one factor's groups: means, differences and, where they differ, slopes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.means.johnson_neyman import JohnsonNeyman
from ancova.means.results import EmmGrid
from ancova.means.significance_regions import Comparison, Region
from ancova.text.wording import Format, format_for


class Estimate(NamedTuple):
    value: float
    error: float
    lower: float
    upper: float
    p: float

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)


class Cell(NamedTuple):
    """A group: a level of the factor, then one of each factor that it interacts with."""

    levels: tuple[str, ...]
    n: int
    raw: float
    sd: float
    adjusted: Estimate
    letters: str


class Difference(NamedTuple):
    """`first` less `second`, at this value of the moderator if slopes differ. `spread` is the pooled SD."""

    first: Cell
    second: Cell
    at: float | None
    adjusted: Estimate
    spread: float
    ratios: tuple[Estimate, ...]

    @property
    def label(self) -> str:
        return f"{self.first.levels[0]} - {self.second.levels[0]}"

    @property
    def standardized(self) -> float:
        return self.adjusted.value / self.spread

    @property
    def crude(self) -> float:
        return self.first.raw - self.second.raw


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """The levels of `factor`, within each combination of the factors `by`, of which `visit` may be the last.

    `versus_control` has the arguments of `contrast` that compare each level with a control, and is empty for all pairs.
    `variance` names that of standardized means, and is empty for others.
    If slopes differ, `trends` has each group's slopes, by covariate. The groups are then compared at the `points`
    of `moderator`, the covariate whose slopes differ most clearly.
    """

    factor: str
    by: tuple[str, ...]
    visit: str | None
    nuisance: tuple[str, ...]
    versus_control: Mapping[str, Any]
    variance: str
    means: EmmGrid
    contrasts: EmmGrid
    ratios: dict[str, EmmGrid]
    cells: list[Cell]
    differences: list[Difference]
    trends: dict[str, EmmGrid]
    moderators: list[str]
    points: tuple[float, ...]
    regions: JohnsonNeyman | None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.factor, *self.by)

    @property
    def is_standardized(self) -> bool:
        return bool(self.variance)

    @property
    def moderator(self) -> str | None:
        return next(iter(self.moderators), None)

    @property
    def fewest_rows(self) -> int:
        return min(cell.n for cell in self.cells if cell.n)

    @property
    def known(self) -> list[Difference]:
        """The differences that can be estimated."""
        return [difference for difference in self.differences if difference.adjusted.is_known]

    def is_leading(self, cell: Cell) -> bool:
        """Whether the sentences speak of it: of several visits, they take the last."""
        return self.visit is None or cell.levels[-1] == self.cells[-1].levels[-1]

    @property
    def leading_rows(self) -> list[int]:
        return [row for row, d in enumerate(self.differences) if self.is_leading(d.first) and d.adjusted.is_known]

    @property
    def leading(self) -> list[Difference]:
        """The differences that the sentences speak of."""
        return [self.differences[row] for row in self.leading_rows]

    @property
    def adjustment(self) -> str:
        """Whose adjustment each family of differences has; empty for two groups."""
        if len(self.means.variables[self.factor].levels) == 2:
            return ""
        return "Dunnett" if self.versus_control else "Tukey"

    @property
    def shown(self) -> Format:
        """The format for means and their differences."""
        return format_for([c.adjusted.error for c in self.cells] + [d.adjusted.error for d in self.differences])

    @property
    def shown_standardized(self) -> Format:
        return format_for([0.1, *(10 * d.adjusted.error / d.spread for d in self.differences)])

    @property
    def shown_ratio(self) -> Format:
        return format_for([0.1, *(ratio.error for d in self.differences for ratio in d.ratios)])

    def mean_frame(self) -> pd.DataFrame:
        rows = [(*cell.levels, cell.n, cell.raw, cell.sd, *cell.adjusted[:4], cell.letters) for cell in self.cells]
        columns = ["n", "raw", "SD", "emmean", "SE", "lower.CL", "upper.CL", "letters"]
        return pd.DataFrame(rows, columns=[*self.names, *columns])

    def difference_frame(self) -> pd.DataFrame:
        names = ["crude", "estimate", "SE", "lower.CL", "upper.CL", "p.value"]
        return self._beside_labels(dict(zip(names, zip(*((d.crude, *d.adjusted) for d in self.differences)))))

    def effect_frame(self) -> pd.DataFrame:
        """Each difference, with its standardized form `d` unless it is of risks or rates, and with any ratios."""
        columns: dict[str, Sequence[float]] = {"estimate": [d.adjusted.value for d in self.differences]}
        if not self.is_standardized:
            columns["d"] = [d.standardized for d in self.differences]
        for number, name in enumerate(self.ratios):
            values, _, lower, upper, _ = zip(*(d.ratios[number] for d in self.differences))
            columns |= {name: values, f"{name} lower.CL": lower, f"{name} upper.CL": upper}
        return self._beside_labels(columns)

    def _beside_labels(self, numbers: Mapping[str, Sequence[float]]) -> pd.DataFrame:
        labels = [(d.label, *d.first.levels[1:]) for d in self.differences]
        along = {self.moderator: [d.at for d in self.differences]} if self.moderator else {}
        parts = [pd.DataFrame(labels, columns=["contrast", *self.by]), pd.DataFrame(along), pd.DataFrame(numbers)]
        return pd.concat(parts, axis=1)


def estimates_in(grid: EmmGrid) -> list[Estimate]:
    table = grid.summary([True, True])
    columns = [table.columns[name] for name in (str(table.estimate_name), "SE", *table.limit_names, "p.value")]
    return [Estimate(*row) for row in np.column_stack(columns).tolist()]


def shared_regions(pair: Comparison) -> list[Region]:
    """The regions cut to the range that both groups cover, since beyond it one of the lines is extrapolated."""
    low, high = pair.shared or (math.inf, -math.inf)
    cut = [region._replace(start=max(low, region.start), end=min(high, region.end)) for region in pair.regions]
    return [region for region in cut if region.start < region.end]
