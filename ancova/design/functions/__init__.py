"""The fixed table of functions that a formula may call."""

from ancova.design.functions import (
    arithmetic,
    contrasts,
    factors,
    polynomials,
    splines,
    survival,
    text,
    transforms,
    vectors,
)

FUNCTIONS = {**arithmetic.FUNCTIONS, **factors.FUNCTIONS, **survival.FUNCTIONS}
FUNCTIONS |= {**contrasts.FUNCTIONS, **polynomials.FUNCTIONS, **splines.FUNCTIONS, **transforms.FUNCTIONS}
# Users often write a function of their own under one of these names, and then it comes first, as in R.
REPLACEABLE = {
    **vectors.FUNCTIONS,
    **text.FUNCTIONS,
    **arithmetic.LESS_USUAL,
    **splines.FROM_FORMULAIC,
    **transforms.FROM_FORMULAIC,
}
FUNCTIONS |= REPLACEABLE
