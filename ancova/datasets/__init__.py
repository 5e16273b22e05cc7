"""Example data from R and its packages."""
