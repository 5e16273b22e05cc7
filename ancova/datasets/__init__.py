"""Example data from R and its packages."""

from ancova.datasets.bundled import load_dataset

__all__ = ["load_dataset"]
