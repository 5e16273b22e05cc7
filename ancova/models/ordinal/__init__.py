"""Regression of ordered responses, by cumulative links."""
