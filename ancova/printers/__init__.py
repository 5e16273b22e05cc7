"""Frozen records of results, each with R's text. They hold numbers, and compute no statistics."""
