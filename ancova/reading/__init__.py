"""Data files as people save them, read into clean data frames."""
