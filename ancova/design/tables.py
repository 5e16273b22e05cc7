"""One view of every kind of in-memory table: pandas, a dict of columns, and whatever narwhals reads."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from ancova.core.errors import AncovaError, listing
from ancova.design.columns import is_plain_numbers, to_series
from ancova.design.dask.tasks import is_dask

WORTH_SHARING = 50_000  # a shorter column is copied
HAS_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


class DataTable:
    """Reads columns one at a time, so that those which a formula does not name cost nothing."""

    def __init__(self, data: Any) -> None:
        self.copies_on_write = HAS_COPY_ON_WRITE and isinstance(data, pd.DataFrame)
        if isinstance(data, Mapping):
            data = _from_mapping(data)
        elif not isinstance(data, pd.DataFrame):
            data = _from_other(data)
        self.frame = data

    @property
    def index(self) -> pd.Index:
        return self.frame.index if isinstance(self.frame, pd.DataFrame) else pd.RangeIndex(len(self.frame))

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.frame.columns]

    def column(self, name: str) -> pd.Series | None:
        key: Any = name
        if name not in self.frame.columns:
            # A pandas column may be labelled with a number, which a formula writes as `2020`.
            key = next((label for label in self.frame.columns if str(label) == name), None)
            if key is None:
                return None
        if not isinstance(self.frame, pd.DataFrame):
            return _narwhals_column(self.frame[key])
        column = self.frame[key]
        if not isinstance(column, pd.Series):
            raise AncovaError(f"The data has more than one column named '{name}'. Rename or drop the repeats.")
        return column

    def small_column(self, name: str) -> Any:
        """The bare array of a short column of numbers or categories, else None.

        Making a Series of each column costs a fifth of a small fit, and pandas has only a private way round that.
        """
        read = getattr(self.frame, "_get_column_array", None)
        if read is None or name not in self.frame.columns:
            return None
        position = self.frame.columns.get_loc(name)
        values = read(position) if isinstance(position, int) else None
        is_plain = isinstance(values, pd.Categorical) or is_plain_numbers(values)
        return values if is_plain and len(values) <= WORTH_SHARING else None  # type: ignore[arg-type]

    def to_pandas(self) -> pd.DataFrame:
        if isinstance(self.frame, pd.DataFrame):
            return self.frame
        return pd.DataFrame({name: self.column(name) for name in self.names})


def align(series: pd.Series, index: pd.Index, name: str) -> pd.Series:
    """Match a Series to the data's rows by label."""
    if series.index.is_(index) or series.index.equals(index):
        return series
    if series.index.is_unique and series.index.nlevels == index.nlevels and index.isin(series.index).all():
        return series.reindex(index)
    raise AncovaError(
        f"The index of {name} does not match the rows of the data, so they cannot be aligned. "
        "Give it the data's index, or pass .to_numpy() to match by position."
    )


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


def _from_other(data: Any) -> Any:
    if is_dask(data):
        raise needs_memory("This")
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        advice = " Read a file with read_data(), or a bundled set with load_dataset()." if isinstance(data, str) else ""
        raise AncovaError(f"data must be a data frame or a dict of columns, not {type(data).__name__}.{advice}")
    return frame


def _narwhals_column(column: Any) -> pd.Series:
    if column.implementation.is_pyarrow():
        return column.to_pandas()
    if column.dtype == nw.Enum:
        return pd.Series(pd.Categorical(column.cast(nw.String).to_numpy(), column.cat.get_categories().to_list()))
    if column.dtype == nw.Categorical:  # polars gives its categories no order of their own
        column = column.cast(nw.String)
    return pd.Series(column.to_numpy(), copy=False)
