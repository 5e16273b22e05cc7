"""The result of a single hypothesis test: R's "htest" class."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ancova.core.arguments import public
from ancova.core.settings import OPTIONS
from ancova.text.grids import named_vector_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.pvalues import format_pvalue
from ancova.text.result import Table
from ancova.text.strings import strwrap

RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


@dataclass(frozen=True, repr=False, eq=False)
class HTest(Table):
    """A test's result, with the attributes of R's.

    `parameter`, `estimate` and `null_value` are a number where R's hold one, a Series where they hold several, and
    None where R has none. With a null value, `alternative` is a key of `RELATIONS`; without, it is printed as it is.
    """

    method: str
    data_name: str
    statistic_name: str | None
    statistic: float | None
    p_value: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    alternative: str | None = None
    null_values: Mapping[str, float] = field(default_factory=dict)
    conf_int: tuple[float, float] | None = None
    conf_level: float | None = None
    estimates: Mapping[str, float] = field(default_factory=dict)
    stderr: float | None = None

    @property
    def parameter(self) -> Any:
        """The degrees of freedom."""
        return _number_or_series(self.parameters)

    @property
    def estimate(self) -> Any:
        """What was estimated: a mean, two means, a ratio or a correlation."""
        return _number_or_series(self.estimates)

    @property
    def null_value(self) -> Any:
        """The value under the null hypothesis."""
        return _number_or_series(self.null_values)

    def lines(self) -> list[str]:
        width = 0.9 * OPTIONS.current.width
        lines = ["", *strwrap(self.method, width, prefix="\t"), "", f"data:  {self.data_name}"]
        lines += strwrap(self._findings(), width)
        if self.alternative is not None and len(self.null_values) == 1:
            ((name, value),) = self.null_values.items()
            lines.append(f"alternative hypothesis: true {name} is {RELATIONS[self.alternative]} {format_number(value)}")
        elif self.alternative is not None:
            lines += [f"alternative hypothesis: {self.alternative}", *_vector_lines("null values:", self.null_values)]
        if self.conf_int is not None and self.conf_level is not None:
            lines.append(f"{format_number(100 * self.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_numbers(self.conf_int)))
        return [*lines, *_vector_lines("sample estimates:", self.estimates), ""]

    def _findings(self) -> str:
        digits = OPTIONS.current.digits
        parts = []
        if self.statistic is not None:
            parts.append(f"{self.statistic_name} = {format_number(self.statistic, max(1, digits - 2))}")
        cells = format_numbers(self.parameters.values(), max(1, digits - 2))
        parts += [f"{name} = {cell}" for name, cell in zip(self.parameters, cells)]
        p = format_pvalue(self.p_value, max(1, digits - 3))
        return ", ".join([*parts, f"p-value {p}" if p.startswith("<") else f"p-value = {p}"])

    @public
    def tidy(self) -> pd.DataFrame:
        """One row, with broom's column names."""
        row: dict[str, Any] = {}
        estimates = list(self.estimates.values())
        if len(estimates) == 1 or self.stderr is not None:  # a t test's two means come with their difference
            row["estimate"] = estimates[0] - sum(estimates[1:])
        if len(estimates) > 1:
            row |= {f"estimate{number}": estimate for number, estimate in enumerate(estimates, 1)}
        if len(self.parameters) == 2:
            row["num.df"], row["den.df"] = self.parameters.values()
        if self.statistic is not None:
            row["statistic"] = self.statistic
        row["p.value"] = self.p_value
        if len(self.parameters) == 1:
            row["parameter"] = self.parameter
        if self.conf_int is not None:
            row["conf.low"], row["conf.high"] = self.conf_int
        row["method"] = self.method
        if self.alternative is not None:
            row["alternative"] = self.alternative
        return pd.DataFrame([row])

    @public
    def glance(self) -> pd.DataFrame:
        """The same row as `tidy`, as in broom."""
        return self.tidy()

    def to_frame(self) -> pd.DataFrame:
        """The same row as `tidy`."""
        return self.tidy()


def _vector_lines(title: str, values: Mapping[str, float]) -> list[str]:
    return [title, *named_vector_lines(list(values), format_numbers(values.values()))] if values else []


def _number_or_series(values: Mapping[str, float]) -> Any:
    return pd.Series(values, dtype=float) if len(values) > 1 else next(iter(values.values()), None)
