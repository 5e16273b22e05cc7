"""Rows of totals or other statistics, which would pass for observations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, quietly
from ancova.data.request import Request

# pandas' name for a statistic, and its labels. "Total" or "SD" may name a cereal or a state, so a label is not enough.
_LABELS = {
    "sum": r"(.*\b)?((sub)?totals?|sum)\b.*",
    "mean": r"(.*\b)?(total|overall|means?|average|avg)\b.*",
    "median": r"median\b.*",
    "min": r"min(imum)?\b.*",
    "max": r"max(imum)?\b.*",
    "std": r"(s\.?d|st\w*\.? ?dev\w*|std)\b.*",
    "sem": r"(s\.?e\.?m?|st\w*\.? ?err\w*)\b.*",
    "count": r"(n|count)\W*",
}
_ANY_LABEL = re.compile("|".join(_LABELS.values()), re.IGNORECASE)
RECURRING = ["sum", "mean"]  # among the data, "N" or "Max" is far more often a group
ROWS_TRIED, COLUMNS_TRIED, MAX_GROUPS, ROWS_SEARCHED = 3, 12, 12, 1000


@quietly
def refuse_summary_rows(frame: pd.DataFrame, request: Request) -> None:
    """The frame is labelled by the rows of the file, so that its empty rows show."""
    found = [] if request.skip_footer == 0 else [int(rows.argmax()) for rows in _summary_rows(frame)]
    if found:
        footer = request.spell("skip_footer", len(frame) - min(found) + (request.skip_footer or 0))
        raise AncovaError(
            f"Row {frame.index[min(found)]} holds totals or other statistics of the rows near it: "
            f"{listing(frame.iloc[min(found)].dropna())}. Delete such rows, or pass {footer} if the data end above it, "
            f"or {request.spell('skip_footer', 0)} if it is an observation."
        )


def _summary_rows(frame: pd.DataFrame) -> Iterator[np.ndarray]:
    """Each kind of such rows, as a flag for every row."""
    evidence = _Evidence(frame.select_dtypes("number", "timedelta").iloc[:, :COLUMNS_TRIED].astype(float))
    gaps_above = np.cumsum(np.diff(frame.index, prepend=frame.index[0]) > 1)
    footer = (gaps_above > 0) & (gaps_above == gaps_above[-1])
    # In any language, such rows stand below an empty row, lack a label, or have one of their own among groups.
    standing_out = [footer, frame.iloc[:, 0].isna().to_numpy()]
    for _, column in frame.select_dtypes(["object", "string"]).iloc[:, :COLUMNS_TRIED].items():
        labels = pd.concat([column.head(ROWS_SEARCHED), column.tail(ROWS_SEARCHED)]).dropna().unique()
        names = [label for label in labels if isinstance(label, str) and _ANY_LABEL.fullmatch(label.strip())]
        yield from _named_statistics(column, names, evidence)
        standing_out.append(column.isna().to_numpy())
        if len(labels) < min(len(column), ROWS_SEARCHED) * 2 / 3:
            singles = column.value_counts(dropna=False).loc[lambda counts: counts == 1].index
            standing_out.append(is_alone := column.isin(singles).to_numpy())
            if evidence.groups is None and len(labels) <= MAX_GROUPS:
                evidence.groups = column.array
            if footer.any() and (is_alone == footer).all():
                yield footer
            if is_alone[-1] and column.iloc[-1:].isin([name for name in names if len(name) > 1]).all():
                yield is_alone & column.isin(names).to_numpy()
    for rows, statistics in [(frame.index == frame.index[-1], ["sum"]), *((rows, RECURRING) for rows in standing_out)]:
        tried = rows & (rows.cumsum() == 1) if _is_closing(rows, rows) else rows  # other statistics may follow a mean
        if 0 < rows.mean() < 1 / 2 and evidence.share(tried, rows, statistics, is_named=False) > 1 / 2:
            yield rows


def _named_statistics(column: pd.Series, names: list[str], evidence: "_Evidence") -> Iterator[np.ndarray]:
    odd = column.isin(names).to_numpy()
    for statistic, pattern in _LABELS.items() if names else ():
        rows = column.isin([name for name in names if re.fullmatch(pattern, name.strip(), re.IGNORECASE)]).to_numpy()
        is_in_place = rows.any() if statistic in RECURRING else rows.sum() == 1 and _is_closing(odd, rows)
        if is_in_place and evidence.share(rows, odd, [statistic], is_named=True) >= 1 / 2:
            yield rows


def _is_closing(odd: np.ndarray, rows: np.ndarray) -> bool:
    """Whether no ordinary row follows the first of these rows."""
    return bool(odd[rows.argmax() :].all())


@dataclass
class _Evidence:
    numbers: pd.DataFrame
    groups: pd.api.extensions.ExtensionArray | None = None

    def share(self, rows: np.ndarray, odd: np.ndarray, statistics: list[str], is_named: bool) -> float:
        """The least share, in these rows, of numbers that sum up the rows not odd: all, those adjacent, or a group."""
        ordinary, stretch, shares = self.numbers[~odd], odd.cumsum()[~odd], []
        for row in np.flatnonzero(rows)[:ROWS_TRIED]:
            values, n_above, parts = self.numbers.iloc[row].to_numpy(), (~odd[:row]).sum(), [ordinary]
            if is_named or odd.sum() > 1:
                parts += [ordinary[stretch == near] for near in stretch[max(n_above - 1, 0) : n_above + 1]]
                groups = [] if self.groups is None else ordinary.groupby(pd.Index(self.groups[~odd]), sort=False)
                parts += [part for _, part in groups]
            parts = [part for part in parts if len(part) > 1 and not part.empty]
            fits = [_fits(values, part, statistic, is_named).sum() for part in parts for statistic in statistics]
            shares.append(max(fits, default=0) / max(np.isfinite(values).sum(), 1))
            if not shares[-1]:
                break
        return min(shares)


def _fits(values: np.ndarray, part: pd.DataFrame, statistic: str, is_named: bool) -> np.ndarray:
    """With no label to name it, a statistic must be exact to its last digit, and unlike any observation."""
    result = part.agg(statistic).to_numpy(float)
    roundings = [result, *(result.round(decimals) for decimals in (1, 2, 3, 4))]
    is_close = np.asarray(np.isclose(values, roundings, 0.005 if is_named else 1e-9, 0).any(axis=0))
    if is_named or not is_close.any():
        return is_close
    if statistic == "sum":
        return is_close & (abs(values) > part.abs().max().to_numpy()) & (len(part) > 2)
    return is_close & (values.round(1 if len(values) == 1 else 0) != values) & (part != values).all().to_numpy()
