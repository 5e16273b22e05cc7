"""Formula functions that shift a column: scale() and its kin, and lag(). formulaic does the arithmetic."""

from dataclasses import replace

import numpy as np
from formulaic import transforms

from ancova.core.errors import AncovaError
from ancova.design.functions.context import Context, Function
from ancova.design.functions.vectors import in_fitted_order
from ancova.design.operators import MAX_SEQUENCE, same_length
from ancova.design.values import Factor, Logical, Matrix, Value, array_of, as_count, as_flag, as_number, as_numeric


def _scale(context: Context, x: Value, center: Value = None, scale: Value = None, ddof: Value = None) -> Value:
    """The centre and the spread are learned here, since formulaic's would not skip missing values."""
    if isinstance(x, Matrix) and len(x.names) > 1:
        raise AncovaError("scale each column by itself")
    numbers = np.atleast_1d(as_numeric(x))
    if center is None or isinstance(center, Logical):
        center = np.asarray(context.moments(numbers).mean if as_flag(center, True) else 0.0)
    numbers, centre = same_length(numbers, as_numeric(center))
    if scale is None or (isinstance(scale, Logical) and as_flag(scale)):
        moments = context.moments(numbers - centre, "centred")
        df = max(1, moments.count - (1 if ddof is None else as_number(ddof)))
        scale = np.sqrt((moments.squares + moments.count * moments.mean**2) / df)
    elif isinstance(scale, Logical):
        scale = np.asarray(1.0)
    return Matrix(transforms.scale(*same_length(numbers, centre, as_numeric(scale)))[:, None], ("",))


def _standardize(context: Context, x: Value, center: Value = None, rescale: Value = None, ddof: Value = None) -> Value:
    """patsy's, which divides the squares by n."""
    return _scale(context, x, center, rescale, np.asarray(0.0) if ddof is None else ddof)


def _lag(context: Context, x: Value, offset: Value = None) -> Value:
    column = in_fitted_order(context, x)
    rows = 1 if offset is None else as_count(offset, "offset", -MAX_SEQUENCE, MAX_SEQUENCE)
    shifted = transforms.lag(array_of(column), rows)
    if isinstance(column, Factor):
        return replace(column, codes=np.nan_to_num(shifted, nan=-1).astype(column.codes.dtype))
    return Logical(shifted) if isinstance(column, Logical) else shifted


FUNCTIONS: dict[str, Function] = {"scale": _scale}
FROM_FORMULAIC: dict[str, Function] = {
    "center": lambda context, x: _scale(context, x, scale=np.asarray(1.0)),
    "standardize": _standardize,
    "lag": _lag,
}
