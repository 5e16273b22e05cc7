"""Data files and the bundled data sets."""
