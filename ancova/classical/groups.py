"""A sample split into groups, with the summaries that one-way tests share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import fsum
from typing import Self

import numpy as np

from ancova.core.errors import AncovaError, listing
from ancova.numerics.distributions import chisq_tail, f_tail
from ancova.numerics.sorted_runs import distinct_values, stable_order
from ancova.text.htest import HTest
from ancova.text.numbers import UNDEFINED

# Exact sums are slow, and a long sample's mean seldom ends in a 5 just past the printed digits.
MAX_SUMMED_EXACTLY = 2000


@dataclass(frozen=True, eq=False)
class Groups:
    """Values without gaps, and for each the position of its group in `levels`. No group is empty."""

    values: np.ndarray
    codes: np.ndarray
    levels: Sequence[str]
    data_name: str

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes)

    @cached_property
    def means(self) -> np.ndarray:
        rough = np.bincount(self.codes, self.values) / self.counts
        # A second pass recovers the digits that summing values far from zero loses.
        return rough + np.bincount(self.codes, self.values - rough[self.codes]) / self.counts

    @cached_property
    def squares(self) -> np.ndarray:
        """Each group's sum of squares about its mean."""
        return np.bincount(self.codes, (self.values - self.means[self.codes]) ** 2)

    @property
    def df_within(self) -> int:
        return len(self.values) - len(self.levels)

    @property
    def squares_between(self) -> float:
        return float(self.counts @ (self.means - self.values.mean()) ** 2)

    def several(self) -> Self:
        """The same groups, which must be two or more."""
        if len(self.levels) < 2:
            cause = "all observations are in the same group" if self.levels else "no observation is complete"
            raise AncovaError(f"There are not enough groups to compare in {self.data_name}: {cause}.")
        return self

    def pooled_variance(self) -> float:
        """The variance within groups."""
        if not self.df_within:
            raise AncovaError(f"Not enough observations in {self.data_name}: every group has only one.")
        return float(self.squares.sum() / self.df_within)

    def variances(self) -> np.ndarray:
        """Each group's own variance."""
        if lonely := [level for level, count in zip(self.levels, self.counts) if count < 2]:
            raise AncovaError(
                f"Not enough observations: there must be at least 2 observations in each group, but {listing(lonely)} "
                "has one. Leave it out, or merge it with another."
            )
        return self.squares / (self.counts - 1)

    def f_test(self) -> tuple[float, float]:
        """The F of a one-way analysis of variance, and its p-value."""
        df = len(self.levels) - 1
        f = quotient(self.squares_between / df, self.pooled_variance())
        return f, float(f_tail(f, df, self.df_within))

    def split(self) -> list[np.ndarray]:
        """The values of each group, in their order in the data."""
        return np.split(self.values.take(stable_order(self.codes)), np.cumsum(self.counts)[:-1])


def chi_square_test(method: str, data_name: str, statistic_name: str, statistic: float, df: int) -> HTest:
    return HTest(method, data_name, statistic_name, statistic, float(chisq_tail(statistic, df)), {"df": df})


def rounded_mean(values: np.ndarray) -> float:
    """The double nearest to the true mean, as in R. The last bit decides how a mean such as 20.090625 prints."""
    rough = float(values.mean())
    if len(values) > MAX_SUMMED_EXACTLY:
        return rough
    return rough + fsum([*values.tolist(), *[-rough] * len(values)]) / len(values)


def quotient(numerator: float, denominator: float) -> float:
    """Divide as R does: by zero, the answer is infinite or undefined."""
    if denominator:
        return float(numerator / denominator)
    return float(numerator) * np.inf if numerator else UNDEFINED


def midranks(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks from 1, with ties sharing their mean rank; and the size of each set of ties."""
    position = distinct_values(values)[1]
    counts = np.bincount(position)
    return (np.cumsum(counts) - (counts - 1) / 2)[position], counts.astype(float)
