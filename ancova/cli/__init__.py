"""The `ancova` command."""

from ancova.core.collector import collector_paused

with collector_paused():
    from ancova.cli.process import main

__all__ = ["main"]
