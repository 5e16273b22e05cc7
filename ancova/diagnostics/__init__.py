"""Checks of a fit's assumptions and of each row's influence, and standard errors that need fewer assumptions."""

from ancova.diagnostics.augmenting import augment
from ancova.diagnostics.autocorrelation import dwtest
from ancova.diagnostics.clustered import vcovCL
from ancova.diagnostics.coefficient_tests import coefci, coeftest
from ancova.diagnostics.heteroscedastic import vcovHC
from ancova.diagnostics.inflation import vif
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
from ancova.diagnostics.outliers import outlierTest
from ancova.diagnostics.variance_tests import bptest, ncvTest

__all__ = [
    "augment",
    "bptest",
    "coefci",
    "coeftest",
    "cooks_distance",
    "covratio",
    "dfbeta",
    "dfbetas",
    "dffits",
    "dwtest",
    "hatvalues",
    "ncvTest",
    "outlierTest",
    "rstandard",
    "rstudent",
    "vcovCL",
    "vcovHC",
    "vif",
]
