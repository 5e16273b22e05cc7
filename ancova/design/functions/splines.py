"""Splines in a formula. The knots are learned here, so that they follow R's rules and merge across partitions."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from formulaic.transforms import basis_spline, cyclic_cubic_spline, natural_cubic_spline

from ancova.core.errors import AncovaError, warn
from ancova.design.columns import numbered
from ancova.design.functions.context import Context, Function, Numbers
from ancova.design.functions.polynomials import MAX_DEGREE
from ancova.design.values import Matrix, Value, as_count
from ancova.numerics.factored import Array

MAX_BASIS = 1_000
MAX_POINTS = 5_000_000

Df = Annotated[int, 1, MAX_BASIS]


def _ends(context: Context, x: Array, both: Array | None, lower: float | None, upper: float | None) -> Array:
    """The boundary knots: R gives them together and formulaic apart. They default to the range."""
    if both is None:
        moments = context.moments(x)
        both = np.array([moments.low if lower is None else lower, moments.high if upper is None else upper])
    elif lower is not None or upper is not None:
        raise AncovaError("give Boundary.knots, or lower_bound and upper_bound, but not both")
    ends = np.sort(both, axis=None)
    if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] == ends[1]:
        raise AncovaError("a spline needs two different, finite boundary knots")
    return ends


def _inner_knots(context: Context, x: Array, inner_count: int, knots: Array | None, ends: Array) -> Array:
    """By default they stand at quantiles."""
    if knots is None and inner_count > 0:
        inside = x[(x >= ends[0]) & (x <= ends[1])]
        probabilities = np.linspace(0, 1, inner_count + 2)[1:-1].tolist()
        knots = _off_the_ends(context, context.memory.quantiles(context.call, inside, probabilities).copy(), ends)
    inner = np.empty(0) if knots is None else np.sort(knots, axis=None)
    if len(inner) > MAX_BASIS or not ((inner >= ends[0]) & (inner <= ends[1])).all():
        raise AncovaError(f"a spline takes up to {MAX_BASIS:,} knots, between its boundary knots")
    return inner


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


def _basis(spline: Callable[..., Any], x: Array, inner: Array, ends: Array, **settings: Any) -> Matrix:
    """One of formulaic's splines, on knots that are settled."""
    try:
        columns = spline(x, knots=inner.tolist(), lower_bound=ends[0], upper_bound=ends[1], **settings)
    except ValueError as error:
        raise AncovaError(str(error)) from None
    if not columns:
        raise AncovaError("the spline has no columns; give it more knots")
    basis = np.array(list(columns.values())).T
    basis[np.isnan(x)] = np.nan
    return Matrix(basis, numbered(len(columns)))


def _bs(
    context: Context,
    x: Numbers,
    df: Df | None = None,
    knots: Array | None = None,
    degree: Annotated[int, 0, MAX_DEGREE] = 3,
    intercept: bool = False,
    Boundary_knots: Array | None = None,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    extrapolation: str | None = None,
) -> Value:
    intercept |= include_intercept
    inner_count = 0 if df is None else df - degree - intercept
    if inner_count < 0 and knots is None:
        warn(f"'df' was too small; have used {degree + intercept}")
    ends = _ends(context, x, Boundary_knots, lower_bound, upper_bound)
    inner = _inner_knots(context, x, inner_count, knots, ends)
    if extrapolation is None and ((x < ends[0]) | (x > ends[1])).any():
        warn("some 'x' values beyond boundary knots may cause ill-conditioned bases")
    beyond = extrapolation or "extend"
    return _basis(basis_spline, x, inner, ends, extrapolation=beyond, degree=degree, include_intercept=intercept)


def _ns(
    context: Context,
    x: Numbers,
    df: Df = 1,
    knots: Array | None = None,
    intercept: bool = False,
    Boundary_knots: Array | None = None,
) -> Value:
    ends = _ends(context, x, Boundary_knots, None, None)
    basis = natural_splines(x, _inner_knots(context, x, df - 1 - intercept, knots, ends), ends, intercept)
    return Matrix(basis, numbered(basis.shape[1]))


def natural_splines(numbers: Array, inner: Array, ends: Array, has_intercept: bool) -> Array:
    """Cubic splines that are straight lines beyond the boundary knots. formulaic's have other columns than R's."""
    from scipy.interpolate import BSpline  # noqa: PLC0415 (slow to import, and rarely needed)

    first = 0 if has_intercept else 1
    splines = BSpline(np.concatenate([[ends[0]] * 4, inner, [ends[1]] * 4]), np.eye(len(inner) + 4), 3)
    nearest = np.clip(numbers, *ends)
    basis = splines(nearest)
    beyond = np.flatnonzero(np.abs(numbers - nearest) > 0)
    basis[beyond] += (numbers - nearest)[beyond, None] * splines(nearest[beyond], nu=1)
    without_curvature = np.linalg.qr(splines(ends, nu=2)[:, first:].T, mode="complete")[0][:, 2:]
    return basis[:, first:] @ without_curvature


def _cubic(
    is_cyclic: bool,
    context: Context,
    x: Numbers,
    df: Df | None = None,
    knots: Array | None = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: str | None = None,
    *,
    extrapolation: str = "extend",
) -> Value:
    """formulaic's cubic regression splines, whose knots stand at quantiles of the distinct values."""
    if (df is None) == (knots is None) or constraints not in (None, "center"):
        raise AncovaError('give either df or knots, and if wanted, constraints = "center"')
    ends = _ends(context, x, None, lower_bound, upper_bound)
    if knots is None:
        fewest = 2 - is_cyclic - bool(constraints)
        inner_count = as_count(df, "df", max(1, fewest), MAX_BASIS) - fewest
        inside = x[(x >= ends[0]) & (x <= ends[1])]
        points = context.memory.distinct((context.call, "points"), inside, MAX_POINTS, "values. Give knots=.")
        knots = np.quantile(points if points.size else ends, np.linspace(0, 1, inner_count + 2)[1:-1])
    if not (is_cyclic or knots.size):
        raise AncovaError("without an inner knot this is a straight line; give a larger df")
    spline = functools.partial(cyclic_cubic_spline if is_cyclic else natural_cubic_spline, extrapolation=extrapolation)
    inner = _inner_knots(context, x, 0, knots, ends)
    basis = _basis(spline, x, inner, ends)
    if not constraints:
        return basis
    means = [context.moments(column, ("mean", position)).mean for position, column in enumerate(basis.values.T)]
    return _basis(spline, x, inner, ends, constraints=np.array([means]))


FUNCTIONS: dict[str, Function] = {"bs": _bs, "ns": _ns}
FROM_FORMULAIC: dict[str, Function] = {name: functools.partial(_cubic, name == "cc") for name in ("cr", "cs", "cc")}
