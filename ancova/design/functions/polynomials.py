"""R's poly() in a formula, on formulaic's polynomials."""

import itertools
from typing import Any

import numpy as np
from formulaic.transforms import poly

from ancova.core.errors import AncovaError
from ancova.design.columns import numbered
from ancova.design.functions.context import Context, Function
from ancova.design.values import Matrix, Value, as_count, as_numeric
from ancova.numerics.factored import Array

MAX_DEGREE = 50
MAX_PRODUCTS = 100_000
COLLAPSED = 1e-24  # a squared norm this far below the last one is rounding error: the points are used up


def _poly(context: Context, x: Value, *more: Value, degree: Value = None, raw: bool = False) -> Value:
    columns = list(x.values.T) if isinstance(x, Matrix) else [np.atleast_1d(as_numeric(x))]
    if len(more) == 1 and degree is None and as_numeric(more[0]).ndim == 0:
        degree, more = more[0], ()
    columns += [np.atleast_1d(as_numeric(other)) for other in more]
    highest = 1 if degree is None else as_count(degree, "degree", 1, MAX_DEGREE)
    if len({len(column) for column in columns}) > 1 or (highest + 1) ** len(columns) > MAX_PRODUCTS:
        raise AncovaError("poly() takes a few columns of one length, and then degree=")
    bases = [
        poly(column, highest, raw=True) if raw else _orthogonal(context, position, column, highest)
        for position, column in enumerate(columns)
    ]
    if len(bases) == 1:
        return Matrix(bases[0], numbered(highest))
    grid = (powers[::-1] for powers in itertools.product(range(highest + 1), repeat=len(bases)))
    kept = [powers for powers in grid if 0 < sum(powers) <= highest]
    products = [np.prod([basis[:, p - 1] for basis, p in zip(bases, powers) if p], axis=0) for powers in kept]
    return Matrix(np.array(products).T, tuple(".".join(map(str, powers)) for powers in kept))


def _orthogonal(context: Context, position: int, x: Array, degree: int) -> Array:
    """Polynomials that are orthonormal over the fitted data. formulaic fills an empty state, and obeys a full one."""
    moments = context.moments(x, position)
    if moments.missing:
        raise AncovaError("missing values are not allowed in poly(). Drop those rows first, or use raw = TRUE")
    if not np.isfinite(moments.mean):
        raise AncovaError("infinite values are not allowed in poly()")
    x = (x - moments.mean) / (moments.high - moments.low)  # formulaic's powers would overflow, or lose digits
    key, lessons = (context.call, position, "recurrence"), context.memory.lessons
    if key not in lessons:
        lessons[key] = _state_of_partitions(context, position, x, degree) if context.memory.is_partial else {}
    basis = np.asarray(poly(x, degree, _state=lessons[key]))
    norms = lessons[key]["norms2"]
    if not all(norms[power + 1] > COLLAPSED * norms[power] for power in range(degree)):
        raise AncovaError("the degree must be less than the number of unique points")
    return basis


def _state_of_partitions(context: Context, position: int, x: Array, degree: int) -> dict[str, Any]:
    """The centres and squared norms that formulaic would learn from all rows at once, one degree at a time."""
    count = context.moments(x, position).count
    centres: dict[int, float] = {}
    norms, squares = {0: float(count)}, np.ones_like(x)
    state = {"alpha": centres, "norms2": norms}
    for power in range(1, degree + 1):
        centres[power - 1] = count * context.moments(x * squares, (position, power, "centre")).mean / norms[power - 1]
        norms[power] = 1.0  # until it is known, the new polynomial comes unscaled
        squares = np.asarray(poly(x, power, _state=state))[:, -1] ** 2
        norms[power] = count * np.float64(context.moments(squares, (position, power, "norm")).mean)
    return state


FUNCTIONS: dict[str, Function] = {"poly": _poly, "polym": _poly}
