"""boxcox: the profile likelihood of a power of the response (Box and Cox, 1964)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import interpolate, special

from ancova.core.arguments import finite_numbers, public
from ancova.core.errors import AncovaError
from ancova.core.types import Numbers
from ancova.fit.least_squares import LeastSquaresFit, numeric_response, require_least_squares
from ancova.fit.protocol import Fit
from ancova.formula.formula import FormulaLike
from ancova.models.lm.lm import lm
from ancova.numerics.distributions import chisq_critical
from ancova.numerics.factored import Array
from ancova.numerics.reduction import reduce_rows
from ancova.plots.canvas import GUIDE, Axes, Canvas, Figure
from ancova.plots.coordinates import Coordinates
from ancova.plots.style import Style

INTERPOLATED = 100
AT_ONCE = 8  # transformed responses in memory
TINY = 1e-30  # this power is the logarithm, to all digits
MAX_POWERS = 10_000
MAX_EXPONENT = 300  # beyond e to this, sums of squares overflow


@public
def boxcox(
    object: Fit | FormulaLike,
    lambda_: Numbers | None = None,
    plotit: bool = True,
    interp: bool | None = None,
    *,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **arguments: object,
) -> Coordinates:
    """The log-likelihood of each power of the response, with a 95% interval for the best, as in MASS.

    Parameters
    ----------
    object : fit or str
        An lm or aov fit with a positive response, or its formula.
    lambda_ : list of float, optional
        The powers, where 0 is the logarithm. By default -2 to 2 in steps of 0.1.
    plotit : bool, default True
        Whether to draw.
    interp : bool, optional
        Whether to give 100 points of a spline through the values. By default, when drawing fewer.
    ax : Axes, optional
        Where to draw.
    fig : Figure, optional
        An empty figure to draw in.
    **arguments
        R's `main`, `xlab`, `col` and the like. With a formula, those of `lm`, such as `data`.

    Returns
    -------
    Coordinates
        The powers `x`, the log-likelihoods `y`, and the `figure`.

    Examples
    --------
    >>> from ancova import load_dataset
    >>> profile = boxcox("breaks ~ wool * tension", data=load_dataset("warpbreaks"))
    >>> print(profile.x[profile.y.argmax()].round(2))
    -0.02
    """
    style, for_lm = Style.split(arguments)
    powers = finite_numbers(np.arange(-20, 21) / 10 if lambda_ is None else lambda_)
    if powers is None or powers.ndim > 1 or not 0 < len(powers) <= MAX_POWERS:
        raise AncovaError(f"lambda_ must be a list of up to {MAX_POWERS:,} numbers. Give a formula's data as data=.")
    if for_lm and not isinstance(object, FormulaLike):
        raise AncovaError(f"boxcox() of a fit has no argument '{next(iter(for_lm))}'. Those of lm() go with a formula.")
    fit = require_least_squares("boxcox", lm(object, **for_lm) if isinstance(object, FormulaLike) else object)
    heights = _log_likelihoods(fit, powers)
    if (plotit and len(powers) < INTERPOLATED if interp is None else interp) and np.ptp(powers):
        powers, heights = _interpolated(powers, heights)
    if not plotit:
        return Coordinates(powers, heights)
    canvas = Canvas.open(ax, fig, style, 1, (5.8, 4.2))
    order = np.argsort(powers)
    canvas.panels[0].plot(powers[order], heights[order], **style.look().line(), gid="fit")
    canvas.label("λ", "log-Likelihood", _mark_interval(canvas.panels[0], powers[order], heights[order]))
    return Coordinates(powers, heights, canvas.result.figure)


def _log_likelihoods(fit: LeastSquaresFit, powers: Array) -> Array:
    """Dividing the response by its geometric mean takes care of the transformation's Jacobian."""
    frame = fit.rows.in_memory("boxcox()")
    y = numeric_response(frame)
    has_weight = fit.cases(frame).has_weight
    if frame.offset is not None:
        raise AncovaError("An offset is on the response's scale, so it does not suit other powers. Leave it out.")
    if (y[has_weight] <= 0).any():
        raise AncovaError("boxcox() needs a positive response. If it has zeros, add a constant, as in 'I(y + 1) ~ x'.")
    if not fit.df_residual or not np.ptp(y[has_weight]):
        raise AncovaError("The model fits every power of the response exactly. Leave out a term, or check the data.")
    centre = np.exp(np.log(y[has_weight]).mean())
    logs = np.log(np.where(has_weight, y / centre, 1))
    if np.abs(powers).max() * np.abs(logs).max() > MAX_EXPONENT:
        raise AncovaError("These powers of the response overflow. Give lambda_ a narrower range.")
    squares = []
    for some in np.split(np.where(np.abs(powers) < TINY, TINY, powers), range(AT_ONCE, len(powers), AT_ONCE)):
        responses = np.outer(some, logs).T
        np.expm1(responses, out=responses)  # in place, this is several times as fast as scipy's boxcox
        responses /= some
        if not fit.design.has_intercept:  # which would absorb the shift that the scaling brings
            responses -= special.boxcox(1 / centre, some)
        triangle = reduce_rows(frame.matrix.select(fit.kept), responses, frame.weights)
        squares.append(np.square(triangle[fit.rank :, fit.rank :]).sum(axis=0))
    return -fit.nobs / 2 * np.log(np.concatenate(squares))


def _interpolated(powers: Array, heights: Array) -> tuple[Array, Array]:
    """R's default spline, whose third derivative at each end is that of the cubic through the last four points."""
    x, rows = np.unique(powers, return_index=True)
    y, ends = heights[rows], None
    if len(x) > 4:
        ends = [[(3, np.polynomial.Polynomial.fit(x[end], y[end], 3).deriv(3)(0))] for end in (np.s_[:4], np.s_[-4:])]
    grid = np.linspace(x[0], x[-1], INTERPOLATED)
    return grid, interpolate.make_interp_spline(x, y, min(3, len(x) - 1), bc_type=ends)(grid)


def _mark_interval(panel: Any, x: Array, y: Array) -> str:
    """Draw the best power and the ends of its interval, and say what they are."""
    best = int(y.argmax())
    if best in (0, len(x) - 1):
        return "The best power is not inside this range. Widen lambda_."
    cutoff = y[best] - chisq_critical(0.05, 1) / 2
    low = np.interp(cutoff, y[: best + 1], x[: best + 1], left=np.nan)
    high = np.interp(cutoff, y[best:][::-1], x[best:][::-1], left=np.nan)
    panel.axhline(cutoff, **GUIDE)
    for place in (low, x[best], high):
        panel.axvline(place, **GUIDE, gid="bound")
    start = f"below {x[0]:g}" if np.isnan(low) else f"{low:.2f}"
    end = f"above {x[-1]:g}" if np.isnan(high) else f"{high:.2f}"
    return f"The best power is near {x[best]:.2f}, with a 95% interval from {start} to {end}."
