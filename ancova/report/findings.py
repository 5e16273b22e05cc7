"""All that the report has found, as numbers. The text, the page and the R script are made from this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ancova.means.johnson_neyman import JohnsonNeyman
from ancova.means.results import EmmGrid
from ancova.models.lm.lm import Lm
from ancova.report.advice import Calls
from ancova.report.blocks import EffectTable, NestedTest
from ancova.report.checks import Check
from ancova.report.groups import GroupComparison
from ancova.report.models import Slopes
from ancova.report.roles import Roles


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """`comparisons` has the groups of each factor, by its name. `means` and its like are those of the first."""

    roles: Roles
    choice: Slopes
    table: EffectTable
    comparisons: dict[str, GroupComparison]
    checks: dict[str, Check]
    calls: Calls
    type: str
    level: float
    vcov: Any

    @property
    def fit(self) -> Lm:
        """The model that the report is about."""
        return self.choice.fit

    @property
    def robust(self) -> bool:
        return self.vcov is not None

    @property
    def slopes(self) -> str | None:
        """Whether that model's slopes are "equal" or "separate"; None without covariates."""
        if not self.roles.covariates:
            return None
        return "separate" if self.roles.slope_terms(self.fit.formula) else "equal"

    @property
    def slopes_test(self) -> NestedTest | None:
        """The test of equal slopes; None without covariates, or if the groups are too small for it."""
        return self.choice.equality.test if self.choice.equality else None

    def is_adjusted(self, groups: GroupComparison) -> bool:
        """Whether the model has more than these groups, so that its means may differ from the raw ones."""
        is_saturated = self.fit.rank == sum(cell.n > 0 for cell in groups.cells)
        return bool(self.roles.covariates) or len(groups.names) < len(self.roles.factors) or not is_saturated

    @property
    def groups(self) -> GroupComparison:
        return next(iter(self.comparisons.values()))

    @property
    def means(self) -> EmmGrid:
        """The adjusted means, with covariates at their means."""
        return self.groups.means

    @property
    def contrasts(self) -> EmmGrid:
        """Their pairwise differences. If slopes differ, at a low, a middle and a high value of the covariate."""
        return self.groups.contrasts

    @property
    def mean_table(self) -> pd.DataFrame:
        """Each group's size, raw mean and adjusted mean, with its letters."""
        return self.groups.mean_frame()

    @property
    def difference_table(self) -> pd.DataFrame:
        """Each crude difference beside the adjusted one."""
        return self.groups.difference_frame()

    @property
    def trends(self) -> EmmGrid | None:
        """Each group's slope, if slopes differ."""
        return next(iter(self.groups.trends.values()), None)

    @property
    def johnson_neyman(self) -> JohnsonNeyman | None:
        """Where along the covariate the groups differ, if slopes differ."""
        return self.groups.regions
