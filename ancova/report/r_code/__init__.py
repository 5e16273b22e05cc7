"""The R script that gives the report's numbers."""
