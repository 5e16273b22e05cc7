"""Timings beside other tools. They are not tests: run `python -m tests.benchmarks --help`."""
