"""What a check of the model's assumptions is, and what it may look at."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ancova.classical.normality import MAX_SIZE as MAX_FOR_SHAPIRO
from ancova.fit.protocol import Fit
from ancova.report.advice import Calls
from ancova.report.estimation.fitting import Method
from ancova.report.estimation.groups import GroupComparison
from ancova.report.estimation.roles import Roles
from ancova.report.estimation.slopes import NestedModels
from ancova.report.plan import Plan


@dataclass(frozen=True, repr=False)
class Check:
    """`passed` is None if the data allows no check. `numbers` has what `finding` says, at full precision.

    One that fails has `advice` on what to do, and a `call` that does it.
    """

    name: str
    passed: bool | None
    finding: str
    numbers: dict[str, Any] = field(default_factory=dict)
    advice: str = ""
    call: str = ""
    comparison: NestedModels | None = None

    @property
    def text(self) -> str:
        return f"{self.name.capitalize()}: {self.finding}. {self.advice}".rstrip()

    def __repr__(self) -> str:
        return f"{self.text} {self.call}".rstrip()


@dataclass(frozen=True, eq=False)
class Evidence:
    fit: Fit
    method: Method
    roles: Roles
    groups: GroupComparison
    plan: Plan
    calls: Calls

    @property
    def is_large(self) -> bool:
        """With so many rows a test flags what is too small to matter, so the checks judge sizes."""
        return self.fit.nobs > MAX_FOR_SHAPIRO

    @property
    def is_robust(self) -> bool:
        return self.plan.robust or self.plan.cluster is not None

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's position among the groups' cells."""
        return self.roles.cell_codes(self.groups.names)

    @property
    def fewest_rows(self) -> int:
        return min(cell.n for cell in self.groups.cells if cell.n)
