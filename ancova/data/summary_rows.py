"""Rows of totals or other statistics, which would pass for observations.

An English label gives such a row away if its numbers roughly agree: "Total" or "SD" alone may be a cereal or a state.
With any other label or none, its numbers must agree so closely that chance cannot explain it.
"""

import itertools
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, quietly
from ancova.data.request import Request

# pandas' name for a statistic, and its labels.
LABELS = {
    "sum": r"(.*\b)?((sub)?totals?|sum)\b.*",
    "mean": r"(.*\b)?(total|overall|means?|average|avg)\b.*|all",
    "median": r"(.*\b)?median\b.*",
    "min": r"(\D.* )?min(imum)?\b.*",
    "max": r"(\D.* )?max(imum)?\b.*",
    "std": r"(s\.?d|st\w*\.? ?dev\w*|std)\b.*",
    "sem": r"(s\.?e\.?m?|st\w*\.? ?err\w*)\b.*",
    "count": r"(n|(.* )?count)\W*",
}
ANY_LABEL = re.compile("|".join([*LABELS.values(), r"variance|range|iqr|q[13]|c\.?v\W*"]), re.IGNORECASE)
MAX_COLUMNS, MAX_GROUPS, MAX_FOOTER, MAX_LABELS, MAX_ROWS = 12, 3, 8, 1000, 20_000
# How far the evidence must go, and what a row that stands out, or a number that disagrees, counts for.
MIN_CHANCE, STANDS_OUT, DISAGREES = 1e-6, 1e-4, 1e3


@quietly
def refuse_summary_rows(frame: pd.DataFrame, request: Request) -> None:
    """The frame is labelled by the rows of the file, so that its empty rows show."""
    if request.skip_footer != 0 and (first := min(_summary_rows(frame), default=len(frame))) < len(frame):
        footer = request.spell("skip_footer", len(frame) - first + (request.skip_footer or 0))
        raise AncovaError(
            f"Row {frame.index[first]} holds totals or other statistics of the rows near it: "
            f"{listing(frame.iloc[first].dropna())}. Delete such rows, or pass {footer} if the data end above it, "
            f"or {request.spell('skip_footer', 0)} if it is an observation."
        )


def _summary_rows(frame: pd.DataFrame) -> Iterator[int]:
    """The positions of such rows. The one past the end stands for none."""
    numbers = frame.select_dtypes("number", "timedelta").iloc[:, :MAX_COLUMNS].to_numpy(float, na_value=np.nan)
    below_gap = int(max(np.flatnonzero(np.diff(frame.index) > 1) + 1, default=len(frame)))
    # In any language, a footer stands below an empty row, lacks a label, or has labels of its own among groups.
    footers, named_footers = {below_gap, _start_of_last(frame.iloc[:, 0].isna())}, set()
    for _, column in frame.select_dtypes(["object", "string"]).iloc[:, :MAX_COLUMNS].items():
        labels = pd.concat([column.head(MAX_LABELS), column.tail(MAX_LABELS)]).dropna().unique()
        footers.add(_start_of_last(column.isna()))
        if len(labels) < min(len(column), MAX_LABELS) * 2 / 3:
            footers.add(own := _start_of_last(is_alone := ~column.duplicated(keep=False)))
            yield own if own == below_gap == is_alone.argmax() else len(frame)
        if names := {label for label in labels if isinstance(label, str) and ANY_LABEL.fullmatch(label.strip())}:
            yield from _named_rows(column, names - set(column[column == column.shift()]), numbers)  # runs are groups
            groups = {"N", "n", "Q1", "Q3"} if "Q2" in set(labels) else {"N", "n"}  # quarters, and no quartiles
            named_footers.add(_start_of_last(column.isin(names - groups) & ~column.duplicated(keep=False)))
    yield from footers & named_footers
    for row in footers.union(range(len(frame))[-MAX_FOOTER if len(frame) < MAX_ROWS else -1 :]) - {len(frame)}:
        if _chance(numbers[: row + 1]) * (STANDS_OUT if row in footers else 1) < MIN_CHANCE:
            yield row
    for _, column in frame.iloc[:MAX_ROWS, :MAX_COLUMNS].items():
        yield from _subtotals(column.factorize(use_na_sentinel=False)[0], numbers)


def _start_of_last(flags: Any) -> int:
    """Where the run of flagged rows that ends the table starts."""
    return int(np.flatnonzero(~np.append(False, flags))[-1])


def _named_rows(column: pd.Series, names: set[str], numbers: np.ndarray) -> Iterator[int]:
    is_named = column.isin(names).to_numpy()
    stretch = np.cumsum(np.diff(is_named, prepend=False))

    def agrees(row: int, statistic: str) -> bool:
        """Whether half its telling numbers are those of all ordinary rows, or of the stretch above or below it."""
        is_telling = np.isfinite(numbers[row]) & (numbers[~is_named] != numbers[row]).any(axis=0)
        parts = [numbers[rows] for rows in (~is_named, stretch == stretch[row] - 1, stretch == stretch[row] + 1)]
        results = [pd.DataFrame(part).agg(statistic) for part in parts if len(part) > 1 and part.size]
        fits = [np.isclose(numbers[row], [each, each.round(1), each.round(2)], 0.005, 0).any(0) for each in results]
        return any(2 * (fit & is_telling).sum() >= is_telling.sum() > 0 for fit in fits)

    for statistic, pattern in LABELS.items():
        rows = np.flatnonzero(column.isin([name for name in names if re.fullmatch(pattern, name.strip(), re.I)]))
        # Among the data, "N" or "Max" is far more often a group.
        is_in_place = is_named[rows[0] :].all() if len(rows) == 1 else column.iloc[rows].is_unique
        is_likely = len(rows) and (is_in_place or statistic in ("sum", "mean", "median"))
        if is_likely and all(agrees(row, statistic) for row in rows[:MAX_GROUPS]):
            yield min(int(rows[0]), _start_of_last(is_named))


def _subtotals(codes: np.ndarray, numbers: np.ndarray) -> Iterator[int]:
    """The first or last row of each group, which has the group's label, or makes a run of its own beside it."""
    edges = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))[: 2 * MAX_GROUPS + 1 : 2]
    groups = [np.flatnonzero(codes == code) for code in range(MAX_GROUPS)]
    for blocks in (groups, [np.arange(*ends) for ends in itertools.pairwise(edges)]):
        for direction in (1, -1):
            chances = {rows[::direction][-1]: _chance(numbers[rows[::direction]]) for rows in blocks if len(rows) > 2}
            if np.prod(list(chances.values())) < MIN_CHANCE:
                yield min(int(row) for row, chance in chances.items() if chance < 1)


def _chance(block: np.ndarray) -> float:
    """How likely an observation is to agree, as the last row does, with the sum, mean, SD or SE of the others."""
    is_given = np.isfinite(block[-1]) & (block[-1] != 0)
    values, others = block[-1, is_given], block[:-1, is_given]
    is_known = np.isfinite(others)
    count, total = is_known.sum(axis=0), others.sum(axis=0, where=is_known)
    mean = total / count
    sd = np.sqrt(np.square(others - mean).sum(axis=0, where=is_known) / (count - 1))
    last_digit = np.array([10.0 ** min(int(Decimal(f"{value:.12g}").as_tuple().exponent), 0) for value in values])
    agrees = (abs(values - [total, mean, sd, sd / np.sqrt(count)]) <= 0.51 * last_digit).any(axis=0)
    is_seen = (others == values).any(axis=0)
    if not (agrees & ~is_seen).any():
        return 1
    # The density of t on 2 df, whose long tails allow for skewed data. Even so, an outlier may be a mere 1.
    spread = np.fmax(sd, last_digit)
    chances = np.fmax((2 + ((values - mean) / spread) ** 2) ** -1.5 / spread, STANDS_OUT / abs(values))
    # A value that has been seen, or the centre point of a design, is no surprise.
    is_centre = (count > 2) & np.isclose(np.nansum(((others - values) / spread) ** 3, axis=0), 0)
    is_telling = (count > 1) & ~is_centre & ~(agrees & is_seen)
    return min(float(np.where(agrees, last_digit * chances, DISAGREES)[is_telling].prod()), 1)
