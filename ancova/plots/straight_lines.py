"""abline: straight lines added to a plot."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from ancova.core.arguments import check_number, finite_numbers, public
from ancova.core.errors import AncovaError, listing
from ancova.core.types import Numbers, Vector
from ancova.design.design import INTERCEPT
from ancova.fit.protocol import Fit, require_fit
from ancova.numerics.factored import Array
from ancova.plots.canvas import Axes, current_panel
from ancova.plots.style import INK, Look, Marks, Style


@public
def abline(
    a: Fit | Numbers | None = None,
    b: float | None = None,
    h: Numbers | None = None,
    v: Numbers | None = None,
    reg: Fit | None = None,
    coef: Vector | None = None,
    *,
    ax: Axes | None = None,
    **style: Unpack[Marks],
) -> Axes:
    """Add straight lines to the current plot: a fit's, or any others.

    Parameters
    ----------
    a, b : float, optional
        The intercept and the slope. `a` may also be a fit, or both numbers.
    h, v : float or list, optional
        The heights of horizontal lines, and the places of vertical ones.
    reg : fit, optional
        A fit with one predictor.
    coef : list, optional
        The intercept and the slope.
    ax : Axes, optional
        Where to draw; by default pyplot's current Axes.
    **style
        R's `col`, `lty` and `lwd`, recycled over the lines.

    Returns
    -------
    Axes
        The one that was drawn in. On a logarithmic axis, `a` and `b` are in terms of log10.

    Examples
    --------
    >>> from ancova import lm, load_dataset, plot
    >>> mtcars = load_dataset("mtcars")
    >>> figure = plot("mpg ~ wt", mtcars)
    >>> abline(lm("mpg ~ wt", mtcars), col="red").figure is figure
    True
    """
    given = [each for each in (a, reg, coef) if each is not None]
    if len(given) > 1 or (b is not None and a is None) or not (given or h is not None or v is not None):
        raise AncovaError("Give one of a fit, a and b, or coef; or else h or v.")
    line = _line(given[0] if reg is None else require_fit("abline", reg), b) if given else None
    looks, heights, places = Style.of(style, Marks), _places("h", h), _places("v", v)
    panel = current_panel(ax)
    keep_view(panel)
    if line is not None:
        _draw_line(panel, *line, looks.look(Look(INK)))
    for draw, values in ((panel.axhline, heights), (panel.axvline, places)):
        for place, value in enumerate(values):
            draw(value, **looks.look(Look(INK), place).line(1.2), gid="line")
    return panel


def _places(name: str, values: Any) -> Array:
    numbers = finite_numbers([] if values is None else values)
    if numbers is None:
        raise AncovaError(f"{name} must be a number, or a list of them, not {values!r}.")
    return numbers.ravel()


def _line(source: Any, slope: object) -> tuple[float, float]:
    if slope is not None:
        return check_number("a", source), check_number("b", slope)
    if isinstance(source, Fit):
        slopes = [name for name in source.names if name != INTERCEPT]
        if len(slopes) > 1:
            raise AncovaError(
                f"The fit is not one line: it has the slopes {listing(slopes)}. Use plot_fit(fit), or give the "
                "intercept and slope that you mean, as in abline(coef(fit)[:2])."
            )
        estimates = dict(zip(source.names, source.estimates))
        source = [estimates.pop(INTERCEPT, 0), *(estimates.values() or [0])]
    numbers = finite_numbers(source)
    if numbers is None or numbers.shape != (2,):
        raise AncovaError(f"A line needs two numbers, its intercept and its slope, not {source!r}.")
    return numbers[0], numbers[1]


def keep_view(panel: Any) -> None:
    """Lines that run on for ever must not move the limits that the data have set."""
    if np.isfinite(panel.dataLim.get_points()).all():
        panel.set(xlim=panel.get_xlim(), ylim=panel.get_ylim())


def _draw_line(panel: Any, intercept: float, slope: float, look: Look) -> None:
    """As in R, the line is straight on the page, whatever the axes' scales."""
    across, up = panel.xaxis.get_transform(), panel.yaxis.get_transform()
    x = np.array(panel.get_xlim())
    y = up.inverted().transform(intercept + slope * across.transform(x))
    panel.axline(*zip(x, y), **look.line(1.5), gid="line")
