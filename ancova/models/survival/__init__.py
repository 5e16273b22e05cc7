"""Survival curves and the log-rank test, and the reading of survival times that the Cox model shares."""
