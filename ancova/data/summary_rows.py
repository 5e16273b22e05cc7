"""Rows of totals or other statistics, which would pass for observations."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing, quietly
from ancova.data.request import Request

# pandas' name for a statistic, and its labels. "Total" or "SD" may name a cereal or a state, so a label is not enough.
_LABELS = {
    "sum": r"(.*\b)?((sub)?totals?|sum)\b.*",
    "mean": r"(.*\b)?(total|overall|means?|average|avg)\b.*",
    "median": "median",
    "min": r"min(imum|\.)?",
    "max": r"max(imum|\.)?",
    "std": r"s\.?d\.?|st\w*\.? ?dev.*|std",
    "count": "n|count",
}
_ANY_LABEL = re.compile("|".join(_LABELS.values()), re.IGNORECASE)
ROWS_TRIED, COLUMNS_TRIED, ROWS_SEARCHED = 3, 12, 1000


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
    numbers = frame.select_dtypes("number", "timedelta").iloc[:, :COLUMNS_TRIED].astype(float)
    block = np.cumsum(np.diff(frame.index, prepend=frame.index[0]) > 1)  # counts the stretches of empty rows
    # Sums in any language come last, lack a label, or have one of their own among groups.
    standing_out = [frame.index == frame.index[-1], frame.iloc[:, 0].isna().to_numpy()]
    for _, column in frame.select_dtypes(["object", "string"]).iloc[:, :COLUMNS_TRIED].items():
        labels = pd.concat([column.head(ROWS_SEARCHED), column.tail(ROWS_SEARCHED)]).dropna().unique()
        named = [label for label in labels if isinstance(label, str) and _ANY_LABEL.fullmatch(label.strip())]
        odd = column.isin(named).to_numpy()
        for statistic, pattern in _LABELS.items() if 0 < odd.sum() < len(odd) else ():
            rows = column.isin([label for label in named if re.fullmatch(pattern, label.strip(), re.I)]).to_numpy()
            lacks_a_value = frame.loc[rows, frame[~odd].notna().all()].isna().any(axis=1).all()
            is_set_off = statistic == "sum" and lacks_a_value and column[rows].is_unique
            if rows.any() and (is_set_off or _share_that_fits(numbers, rows, odd, statistic) >= 1 / 2):
                yield rows
        standing_out.append(column.isna().to_numpy())
        if len(labels) < min(len(column), ROWS_SEARCHED) * 2 / 3:
            standing_out.append(is_alone := ~column.duplicated(keep=False).to_numpy())
            footer = block == block[-1]
            if block[-1] and (odd | is_alone)[footer].all() and is_alone[footer].any() and not is_alone[~footer].any():
                yield footer
    for rows in standing_out:
        if 0 < rows.mean() < 1 / 2 and _share_that_fits(numbers, rows, rows, None) > 1 / 2:
            yield rows


def _share_that_fits(numbers: pd.DataFrame, rows: np.ndarray, odd: np.ndarray, statistic: str | None) -> float:
    """The least share, in these rows, of numbers that sum up all other rows, or those just above or below.

    A named statistic may be rounded. With no name, only an exact sum counts, and only one larger than all its parts.
    """
    ordinary, stretch, shares = numbers[~odd], odd.cumsum()[~odd], []
    for row in np.flatnonzero(rows)[:ROWS_TRIED]:
        values, n_above = numbers.iloc[row].to_numpy(), (~odd[:row]).sum()
        fits = np.zeros(len(values), bool)
        for group in [ordinary, *(ordinary[stretch == near] for near in stretch[max(n_above - 1, 0) : n_above + 1])]:
            result = np.asarray(group.agg(statistic or "sum") if len(values) else (), float)
            if statistic and len(group) > 1:
                fits |= np.isclose(values, [result, *(result.round(k) for k in (1, 2, 3))], 0.005, 0).any(axis=0)
            elif len(group) > 2:
                fits |= np.isclose(values, result, 1e-9, 0) & (abs(values) > group.abs().max().to_numpy(float))
        shares.append(fits.sum() / max(np.isfinite(values).sum(), 1))
    return min(shares)
