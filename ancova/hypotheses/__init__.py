"""Tests beyond the sequential table: types II and III, linear hypotheses, post-hoc comparisons and effect sizes."""
