"""R's generic plot()."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from ancova.core.errors import AncovaError
from ancova.fit.protocol import Fit, refusal
from ancova.means.johnson_neyman import JohnsonNeyman
from ancova.means.lists import EmmList
from ancova.means.results import EmmGrid
from ancova.means.table import EmmSummary
from ancova.plots.canvas import Drawn
from ancova.plots.intervals import plot_glht, plot_simultaneous, plot_tukey
from ancova.plots.marginal import plot_grid, plot_list, plot_summary
from ancova.plots.regions import plot_regions
from ancova.posthoc.glht import Glht
from ancova.posthoc.glht_tables import SimultaneousIntervals
from ancova.posthoc.tukey_table import TukeyTables
from ancova.text.result import Immutable, Result

PLOTTERS: dict[type, Callable[..., Any]] = {
    EmmGrid: plot_grid,
    EmmList: plot_list,
    EmmSummary: plot_summary,
    TukeyTables: plot_tukey,
    Glht: plot_glht,
    SimultaneousIntervals: plot_simultaneous,
    JohnsonNeyman: plot_regions,
}


@runtime_checkable
class DrawsItself(Protocol):
    """A fit, or a model's own result, which lies above this package and so brings its plot as a method."""

    def plot(self, *args: Any, **kwargs: Any) -> Drawn: ...


def plot(x: Fit | Result, *args: object, **kwargs: object) -> Drawn:
    """Draw a fit's diagnostics, or a result of emmeans, contrast, TukeyHSD, glht or johnson_neyman.

    Parameters
    ----------
    x : fit or Result
        What to draw.
    *args, **kwargs
        Those of its kind of plot, such as `which=` of a fit. `ax=` draws a single panel in that Axes, and `fig=` draws
        in an empty Figure.

    Returns
    -------
    Figure or Axes
        The figure, or `ax`.

    Examples
    --------
    >>> from ancova import lm, load_dataset
    >>> figure = plot(lm("mpg ~ wt", load_dataset("mtcars")), which=[1, 2])
    >>> [panel.get_title() for panel in figure.axes]
    ['Residuals vs Fitted', 'Q-Q Residuals']
    """
    for kind, plotter in PLOTTERS.items():
        if isinstance(x, kind):
            return plotter(x, *args, **kwargs)
    if isinstance(x, Immutable) and isinstance(x, DrawsItself):
        return x.plot(*args, **kwargs)
    if isinstance(x, Fit):
        raise refusal("plot", x, "residuals to draw")
    raise AncovaError(
        f"plot() does not apply to a {type(x).__name__}. It draws an lm, aov or glm fit, and the results of emmeans, "
        "contrast, TukeyHSD, glht and johnson_neyman."
    )
