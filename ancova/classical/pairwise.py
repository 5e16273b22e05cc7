"""Tests between all pairs of groups, and the adjustment of p-values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.classical.groups import Groups
from ancova.classical.samples import aligned, as_factor, numbers, paired_samples, vector_groups
from ancova.classical.student import mean_difference
from ancova.classical.wilcoxon import RankTest
from ancova.core.arguments import check_count, match_choice, public
from ancova.core.errors import AncovaError
from ancova.core.settings import OPTIONS
from ancova.core.types import Numbers, Vector
from ancova.fit.alternatives import check_alternative
from ancova.numerics.adjusted_p import P_ADJUST_METHODS, adjust_p
from ancova.numerics.distributions import t_sided_tail
from ancova.text.grids import matrix_lines
from ancova.text.pvalues import format_pvalues
from ancova.text.result import Table

MAX_FAMILY = 10**15


@dataclass(frozen=True, repr=False, eq=False)
class PairwiseTests(Table):
    """Adjusted p-values for every pair of levels. `triangle` has a row for each level but the first."""

    method: str
    data_name: str
    levels: Sequence[str]
    triangle: np.ndarray
    p_adjust_method: str

    fewer_digits = 5

    @property
    def p_value(self) -> pd.DataFrame:
        """The lower triangle of p-values."""
        return pd.DataFrame(self.triangle, index=list(self.levels[1:]), columns=list(self.levels[:-1]), copy=True)

    def lines(self) -> list[str]:
        size = len(self.triangle)
        cells = format_pvalues(self.triangle.ravel(), OPTIONS.current.digits_less(self.fewer_digits, 1), na="-")
        table = matrix_lines(self.levels[1:], self.levels[:-1], [cells[j::size] for j in range(size)], right=False)
        heading = ["", f"\tPairwise comparisons using {self.method} ", "", f"data:  {self.data_name} ", ""]
        return [*heading, *table, "", f"P value adjustment method: {self.p_adjust_method} "]

    @public
    def tidy(self) -> pd.DataFrame:
        """One row for each pair, with broom's column names.

        Returns
        -------
        DataFrame
            The two levels and the adjusted p-value.
        """
        rows, columns = np.nonzero(~np.isnan(self.triangle))
        levels, p_values = np.array(self.levels, dtype=object), self.triangle[rows, columns]
        return pd.DataFrame({"group1": levels[rows + 1], "group2": levels[columns], "p.value": p_values})

    def to_frame(self) -> pd.DataFrame:
        """The same rows as `tidy`."""
        return self.tidy()


@public
def p_adjust(p: Numbers | Mapping[str, float], method: str = "holm", n: int | None = None) -> pd.Series:
    """Adjust p-values for their number: R's p.adjust.

    Parameters
    ----------
    p : float, array-like or dict
        The p-values. Missing ones stay missing, and are not counted.
    method : str, default "holm"
        "holm", "hochberg", "hommel", "bonferroni", "BH" (or "fdr"), "BY" or "none".
    n : int, optional
        The size of the family, if it has more tests than are given.

    Returns
    -------
    Series
        The adjusted p-values, under any labels that `p` has.

    Examples
    --------
    >>> p_adjust([0.01, 0.02, 0.5], "bonferroni").tolist()
    [0.03, 0.06, 1.0]
    """
    method = match_choice("method", method, P_ADJUST_METHODS)
    p = pd.Series(p) if isinstance(p, Mapping) else p
    values = numbers("p", p)
    if ((values < 0) | (values > 1)).any():
        raise AncovaError("p must hold p-values, which lie between 0 and 1.")
    if n is not None:
        n, count = check_count("n", n, 0, MAX_FAMILY), np.count_nonzero(values == values)
        if n < count:
            raise AncovaError(f"n must be at least the number of p-values, {count}; not {n}.")
    return pd.Series(adjust_p(values, method, n), index=p.index if isinstance(p, pd.Series) else None, copy=False)


@public
def pairwise_t_test(
    x: Vector,
    g: Vector,
    p_adjust_method: str = "holm",
    pool_sd: bool | None = None,
    paired: bool = False,
    alternative: str = "two.sided",
    *,
    var_equal: bool = False,
) -> PairwiseTests:
    """Compare the means of `x` between all pairs of the groups `g`: R's pairwise.t.test.

    Parameters
    ----------
    x : array-like
        The values.
    g : array-like
        The group of each value.
    p_adjust_method : str, default "holm"
        A method of `p_adjust`.
    pool_sd : bool, optional
        Whether all groups share one standard deviation. By default they do, unless the tests are paired.
    paired : bool, default False
        Whether the groups hold the same units, in the same order.
    alternative : str, default "two.sided"
        "two.sided", "less" or "greater", about the later level less the earlier one.
    var_equal : bool, default False
        Without `pool_sd`, whether each test pools the variances of its own two groups.

    Returns
    -------
    PairwiseTests
        The adjusted p-value of each pair.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> plants = load_dataset("PlantGrowth")
    >>> pairwise_t_test(plants["weight"], plants["group"]).p_value.round(3)
           ctrl   trt1
    trt1  0.194    NaN
    trt2  0.175  0.013
    """
    adjustment = match_choice("p_adjust_method", p_adjust_method, P_ADJUST_METHODS)
    alternative = check_alternative(alternative)
    pool_sd = not paired if pool_sd is None else pool_sd
    if pool_sd and paired:
        raise AncovaError("Pooling of SD is incompatible with paired tests. Leave out pool_sd.")
    groups = vector_groups(x, g)
    if pool_sd:
        method, (later, earlier) = "t tests with pooled SD", np.tril_indices(len(groups.levels), -1)
        stderr = np.sqrt(groups.pooled_variance() * (1 / groups.counts[later] + 1 / groups.counts[earlier]))
        with np.errstate(divide="ignore", invalid="ignore"):
            t, df = (groups.means[later] - groups.means[earlier]) / stderr, groups.df_within
    else:
        method = "paired t tests" if paired else "t tests with non-pooled SD"
        tests = [mean_difference(*pair, var_equal) for pair in _pairs_of_samples(x, g, groups, paired)]
        t, df = np.array([(test.estimate / test.stderr, test.df) for test in tests]).T
    p = t_sided_tail(-t if alternative == "less" else t, df, 2 if alternative == "two.sided" else 1)
    return _adjusted(method, groups, p, adjustment)


@public
def pairwise_wilcox_test(
    x: Vector,
    g: Vector,
    p_adjust_method: str = "holm",
    paired: bool = False,
    *,
    alternative: str = "two.sided",
    exact: bool | None = None,
    correct: bool = True,
) -> PairwiseTests:
    """Compare `x` by ranks between all pairs of the groups `g`: R's pairwise.wilcox.test.

    Parameters
    ----------
    x : array-like
        The values.
    g : array-like
        The group of each value.
    p_adjust_method : str
        A method of `p_adjust`.
    paired : bool
        Whether the groups hold the same units, in the same order.
    alternative : {"two.sided", "less", "greater"}
        About the later level less the earlier one.
    exact, correct : bool
        As in `wilcox_test`.

    Returns
    -------
    PairwiseTests
        The adjusted p-value of each pair.

    Examples
    --------
    >>> pairwise_wilcox_test([1, 2, 3, 4, 5, 6], list("aaabbb")).p_value
         a
    b  0.1
    """
    adjustment = match_choice("p_adjust_method", p_adjust_method, P_ADJUST_METHODS)
    alternative, groups = check_alternative(alternative), vector_groups(x, g)
    tests = [RankTest(*pair, correct).settled(exact) for pair in _pairs_of_samples(x, g, groups, paired)]
    return _adjusted(tests[0].method, groups, np.array([test.p_value(alternative) for test in tests]), adjustment)


def _pairs_of_samples(x: Vector, g: Vector, groups: Groups, paired: bool) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Each later group with each earlier one or, if they are paired, their differences."""
    pairs = zip(*np.tril_indices(len(groups.levels), -1))
    if not paired:
        samples = groups.split()
        return [(samples[i], samples[j]) for i, j in pairs]
    # Missing values keep their places here, so that the rest keep their partners.
    values, codes = numbers("x", x), as_factor("g", aligned(x, g)).with_levels(groups.levels).codes
    samples = [values[codes == code] for code in range(len(groups.levels))]
    return [(np.subtract(*paired_samples(samples[i], samples[j])), None) for i, j in pairs]


def _adjusted(method: str, groups: Groups, p: np.ndarray, adjustment: str) -> PairwiseTests:
    triangle = np.full((len(groups.levels) - 1,) * 2, np.nan)
    triangle[np.tril_indices(len(triangle))] = adjust_p(p, adjustment)
    return PairwiseTests(method, groups.data_name, groups.levels, triangle, adjustment)
