"""Quantile plots of a sample: qqnorm, qqline and halfnorm."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ancova.classical.samples import numbers, sample
from ancova.core.arguments import as_items, check_count, finite_numbers, public
from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.numerics.distributions import normal_quantile
from ancova.numerics.factored import Array
from ancova.plots.canvas import Axes, Canvas, Drawn, Figure, current_panel, set_title
from ancova.plots.coordinates import Coordinates
from ancova.plots.labels import MAX_LABELS, label_points, largest
from ancova.plots.points import evenly_chosen, scatter
from ancova.plots.straight_lines import keep_view
from ancova.plots.style import INK, Look, Marks, Style, Styling

SIZE = (5.4, 4.4)
QUARTILES = (0.25, 0.75)
# numpy's names for R's types 1 to 9.
QUANTILE_TYPES: tuple[Any, ...] = (
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull",
    "linear", "median_unbiased", "normal_unbiased",
)  # fmt: skip


def plotting_positions(ranks: Array, count: int) -> Array:
    """R's ppoints(count) at these ranks, which start at 0."""
    shift = 3 / 8 if count <= 10 else 1 / 2
    return (ranks + 1 - shift) / (count + 1 - 2 * shift)


def ranked(name: str, values: Array) -> tuple[Array, int]:
    """Each value's rank from 0, with ties in their order and NaN where missing; and the count of ranks."""
    count = int(np.sum(values == values))
    if not count:
        raise AncovaError(f"'{name}' has no values that are not missing.")
    ranks = np.full(len(values), np.nan)
    ranks[np.argsort(values, kind="stable")[:count]] = np.arange(count)
    return ranks, count


def telling_ranks(ordered: Array, most: int) -> Array:
    """All of a few ranks. Of more, some that are close along both axes, and dense at the ends, where curves bend."""
    count, steps = len(ordered), most // 5
    if count <= most:
        return np.arange(count)
    from_end = np.geomspace(1, count, steps).astype(np.intp) - 1
    by_value = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], steps))
    return np.unique([*from_end, *(count - 1 - from_end), *by_value, *evenly_chosen(count, steps)])


def row_names(vector: Any) -> pd.Index:
    """A Series' labels, or else the positions from 1."""
    return vector.index if isinstance(vector, pd.Series) else pd.RangeIndex(1, np.size(vector) + 1)


@public
def qqnorm(
    y: Vector,
    *,
    plot_it: bool = True,
    datax: bool = False,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Coordinates:
    """A sample against the normal quantiles of its ranks.

    Parameters
    ----------
    y : array-like
        The sample, such as `residuals(fit)`.
    plot_it : bool, default True
        False gives only the numbers.
    datax : bool, default False
        Put the sample on the x axis. As in R, `ylab` and `ylim` go with it, and `xlab` with the quantiles.
    ax : Axes, optional
        Where to draw.
    fig : Figure, optional
        An empty figure to draw in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch` and `cex`.

    Returns
    -------
    Coordinates
        The points' `x` and `y` in the sample's order, and the `figure`.

    Examples
    --------
    >>> qqnorm([3.1, 1.2, 2.0]).x.round(2).tolist()
    [0.87, -0.87, 0.0]
    """
    values, turn = numbers("y", y), -1 if datax else 1
    swapped = {"xlab": "ylab", "ylab": "xlab", "ylim": "xlim", "xlim": "ylim"} if datax else {}
    looks = Style.of({swapped.get(name, name): value for name, value in style.items()})
    across, up = (normal_quantile(plotting_positions(*ranked("y", values))), values)[::turn]
    if not plot_it:
        return Coordinates(across, up)
    canvas = Canvas.open(ax, fig, looks, 1, SIZE)
    scatter(canvas.panels[0], across, up, *looks.by_row(len(values)))
    set_title(canvas.panels[0], "Normal Q-Q Plot")
    canvas.label(*("Theoretical Quantiles", "Sample Quantiles")[::turn])
    return Coordinates(across, up, canvas.result.figure)


@public
def qqline(
    y: Vector,
    datax: bool = False,
    distribution: Callable[[Array], Array] = normal_quantile,
    probs: Sequence[float] = QUARTILES,
    qtype: int = 7,
    *,
    ax: Axes | None = None,
    **style: Unpack[Marks],
) -> Axes:
    """Add the line through the quartiles to a `qqnorm` plot.

    Parameters
    ----------
    y : array-like
        The sample.
    datax : bool, default False
        Whether the sample is on the x axis.
    distribution : function, optional
        The quantile function, such as `scipy.stats.chi2(3).ppf`; by default the normal's.
    probs : list of float, default (0.25, 0.75)
        The two probabilities whose quantiles the line joins.
    qtype : int, default 7
        R's type of sample quantile, from 1 to 9.
    ax : Axes, optional
        Where to draw; by default pyplot's current Axes.
    **style
        R's `col`, `lty` and `lwd`.

    Returns
    -------
    Axes
        The one that was drawn in.

    Examples
    --------
    >>> y = [3.1, 1.2, 2.0, 2.4]
    >>> qqnorm(y).figure is qqline(y, col=2).figure
    True
    """
    values, pair = sample("y", y), finite_numbers(probs)
    if pair is None or pair.shape != (2,) or not 0 < pair.min() < pair.max() < 1:
        raise AncovaError(f"probs must be two different numbers between 0 and 1, not {probs!r}.")
    if not callable(distribution) or not values.size:
        raise AncovaError("qqline() needs values that are not missing, and a quantile function as its distribution.")
    observed = np.quantile(values, pair, method=QUANTILE_TYPES[check_count("qtype", qtype, 1, 9) - 1])
    look, panel = Style.of(style, Marks).look(Look(INK)), current_panel(ax)
    keep_view(panel)
    panel.axline(*zip(*(distribution(pair), observed)[:: -1 if datax else 1]), **look.line(1.2), gid="line")
    return panel


@public
def halfnorm(
    x: Vector,
    nlab: int = 2,
    labs: Vector | None = None,
    *,
    ax: Axes | None = None,
    fig: Figure | None = None,
    **style: Unpack[Styling],
) -> Drawn:
    """The sizes of values against half-normal quantiles, to find the outlying ones, as in faraway.

    Parameters
    ----------
    x : array-like
        The values, such as `hatvalues(fit)`.
    nlab : int, default 2
        How many of the largest to name.
    labs : array-like, optional
        A name for each value; by default a Series' labels, or the positions from 1.
    ax : Axes, optional
        Where to draw.
    fig : Figure, optional
        An empty figure to draw in.
    **style
        R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `col`, `pch` and `cex`.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`.

    Examples
    --------
    >>> [text.get_text() for text in halfnorm([0.1, -2.5, 0.4], 1, ["a", "b", "c"]).axes[0].texts]
    ['b']
    """
    sizes = np.abs(numbers("x", x))
    names = row_names(x) if labs is None else as_items(labs)
    if len(names) != len(sizes):
        raise AncovaError(f"labs must have a name for each of the {len(sizes)} values, but has {len(names)}.")
    (ranks, count), named = ranked("x", sizes), largest(sizes, check_count("nlab", nlab, 0, MAX_LABELS))
    expected = normal_quantile((count + 1 + ranks) / (2 * count + 1))
    canvas = Canvas.open(ax, fig, Style.of(style), 1, SIZE)
    panel = canvas.panels[0]
    panel.update_datalim([(0, 0)])
    scatter(panel, expected, sizes, *canvas.style.by_row(len(sizes)))
    label_points(panel, expected[named], sizes[named], [names[row] for row in named])
    canvas.label("Half-normal quantiles", "Sorted Data")
    return canvas.result
