"""R's generic plot()."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from ancova.core.errors import AncovaError
from ancova.core.types import Vector
from ancova.fit.protocol import Fit, refusal
from ancova.formula.formula import FormulaLike
from ancova.means.johnson_neyman import JohnsonNeyman
from ancova.means.lists import EmmList
from ancova.means.results import EmmGrid
from ancova.means.table import EmmSummary
from ancova.plots.canvas import Drawn
from ancova.plots.intervals import plot_glht, plot_simultaneous, plot_treatments, plot_tukey
from ancova.plots.marginal import plot_grid, plot_letters, plot_list, plot_summary
from ancova.plots.regions import plot_regions
from ancova.plots.xy import plot_formula, plot_vectors
from ancova.posthoc.agricolae import TreatmentTest
from ancova.posthoc.glht import Glht
from ancova.posthoc.glht_tables import Letters, SimultaneousIntervals
from ancova.posthoc.tukey_table import TukeyTables
from ancova.text.result import Immutable, Result

PLOTTERS: dict[type, Callable[..., Any]] = {
    EmmGrid: plot_grid,
    EmmList: plot_list,
    EmmSummary: plot_summary,
    TukeyTables: plot_tukey,
    TreatmentTest: plot_treatments,
    Glht: plot_glht,
    Letters: plot_letters,
    SimultaneousIntervals: plot_simultaneous,
    JohnsonNeyman: plot_regions,
}


@runtime_checkable
class DrawsItself(Protocol):
    """A fit, or a model's own result, which lies above this package and so brings its plot as a method."""

    def plot(self, *args: Any, **kwargs: Any) -> Drawn: ...


def plot(x: Fit | Result | FormulaLike | Vector | pd.DataFrame, *args: object, **kwargs: object) -> Drawn:
    """Draw data, a fit's diagnostics, or a result such as that of emmeans, cld, TukeyHSD, glht or johnson_neyman.

    Parameters
    ----------
    x : fit, Result, array-like or str
        What to draw. For data, write `plot(x, y)` or `plot("y ~ x", data)`: a factor on the x axis gives box plots.
    *args, **kwargs
        Those of its kind of plot, such as `which=` of a fit. `ax=` draws a single panel in that Axes, and `fig=` draws
        in an empty Figure. All take R's `main`, `xlab`, `ylab`, `xlim`, `ylim`, `las`, `col`, `pch`, `lty`, `lwd` and
        `cex`. Data take `type` and `log`, and a formula `subset`.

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
    if plotter := _plotter_of(x):
        return plotter(x, *args, **kwargs)
    if isinstance(x, Immutable) and isinstance(x, DrawsItself):
        return x.plot(*args, **kwargs)
    if isinstance(x, Fit):
        raise refusal("plot", x, "residuals to draw")
    raise AncovaError(
        f"plot() does not apply to a {type(x).__name__}. It draws data, fits, and the results of emmeans, cld, "
        "contrast, TukeyHSD, LSD_test, HSD_test, glht and johnson_neyman."
    )


def _plotter_of(x: object) -> Callable[..., Drawn] | None:
    if isinstance(x, FormulaLike):
        return plot_formula
    if pd.api.types.is_list_like(x, allow_sets=False) and not isinstance(x, Immutable | Mapping):
        return plot_vectors
    return next((plotter for kind, plotter in PLOTTERS.items() if isinstance(x, kind)), None)
