"""Python's garbage collector takes a tenth of the time of importing pandas and scipy, and finds next to nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

FROZEN_BY_PYTHON = 1_000  # version 3.12 starts with a few hundred


@contextmanager
def collector_paused() -> Iterator[None]:
    """For imports. It does nothing if the program has itself stopped or frozen the collector."""
    if not gc.isenabled() or gc.get_freeze_count() > FROZEN_BY_PYTHON:
        yield
        return
    gc.disable()
    try:
        yield
        # Together these file all objects as old without visiting them. Otherwise the next sweep would visit them all.
        gc.freeze()
        gc.unfreeze()
    finally:
        gc.enable()
