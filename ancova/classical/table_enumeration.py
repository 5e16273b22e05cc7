"""Fisher's exact p-value for a table of any shape, in the manner of Mehta and Patel (1983).

Given its totals, a table's probability is proportional to exp(-S), where S is the sum of its cells' log factorials.
Tables are built a column at a time. If even the likeliest way to finish one is as extreme as the data, all ways count,
and their sum is known. Only the others go on, and those that left the same row totals and have the same S go on as one.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ancova.classical.counts import TIE
from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array

MAX_PARTIAL_TABLES = 5e7
BLOCK = 2**17
SAME_S = 1e-10


class Partial(NamedTuple):
    """Unfinished tables: a row of what is left of the row totals, the S so far, and how many tables are alike."""

    left: Array
    s: Array
    ways: Array


def exact_p(table: Array) -> float:
    """The chance of a table that is no more probable than this one. It has no empty row or column."""
    if min(table.shape) < 2:
        return 1.0
    table = (table if len(table) <= table.shape[1] else table.T).astype(np.int64)
    rows, columns = np.sort(table.sum(axis=1)), np.sort(table.sum(axis=0))
    _check_size(rows[-1] * len(columns) ** 2)
    log_factorials = gammaln(np.arange(rows[-1] + 1) + 1)
    threshold = log_factorials[table].sum() - TIE
    log_scale = log_factorials[rows].sum() - _log_arrangements(columns)
    narrow = np.min_scalar_type(-rows[-1] - 1)  # small integers are many times quicker to sort and compare
    tables, p, work = Partial(rows[None].astype(narrow), np.zeros(1), np.ones(1)), 0.0, 0
    for position, total in enumerate(columns[:-2]):
        fillings, later = _fillings(total, tables.left.max(axis=0)).astype(narrow), columns[position + 1 :]
        work += len(tables.s) * len(fillings)
        _check_size(work)
        own_s, least_s, undecided = log_factorials[fillings].sum(axis=1), _least_s(rows[-1], later), []
        step = max(1, BLOCK // len(fillings))
        for start in range(0, len(tables.s), step):
            left = tables.left[start : start + step].T[:, :, None] - fillings.T[:, None, :]
            fitting = np.flatnonzero(functools.reduce(np.minimum, left) >= 0)
            old, new = np.divmod(fitting, len(fillings))
            left = left.reshape(len(rows), -1).take(fitting, axis=1)
            s, ways = tables.s[start + old] + own_s[new], tables.ways[start + old]
            is_open = s + least_s[left].sum(axis=0) < threshold
            log_chances = log_scale + _log_arrangements(later) - s - log_factorials[left].sum(axis=0)
            p += float(np.exp(log_chances + np.log(ways))[~is_open].sum())
            undecided.append(Partial(np.sort(left.T[is_open], axis=1), s[is_open], ways[is_open]))
        if not any(len(part.s) for part in undecided):
            return min(p, 1.0)
        tables = _merged(Partial(*map(np.concatenate, zip(*undecided))))
    return min(p + _finished(tables, columns[-2], log_factorials, threshold, log_scale), 1.0)


def _finished(tables: Partial, total: int, log_factorials: Array, threshold: float, log_scale: float) -> float:
    """The chance of the extreme ways to fill the last two columns, found once for all tables that left the same."""
    fillings = _fillings(total, tables.left.max(axis=0))
    starts = np.flatnonzero(np.append(True, np.diff(tables.left, axis=0).any(axis=1)))
    _check_size(len(starts) * len(fillings))
    own_s, entries, p = log_factorials[fillings].sum(axis=1), np.ascontiguousarray(fillings.T), 0.0
    # What does not fit has a negative index, and finds an infinite S.
    padded = np.append(log_factorials, np.full(total, np.inf))
    for left, s, ways in zip(tables.left[starts], np.split(tables.s, starts[1:]), np.split(tables.ways, starts[1:])):
        more = own_s + padded[left[:, None] - entries].sum(axis=0)
        more = np.sort(more[more < np.inf])
        tails = np.append(np.cumsum(np.exp(more[0] - more[::-1]))[::-1], 0)
        p += float(np.exp(log_scale - s - more[0] + np.log(ways)) @ tails[np.searchsorted(more, threshold - s)])
    return p


def _log_arrangements(totals: Array) -> float:
    return float(gammaln(totals.sum() + 1) - gammaln(totals + 1).sum())


def _least_s(most: int, columns: Array) -> Array:
    """For each row total, its share of a lower bound on the S of any table with these column totals.

    With q the columns' shares, the sum of x log(q) is the same for all such tables. A row's sum of log(x!) - x log(q)
    is least if each of its counts in turn goes where it adds least.
    """
    shares = columns / columns.sum()
    costs = np.sort(np.log(np.arange(1, most + 1)[:, None] / shares), axis=None)[:most]
    return np.append(0, np.cumsum(costs + shares @ np.log(shares)))


def _merged(tables: Partial) -> Partial:
    order = np.argsort(tables.s)
    order = order[np.lexsort(tables.left[order].T)]
    is_new = (np.diff(tables.s[order]) > SAME_S) | np.diff(tables.left[order], axis=0).any(axis=1)
    starts = np.flatnonzero(np.append(True, is_new))
    return Partial(tables.left[order[starts]], tables.s[order[starts]], np.add.reduceat(tables.ways[order], starts))


def _check_size(count: float) -> None:
    if count > MAX_PARTIAL_TABLES:
        raise AncovaError(
            "The table is too large for the exact test. Give simulate_p_value=True, or use the approximation "
            "chisq_test()."
        )


def _fillings(total: int, limits: Array) -> Array:
    """Each column of counts with this total that stays within the limits, as a row."""
    filled, limits = np.zeros((1, 0), dtype=np.int64), limits.astype(np.int64)
    for position, limit in enumerate(limits):
        rest = total - filled.sum(axis=1)
        least = np.maximum(rest - limits[position + 1 :].sum(), 0)
        choices = np.minimum(rest, limit) - least + 1
        _check_size(choices.sum() * len(limits))
        entries = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices - least, choices)
        filled = np.column_stack([np.repeat(filled, choices, axis=0), entries])
    return filled
