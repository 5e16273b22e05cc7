"""All that ancova asks of Dask. Dask reads the data and schedules the work."""

import functools
import io
import pickle
import sys
import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd

from ancova.core.errors import AncovaError, import_extra

T = TypeVar("T")

FAN_IN = 8


def is_dask(data: object) -> bool:
    """Whether this is a Dask frame or series. If Dask has not been imported, nothing is."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(data, module.DataFrame | module.Series)


def without_rows(data: Any) -> pd.DataFrame:
    return import_extra("dask.dataframe.utils", "dask").make_meta(data)


def only_columns(data: Any, columns: list[Hashable]) -> Any:
    """So that Dask reads no others from disk.

    Its optimizer fails to carry a choice of columns through `categorize()`. A frame with known categories may come
    from there, so its columns are chosen in a step that the optimizer cannot see into.
    """
    dtypes = data.dtypes.items()
    if any(isinstance(dtype, pd.CategoricalDtype) and data[name].cat.known for name, dtype in dtypes):
        return map_partitions(data, lambda partition: partition[columns])
    return data[columns]


def with_column(data: Any, name: str, series: Any, match: Callable[[pd.Series, pd.Index], pd.Series]) -> Any:
    """Pair a lazy series with the frame, partition by partition. `assign` would fill gaps with NaN, or shuffle."""
    if data.known_divisions and series.known_divisions and data.divisions != series.divisions:
        series = series.loc[data.divisions[0] : data.divisions[-1]].repartition(divisions=data.divisions, force=True)
    if series.npartitions != data.npartitions:
        raise AncovaError("The Dask series is not in the frame's partitions. Add it as a column, and name that.")
    attach = _Task(lambda partition, values: partition.assign(**{name: match(values, partition.index).array}))
    meta = without_rows(data).assign(**{name: without_rows(series)})
    return data.map_partitions(attach, series, meta=meta, enforce_metadata=False)


def fold_partitions(data: Any, summarize: Callable[[pd.DataFrame], T], merge: Callable[[T, T], T]) -> T:
    """One pass over the data. Neighbouring summaries merge in a tree, so the result does not depend on timing."""
    delayed = import_extra("dask", "dask").delayed
    leaf = delayed(_Task(summarize), name="summarize", traverse=False)
    branch = delayed(_Task(lambda *parts: functools.reduce(merge, parts)), name="merge", traverse=False)
    parts = [leaf(partition) for partition in data.to_delayed()]
    while len(parts) > 1:
        parts = [branch(*parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)]
    return parts[0].compute()


def map_partitions(data: Any, compute: Callable[[pd.DataFrame], Any]) -> Any:
    """A lazy series or frame. `compute` keeps the index, though it may leave rows out."""
    return data.map_partitions(_Task(compute), meta=compute(without_rows(data)), enforce_metadata=False)


@dataclass(frozen=True, eq=False)
class _Task:
    """A function on its way to the workers. It often refers to a fit, whose Dask frame must stay behind."""

    function: Callable[..., Any]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __dask_tokenize__(self) -> str:
        return self.token

    def __reduce__(self) -> tuple[Any, ...]:
        class Pickler(import_extra("cloudpickle", "dask").Pickler):  # type: ignore[misc]
            def reducer_override(self, value: object) -> Any:
                return (type(None), ()) if is_dask(value) else super().reducer_override(value)

        packed = io.BytesIO()
        Pickler(packed).dump((self.function, self.token))
        return _unpack, (packed.getvalue(),)


def _unpack(packed: bytes) -> _Task:
    return _Task(*pickle.loads(packed))
