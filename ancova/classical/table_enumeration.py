"""Fisher's exact p-value for a table of any shape.

Given its totals, a table's probability is proportional to exp(-S), where S is the sum of its cells' log factorials.
The columns are split in two halves. Each half is enumerated apart, keeping only its row sums and its S, and a left half
is joined to those right halves that complete the row totals.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ancova.classical.counts import TIE
from ancova.core.errors import AncovaError
from ancova.numerics.factored import Array

MAX_PARTIAL_TABLES = 2e7
MAX_ROW_SUMS = 2**62  # so that one integer can stand for each set of them


def exact_p(table: Array) -> float:
    """The chance of a table that is no more probable than this one."""
    table = (table if len(table) <= table.shape[1] else table.T).astype(np.int64)
    totals = table.sum(axis=1)
    _check_size(math.prod((totals + 1).tolist()), MAX_ROW_SUMS)
    halves: list[list[Array]] = [[], []]
    for column in sorted((_fillings(total, totals) for total in table.sum(axis=0)), key=len, reverse=True):
        min(halves, key=lambda half: math.prod(map(len, half))).append(column)
    left, right = (_enumerated(half[::-1], totals) for half in halves)
    right["sums"] = np.ravel_multi_index(totals, totals + 1) - right["sums"]
    # Weights are relative to the best half with the same sums, and added from the smallest, so that none is lost.
    right = right.sort_values("S", ascending=False)
    right["best"] = right.groupby("sums")["S"].transform("min")
    right["tail"] = (right["count"] * np.exp(right["best"] - right["S"])).groupby(right["sums"]).cumsum()
    left = left.assign(needed=gammaln(table + 1).sum() - TIE - left["S"]).sort_values("needed")
    right = right[["sums", "S", "best", "tail"]].rename(columns={"S": "needed"}).iloc[::-1]
    joined = pd.merge_asof(left, right, on="needed", by="sums", direction="forward")
    log_scale = gammaln(totals + 1).sum() + gammaln(table.sum(axis=0) + 1).sum() - gammaln(totals.sum() + 1)
    return min(float((joined["count"] * joined["tail"] * np.exp(log_scale - joined["S"] - joined["best"])).sum()), 1.0)


def _check_size(count: float, limit: float = MAX_PARTIAL_TABLES) -> None:
    if count > limit:
        raise AncovaError(
            "The table is too large for the exact test. Give simulate_p_value=True, or use the approximation "
            "chisq_test()."
        )


def _fillings(total: int, limits: Array) -> Array:
    """Each column of counts with this total that stays within the limits, as a row."""
    filled = np.zeros((1, 0), dtype=np.int64)
    for position, limit in enumerate(limits):
        rest = total - filled.sum(axis=1)
        least = np.maximum(rest - limits[position + 1 :].sum(), 0)
        choices = np.minimum(rest, limit) - least + 1
        _check_size(choices.sum() * len(limits))
        entries = np.arange(choices.sum()) - np.repeat(np.cumsum(choices) - choices - least, choices)
        filled = np.column_stack([np.repeat(filled, choices, axis=0), entries])
    return filled


def _enumerated(columns: list[Array], limits: Array) -> pd.DataFrame:
    """The count of ways to fill these columns that give each set of row sums, as one number, and each S."""
    states, shape = pd.DataFrame({"sums": [0], "S": [0.0], "count": [1.0]}), tuple(limits + 1)
    for position, fillings in enumerate(columns):
        if position > 1:
            groups = states.groupby(["sums", states["S"].round(10).rename("rounded")], sort=False)
            states = groups.agg(S=("S", "first"), count=("count", "sum")).reset_index()
        _check_size(len(states) * len(fillings))
        sums, s, count = (states[name].to_numpy() for name in ("sums", "S", "count"))
        fits = np.ones((len(states), len(fillings)), dtype=bool)
        for used, added, limit in zip(np.unravel_index(sums, shape), fillings.T, limits):
            fits &= added <= (limit - used)[:, None]
        old, new = np.nonzero(fits)
        more_sums, more_s = np.ravel_multi_index(fillings.T, shape), gammaln(fillings + 1).sum(axis=1)
        states = pd.DataFrame({"sums": sums[old] + more_sums[new], "S": s[old] + more_s[new], "count": count[old]})
    return states
