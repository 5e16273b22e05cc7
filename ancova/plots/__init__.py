"""Plots of fits and results. matplotlib is imported when the first one is drawn."""

from ancova.plots.added_variable import avPlots
from ancova.plots.fitted import plot_fit
from ancova.plots.generic import plot

__all__ = ["avPlots", "plot", "plot_fit"]
