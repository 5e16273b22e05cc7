"""A pandas column of any dtype, or any Python sequence, as an R value; and back."""

import datetime
from decimal import Decimal
from numbers import Real
from types import MethodType
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from ancova.core.collation import sorted_as_r
from ancova.core.errors import AncovaError
from ancova.design.times import Times
from ancova.design.values import Column, Factor, Held, Logical, Matrix, as_typed, code_type, number_label, take
from ancova.numerics.factored import Array

NUMBER_KINDS = ("f", "floating", "mixed-integer-float", "decimal", "empty")
DATE_KINDS = ("M", "date", "datetime", "datetime64")
DURATION_KINDS = ("m", "timedelta", "timedelta64")
Number = Real | Decimal
Moment = datetime.date | datetime.time | datetime.timedelta | np.datetime64 | np.timedelta64


def to_value(source: Any) -> Held:
    """Convert without a copy where the dtype allows it."""
    if isinstance(source, pd.Series):
        return _from_series(source)
    if type(source) is np.ndarray and source.ndim == 1 and source.dtype.kind in "fi":
        return as_typed(source) if source.dtype.kind == "f" else source
    if source is None or isinstance(source, str | Factor | Logical | Matrix):
        return source
    if isinstance(source, bool | np.bool_):
        return Logical(np.asarray(source, dtype=np.float64))
    if isinstance(source, Moment):
        return take(_from_series(pd.Series([source])), np.asarray(0))
    if isinstance(source, Number):
        return as_typed(np.asarray(source))
    if isinstance(source, pd.DataFrame) or (isinstance(source, np.ndarray) and source.ndim == 2):
        return to_matrix(source)
    return _from_series(to_series(source))


def to_series(source: Any) -> pd.Series:
    """Any one-dimensional collection as a Series."""
    if isinstance(source, pd.Series):
        return source
    if isinstance(source, np.ma.MaskedArray | list | tuple | range | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(source)
    if isinstance(column := nw.from_native(source, series_only=True, pass_through=True), nw.Series):
        return from_narwhals(column)
    if hasattr(source, "__arrow_c_array__") and hasattr(source, "to_pandas"):  # a pyarrow Array
        return source.to_pandas(integer_object_nulls=True)
    if hasattr(source, "__array__") and np.ndim(source) <= 1:
        return pd.Series(np.atleast_1d(source), copy=False)
    advice = f" Call it: .{source.__name__}()" if isinstance(source, MethodType) else ""
    raise AncovaError(f"Expected a column of data, but got {type(source).__name__}.{advice}")


def from_narwhals(column: Any) -> pd.Series:
    """A column of polars, pyarrow or the like, with its categories and its time zone."""
    if column.implementation.is_pyarrow():
        return column.to_native().to_pandas(integer_object_nulls=True)
    if column.dtype == nw.Enum:
        return pd.Series(pd.Categorical(column.cast(nw.String).to_numpy(), column.cat.get_categories().to_list()))
    if column.dtype == nw.Categorical:  # polars gives its categories no order of their own
        column = column.cast(nw.String)
    if column.dtype.is_integer() and column.null_count():
        return pd.Series(column.fill_null(0).to_numpy()).convert_dtypes().mask(column.is_null().to_numpy())
    series = pd.Series(column.to_numpy(), copy=False)
    zone = getattr(column.dtype, "time_zone", None)
    return series.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else series


def to_matrix(source: Any) -> Matrix:
    try:
        if isinstance(source, pd.DataFrame):
            values = np.column_stack([_doubles(column) for _, column in source.items()])
        else:
            values = np.array(as_typed(np.asarray(source)))
    except (TypeError, ValueError):
        raise AncovaError("A matrix must hold numbers only, in rows of one length.") from None
    if values.ndim not in (1, 2):
        raise AncovaError("A matrix must have rows and columns.")
    values = values if values.ndim == 2 else values[:, None]
    is_named = isinstance(source, pd.DataFrame) and not isinstance(source.columns, pd.RangeIndex)
    return Matrix(values, tuple(map(str, source.columns)) if is_named else numbered(values.shape[1]))


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def label_of(value: object) -> str:
    """A Python value as R would write it in a level's name."""
    if type(value) is str:
        return value
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).upper()
    if isinstance(value, float | np.floating):
        return number_label(float(as_typed(np.asarray(value))))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)


def text_factor(codes: Array, labels: list[str]) -> Factor:
    """A factor with sorted levels, from labels in any order, which may repeat."""
    return Factor(codes, tuple(labels), is_text=True).with_levels(sorted_as_r(set(labels)))


def to_pandas(value: Column) -> Any:
    """A value in the form that users and their functions expect."""
    if isinstance(value, Factor):
        return pd.Categorical.from_codes(np.atleast_1d(value.codes), list(value.levels), ordered=value.ordered)
    if isinstance(value, Logical):
        return value.values if np.isnan(value.values).any() else value.values.astype(bool)
    return value.values if isinstance(value, Matrix) else value


def _from_series(series: pd.Series) -> Column | Times:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fi":
        return as_typed(series.to_numpy()) if dtype.kind == "f" else series.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categorical(series.array)
    if str(dtype).startswith("dictionary"):
        return _from_categorical(series.array.__arrow_array__().to_pandas().array)
    kind = dtype.kind if dtype.kind in "biufMmc" else _kind_of_objects(series)
    if kind in ("b", "boolean"):
        return Logical(_doubles(series))
    if kind in ("i", "u", "integer"):
        return _whole_numbers(series)
    if kind in NUMBER_KINDS:
        return _doubles(series)
    if kind in DATE_KINDS:
        return Times.of_dates(series)
    if kind in DURATION_KINDS:
        return Times.of_durations(series)
    if kind == "time":
        return Times.of_durations(series.astype(object).map(datetime.time.isoformat, na_action="ignore"))
    if kind in ("c", "complex"):
        raise AncovaError("Complex numbers cannot be modelled.")
    return _from_text(series)


def _kind_of_objects(series: pd.Series) -> str:
    """pandas' name for what a column holds. Numbers of several classes are numbers."""
    kind = pd.api.types.infer_dtype(series, skipna=True)
    if kind in ("string", "integer", *NUMBER_KINDS):
        return kind
    present = series.dropna().astype(object)
    kind = pd.api.types.infer_dtype(present)
    if not kind.startswith("mixed"):
        return kind
    classes = set(map(type, present))
    if any(issubclass(each, Moment) for each in classes) and any(issubclass(each, Number) for each in classes):
        raise AncovaError("It holds both times and plain numbers. Convert it with pd.to_datetime or pd.to_timedelta.")
    return "floating" if all(issubclass(each, Number | np.bool_) for each in classes) else kind


def _whole_numbers(series: pd.Series) -> Array:
    largest = series.dropna().abs().max() if series.count() else 0
    if not series.hasnans and largest < 2**63:
        return series.to_numpy(np.int64)
    doubles = _doubles(series)
    if largest > 2**53 and pd.Series(doubles).nunique() < series.nunique():
        raise AncovaError("Its whole numbers are too long to tell apart as doubles. If they are IDs, make them text.")
    return doubles


def _doubles(series: pd.Series) -> Array:
    dtype = series.dtype
    if pd.api.types.is_object_dtype(dtype):
        return series.where(series.notna(), np.nan).to_numpy(np.float64)
    stored = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return as_typed(series.to_numpy(stored if dtype.kind == "f" else np.float64, na_value=np.nan))


def _labels(distinct: Any) -> list[str]:
    """The labels of a pandas array."""
    if isinstance(distinct, pd.arrays.ArrowStringArray):  # Arrow itself lists them in a fraction of pandas' time
        return distinct.__arrow_array__().to_numpy().tolist()
    numbers = _doubles(pd.Series(distinct)) if distinct.dtype.kind == "f" else distinct
    return list(map(label_of, numbers.tolist()))


def _from_categorical(values: Any) -> Factor:
    dtype = values.dtype
    labels = _labels(dtype.categories.array)
    return Factor(values.codes.copy(), tuple(labels), bool(dtype.ordered)).with_levels(tuple(dict.fromkeys(labels)))


def _from_text(series: pd.Series) -> Column:
    try:
        codes, uniques = series.array.factorize()
    except (TypeError, NotImplementedError):
        raise AncovaError("A column must hold one number or label in each row, not lists or the like.") from None
    if not len(uniques) and series.dtype == object:
        return np.full(len(series), np.nan)
    return text_factor(codes.astype(code_type(len(uniques))), _labels(uniques))
