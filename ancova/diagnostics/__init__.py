"""Checks of a fit's assumptions and of each row's influence, and standard errors that need fewer assumptions."""

from ancova.diagnostics.heteroscedastic import vcovHC
from ancova.diagnostics.influence import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    rstandard,
    rstudent,
)

__all__ = [
    "cooks_distance",
    "covratio",
    "dfbeta",
    "dfbetas",
    "dffits",
    "hatvalues",
    "rstandard",
    "rstudent",
    "vcovHC",
]
