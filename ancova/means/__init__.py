"""Adjusted means and their comparisons: R's emmeans family, written once against `Fit`."""
