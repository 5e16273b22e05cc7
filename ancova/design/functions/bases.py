"""Formula functions that expand a covariate into a basis: polynomials and splines."""

import itertools
from typing import Any

import numpy as np

from ancova.core.errors import AncovaError, warn
from ancova.design.columns import numbered
from ancova.design.functions.context import Context, Function
from ancova.design.values import Matrix, Value, as_count, as_flag, as_numeric
from ancova.numerics.factored import Array

MAX_DEGREE = 50
MAX_BASIS = 1_000
COLLAPSED = 1e-24  # a squared norm this far below the last one is rounding error: the points are used up


def _poly(context: Context, x: Value, *more: Value, degree: Value = None, raw: Value = None) -> Value:
    columns = list(x.values.T) if isinstance(x, Matrix) else [np.atleast_1d(as_numeric(x))]
    if len(more) == 1 and degree is None and as_numeric(more[0]).ndim == 0:
        degree, more = more[0], ()
    columns += [np.atleast_1d(as_numeric(other)) for other in more]
    highest = 1 if degree is None else as_count(degree, "degree", 1, MAX_DEGREE)
    if len({len(column) for column in columns}) > 1 or (highest + 1) ** len(columns) > 100 * MAX_BASIS:
        raise AncovaError("poly() takes a few columns of one length, and then degree=")
    is_raw = as_flag(raw)
    bases = [
        [column**power for power in range(highest + 1)] if is_raw else _orthogonal(context, position, column, highest)
        for position, column in enumerate(columns)
    ]
    if len(bases) == 1:
        return Matrix(np.array(bases[0][1:]).T, numbered(highest))
    grid = (powers[::-1] for powers in itertools.product(range(highest + 1), repeat=len(bases)))
    kept = [powers for powers in grid if 0 < sum(powers) <= highest]
    products = [np.prod([basis[power] for basis, power in zip(bases, powers)], axis=0) for powers in kept]
    return Matrix(np.array(products).T, tuple(".".join(map(str, powers)) for powers in kept))


def _orthogonal(context: Context, position: int, x: Array, degree: int) -> list[Array]:
    """Polynomials that are orthonormal over the fitted data, by the three-term recurrence."""
    moments = context.moments(x, position)
    if moments.missing:
        raise AncovaError("missing values are not allowed in poly(). Drop those rows first, or use raw = TRUE")
    if not np.isfinite(moments.mean):
        raise AncovaError("infinite values are not allowed in poly()")
    x = (x - moments.mean) / (moments.high - moments.low)
    previous, current, norm = np.zeros_like(x), np.ones_like(x), 1.0
    basis, ratio = [current], 0.0
    for power in range(1, degree + 1):
        centre = context.moments(x * current**2, (position, power, "centre")).mean / norm
        previous, current = current, (x - centre) * current - ratio * previous
        ratio = context.moments(current**2, (position, power, "norm")).mean / norm
        if not ratio > COLLAPSED:
            raise AncovaError("the degree must be less than the number of unique points")
        norm *= ratio
        basis.append(current / np.sqrt(norm * moments.count))
    return basis


def _knots(context: Context, x: Array, inner_count: int, knots: Value, boundary: Value) -> tuple[Array, Array]:
    """The inner knots (by default at quantiles) and the two boundary knots."""
    if boundary is None:
        moments = context.moments(x)
        boundary = np.array([moments.low, moments.high])
    ends = np.sort(as_numeric(boundary).ravel())
    if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] == ends[1]:
        raise AncovaError("a spline needs two different, finite boundary knots")
    if knots is None and inner_count > 0:
        inside = x[(x >= ends[0]) & (x <= ends[1])]
        probabilities = np.linspace(0, 1, inner_count + 2)[1:-1].tolist()
        knots = _off_the_ends(context, context.memory.quantiles(context.call, inside, probabilities).copy(), ends)
    inner = np.empty(0) if knots is None else np.sort(as_numeric(knots).ravel())
    if len(inner) > MAX_BASIS or not ((inner >= ends[0]) & (inner <= ends[1])).all():
        raise AncovaError(f"a spline takes up to {MAX_BASIS:,} knots, between its boundary knots")
    return inner, ends


def _off_the_ends(context: Context, knots: Array, ends: Array) -> Array:
    """Knots that tie with a boundary move inwards, by an eighth of the way to the nearest other knot."""
    if np.isnan(knots).any():
        raise AncovaError("no value lies between the boundary knots")
    for end in ends:
        tied = knots == end
        if tied.all():
            raise AncovaError("all inner knots fall on a boundary knot; give the knots, or a smaller df")
        if tied.any():
            nearest = knots[~tied][np.argmin(np.abs(knots[~tied] - end))]
            knots[tied] += (nearest - end) / 8
            if not context.memory.is_new_data:
                warn("shoving 'interior' knots matching boundary knots to inside")
    return knots


def _b_splines(inner: Array, ends: Array, degree: int) -> Any:
    from scipy.interpolate import BSpline  # noqa: PLC0415 (slow to import, and rarely needed)

    knots = np.concatenate([[ends[0]] * (degree + 1), inner, [ends[1]] * (degree + 1)])
    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def _bs(
    context: Context,
    x: Value,
    df: Value = None,
    knots: Value = None,
    degree: Value = None,
    intercept: Value = None,
    Boundary_knots: Value = None,
) -> Value:
    numbers = np.atleast_1d(as_numeric(x))
    power = 3 if degree is None else as_count(degree, "degree", 1, MAX_DEGREE)
    keeps_first = as_flag(intercept)
    inner_count = 0 if df is None else as_count(df, "df", 1, MAX_BASIS) - power - keeps_first
    if inner_count < 0 and knots is None:
        warn(f"'df' was too small; have used {power + keeps_first}")
    inner, ends = _knots(context, numbers, inner_count, knots, Boundary_knots)
    if ((numbers < ends[0]) | (numbers > ends[1])).any():
        warn("some 'x' values beyond boundary knots may cause ill-conditioned bases")
    basis = _b_splines(inner, ends, power)(numbers)[:, 0 if keeps_first else 1 :]
    return Matrix(basis, numbered(basis.shape[1]))


def _ns(
    context: Context,
    x: Value,
    df: Value = None,
    knots: Value = None,
    intercept: Value = None,
    Boundary_knots: Value = None,
) -> Value:
    """Cubic splines that are straight lines beyond the boundary knots."""
    numbers = np.atleast_1d(as_numeric(x))
    first = 0 if as_flag(intercept) else 1
    inner_count = 0 if df is None else as_count(df, "df", 1, MAX_BASIS) - 2 + first
    inner, ends = _knots(context, numbers, inner_count, knots, Boundary_knots)
    splines = _b_splines(inner, ends, 3)
    nearest = np.clip(numbers, *ends)
    basis = splines(nearest)
    beyond = np.flatnonzero(np.abs(numbers - nearest) > 0)
    basis[beyond] += (numbers - nearest)[beyond, None] * splines(nearest[beyond], nu=1)
    without_curvature = np.linalg.qr(splines(ends, nu=2)[:, first:].T, mode="complete")[0][:, 2:]
    return Matrix(basis[:, first:] @ without_curvature, numbered(without_curvature.shape[1]))


FUNCTIONS: dict[str, Function] = {"poly": _poly, "polym": _poly, "bs": _bs, "ns": _ns}
