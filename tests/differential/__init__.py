"""Random data and calls, answered by live R and by ancova. It needs R: run `python -m tests.differential --help`."""
