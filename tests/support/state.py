"""Keep one test's options and figures from reaching the next."""

import contextlib
import functools
import sys

from ancova.core.settings import Settings


@functools.cache
def option_stores():
    """Every set of options in the package: those of options(), of emm_options() and so on."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("ancova.")]
    return {value for module in modules for value in vars(module).values() if isinstance(value, Settings)}


@contextlib.contextmanager
def restored_state():
    before = {store: store.current for store in option_stores()}
    try:
        yield
    finally:
        for store, settings in before.items():
            store.current = settings
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
