"""All that the report has found, as numbers. The text, the page and the R script are made from this."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ancova.classical.normality import MAX_SIZE as MAX_FOR_SHAPIRO
from ancova.design.values import Factor
from ancova.fit.protocol import JointTest
from ancova.means.johnson_neyman import JohnsonNeyman
from ancova.means.results import EmmGrid
from ancova.report.advice import Calls
from ancova.report.checks.check import Check
from ancova.report.estimation.groups import GroupComparison
from ancova.report.estimation.inference import EffectTable, cluster_codes
from ancova.report.estimation.model import Model
from ancova.report.estimation.slopes import NestedTest, Slopes
from ancova.text.anova_table import AnovaTable


@dataclass(frozen=True, eq=False, repr=False)
class Findings(Model):
    """`comparisons` has the groups of each factor, by its name. `means` and its like are those of the first.

    `fit` is the model that the report is about, and `tests` has each term's row of `table`. `as_written` compares the
    first factor's groups once, under the formula as written, whatever became of the slopes.
    """

    choice: Slopes
    table: AnovaTable
    tests: dict[str, JointTest]
    comparisons: dict[str, GroupComparison]
    as_written: GroupComparison
    calls: Calls
    checks: dict[str, Check] = field(default_factory=dict)

    @property
    def slopes(self) -> str | None:
        """Whether the first factor's slopes are "equal" or "separate" in that model; None without covariates."""
        if not self.roles.covariates:
            return None
        return "separate" if self.roles.slope_terms(self.fit.formula, self.roles.first) else "equal"

    @property
    def event(self) -> str | None:
        """The level whose risk is modelled, if the outcome is a factor."""
        response = self.roles.frame.response
        if not isinstance(response, Factor):
            return None
        return response.levels[response.codes[np.argmax(np.asarray(self.fit.response_of(self.roles.frame)))]]

    @property
    def outcome(self) -> str:
        return self.fit.formula.response_label + ("" if self.event is None else f" = {self.event}")

    @property
    def df_method(self) -> str:
        """Whose degrees of freedom a mixed model has; empty for other models."""
        return self.method.arguments.get("method") or self.tested.means_traits.df_method.title()

    @property
    def has_sums_of_squares(self) -> bool:
        """Whether `table` has them, and with them effect sizes."""
        return isinstance(self.table, EffectTable)

    @property
    def only_adjusted_for(self) -> list[str]:
        """The factors whose groups are not compared."""
        compared = {name for groups in self.comparisons.values() for name in groups.names}
        return [name for name in self.roles.factors.values() if name not in compared]

    @property
    def sample_size(self) -> int:
        """The N of a paper: over visits that of the subjects, and else that of the rows."""
        return self.count_of(self.plan.subject) if self.plan.subject else self.fit.nobs

    def count_of(self, column: str) -> int:
        """Of the subjects, or of the clusters."""
        return int(cluster_codes(self.fit, column).max()) + 1

    @property
    def slopes_test(self) -> NestedTest | None:
        """The test of equal slopes; None without covariates, or if the groups are too small for it."""
        return self.choice.equality.test if self.choice.equality else None

    def is_adjusted(self, groups: GroupComparison) -> bool:
        """Whether the model has more than these groups, so that its means may differ from the raw ones."""
        is_saturated = self.fit.rank == sum(cell.n > 0 for cell in groups.cells) and not self.fit.formula.bars
        return bool(self.roles.covariates) or len(groups.names) < len(self.roles.factors) or not is_saturated

    @property
    def groups(self) -> GroupComparison:
        return next(iter(self.comparisons.values()))

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position among the cells of `groups`."""
        return self.roles.cell_codes(self.groups.names)

    @property
    def is_large(self) -> bool:
        """With so many rows a test flags what is too small to matter, so the checks judge sizes."""
        return self.fit.nobs > MAX_FOR_SHAPIRO

    @property
    def means(self) -> EmmGrid:
        """The adjusted means, with covariates at their means; or the standardized risks or rates."""
        return self.groups.means

    @property
    def contrasts(self) -> EmmGrid:
        """Their differences. If slopes differ, at a low, a middle and a high value of the covariate."""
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
    def ratios(self) -> dict[str, EmmGrid]:
        """By name, such as "risk ratio" and "odds ratio"."""
        return self.groups.ratios

    @property
    def effect_sizes(self) -> pd.DataFrame:
        """Each difference beside the standardized one, or beside its ratios."""
        return self.groups.effect_frame()

    @property
    def trends(self) -> EmmGrid | None:
        """Each group's slope, if slopes differ."""
        return next(iter(self.groups.trends.values()), None)

    @property
    def johnson_neyman(self) -> JohnsonNeyman | None:
        """Where along the covariate the groups differ, if slopes differ."""
        return self.groups.regions
