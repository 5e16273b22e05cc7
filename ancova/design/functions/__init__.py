"""The fixed table of functions that a formula may call."""

from ancova.design.functions import arithmetic, bases, factors, survival, text, vectors

FUNCTIONS = {**arithmetic.FUNCTIONS, **factors.FUNCTIONS, **bases.FUNCTIONS, **survival.FUNCTIONS}
# Users often write a function of their own under one of these names, and then it comes first, as in R.
REPLACEABLE = {**vectors.FUNCTIONS, **text.FUNCTIONS, **arithmetic.LESS_USUAL}
FUNCTIONS |= REPLACEABLE
