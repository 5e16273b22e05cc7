"""The text of car's linearHypothesis: the hypotheses written out, above a comparison of two models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.design.design import INTERCEPT
from ancova.text.anova_table import AnovaTable
from ancova.text.numbers import format_number

TIDY_ORDER = ("statistic", "p.value", "df.residual", "rss", "df", "sumsq")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HypothesisTest(AnovaTable):
    """A joint test of linear hypotheses. `value` is each left side minus its `rhs`, and `vcov` their covariance."""

    left_sides: Sequence[str]
    rhs: np.ndarray
    value: np.ndarray
    vcov: np.ndarray

    def without_residual_df(self) -> Self:
        """As car shows the chi-square test of a mixed model."""
        return replace(self, columns={name: values for name, values in self.columns.items() if name != "Res.Df"})

    @public
    def tidy(self) -> pd.DataFrame:
        """One row for each hypothesis, all with the same joint test. As in broom, `estimate` is `value`."""
        test = AnovaTable.tidy(self).iloc[-1]
        columns = {"term": [" ".join(side.split()) for side in self.left_sides], "null.value": self.rhs}
        columns |= {"estimate": self.value, "std.error": np.sqrt(np.diag(self.vcov))}
        return pd.DataFrame(columns | {name: test[name] for name in TIDY_ORDER if name in test})


def left_side(weights: np.ndarray, names: Sequence[str]) -> str:
    """A weighted sum of coefficients in car's spelling, with its uneven spaces and its doubled parenthesis."""
    text = ""
    for j in np.flatnonzero(weights).tolist():
        size = _number(abs(weights[j])).replace(" + ", "  + ")
        term = names[j] if size == "1" else f"{size} {'(' if names[j] == INTERCEPT else ''}{names[j]}"
        text += f" - {term}" if weights[j] < 0 else f"  + {term}"
    return text.removeprefix("  + ").lstrip()


def heading_lines(left_sides: Sequence[str], rhs: np.ndarray, formula: Sequence[str], *, own_vcov: bool) -> list[str]:
    """All that stands above the table. `formula` is the model's, line by line."""
    return [
        "",
        "Linear hypothesis test:",
        *(f"{side} = {_number(value)}" for side, value in zip(left_sides, rhs)),
        "",
        "Model 1: restricted model",
        f"Model 2: {formula[0]}",
        *formula[1:],
        *([] if own_vcov else ["", "Note: Coefficient covariance matrix supplied."]),
        "",
    ]


def _number(value: float) -> str:
    return format_number(value, 15).replace("-", " - ").replace("+", " + ").lstrip()
