"""The univariate side of car's tests: repeated measures under sphericity, and each response by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ancova.core.arguments import match_choice
from ancova.core.errors import AncovaError
from ancova.models.multivariate.hypotheses import Hypothesis, corrected_p
from ancova.numerics.adjusted_p import P_ADJUST_METHODS, adjust_p
from ancova.numerics.distributions import f_tail
from ancova.numerics.factored import Array
from ancova.text.anova_table import AnovaTable
from ancova.text.grids import matrix_lines
from ancova.text.numbers import format_numbers
from ancova.text.pvalues import format_pvalues
from ancova.text.result import Table
from ancova.text.rounding import round_all


@dataclass(frozen=True, repr=False, eq=False)
class SphericalTests(Table):
    """`mauchly` and `corrections` have rows only for effects with several contrasts within subjects."""

    tests: AnovaTable
    mauchly: AnovaTable
    corrections: AnovaTable

    @classmethod
    def of(cls, effects: Mapping[str, Hypothesis], response_count: int, type: str) -> Self:
        """`effects` are on orthonormal contrasts."""
        errors = {name: effect.error for name, effect in effects.items()}
        for name, error in errors.items():
            if not error.rank:
                raise AncovaError(
                    f"The error of {name} is 0 (within rounding error), so it cannot be tested. Were the values "
                    "copied between occasions, or scaled to one total for each subject?"
                )
        sums, f, df, df2 = np.array([effect.spherical() for effect in effects.values()]).T
        error_sums = np.array([error.sums_of_squares.sum() for error in errors.values()])
        columns = {"Sum Sq": sums, "num Df": df, "Error SS": error_sums, "den Df": df2, "F value": f}
        heading = ["", f"Univariate Type {type} Repeated-Measures ANOVA Assuming Sphericity", ""]
        tests = AnovaTable(heading, list(effects), columns | {"Pr(>F)": f_tail(f, df, df2)})

        several = {name: error for name, error in errors.items() if error.size > 1}
        regular = {name: error.mauchly(response_count) for name, error in several.items() if error.rank == error.size}
        w, p = np.reshape(list(regular.values()), (-1, 2)).T
        heading = ["", "", "Mauchly Tests for Sphericity", ""]
        mauchly = AnovaTable(heading, list(regular), {"Test statistic": w, "p-value": p})

        own = [name in several for name in effects]
        gg, hf = np.reshape([(e.greenhouse_geisser, e.huynh_feldt) for e in several.values()], (-1, 2)).T
        p_gg, p_hf = (corrected_p(f[own], df[own], df2[own], epsilon) for epsilon in (gg, hf))
        heading = ["", "", "Greenhouse-Geisser and Huynh-Feldt Corrections", " for Departure from Sphericity", ""]
        columns = {"GG eps": gg, "Pr(>F[GG])": p_gg, "HF eps": hf, "Pr(>F[HF])": p_hf}
        return cls(tests, mauchly, AnovaTable(heading, list(several), columns))

    def to_frame(self) -> pd.DataFrame:
        """The tests under sphericity."""
        return self.tests.to_frame()

    def lines(self) -> list[str]:
        lines = self.tests.lines() + (self.mauchly.lines() if self.mauchly.row_names else [])
        if effects := self.corrections.row_names:
            names, columns = list(self.corrections.columns), list(self.corrections.columns.values())
            lines += AnovaTable(self.corrections.heading, effects, dict(zip(names[:2], columns))).lines()
            lines += ["", *matrix_lines(effects, names[2:], [format_numbers(column) for column in columns[2:]])]
        return lines


@dataclass(frozen=True, repr=False, eq=False)
class ResponseTests(Table):
    """The arrays have a row for each term and a column for each response; `df` and `sums` end with the residuals'."""

    terms: Sequence[str]
    responses: Sequence[str]
    type: str
    df: Array
    sums: Array
    f: Array
    p_values: Array
    adjustment: str | None

    fewer_digits = 2

    @classmethod
    def of(cls, terms: Sequence[Hypothesis], responses: Sequence[str], type: str, adjustment: str | bool) -> Self:
        name = "holm" if adjustment is True else adjustment
        method = match_choice("p_adjust_method", name, P_ADJUST_METHODS) if name else None
        df = np.array([*(term.df for term in terms), terms[0].error.df], dtype=float)
        sums = np.array([*(term.sums_of_squares for term in terms), terms[0].error.sums_of_squares])
        means = sums / np.where(df > 0, df, np.nan)[:, None]
        f = means[:-1] / means[-1]
        return cls(
            [term.name for term in terms], responses, type, df, sums, f, f_tail(f, df[:-1, None], df[-1]), method
        )

    def _adjusted(self, method: str) -> Array:
        return np.array([adjust_p(row, method) for row in self.p_values])

    def to_frame(self) -> pd.DataFrame:
        """A row for each term and response."""
        columns = {"Sum Sq": self.sums[:-1], "Df": np.repeat(self.df[:-1], len(self.responses)), "F value": self.f}
        columns |= {
            "Pr(>F)": self.p_values,
            **({"adjusted": self._adjusted(self.adjustment)} if self.adjustment else {}),
        }
        index = pd.MultiIndex.from_product([self.terms, self.responses], names=["term", "response"])
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=index)

    def lines(self) -> list[str]:
        digits = self.shown_digits()
        sums = [format_numbers(column, digits) for column in (self.df, *self.sums.T)]
        lines = ["", f" Type {self.type} Sums of Squares"]
        lines += matrix_lines([*self.terms, "residuals"], ["df", *self.responses], sums)
        ratios = [format_numbers(round_all(column, 2), digits) for column in self.f.T]
        lines += ["", " F-tests", *matrix_lines(self.terms, self.responses, ratios)]
        lines += ["", " p-values", *self._p_lines(self.p_values)]
        if self.adjustment:
            lines += ["", f" p-values adjusted (by term) for simultaneous inference by {self.adjustment} method"]
            lines += self._p_lines(self._adjusted(self.adjustment))
        return lines

    def _p_lines(self, p_values: Array) -> list[str]:
        cells = np.reshape(format_pvalues(p_values.T.ravel(), self.shown_digits()), p_values.T.shape)
        return matrix_lines(self.terms, self.responses, cells.tolist(), right=False)
