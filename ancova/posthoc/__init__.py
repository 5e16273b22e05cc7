"""Comparisons after an analysis of variance: TukeyHSD, glht and letters."""
