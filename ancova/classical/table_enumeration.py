"""Fisher's exact p-value for a table of any shape, in the manner of Mehta and Patel (1983).

Given its totals, a table's probability is proportional to exp(-S), where S is the sum of its cells' log factorials.
Tables are built a column at a time. If even the likeliest way to finish one is as extreme as the data, all ways count.
Only the others go on, and those that left the same row totals and have the same S go on as one.
"""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ancova.classical.counts import TIE
from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array

# Work is counted in entries of the columns that are tried. So many take about a second.
MAX_WORK = 3e8
WORK_OF_TOTALS, WORK_OF_TABLE = 8_000, 15  # to take up one set of row totals; to carry on one unfinished table
S_DECIMALS = 10


def exact_p(table: Array) -> float:
    """The chance of a table that is no more probable than this one. It has no empty row or column."""
    if min(table.shape) < 2:
        return 1.0
    table = (table if len(table) <= table.shape[1] else table.T).astype(np.int64)
    rows, columns = np.sort(table.sum(axis=1)), np.sort(table.sum(axis=0))
    _check_work(WORK_OF_TABLE * rows[-1] * len(columns) ** 2)
    log_factorials = gammaln(np.arange(rows[-1] + 1) + 1)
    threshold, p, work = log_factorials[table].sum() - TIE, 0.0, 0.0
    narrow = np.min_scalar_type(-rows[-1] - 1)  # small integers are many times quicker to sort and compare
    # Each set of row totals that is left has its tables' S so far, in rising order, and their chances.
    lefts, sums, chances = rows[None].astype(narrow), [np.zeros(1)], [np.ones(1)]
    for done, total in enumerate(columns[:-1], 1):
        fillings, later = _fillings(total, lefts.max(axis=0)).astype(narrow), columns[done:]
        work = _check_work(work + len(lefts) * (fillings.size + WORK_OF_TOTALS))
        own_s, least_s, undecided = log_factorials[fillings].sum(axis=0), _least_s(rows[-1], later), []
        log_choices = gammaln(total + later.sum() + 1) - gammaln(total + 1) - gammaln(later.sum() + 1)
        for left, s, chance in zip(lefts, sums, chances):
            fitting = np.flatnonzero((fillings <= left[:, None]).all(axis=0))
            after, added = left[:, None] - fillings.take(fitting, axis=1), own_s[fitting]
            shares = np.exp(log_factorials[left].sum() - log_choices - added - log_factorials.take(after).sum(axis=0))
            # For each filling, so many of the tables may yet turn out likelier than the data.
            counts = np.searchsorted(s, threshold - added - least_s.take(after).sum(axis=0))
            p += float(shares @ np.append(np.cumsum(chance[::-1])[::-1], 0)[counts])
            if len(later) > 1:
                work = _check_work(work + WORK_OF_TABLE * (counts.sum() + len(counts)))
                going, old = np.flatnonzero(counts), _ranges(counts)
                new_s, new_chance = s[old] + added.repeat(counts), chance[old] * shares.repeat(counts)
                undecided.append((after.T[going], counts[going], new_s, new_chance))
        if not any(len(part[0]) for part in undecided):
            break
        lefts, sums, chances = _merged(*map(np.concatenate, zip(*undecided)))
    return min(p, 1.0)


def _least_s(most: int, columns: Array) -> Array:
    """For each row total, its share of a lower bound on the S of any table with these column totals.

    With q the columns' shares, the sum of x log(q) is the same for all such tables. A row's sum of log(x!) - x log(q)
    is least if each of its counts in turn goes where it adds least. For one column the bound is S itself.
    """
    shares = columns / columns.sum()
    costs = np.sort(np.log(np.arange(1, most + 1)[:, None] / shares), axis=None)[:most]
    return np.append(0, np.cumsum(costs + shares @ np.log(shares)))


def _merged(lefts: Array, counts: Array, s: Array, chances: Array) -> tuple[Array, list[Array], list[Array]]:
    """Join the tables that are alike. Each row of `lefts` stands for `counts` of them."""
    lefts = np.sort(lefts, axis=1)
    order, left_codes = np.lexsort(lefts.T), np.empty(len(lefts), dtype=np.int64)
    is_new = np.append(True, np.diff(lefts[order], axis=0).any(axis=1))
    left_codes[order] = np.cumsum(is_new)
    s_codes, distinct = pd.factorize(s.round(S_DECIMALS), sort=True)
    codes, keys = pd.factorize(left_codes.repeat(counts) * len(distinct) + s_codes, sort=True)
    starts, unrounded = np.flatnonzero(np.diff(keys // len(distinct))) + 1, np.empty(len(keys))
    unrounded[codes] = s
    return lefts[order[is_new]], np.split(unrounded, starts), np.split(np.bincount(codes, chances), starts)


def _check_work(work: float) -> float:
    if work > MAX_WORK:
        raise AncovaError(
            "The table is too large for the exact test. Give simulate_p_value=True, or use the approximation "
            "chisq_test()."
        )
    return work


def _ranges(counts: Array) -> Array:
    """0 up to each count, one run after another."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _fillings(total: int, limits: Array) -> Array:
    """Each column of counts with this total that stays within the limits."""
    filled, limits = np.zeros((0, 1), dtype=np.int64), limits.astype(np.int64)
    for position, limit in enumerate(limits):
        rest = total - filled.sum(axis=0)
        least = np.maximum(rest - limits[position + 1 :].sum(), 0)
        choices = np.minimum(rest, limit) - least + 1
        _check_work(WORK_OF_TABLE * choices.sum() * len(limits))
        filled = np.vstack([filled.repeat(choices, axis=1), least.repeat(choices) + _ranges(choices)])
    return filled
