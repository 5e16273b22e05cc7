"""The kinds of model that are drawn. To add one, put NAME.py in this folder, ending in `KIND = Kind(...)`.

Each kind has an R process of its own. That reads NAME.R too, if there is one, which may load packages, add to MENDS and
JITTERED, and define `has_diverged` and `jitter_fit` (see ask.R).
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tests.differential.data import draw_frames
from tests.differential.known import Known

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


class Kind(NamedTuple):
    """How to draw a case, and what may explain a difference.

    `calls(draw)` returns R calls as a script in fixtures/ would have them, `tolerance()` too; the fit is named `m`.
    `data(random)` returns frames by name, and their factors as in factors.json; the fit's data are named `d`.
    `for_mends(result, fit)` returns numbers of ancova's, which a mend finds in `env$ancova`.
    """

    calls: Callable
    data: Callable = draw_frames
    known: Sequence[Known] = ()
    for_mends: Callable = lambda result, fit: {}


def kind_named(name):
    return importlib.import_module(f"{__name__}.{name}").KIND
