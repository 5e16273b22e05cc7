"""Data to model matrix: missing rows, factors, contrasts and transforms, learned once and applied to any rows."""
