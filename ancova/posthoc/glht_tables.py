"""The text of R's multcomp package: general linear hypotheses, their tests and their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, isinf, log10
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.fit.protocol import Fit
from ancova.text.coefmat import coefmat_lines
from ancova.text.frames import frame_lines
from ancova.text.grids import matrix_lines, named_vector_lines
from ancova.text.numbers import format_number, format_numbers
from ancova.text.pvalues import EPSILON
from ancova.text.result import Table

RELATIONS = {"two.sided": "==", "less": ">=", "greater": "<="}
P_HEADINGS = {"two.sided": "Pr(>|{}|)", "less": "Pr(<{})", "greater": "Pr(>{})"}
SINGLE_STEP, UNIVARIATE = "single-step", "univariate"
INTEGRATED = (SINGLE_STEP, "free", "Westfall")


@dataclass(frozen=True)
class HypothesisFamily:
    """What a family of hypotheses says. The rest is known if it compares the `levels` of factors."""

    fit: Fit
    labels: Sequence[str]
    rhs: np.ndarray
    alternative: str
    factors: Sequence[str] = ()
    kind: str = ""
    levels: Sequence[str] = ()

    def names(self) -> list[str]:
        """The labels, each behind its factor if there are several."""
        if len(set(self.factors)) < 2:
            return list(self.labels)
        return [f"{factor}: {label}" for factor, label in zip(self.factors, self.labels)]

    def statements(self) -> list[str]:
        """Each hypothesis in full."""
        relation = RELATIONS[self.alternative]
        return [f"{name} {relation} {format_number(value, 15)}" for name, value in zip(self.names(), self.rhs)]

    def tidy_labels(self) -> dict[str, Any]:
        """broom's first columns."""
        return ({"term": list(self.factors)} if self.factors else {}) | {"contrast": list(self.labels)}

    def heading(self, title: str, *, with_call: bool = True) -> list[str]:
        """The lines that open each kind of result."""
        kind = [f"Multiple Comparisons of Means: {self.kind} Contrasts", "", ""] if self.kind else []
        return ["", f"\t {title}", "", *kind, *([*f"Fit: {self.fit.call}".split("\n"), ""] if with_call else [])]

    def estimate_lines(self, estimates: np.ndarray, digits: int) -> list[str]:
        """How the family itself prints."""
        table = matrix_lines(self.statements(), ["Estimate"], [format_numbers(estimates, digits)])
        return [*self.heading("General Linear Hypotheses", with_call=False), "Linear Hypotheses:", *table, ""]


@dataclass(frozen=True, repr=False, eq=False)
class SimultaneousTests(Table):
    """The summary of a glht. As in R, `test.pvalues`, `.coefficients`, `.sigma` and `.tstat` are its columns."""

    family: HypothesisFamily
    table: np.ndarray
    df: float
    type: str

    fewer_digits = 3

    def _headings(self) -> list[str]:
        letter = "z" if isinf(self.df) else "t"
        return ["Estimate", "Std. Error", f"{letter} value", P_HEADINGS[self.family.alternative].format(letter)]

    @property
    def test(self) -> pd.DataFrame:
        """The table under the names that R's summary gives its parts."""
        return self.to_frame().set_axis(["coefficients", "sigma", "tstat", "pvalues"], axis=1)

    def to_frame(self) -> pd.DataFrame:
        """The table as printed, at full precision."""
        return pd.DataFrame(self.table, index=self.family.names(), columns=self._headings(), copy=True)

    @public
    def tidy(self) -> pd.DataFrame:
        """The table with broom's column names.

        Returns
        -------
        DataFrame
            A row for each hypothesis.
        """
        names = ["estimate", "std.error", "statistic", "p.value" if self.type == "none" else "adj.p.value"]
        numbers = {"null.value": self.family.rhs, **dict(zip(names, self.table.T))}
        return pd.DataFrame(self.family.tidy_labels() | numbers)

    def lines(self) -> list[str]:
        names, digits = self.family.statements(), self.shown_digits()
        table = coefmat_lines(names, self._headings(), self.table.T, digits=digits, eps_pvalue=self._least_p_shown())
        heading = self.family.heading("Simultaneous Tests for General Linear Hypotheses")
        reported = f"(Adjusted p values reported -- {self.type} method)"
        reported = "(Univariate p values reported)" if self.type == UNIVARIATE else reported
        return [*heading, "Linear Hypotheses:", *table, reported, ""]

    def _least_p_shown(self) -> float:
        """R shows no p-value below the error of its own random integration. This is the bound it most often ends on."""
        p = self.table[:, -1][~np.isnan(self.table[:, -1])]
        if self.type not in INTEGRATED or len(p) < 2:
            return EPSILON
        if len(p) == 2:
            return 1e-10
        hardest = np.minimum(p, 1 - p).max()
        if hardest < EPSILON:
            return EPSILON
        return 1e-3 if hardest > 1e-3 else 10.0 ** min(max(ceil(log10(hardest)), -10), -4)


@dataclass(frozen=True, repr=False, eq=False)
class SimultaneousIntervals(Table):
    """The confidence intervals of a glht. `calpha` is the multiple of the standard error that they span."""

    family: HypothesisFamily
    table: np.ndarray
    level: float
    calpha: float
    familywise: bool

    fewer_digits = 3

    @property
    def confint(self) -> pd.DataFrame:
        """The estimates and their limits."""
        return pd.DataFrame(self.table, index=self.family.names(), columns=["Estimate", "lwr", "upr"], copy=True)

    def to_frame(self) -> pd.DataFrame:
        """The estimates and their limits."""
        return self.confint

    @public
    def tidy(self) -> pd.DataFrame:
        """The table with broom's column names.

        Returns
        -------
        DataFrame
            A row for each hypothesis.
        """
        return pd.DataFrame(self.family.tidy_labels() | dict(zip(["estimate", "conf.low", "conf.high"], self.table.T)))

    def lines(self) -> list[str]:
        digits, rows = self.shown_digits(), len(self.table)
        cells = format_numbers(self.table.T.ravel(), digits, nsmall=digits)
        columns = [cells[start : start + rows] for start in range(0, len(cells), rows)]
        return [
            *self.family.heading("Simultaneous Confidence Intervals"),
            f"Quantile = {format_number(round(self.calpha, digits))}",
            f"{format_number(100 * self.level)}% {'family-wise ' if self.familywise else ''}confidence level",
            " ",
            "",
            "Linear Hypotheses:",
            *matrix_lines(self.family.statements(), ["Estimate", "lwr", "upr"], columns, right=False),
            "",
        ]


@dataclass(frozen=True, repr=False, eq=False)
class GlobalTest(Table):
    """One F or chi-square test of a whole family."""

    family: HypothesisFamily
    estimates: np.ndarray
    columns: dict[str, list[float]]

    fewer_digits = 3

    def to_frame(self) -> pd.DataFrame:
        """The statistic, its degrees of freedom and its p-value."""
        return pd.DataFrame(self.columns)

    def lines(self) -> list[str]:
        digits = self.shown_digits()
        test = frame_lines(self.columns, ["1"], digits=digits)
        return [*self.family.estimate_lines(self.estimates, digits), "Global Test:", *test]


@dataclass(frozen=True, repr=False, eq=False)
class Letters(Table):
    """The letters of each level of a factor. `plot` draws them above the adjusted means of `fit`."""

    factor: str
    levels: Sequence[str]
    letters: Sequence[str]
    fit: Fit

    def to_frame(self) -> pd.DataFrame:
        """The letters, indexed by level."""
        return pd.DataFrame({"letters": list(self.letters)}, index=pd.Index(self.levels, name=self.factor))

    @public
    def tidy(self) -> pd.DataFrame:
        """The levels and their letters, with broom's column names.

        Returns
        -------
        DataFrame
            A row for each level.
        """
        return self.to_frame().reset_index()

    def lines(self) -> list[str]:
        return named_vector_lines(self.levels, [f'"{letters}"' for letters in self.letters])
