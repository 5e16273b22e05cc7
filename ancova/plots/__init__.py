"""Plots of fits and results. matplotlib is imported when the first one is drawn."""
