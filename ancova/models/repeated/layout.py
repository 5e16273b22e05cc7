"""From a row for each measurement to a row for each subject, with a column for each occasion."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, warn
from ancova.design.leveling import to_factor
from ancova.design.memory import Memory
from ancova.design.values import Column, Factor, array_of, is_missing, take
from ancova.numerics.factored import Array

Aggregate = Callable[[Array], Any] | str

MAX_OCCASIONS = 500
MIN_FILLED = 0.1  # of all subjects' occasions: an emptier table is refused before it takes up memory


class Measurements(NamedTuple):
    """Columns with one entry for each measurement. Any of them may have gaps."""

    subject: Factor
    values: Array
    within: Mapping[str, Factor]
    between: Mapping[str, Column]


@dataclass(frozen=True, eq=False)
class Layout:
    """`values` has a row for each subject, and a column for each occasion, the last factor varying fastest."""

    subjects: Array
    between: dict[str, Column]
    within: dict[str, tuple[str, ...]]
    values: Array
    is_aggregated: bool

    @cached_property
    def is_complete(self) -> Array:
        return ~np.any([np.isnan(self.values).any(axis=1), *map(is_missing, self.between.values())], axis=0)

    @cached_property
    def complete(self) -> Self:
        """The subjects that lack nothing."""
        kept = np.flatnonzero(self.is_complete)
        between = {name: take(column, kept) for name, column in self.between.items()}
        return replace(self, subjects=self.subjects[kept], between=between, values=self.values[kept])

    @property
    def dropped(self) -> list[str]:
        return self.subjects[~self.is_complete].tolist()

    def centred(self, names: Sequence[str]) -> Self:
        moved = {name: array_of(self.between[name]) - array_of(self.between[name]).mean() for name in names}
        return replace(self, between=self.between | moved)

    def long(self, id: str, dv: str) -> pd.DataFrame:
        """A row for each subject and occasion."""
        subject, occasion = np.indices(self.values.shape).reshape(2, -1)
        columns: dict[str, Any] = {id: pd.Categorical.from_codes(subject, self.subjects)}
        for name, column in self.between.items():
            if isinstance(column, np.ndarray):
                columns[name] = column[subject]
            else:
                factor = as_factor(column)
                columns[name] = pd.Categorical.from_codes(factor.codes[subject], factor.levels)
        return pd.DataFrame(columns | occasion_columns(self.within, occasion) | {dv: self.values.ravel()})


def as_factor(column: Column) -> Factor:
    factor = to_factor(column, Memory(), None)
    return factor.with_levels(factor.used_levels())


def occasions_of(within: Mapping[str, Sequence[str]]) -> list[tuple[str, ...]]:
    return list(itertools.product(*within.values()))


def occasion_columns(within: Mapping[str, Sequence[str]], occasions: Array) -> dict[str, pd.Categorical]:
    """The level of each factor at these occasions."""
    codes = np.unravel_index(occasions, [len(levels) for levels in within.values()]) if within else ()
    return {name: pd.Categorical.from_codes(own, levels) for (name, levels), own in zip(within.items(), codes)}


def lay_out(given: Measurements, aggregate: Aggregate | None, na_rm: bool) -> Layout:
    given = _placed(given)
    _check_within(given)
    within = {name: factor.levels for name, factor in given.within.items()}
    sizes = [len(levels) for levels in (given.subject.levels, *within.values())]
    between = {name: _by_subject(name, column, given.subject) for name, column in given.between.items()}
    cells = np.ravel_multi_index([factor.codes for factor in (given.subject, *given.within.values())], sizes)
    used = ~np.isnan(given.values) if na_rm else slice(None)
    values, is_aggregated = _cell_values(cells[used], given.values[used], math.prod(sizes), aggregate)
    values = values.reshape(sizes[0], -1)
    if (is_unseen := np.isnan(values).all(axis=0)).all():
        raise AncovaError("Every subject has a missing value at every occasion. To pass over some, give na_rm=True.")
    if is_unseen.any():
        empty = [" ".join(cell) for cell in itertools.compress(occasions_of(within), is_unseen)]
        raise AncovaError(
            f"Empty cells in within-subjects design: no subject has a value at {listing(empty)}. Join the factors "
            "into one, or use lmer()."
        )
    return Layout(np.array(given.subject.levels, dtype=object), between, within, values, is_aggregated)


def _placed(given: Measurements) -> Measurements:
    """The measurements whose subject and occasion are known."""
    is_unplaced = np.any([factor.codes < 0 for factor in (given.subject, *given.within.values())], axis=0)
    if is_unplaced.all():
        raise AncovaError("There are no rows with both a subject and an occasion.")
    if not is_unplaced.any():
        return given
    warn(f"{is_unplaced.sum()} of the rows lack their subject or occasion, and were left out.")
    rows = np.flatnonzero(~is_unplaced)
    within = {name: as_factor(take(factor, rows)) for name, factor in given.within.items()}
    between = {name: take(column, rows) for name, column in given.between.items()}
    return Measurements(as_factor(take(given.subject, rows)), given.values[rows], within, between)


def _check_within(given: Measurements) -> None:
    for name, factor in given.within.items():
        if not len(_one_row_each(factor, given.subject)[1]):
            raise AncovaError(f"{name} varies within no subject. Give it as between, or check that id names subjects.")
    count = math.prod(len(factor.levels) for factor in given.within.values())
    if count > MAX_OCCASIONS:
        raise AncovaError(
            f"The factors within subjects make {count:,} occasions, and the limit is {MAX_OCCASIONS}. For a numeric "
            "time or for trials, use lmer()."
        )
    if len(given.values) < MIN_FILLED * count * len(given.subject.levels):
        raise AncovaError(f"The subjects have few of the {count} occasions of {listing(given.within)}. Use lmer().")


def _one_row_each(column: Column, subject: Factor) -> tuple[Array, Array]:
    """For each subject a row, one with a value if there is any; and the subjects that have another value too."""
    known, numbers = np.flatnonzero(~is_missing(column)), array_of(column)
    chosen, owners = np.empty(len(subject.levels), dtype=np.intp), subject.codes[known]
    chosen[subject.codes] = np.arange(len(numbers))
    chosen[owners] = known
    return chosen, np.flatnonzero(np.bincount(owners[numbers[known] != numbers[chosen[owners]]]))


def _by_subject(name: str, column: Column, subject: Factor) -> Column:
    """A subject's one value. It need not be repeated in each of the subject's rows."""
    chosen, varying = _one_row_each(column, subject)
    if len(varying):
        culprits = [subject.levels[code] for code in varying]
        raise AncovaError(
            f"Following ids are in more than one between subjects condition of {name}: {listing(culprits)}. Give "
            "each subject an id of its own. If it does vary within subjects, make it a factor within, or use lmer()."
        )
    return take(column, chosen)


def _cell_values(cells: Array, values: Array, count: int, aggregate: Aggregate | None) -> tuple[Array, bool]:
    """A cell with a missing value among its measurements is missing."""
    sizes = np.bincount(cells, minlength=count)
    is_repeated = bool(sizes.max() > 1)
    if is_repeated and aggregate is None:
        warn(
            "More than one observation per design cell, aggregating data using `fun_aggregate = mean`. "
            'To turn off this warning, pass fun_aggregate="mean".'
        )
    means = np.bincount(cells, values, count) / np.where(sizes, sizes, np.nan)
    if aggregate is None or aggregate in ("mean", np.mean):
        return means, is_repeated
    groups = pd.Series(values).groupby(cells)
    try:
        results = groups.agg(aggregate if isinstance(aggregate, str) else lambda cell: aggregate(cell.to_numpy()))
        summaries = results.reindex(range(count)).to_numpy(dtype=np.float64)
    except (AttributeError, TypeError, ValueError) as error:
        raise AncovaError(
            f'fun_aggregate must give one number for each cell, as "median" or np.median does: {error}'
        ) from error
    return np.where(np.isnan(means), np.nan, summaries), is_repeated
