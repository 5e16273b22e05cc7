"""From the arguments of a test of counts to its table."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ancova.classical.samples import aligned, as_factor, check_lengths
from ancova.core.arguments import check_count, finite_numbers
from ancova.core.errors import AncovaError, warn
from ancova.fit.simulation import generator_of
from ancova.numerics.factored import Array, runs_of
from ancova.text.numbers import format_number

MAX_CELLS = 10**7
MAX_SIMULATED_CELLS = 10**9
MIN_EXPECTED = 5
TIE = 1e-7  # tables whose statistics are this close count as equally extreme


def counts_of(name: str, given: Any) -> Array:
    counts = finite_numbers(given)
    if counts is None or not counts.size or (counts < 0).any():
        raise AncovaError(f"All entries of '{name}' must be counts: finite numbers that are not negative.")
    if (np.abs(counts - counts.round()) > TIE).any():
        raise AncovaError(f"'{name}' must hold whole counts. A test of proportions or percentages would be wrong.")
    return counts.round()


def table_of(x: Any, y: Any, *, is_square: bool = False) -> pd.DataFrame:
    """In a square table, rows and columns are the same categories in the same order."""
    if y is not None:
        table = _crossed(x, y, is_square)
    elif np.ndim(counts := counts_of("x", x)) != 2:
        raise AncovaError("Give a table of counts, or two vectors of categories.")
    else:
        table = pd.DataFrame(counts, *x.axes) if isinstance(x, pd.DataFrame) else pd.DataFrame(counts)
        if isinstance(x, pd.DataFrame) and _ends_in_totals(table):
            raise AncovaError(f"The row and column '{table.index[-1]}' are the table's totals. Leave them out.")
        if is_square and table.index.is_unique and set(table.index) == set(table.columns):
            table = table[table.index]
    if min(table.shape) < 2 or (is_square and len(set(table.shape)) > 1):
        shape = "as many rows as columns, and at least 2" if is_square else "at least 2 rows and 2 columns"
        raise AncovaError(f"The table must have {shape}, but has {table.shape[0]} by {table.shape[1]}.")
    if not table.to_numpy().any():
        raise AncovaError("The table has no counts.")
    return table


def _ends_in_totals(table: pd.DataFrame) -> bool:
    counts = table.to_numpy()
    return min(counts.shape) > 2 and all((side[:-1].sum(axis=0) == side[-1]).all() for side in (counts, counts.T))


def _crossed(x: Any, y: Any, is_square: bool) -> pd.DataFrame:
    rows, columns = as_factor("x", x), as_factor("y", aligned(x, y))
    check_lengths(rows.codes, columns.codes)
    if is_square and set(rows.levels) & set(columns.levels):
        rows = rows.with_levels(tuple(dict.fromkeys([*rows.levels, *columns.levels])))
        columns = columns.with_levels(rows.levels)
    height, width = len(rows.levels), len(columns.levels)
    if height * width > MAX_CELLS:
        raise AncovaError(f"x and y have {height:,} and {width:,} categories, which is too many for a table.")
    cells = (rows.codes.astype(np.intp) * width + columns.codes)[(rows.codes >= 0) & (columns.codes >= 0)]
    counts = np.bincount(cells, minlength=height * width).reshape(height, width).astype(float)
    table = pd.DataFrame(counts, list(rows.levels), list(columns.levels))
    return table if is_square else table.loc[counts.any(axis=1), counts.any(axis=0)]


def warn_if_sparse(expected: Array) -> None:
    if (expected < MIN_EXPECTED).any():
        warn("Chi-squared approximation may be incorrect")


def simulated_p(
    statistic: Callable[[Array], Array], observed: Array, expected: Array, B: int, seed: int | None
) -> float:
    """The share of random tables, and this one, whose statistic is as large. `statistic` sums over the last axis."""
    B, bound = check_count("B", B, 1, MAX_SIMULATED_CELLS // observed.size), statistic(observed.ravel())
    counts, random = observed.astype(np.int64), generator_of(seed)
    if observed.ndim == 1:
        draw = functools.partial(random.multinomial, counts.sum(), expected / expected.sum())
    else:
        draw = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=random).rvs
    blocks = (draw(run.stop - run.start) for run in runs_of(B, max(1, MAX_CELLS // 10 // observed.size)))
    extreme = sum(np.sum(statistic(tables.reshape(-1, observed.size)) >= bound - TIE) for tables in blocks)
    return float((1 + extreme) / (1 + B))


def simulated_method(method: str, B: int) -> str:
    return f"{method} with simulated p-value (based on {format_number(B)} replicates)"
