"""Formula functions that shift a column: scale() and its kin, and lag(). formulaic does the arithmetic."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from formulaic import transforms

from ancova.core.errors import AncovaError
from ancova.design.functions.context import Context, Function
from ancova.design.functions.vectors import in_fitted_order
from ancova.design.operators import MAX_SEQUENCE, same_length
from ancova.design.values import (
    Factor,
    Logical,
    Matrix,
    Value,
    array_of,
    as_flag,
    as_numeric,
)

TRUE = Logical(np.asarray(1.0))


def _scale(context: Context, x: Value, center: Value = TRUE, scale: Value = TRUE, ddof: float = 1) -> Value:
    """The centre and the spread are learned here, since formulaic's would not skip missing values."""
    if isinstance(x, Matrix) and len(x.names) > 1:
        raise AncovaError("scale each column by itself")
    numbers = np.atleast_1d(as_numeric(x))
    if isinstance(center, Logical):
        center = np.asarray(context.moments(numbers).mean if as_flag(center) else 0.0)
    numbers, centre = same_length(numbers, as_numeric(center))
    if isinstance(scale, Logical) and as_flag(scale):
        moments = context.moments(numbers - centre, "centred")
        scale = np.sqrt((moments.squares + moments.count * moments.mean**2) / max(1, moments.count - ddof))
    spread = np.asarray(1.0) if isinstance(scale, Logical) else as_numeric(scale)
    return Matrix(transforms.scale(*same_length(numbers, centre, spread))[:, None], ("",))


def _standardize(context: Context, x: Value, center: Value = TRUE, rescale: Value = TRUE, ddof: float = 0) -> Value:
    """patsy's, which divides the squares by n."""
    return _scale(context, x, center, rescale, ddof)


def _lag(context: Context, x: Value, offset: Annotated[int, -MAX_SEQUENCE, MAX_SEQUENCE] = 1) -> Value:
    column = in_fitted_order(context, x)
    shifted = transforms.lag(array_of(column), offset)
    if isinstance(column, Factor):
        return replace(column, codes=np.nan_to_num(shifted, nan=-1).astype(column.codes.dtype))
    return Logical(shifted) if isinstance(column, Logical) else shifted


FUNCTIONS: dict[str, Function] = {"scale": _scale}
FROM_FORMULAIC: dict[str, Function] = {
    "center": lambda context, x: _scale(context, x, scale=np.asarray(1.0)),
    "standardize": _standardize,
    "lag": _lag,
}
