"""Summaries, tables, intervals and predictions, written against `Fit`."""
