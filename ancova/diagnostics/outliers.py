"""The Bonferroni test for outliers."""

from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from ancova.core.arguments import public
from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.design.rows import ModelFrame
from ancova.diagnostics.tested_residuals import require_residuals
from ancova.fit.influence import require_influence
from ancova.fit.least_squares import LeastSquaresFit
from ancova.fit.protocol import Fit
from ancova.numerics.distributions import t_critical, t_two_tails
from ancova.numerics.factored import Array
from ancova.text.frames import frame_lines
from ancova.text.numbers import format_number
from ancova.text.result import Table
from ancova.text.rounding import signif

TIE_DIGITS = 10  # the two rows of a cell have the same residual but for rounding, and the first is then reported
OUTLIER_COLUMNS = ("rstudent", "unadjusted p-value", "Bonferroni p")
P_DIGITS = 5


@dataclass(frozen=True, repr=False, eq=False)
class OutlierTest(Table):
    """The rows reported, as Series. `bonf_p` is NaN above 1, and `signif` says whether any row passed the `cutoff`."""

    rstudent: pd.Series
    p: pd.Series
    bonf_p: pd.Series
    signif: bool
    cutoff: float

    def to_frame(self) -> pd.DataFrame:
        """The rows reported, at full precision."""
        values, index = np.column_stack([self.rstudent, self.p, self.bonf_p]), self.rstudent.index
        is_named = any(index.names) or index.nlevels > 1
        return pd.DataFrame(values, index if is_named else index.rename("row"), list(OUTLIER_COLUMNS))

    def lines(self) -> list[str]:
        rounded = ([signif(value, P_DIGITS) for value in column.tolist()] for column in (self.p, self.bonf_p))
        columns = dict(zip(OUTLIER_COLUMNS, [self.rstudent.tolist(), *rounded]))
        table = frame_lines(columns, [str(label) for label in self.rstudent.index])
        none_passed = f"No Studentized residuals with Bonferroni p < {format_number(self.cutoff)}"
        return table if self.signif else [none_passed, "Largest |rstudent|:", *table]


class Suspects(NamedTuple):
    """Of `n` rows with a weight, of which `tested` have a residual, those that may be reported."""

    n: int
    tested: int
    positions: Array
    rstudent: pd.Series

    def merge(self, later: "Suspects") -> "Suspects":
        positions = np.append(self.positions, later.positions + self.n)
        rstudent = pd.concat([self.rstudent, later.rstudent])
        return Suspects(self.n + later.n, self.tested + later.tested, positions, rstudent)


@public
def outlierTest(
    model: Fit, cutoff: float = 0.05, n_max: float = 10, order: bool = True, labels: Vector | None = None
) -> OutlierTest:
    """Test whether the largest studentized residuals are too large, with Bonferroni's correction.

    Parameters
    ----------
    model : fit
        An lm, aov or glm fit.
    cutoff : float, default 0.05
        The largest corrected p-value of a row that is reported.
    n_max : float, default 10
        The most rows to report.
    order : bool, default True
        Whether to list the rows by the size of their residuals, or else as in the data.
    labels : array-like, optional
        In place of the data's index, a label for each fitted row that has a weight.

    Returns
    -------
    OutlierTest
        The rows within the cutoff or, if there are none, the one with the largest residual.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> outlierTest(lm("mpg ~ wt", load_dataset("mtcars")))
    No Studentized residuals with Bonferroni p < 0.05
    Largest |rstudent|:
             rstudent unadjusted p-value Bonferroni p
    Fiat 128 2.537801           0.016788       0.5372
    """
    fit = require_influence("outlierTest", model)
    for name, value, least in (("cutoff", cutoff, 0), ("n_max", n_max, 1)):
        if not isinstance(value, Real) or not float(value) >= least:
            raise AncovaError(f"{name} must be a number of at least {least}, not {value!r}.")
    if isinstance(fit, LeastSquaresFit):
        require_residuals("outlierTest", fit.solved)
    df = fit.df_studentized
    # At least df_residual rows are tested, so no smaller residual can pass. This spares a p-value for every row.
    floor = 0.999 * t_critical(min(0.5, cutoff / (2 * max(1, fit.df_residual))), df)

    def summarize(frame: ModelFrame) -> Suspects:
        cases = fit.cases(frame)
        with np.errstate(all="ignore"):
            values = cases.studentized()[cases.has_weight]
        sizes = np.abs(values)
        chosen = np.flatnonzero(sizes >= min(floor, 0.999 * np.fmax.reduce(sizes, initial=0)))
        index = frame.index[np.flatnonzero(cases.has_weight)[chosen]]
        return Suspects(len(values), int(np.count_nonzero(sizes >= 0)), chosen, pd.Series(values[chosen], index))

    found = fit.rows.fold(summarize, Suspects.merge)
    if not len(found.rstudent):
        raise AncovaError("No row has a studentized residual: the fit is perfect, or has too few residual df.")
    p = t_two_tails(values := found.rstudent.to_numpy(), df)
    adjusted, by_size = p * found.tested, np.argsort(-np.abs(values).round(TIE_DIGITS), kind="stable")
    ranked = by_size if order else np.arange(len(p))
    passing = ranked[adjusted[ranked] <= cutoff][: int(min(n_max, len(p)))]
    shown = passing if len(passing) else by_size[:1]
    if labels is not None and np.asarray(labels, dtype=object).shape != (found.n,):
        raise AncovaError(f"labels must hold one label for each of the {found.n} rows that were fitted.")
    index = found.rstudent.index[shown] if labels is None else pd.Index(labels)[found.positions[shown]]
    columns = (values, p, np.where(adjusted > 1, np.nan, adjusted))
    rstudent, p, bonferroni = (pd.Series(column[shown], index=index, copy=False) for column in columns)
    return OutlierTest(rstudent, p, bonferroni, bool(len(passing)), float(cutoff))
