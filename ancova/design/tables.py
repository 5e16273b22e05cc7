"""One view of every kind of in-memory table: pandas, a dict of columns, and whatever narwhals reads."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.design.columns import from_narwhals, to_series
from ancova.design.dask.tasks import is_dask
from ancova.numerics.factored import Array


class DataTable:
    """Reads columns one at a time, so that those which a formula does not name cost nothing."""

    def __init__(self, data: Any) -> None:
        self.frame = data if isinstance(data, pd.DataFrame) else _as_frame(data)

    @property
    def index(self) -> pd.Index:
        return self.frame.index if isinstance(self.frame, pd.DataFrame) else pd.RangeIndex(len(self.frame))

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.frame.columns]

    def column(self, name: str) -> pd.Series | None:
        # A pandas column may be labelled with a number, which a formula writes as `2020`.
        labels = self.frame.columns
        key = name if name in labels else next((label for label in labels if str(label) == name), None)
        if key is None:
            return None
        column = self.frame[key]
        if not isinstance(self.frame, pd.DataFrame):
            return from_narwhals(column)
        if not isinstance(column, pd.Series):
            raise AncovaError(f"The data has more than one column named '{name}'. Rename or drop the repeats.")
        return column

    def to_pandas(self) -> pd.DataFrame:
        if isinstance(self.frame, pd.DataFrame):
            return self.frame
        return pd.DataFrame({name: self.column(name) for name in self.names})


def is_table(value: object) -> bool:
    """Whether this is a data frame in memory, of any library."""
    return isinstance(nw.from_native(value, eager_only=True, pass_through=True), nw.DataFrame)


def positions_in(labels: pd.Index, wanted: pd.Index) -> Array | None:
    """Where each wanted label stands; None if all stand as they are. Raises KeyError if one is absent or repeated."""
    if labels.is_(wanted) or labels.equals(wanted):
        return None
    if labels.is_unique and labels.nlevels == wanted.nlevels:
        found = labels.get_indexer(wanted)
        if (found >= 0).all():
            return found
    raise KeyError(wanted)


def align(series: pd.Series, index: pd.Index, name: str) -> pd.Series:
    """Match a Series to the data's rows by label."""
    try:
        positions = positions_in(series.index, index)
    except KeyError:
        raise AncovaError(
            f"The index of {name} does not match the rows of the data, so they cannot be aligned. "
            "Give it the data's index, or pass .to_numpy() to match by position."
        ) from None
    return series if positions is None else series.take(positions)


def _from_mapping(data: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: value for name, value in data.items() if np.ndim(value) or pd.api.types.is_list_like(value)}
    lengths = {name: len(value) for name, value in columns.items()}
    if len(set(lengths.values())) > 1:
        raise AncovaError(f"The columns differ in length: {listing(f'{k}: {n}' for k, n in lengths.items())}.")
    labelled = [value.index for value in columns.values() if isinstance(value, pd.Series)]
    index = labelled[0] if labelled else pd.RangeIndex(max(lengths.values(), default=1))
    for name, value in columns.items():
        aligned = align(value, index, f"'{name}'") if isinstance(value, pd.Series) else to_series(value)
        columns[name] = aligned.array
    return pd.DataFrame({**data, **columns}, index=index, copy=False)


def needs_memory(purpose: str) -> AncovaError:
    return AncovaError(
        f"{purpose} needs all rows at once, so it does not take a Dask frame. "
        "Bring the columns that it needs, or a sample of the rows, into memory with .compute()."
    )


def _as_frame(data: Any) -> Any:
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if is_dask(data):
        raise needs_memory("This")
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if not is_table(data):
        advice = " Read a file with read_data(), or a bundled set with load_dataset()." if isinstance(data, str) else ""
        raise AncovaError(f"data must be a data frame or a dict of columns, not {type(data).__name__}.{advice}")
    return nw.from_native(data, eager_only=True)
