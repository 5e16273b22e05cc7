"""A pandas column of any dtype, or any Python sequence, as an R value; and back."""

import datetime
from numbers import Real
from types import MethodType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ancova.core.collation import sorted_as_r
from ancova.core.errors import AncovaError
from ancova.design.values import Column, Factor, Logical, Matrix, Value, code_type, number_label
from ancova.numerics.factored import Array

SECONDS_A_DAY = 86_400
NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
TIME_KINDS = ("date", "datetime", "datetime64", "timedelta", "timedelta64")


class Times(NamedTuple):
    """Dates or durations, in seconds, until the whole column has shown which unit R would use."""

    seconds: Array


def to_value(source: Any) -> Value | Times:
    """Convert without a copy where the dtype allows it."""
    if is_plain_numbers(source):
        return np.asarray(source, np.float64 if source.dtype.kind == "f" else None)
    if isinstance(source, pd.Categorical):
        return _from_categorical(source)
    if isinstance(source, pd.Series):
        return _from_series(source)
    if source is None or isinstance(source, str | Factor | Logical | Matrix):
        return source
    if isinstance(source, bool | np.bool_):
        return Logical(np.asarray(source, dtype=np.float64))
    if isinstance(source, Real):
        return np.asarray(source, dtype=np.float64)
    if isinstance(source, pd.DataFrame) or (isinstance(source, np.ndarray) and source.ndim == 2):
        return to_matrix(source)
    return _from_series(to_series(source))


def is_plain_numbers(source: Any) -> bool:
    return type(source) is np.ndarray and source.ndim == 1 and source.dtype.kind in "fi"


def to_series(source: Any) -> pd.Series:
    """Any one-dimensional collection as a Series."""
    if isinstance(source, pd.Series):
        return source
    if isinstance(source, np.ma.MaskedArray | list | tuple | range | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(source)
    if hasattr(source, "__array__") and np.ndim(source) <= 1:
        return pd.Series(np.atleast_1d(source), copy=False)
    advice = f" Call it: .{source.__name__}()" if isinstance(source, MethodType) else ""
    raise AncovaError(f"Expected a column of data, but got {type(source).__name__}.{advice}")


def to_matrix(source: Any) -> Matrix:
    try:
        values = np.array(source, dtype=np.float64)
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
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).upper()
    if isinstance(value, int | np.integer):
        return str(value)
    if isinstance(value, float | np.floating):
        return number_label(float(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def text_factor(codes: Array, labels: list[str]) -> Factor:
    """A factor with sorted levels, from labels in any order, which may repeat."""
    levels = sorted_as_r(set(labels))
    return merged_labels(Factor(codes, tuple(labels), is_text=True), levels)


def merged_labels(factor: Factor, levels: list[str]) -> Factor:
    position = {level: code for code, level in enumerate(levels)}
    return factor.recoded([position[label] for label in factor.levels], levels)


def to_pandas(value: Column) -> Any:
    """A value in the form that users and their functions expect."""
    if isinstance(value, Factor):
        return pd.Categorical.from_codes(np.atleast_1d(value.codes), list(value.levels), ordered=value.ordered)
    if isinstance(value, Logical):
        return value.values if np.isnan(value.values).any() else value.values.astype(bool)
    return value.values if isinstance(value, Matrix) else value


def _from_series(series: pd.Series) -> Column | Times:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _from_categorical(series.array)
    if isinstance(dtype, np.dtype) and dtype.kind in "fi":
        return series.to_numpy(np.float64 if dtype.kind == "f" else None)
    if str(dtype).startswith("dictionary"):
        return _from_categorical(series.array.__arrow_array__().to_pandas().array)
    kind = dtype.kind if dtype.kind in "biufMmc" else pd.api.types.infer_dtype(series, skipna=True)
    if kind in ("b", "boolean"):
        return Logical(_doubles(series))
    if kind in ("i", "u") and not series.hasnans and (series.empty or series.max() < 2**63):
        return series.to_numpy(np.int64)
    if kind in ("i", "u", "f", *NUMBER_KINDS):
        return _doubles(series)
    if kind in ("M", "m", *TIME_KINDS):
        return _times(series, is_duration=kind in ("m", "timedelta", "timedelta64"))
    if kind in ("c", "complex"):
        raise AncovaError("Complex numbers cannot be modelled.")
    return _from_text(series)


def _doubles(series: pd.Series) -> Array:
    if series.dtype == object:
        series = series.where(series.notna(), np.nan)
    return series.to_numpy(np.float64, na_value=np.nan)


def _from_categorical(values: Any) -> Factor:
    labels = [label_of(category) for category in values.categories.tolist()]
    factor = Factor(values.codes.copy(), tuple(labels), bool(values.ordered))
    return factor if len(set(labels)) == len(labels) else merged_labels(factor, list(dict.fromkeys(labels)))


def _from_text(series: pd.Series) -> Column:
    try:
        codes, uniques = series.array.factorize()
    except (TypeError, NotImplementedError):
        raise AncovaError("A column must hold one number or label in each row, not lists or the like.") from None
    if not len(uniques) and series.dtype == object:
        return np.full(len(series), np.nan)
    return text_factor(codes.astype(code_type(len(uniques))), [label_of(label) for label in uniques.tolist()])


def _times(series: pd.Series, is_duration: bool) -> Times:
    if is_duration:
        spans = pd.to_timedelta(series)
    else:
        moments = pd.to_datetime(series, utc=True)
        spans = moments - pd.Timestamp(0, tz="UTC").as_unit("s")
    return Times(_doubles(spans.dt.total_seconds()))
