"""The fitting functions that users call, the classes that carry their methods, and R's generics."""

from ancova.frontend import cox, generalized
from ancova.frontend.cox import *
from ancova.frontend.generalized import *
from ancova.frontend.generics import (
    anova,
    coef,
    coefficients,
    confint,
    fitted,
    glance,
    predict,
    resid,
    residuals,
    summary,
    tidy,
    vcov,
)
from ancova.frontend.linear import aov, lm

__all__ = [
    "anova",
    "aov",
    "coef",
    "coefficients",
    "confint",
    "fitted",
    "glance",
    "lm",
    "predict",
    "resid",
    "residuals",
    "summary",
    "tidy",
    "vcov",
]
__all__ += cox.__all__
__all__ += generalized.__all__
