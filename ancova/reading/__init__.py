"""Data files as people save them, read into clean data frames."""

from ancova.reading.source import read_data

__all__ = ["read_data"]
