"""The fixed table of functions that a formula may call."""

from ancova.design.functions import arithmetic, bases, factors, survival

FUNCTIONS = {**arithmetic.FUNCTIONS, **factors.FUNCTIONS, **bases.FUNCTIONS, **survival.FUNCTIONS}
