"""R's linear-model toolkit: R's formulas in, R's numbers and R's text out."""

import lazy_loader

from ancova.core.collector import collector_paused

# __init__.pyi lists the public names. Each is imported on first use, so that a program pays only for what it calls.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name not in __all__:
        return _load(name)
    with collector_paused():  # once for each name, as each pause puts off the next sweep
        globals()[name] = _load(name)
    return globals()[name]
