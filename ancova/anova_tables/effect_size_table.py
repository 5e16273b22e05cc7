"""The text of R's effectsize package for shares of variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import look_up
from ancova.text.numbers import format_number
from ancova.text.result import Table
from ancova.text.ruled_table import estimate_text, limit_text, ruled_lines
from ancova.text.strings import pad

FIXED_BOUND = {"greater": "upper bound fixed at [1.00].", "less": "lower bound fixed at [0.00]."}


@dataclass(frozen=True, repr=False, eq=False)
class EffectSizes(Table):
    """An effect size for each term. The columns of `to_frame()` are attributes too: `.Eta2_partial`, `.CI_low`.

    `measure` names the column of `estimates`. `groups` are error strata. `observed` is None unless the measure is the
    generalized one. Without a `level` there are no intervals.
    """

    measure: str
    terms: Sequence[str]
    estimates: np.ndarray
    level: float | None
    lower: np.ndarray
    upper: np.ndarray
    alternative: str
    anova_type: str | None
    groups: Sequence[str] | None = None
    observed: Sequence[str] | None = None

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {} if self.groups is None else {"Group": self.groups}
        columns |= {"Parameter": self.terms, self.measure: self.estimates}
        limits = {"CI": self.level, "CI_low": self.lower, "CI_high": self.upper}
        return columns if self.level is None else columns | limits

    def to_frame(self) -> pd.DataFrame:
        """One row for each term, with R's column names."""
        return pd.DataFrame(self._columns(), copy=True)

    def __getitem__(self, column: str) -> pd.Series:
        return look_up("column", column, dict(self.to_frame().items()))

    def __getattr__(self, name: str) -> pd.Series:
        if name[:1].isupper() and name in self._columns():
            return self[name]
        raise AttributeError(f"'EffectSizes' object has no attribute '{name}'")

    def lines(self) -> list[str]:
        title = "# Effect Size for ANOVA" + (f" (Type {self.anova_type})" if self.anova_type else "")
        notes = [] if self.observed is None else [f"- Observed variables: {', '.join(self.observed) or 'All'}"]
        if self.level is not None and self.alternative in FIXED_BOUND:
            notes.append(f"- One-sided CIs: {FIXED_BOUND[self.alternative]}")
        return [title, *ruled_lines(self._text_columns()), *([""] if notes else []), *notes]

    def _text_columns(self) -> list[list[str]]:
        measure, _, variant = self.measure.partition("_")
        columns = [] if self.groups is None else [["Group", *self.groups]]
        columns.append(["Parameter", *self.terms])
        columns.append([f"{measure} ({variant})" if variant else measure, *map(estimate_text, self.estimates)])
        if self.level is not None:
            limits = [f"[{limit_text(low)}, {limit_text(high)}]" for low, high in zip(self.lower, self.upper)]
            columns.append([f"{format_number(100 * self.level)}% CI", *limits])
        return [pad(column, right=j > 0) for j, column in enumerate(columns)]
