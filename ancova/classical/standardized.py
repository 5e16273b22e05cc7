"""Standardized differences of means, as R's effectsize package gives them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from ancova.classical.samples import OneOrTwo, aligned, formula_variables, read_formula, read_samples
from ancova.classical.student import mean_difference
from ancova.core.arguments import check_level, check_number, public
from ancova.core.errors import AncovaError, look_up
from ancova.core.types import Data, Vector
from ancova.design.columns import to_value
from ancova.design.values import Factor
from ancova.fit.alternatives import check_alternative, tail_area
from ancova.formula.formula import FormulaLike
from ancova.text.numbers import format_number
from ancova.text.result import Table
from ancova.text.ruled_table import estimate_text, limit_text, ruled_lines
from ancova.text.strings import pad

TITLES = {"Cohens_d": "Cohen's d", "Hedges_g": "Hedges' g"}
FIXED_BOUND = {"greater": "upper bound fixed at [Inf].", "less": "lower bound fixed at [-Inf]."}


@dataclass(frozen=True, repr=False, eq=False)
class StandardizedDifference(Table):
    """The columns of `to_frame()` are attributes too: `.Cohens_d` or `.Hedges_g`, `.CI_low` and `.CI_high`."""

    measure: str
    estimate: float
    CI: float | None
    CI_low: float
    CI_high: float
    notes: tuple[str, ...]

    def __getattr__(self, name: str) -> float:
        if name != vars(self).get("measure"):
            raise AttributeError(name)
        return self.estimate

    def to_frame(self) -> pd.DataFrame:
        """One row, with R's column names."""
        interval = {} if self.CI is None else {"CI": self.CI, "CI_low": self.CI_low, "CI_high": self.CI_high}
        return pd.DataFrame([{self.measure: self.estimate, **interval}])

    def lines(self) -> list[str]:
        columns = [pad([TITLES[self.measure], estimate_text(self.estimate)])]
        if self.CI is not None:
            limits = f"[{limit_text(self.CI_low)}, {limit_text(self.CI_high)}]"
            columns.append(pad([f"{format_number(100 * self.CI)}% CI", limits], right=True))
        return [*ruled_lines(columns)[1:], *([""] if self.notes else []), *(f"- {note}" for note in self.notes)]


@public
def cohens_d(
    x: Vector | FormulaLike,
    y: Vector | str | Data | None = None,
    data: Data | None = None,
    pooled_sd: bool = True,
    mu: float = 0,
    paired: bool = False,
    ci: float | None = 0.95,
    alternative: str = "two.sided",
) -> StandardizedDifference:
    """A mean, or the difference of two, in standard deviations.

    Parameters
    ----------
    x : array-like or str
        A sample, its name in `data`, or a formula: "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1".
    y : array-like, str, DataFrame or dict, optional
        A second sample or a factor of two groups, or its name in `data`; after a formula, its data.
    data : DataFrame or dict, optional
        The data of a formula, or of names.
    pooled_sd : bool
        Pool the two variances by their df. Otherwise they are averaged, and the interval is Welch's.
    mu : float
        Subtracted from the difference first.
    paired : bool
        Whether `x` and `y` are measurements of the same units.
    ci : float or None
        The confidence level of the interval, or None for none.
    alternative : {"two.sided", "less", "greater"}
        "less" and "greater" give one bound alone.

    Returns
    -------
    StandardizedDifference
        The first group less the second, with an interval from the noncentral t distribution.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(cohens_d("len ~ supp", load_dataset("ToothGrowth")).estimate, 3)
    0.495
    """
    return _standardized(_samples(x, y, data, paired), pooled_sd, mu, ci, alternative, is_corrected=False)


@public
def hedges_g(
    x: Vector | FormulaLike,
    y: Vector | str | Data | None = None,
    data: Data | None = None,
    pooled_sd: bool = True,
    mu: float = 0,
    paired: bool = False,
    ci: float | None = 0.95,
    alternative: str = "two.sided",
) -> StandardizedDifference:
    """Cohen's d, corrected for its bias in small samples.

    Parameters
    ----------
    x : array-like or str
        A sample, its name in `data`, or a formula: "y ~ group", "y ~ 1" or "Pair(before, after) ~ 1".
    y : array-like, str, DataFrame or dict, optional
        A second sample or a factor of two groups, or its name in `data`; after a formula, its data.
    data : DataFrame or dict, optional
        The data of a formula, or of names.
    pooled_sd : bool
        Pool the two variances by their df. Otherwise they are averaged, and the interval is Welch's.
    mu : float
        Subtracted from the difference first.
    paired : bool
        Whether `x` and `y` are measurements of the same units.
    ci : float or None
        The confidence level of the interval, or None for none.
    alternative : {"two.sided", "less", "greater"}
        "less" and "greater" give one bound alone.

    Returns
    -------
    StandardizedDifference
        The first group less the second, with an interval from the noncentral t distribution.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> round(hedges_g("len ~ supp", load_dataset("ToothGrowth")).estimate, 3)
    0.488
    """
    return _standardized(_samples(x, y, data, paired), pooled_sd, mu, ci, alternative, is_corrected=True)


def _samples(x: Any, y: Any, data: Any, paired: bool) -> OneOrTwo:
    """Beside what a t test takes: the names of columns, and values with their groups."""
    if isinstance(x, str) and "~" not in x and data is not None:
        if not isinstance(data, pd.DataFrame | Mapping):
            raise AncovaError('Names of columns need a pandas DataFrame or a dict. Otherwise write "y ~ group".')
        x, y = (look_up("column", each, dict(data)) if isinstance(each, str) else each for each in (x, y))
    elif variables := formula_variables(x, y, None, data, None, None):
        return read_samples(x, y, paired, variables)
    if y is None or not isinstance(to_value(y), Factor):
        samples = read_samples(x, y, paired, None)
        is_coded = samples.y is not None and np.array_equal(np.unique(samples.y), (0, 1))
        if is_coded and np.size(x) == np.size(y) and len(pd.unique(samples.x)) > 2:
            raise AncovaError(
                'y is all 0 and 1, so it looks like the groups of x. To compare those, write "x ~ y". If it is '
                'a second sample, stack the two and write "value ~ sample".'
            )
        return samples
    if paired:
        raise AncovaError("Groups do not say which values are pairs. Give the two measurements as x and y.")
    return read_samples(None, None, False, read_formula("x ~ y", {"x": x, "y": aligned(x, y)}, None, None))


def _standardized(
    samples: OneOrTwo, pooled: bool, mu: float, ci: float | None, alternative: str, *, is_corrected: bool
) -> StandardizedDifference:
    x, y, alternative = samples.x, samples.y, check_alternative(alternative)
    difference, level = mean_difference(x, y, pooled), None if ci is None else check_level("ci", ci)
    t, df = (difference.estimate - check_number("mu", mu)) / difference.stderr, difference.df
    notes = [f"Deviation from a difference of {format_number(mu)}."] if mu else []
    notes += [] if y is None else [f"Estimated using {'pooled' if pooled else 'un-pooled'} SD."]
    # What turns t into the standardized difference.
    if pooled or y is None:
        unit = math.sqrt(sum(1 / len(each) for each in (x, y) if each is not None))
    else:
        unit = difference.stderr / math.sqrt((x.var(ddof=1) + y.var(ddof=1)) / 2)
    if is_corrected:
        if df <= 1:
            raise AncovaError("Hedges' correction needs more than one degree of freedom. Use cohens_d().")
        unit *= special.poch((df - 1) / 2, 0.5) / math.sqrt(df / 2)
    low, high = -math.inf, math.inf
    if level is not None:
        area = tail_area(alternative, level)
        low = low if alternative == "less" else _noncentrality(t, df, area)
        high = high if alternative == "greater" else -_noncentrality(-t, df, area)
        notes += [f"One-sided CIs: {FIXED_BOUND[alternative]}"] if alternative in FIXED_BOUND else []
    measure = "Hedges_g" if is_corrected else "Cohens_d"
    return StandardizedDifference(measure, float(t * unit), level, float(low * unit), float(high * unit), tuple(notes))


def _noncentrality(t: float, df: float, area: float) -> float:
    """That under which a larger t has this chance. As t is (z + it) / s, the quantiles of z and s bracket it."""
    slack = min(area, 1 - area) / 4
    ends, noise = t * (special.chdtri(df, [slack, 1 - slack]) / df) ** 0.5, -special.ndtri(slack)
    return optimize.brentq(lambda centre: stats.nct.sf(t, df, centre) - area, ends.min() - noise, ends.max() + noise)
