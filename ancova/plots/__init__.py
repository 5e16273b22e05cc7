"""Plots of fits and results. matplotlib is imported when the first one is drawn."""

from ancova.plots.added_variable import avPlots
from ancova.plots.fitted import plot_fit
from ancova.plots.generic import plot
from ancova.plots.marginal import emmip

__all__ = ["avPlots", "emmip", "plot", "plot_fit"]
