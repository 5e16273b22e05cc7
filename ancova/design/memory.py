"""What a formula learns from whole columns (levels, means, breaks), kept so that new data is coded the same way.

Each lesson is a summary that can be merged across partitions, so the same code learns from a Dask frame.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ancova.core.collation import agreed_order, sorted_as_r
from ancova.core.errors import AncovaError, listing
from ancova.design.values import Factor, as_double
from ancova.numerics.factored import Array
from ancova.numerics.quantiles import quantiles_in_parts, quantiles_of

T = TypeVar("T")
Merge = Callable[[Any, Any], Any]


class Unlearned(Exception):
    """Raised on one partition. Its arguments are a lesson's key, that partition's share of it, and how shares merge."""


@dataclass
class Memory:
    """`is_partial` says that the rows at hand are one partition of the data to learn from."""

    lessons: dict[Hashable, Any] = field(default_factory=dict)
    is_partial: bool = False
    is_new_data: bool = False

    def recall(self, key: Hashable, learn: Callable[[], T], merge: Callable[[T, T], T] | None = None) -> T:
        """What was learned from the fitted rows. A lesson that cannot `merge` needs them all at once."""
        if key not in self.lessons:
            if self.is_partial and merge:
                raise Unlearned(key, learn(), merge)
            self.require_whole()
            self.lessons[key] = learn()
        return self.lessons[key]

    def require_whole(self) -> None:
        if self.is_partial:
            raise AncovaError(
                "this may need the whole column at once, so it cannot be done exactly on a Dask frame. "
                "Add the result to the frame as a column"
            )

    def require_fitted_rows(self) -> None:
        self.require_whole()
        if self.is_new_data:
            raise AncovaError("this belongs to the fitted rows. For new data, make it a column before fitting")

    def distinct(self, key: Hashable, values: Array, most: int, excess: str) -> Array:
        """The sorted values of a column that has no NaN. Partitions may have `most` between them."""

        def merge(first: Array, second: Array) -> Array:
            if len(union := np.union1d(first, second)) > most:
                raise AncovaError(f"The column has more than {most:,} {excess}")
            return union

        return self.recall(key, lambda: np.unique(values), merge)

    def quantiles(self, key: Hashable, values: Array, probabilities: Sequence[float]) -> Array:
        """`values` hold no NaN."""
        if not self.is_partial or key in self.lessons:
            return self.recall(key, lambda: quantiles_of(values, probabilities))
        passes: list[Hashable] = []

        def fold(summarize: Callable[[Array], Any], merge: Merge) -> Any:
            passes.append((key, "pass", len(passes)))
            return self.recall(passes[-1], lambda: summarize(values), merge)

        self.lessons[key] = quantiles_in_parts(fold, probabilities)
        for finished in passes:
            del self.lessons[finished]
        return self.lessons[key]

    def conform(self, key: Hashable, factor: Factor) -> Factor:
        """Give a factor the levels that it had in the fitted data, followed by any new ones."""
        known = self.recall(key, lambda: Levels((factor.levels,), factor.is_text, factor.ordered), Levels.merge)
        if known.ordered and not factor.ordered:
            factor = replace(factor, ordered=True)
        if known.levels == factor.levels:
            return factor
        return factor.with_levels(tuple(dict.fromkeys((*known.levels, *factor.levels))))

    def for_new_data(self) -> Memory:
        return Memory(dict(self.lessons), is_new_data=True)


class Levels(NamedTuple):
    """`orders` are the distinct lists of levels that the partitions have. Those of text are merged at once."""

    orders: tuple[tuple[str, ...], ...]
    is_text: bool
    ordered: bool

    def merge(self, other: Levels) -> Levels:
        orders = tuple(dict.fromkeys(order for order in (*self.orders, *other.orders) if order))
        is_text = self.is_text and other.is_text
        if is_text and len(orders) > 1:
            orders = (tuple(sorted_as_r(set().union(*orders))),)
        return Levels(orders, is_text, self.ordered or other.ordered)

    @property
    def levels(self) -> tuple[str, ...]:
        return self.orders[0] if len(self.orders) == 1 else _common_order(self.orders, self.ordered)


@lru_cache(maxsize=16)
def _common_order(orders: tuple[tuple[str, ...], ...], is_ranked: bool) -> tuple[str, ...]:
    """One order that agrees with every partition's."""
    if (agreed := agreed_order(orders)) is not None:
        return agreed
    # Categories that pandas inferred are sorted in each partition. Others keep the order in which they appear.
    union = list(dict.fromkeys(chain.from_iterable(orders)))
    are_numbers = not np.isnan(list(map(as_double, union))).any()
    key: Any = float if are_numbers else None
    are_sorted = all(list(order) == sorted(order, key=key) for order in orders)
    if is_ranked and not (are_sorted and are_numbers):
        raise AncovaError(
            f"The partitions do not settle the order of the levels {listing(union)}. "
            "State it, with .astype(pd.CategoricalDtype([...], ordered=True))."
        )
    return tuple(sorted(union, key=key) if are_sorted else union)


@dataclass(frozen=True)
class Moments:
    """Of the values that are present. `squares` is the sum of squared deviations from the mean."""

    count: int
    missing: int
    mean: float
    squares: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> Moments:
        missing = np.isnan(values)
        present = values[~missing] if missing.any() else values.ravel()
        if not present.size:
            return cls(0, values.size, np.nan, 0.0, np.inf, -np.inf)
        mean = present.mean()
        deviations = present - mean
        if np.isfinite(mean):
            mean += deviations.mean()
        squares = np.square(deviations).sum()
        return cls(present.size, values.size - present.size, mean, squares, present.min(), present.max())

    def merge(self, other: Moments) -> Moments:
        count, missing = self.count + other.count, self.missing + other.missing
        if not (self.count and other.count):
            return replace(self if self.count else other, missing=missing)
        low, high = min(self.low, other.low), max(self.high, other.high)
        gap = other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * self.count * other.count / count
        return Moments(count, missing, self.mean + gap * other.count / count, squares, low, high)

    @property
    def variance(self) -> float:
        return self.squares / (self.count - 1) if self.count > 1 else np.nan
