"""Tables for papers that no single result gives."""

from ancova.papers.side_by_side import modelsummary

__all__ = ["modelsummary"]
