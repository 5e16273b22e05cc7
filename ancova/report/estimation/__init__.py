"""From a formula and its data to the fit, its tests and the comparisons of groups."""
