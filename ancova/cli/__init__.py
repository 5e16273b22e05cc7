"""The `ancova` command."""

from ancova.cli.process import main

__all__ = ["main"]
