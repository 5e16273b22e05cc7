"""From a row for each measurement to a row for each subject, with a column for each occasion."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, warn
from ancova.design.leveling import to_factor
from ancova.design.memory import Memory
from ancova.design.values import Column, Factor, array_of, is_missing, take
from ancova.numerics.factored import Array

Aggregate = Callable[[Array], Any] | str

MAX_OCCASIONS = 500


class Measurements(NamedTuple):
    """Columns with one entry for each measurement. Any of them may have gaps."""

    subject: Factor
    values: Array
    within: Mapping[str, Factor]
    between: Mapping[str, Column]


@dataclass(frozen=True, eq=False)
class Layout:
    """`values` has a row for each subject, and a column for each occasion, the last factor varying fastest.

    `firsts` are the subjects' first rows in the data, and `dropped` the subjects that lack something.
    """

    subjects: list[str]
    firsts: Array
    between: dict[str, Column]
    within: dict[str, tuple[str, ...]]
    values: Array
    dropped: list[str]
    is_aggregated: bool


def as_factor(column: Column) -> Factor:
    factor = to_factor(column, Memory(), None)
    return factor.with_levels(factor.used_levels())


def occasions_of(within: Mapping[str, Sequence[str]]) -> list[tuple[str, ...]]:
    return list(itertools.product(*within.values()))


def lay_out(given: Measurements, aggregate: Aggregate | None, na_rm: bool) -> Layout:
    given, rows = _placed(given)
    within = {name: factor.levels for name, factor in given.within.items()}
    count, sizes = len(given.subject.levels), [len(levels) for levels in within.values()]
    _check_factors(within)
    occasion = np.ravel_multi_index([factor.codes for factor in given.within.values()], sizes) if sizes else 0
    between = {name: _by_subject(name, column, given.subject) for name, column in given.between.items()}
    if count * math.prod(sizes) > 50 * len(rows):
        raise AncovaError(
            f"Hardly any subject has every combination of {listing(within)}. Do they vary within subjects?"
        )
    cells = given.subject.codes.astype(np.intp) * math.prod(sizes) + occasion
    used = ~np.isnan(given.values) if na_rm else slice(None)
    values, is_aggregated = _cell_values(cells[used], given.values[used], count * math.prod(sizes), aggregate)
    values = values.reshape(count, -1)
    is_unseen = np.isnan(values).all(axis=0)
    if is_unseen.any():
        empty = [" ".join(cell) or "any" for cell in itertools.compress(occasions_of(within), is_unseen)]
        raise AncovaError(
            f"Empty cells in within-subjects design: no subject has a value at {listing(empty)}. Join the factors "
            "into one, or use lmer()."
        )
    is_complete = ~np.any([np.isnan(values).any(axis=1), *map(is_missing, between.values())], axis=0)
    kept, subjects = np.flatnonzero(is_complete), np.array(given.subject.levels, dtype=object)
    firsts = np.empty(count, dtype=np.intp)
    firsts[given.subject.codes[::-1]] = rows[::-1]
    between = {name: take(column, kept) for name, column in between.items()}
    dropped = subjects[~is_complete].tolist()
    return Layout(subjects[kept].tolist(), firsts[kept], between, within, values[kept], dropped, is_aggregated)


def _placed(given: Measurements) -> tuple[Measurements, Array]:
    """The measurements whose subject and occasion are known, and their rows."""
    is_unplaced = np.any([factor.codes < 0 for factor in (given.subject, *given.within.values())], axis=0)
    rows = np.flatnonzero(~is_unplaced)
    if not len(rows):
        raise AncovaError("There are no rows with both a subject and an occasion.")
    if not is_unplaced.any():
        return given, rows
    warn(f"{is_unplaced.sum()} of the rows lack their subject or occasion, and were left out.")
    within = {name: as_factor(take(factor, rows)) for name, factor in given.within.items()}
    between = {name: take(column, rows) for name, column in given.between.items()}
    return Measurements(as_factor(take(given.subject, rows)), given.values[rows], within, between), rows


def _check_factors(within: Mapping[str, Sequence[str]]) -> None:
    for name, levels in within.items():
        if len(levels) < 2:
            raise AncovaError(f"The factor {name} has only the level {listing(levels)}. Leave it out of within.")
    if (count := math.prod(map(len, within.values()))) > MAX_OCCASIONS:
        raise AncovaError(
            f"The factors within subjects make {count:,} occasions, and the limit is {MAX_OCCASIONS}. For a numeric "
            "time or for trials, use lmer()."
        )


def _by_subject(name: str, column: Column, subject: Factor) -> Column:
    """A subject's one value. It need not be repeated in each of the subject's rows."""
    known, numbers = np.flatnonzero(~is_missing(column)), array_of(column)
    chosen = np.empty(len(subject.levels), dtype=np.intp)
    chosen[subject.codes] = np.arange(len(numbers))
    chosen[subject.codes[known]] = known
    differs = numbers[known] != numbers[chosen[subject.codes[known]]]
    if differs.any():
        culprits = [subject.levels[code] for code in np.unique(subject.codes[known[differs]])]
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


def centred(layout: Layout, names: Sequence[str]) -> Layout:
    moved = {name: array_of(layout.between[name]) - array_of(layout.between[name]).mean() for name in names}
    return replace(layout, between=layout.between | moved)
